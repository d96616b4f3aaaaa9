"""One confined turn of `codex exec`, and the free questions that come before it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from review_wave.errors import Stopped
from review_wave.hosts.codex import lockdown
from review_wave.hosts.codex.exec_events import Transcript
from review_wave.hosts.codex.exec_process import Command, Deadline
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.frames import Decoder, Frame
from review_wave.hosts.codex.lockdown import NEUTRAL_FOLDER
from review_wave.hosts.codex.program import catalogue, installed_version
from review_wave.hosts.codex.sandbox import Sandbox
from review_wave.hosts.codex.server import Server

# Unlike a wave's reviewer, this one has a shell to be told about, and a session that outgrows
# the window over many rounds. Bundled skills are off by name: their own switch uninstalls them.
_LEFT_OUT = (
    *("features.", "include_environment_context", "model_auto_compact_token_limit"),
    "skills.bundled.",
)


class Survey:
    """Asks Codex what must be switched off by name. It answers while we do other work."""

    def __init__(self, codex: str, workspace: Path | None) -> None:
        self.features: list[str] = []
        self.mcp_servers: list[str] = []
        self.skills: list[str] = []
        self.models: list[str] = []
        self.version = installed_version(codex)
        catalogue(codex, None)
        server = self._server = Server(codex, {})
        hello = {"clientInfo": {"name": "review-wave", "version": "0"}}
        server.request("initialize", hello, lambda _: None)
        server.send({"method": "initialized"})
        server.list_all(
            "experimentalFeature/list", {}, lambda r: self.features.extend(f["name"] for f in r)
        )
        server.list_all(
            "model/list",
            {"includeHidden": True},
            lambda r: self.models.extend(model["model"] for model in r),
        )
        server.request(
            "config/read",
            {"cwd": NEUTRAL_FOLDER},
            lambda r: self.mcp_servers.extend(r["config"].get("mcp_servers") or ()),
        )
        server.request(
            "skills/list",
            {"cwds": [str(workspace or NEUTRAL_FOLDER)]},
            lambda r: self.skills.extend(s["name"] for f in r["data"] for s in f["skills"]),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    def finish(self, patience: Deadline) -> None:
        self._server.pump(lambda: self._server.is_idle, lambda _: None, *patience)
        self._server.close()


class Reviewer(NamedTuple):
    model: str
    effort: str
    window: int | None
    provider: str | None


def command_line(sandbox: Sandbox, survey: Survey, reviewer: Reviewer) -> list[str]:
    """Every control is restated on every call, so a resumed session keeps none of its own."""
    settings = lockdown.thread_config(survey.mcp_servers, survey.skills) | {
        "developer_instructions": "",
        "model_reasoning_effort": reviewer.effort,
        "model_context_window": reviewer.window,
        "model_provider": reviewer.provider,
    }
    chosen = {k: v for k, v in settings.items() if v is not None and not k.startswith(_LEFT_OUT)}
    # `-c` cannot reach every feature, and `--disable` fails on one that this version lacks.
    opt_ins = (name for name in lockdown.OPT_INS_OFF if name in survey.features)
    return [
        *("--json", "--skip-git-repo-check", f"--model={reviewer.model}"),
        "--ignore-rules",  # A command that a rule allows would run outside the sandbox.
        "--enable=shell_tool",
        *(f"--disable={name}" for name in (*lockdown.FEATURES_OFF, *opt_ins)),
        *lockdown.overrides(chosen),
        *sandbox.options(),
    ]


def run_turn(
    sandbox: Sandbox,
    options: list[str],
    resumed: str | None,
    prompt: str,
    transcript: Transcript,
    observe: Callable[[Frame], None],
    patience: Deadline,
) -> str:
    """The final message. Whatever happens, `transcript` says how far the turn got."""
    argv = [sandbox.codex, "exec", *(("resume", resumed) if resumed else ()), *options, "-"]
    decoder = Decoder()
    with Command(argv, sandbox.folder) as command:
        try:
            for chunk in command.output(patience, prompt.encode()):
                for event in decoder.feed(chunk):
                    observe(event)
                    transcript.add(event)
        except Fault as fault:
            if not fault.code.startswith("app-server-frame"):
                raise
            message = "`codex exec --json` printed a line that is not an event, or is too long."
            raise Stopped("codex-unusable", message) from None
        return transcript.answer(command.status, command.complaint)
