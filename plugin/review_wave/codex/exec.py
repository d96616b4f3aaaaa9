"""One confined turn of `codex exec`, and the free questions that come before it."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from review_wave import __version__
from review_wave.codex import lockdown
from review_wave.codex.binary import NEUTRAL_FOLDER, supported_version
from review_wave.codex.catalogue import ask
from review_wave.codex.exec_events import Transcript
from review_wave.codex.exec_process import Command, Patience
from review_wave.codex.faults import Fault
from review_wave.codex.frames import Decoder, Frame
from review_wave.codex.sandbox import Sandbox, overrides
from review_wave.codex.server import Server
from review_wave.errors import Stopped

# Unlike a wave's reviewer, this one has a shell to be told about, and a session that outgrows
# the window over many rounds. Bundled skills are off by name: their own switch uninstalls them.
_LEFT_OUT = (
    *("features.", "include_environment_context", "model_auto_compact_token_limit"),
    "skills.bundled.",
)


class Survey:
    """Asks Codex what must be switched off by name. It answers while we do other work."""

    def __init__(self, codex: str, workspace: Path | None) -> None:
        self.version = ""
        self.models: list[str] = []
        self.mcp_servers: list[str] = []
        self.skills: list[str] = []
        self.features: list[str] = []
        self._codex, self._server = codex, Server(codex, None)
        self._closing = threading.Thread(target=self._server.close)
        hello = {"clientInfo": {"name": "review-wave", "version": __version__}}
        folders = [str(workspace or NEUTRAL_FOLDER)]
        self._server.request("initialize", hello, self._greeted)
        self._server.request("config/read", {"cwd": NEUTRAL_FOLDER}, self._configured)
        self._server.request("skills/list", {"cwds": folders}, self._skilled)
        self._server.request("model/list", {"limit": 500}, self._listed)
        self._server.request("experimentalFeature/list", {"limit": 500}, self._featured)
        self._server.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._closing.ident:
            self._closing.join()
        self._server.close()

    def finish(self, patience: Patience) -> None:
        try:
            self._server.pump(lambda: self._server.is_idle, lambda _: None, *patience)
        except Fault as fault:
            if fault.code in ("app-server-exited", "app-server-rpc-rejected"):
                # This names the usual causes: an old version, or a broken configuration.
                ask(self._codex, "features", "list")
            raise
        self._closing.start()  # The review need not wait for it to leave.

    def _greeted(self, result: Frame) -> None:
        self.version = supported_version(result["userAgent"])

    def _configured(self, result: Frame) -> None:
        lockdown.require_settings(result["config"])
        self.mcp_servers = list(result["config"].get("mcp_servers") or ())

    def _skilled(self, result: Frame) -> None:
        self.skills = [skill["name"] for folder in result["data"] for skill in folder["skills"]]

    def _featured(self, result: Frame) -> None:
        self.features = [feature["name"] for feature in result["data"]]

    def _listed(self, result: Frame) -> None:
        self.models = [model["model"] for model in result["data"]]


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
        *overrides(chosen),
        *sandbox.options(),
    ]


def run_turn(
    sandbox: Sandbox,
    options: list[str],
    resumed: str | None,
    prompt: str,
    transcript: Transcript,
    observe: Callable[[Frame], None],
    patience: Patience,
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
