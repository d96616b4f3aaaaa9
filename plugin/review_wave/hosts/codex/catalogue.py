"""The models that the installed Codex knows, with their context windows."""

import json
import shlex
import subprocess

from review_wave.errors import Stopped
from review_wave.hosts.base import USUAL_PERCENT, Model
from review_wave.hosts.codex.binary import NEUTRAL_FOLDER, UPDATE, environment, supported_version
from review_wave.hosts.codex.lockdown import overrides
from review_wave.secrets import screen
from review_wave.text import one_line


def ask(codex: str, *arguments: str) -> bytes:
    """The output of a Codex command that calls no model."""
    command = f"`codex {shlex.join(arguments)}`"
    try:
        done = subprocess.run(
            [codex, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=NEUTRAL_FOLDER,
            env=environment(),
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Stopped("codex-unusable", f"{command} did not run: {error}.", UPDATE) from None
    if done.returncode:
        if arguments != ("--version",):
            installed_version(codex)
        # Only the first line: those after it may quote the user's configuration.
        lines = screen(done.stderr).data.decode(errors="replace").splitlines()
        said = next((line for line in lines if line.lower().startswith("error")), "")
        raise Stopped(
            "codex-unusable",
            f"{command} exited with {done.returncode}. {one_line(said[:300])}".rstrip(". ") + ".",
            f"Run {command} to see why.",
        )
    return done.stdout


def installed_version(codex: str) -> str:
    return supported_version(ask(codex, "--version").decode(errors="replace"))


def require_usable(codex: str, provider: str | None) -> None:
    """Name the usual reasons why Codex will not serve: its age, or a broken configuration."""
    installed_version(codex)
    ask(codex, "debug", "models", *overrides({"model_provider": provider} if provider else {}))


def listed_models(codex: str) -> tuple[Model, ...]:
    """The models that are not hidden, in the catalogue's order."""
    try:
        return tuple(
            Model(
                str(entry["slug"]),
                int(entry["context_window"]),
                int(entry.get("max_context_window") or entry["context_window"]),
                int(entry.get("effective_context_window_percent", USUAL_PERCENT)),
            )
            for entry in json.loads(ask(codex, "debug", "models"))["models"]
            if entry["visibility"] == "list" and entry.get("context_window")
        )
    except (ValueError, KeyError, TypeError):
        message = "`codex debug models` did not print a model catalogue."
        raise Stopped("codex-unusable", message, UPDATE) from None
