"""Finding Codex, and refusing a version whose controls cannot be relied on."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from review_wave.errors import Stopped

# Before this, a reviewer is offered tools that read skills, whatever we switch off.
OLDEST = (0, 157, 0)
INSTALL = "Install it with `npm install -g @openai/codex`, then sign in with `codex login`."
UPDATE = "Update it with `npm install -g @openai/codex@latest`."
# Codex runs here, outside every repository, so that no change can bring its own `.codex` folder.
NEUTRAL_FOLDER = "/"


def find_codex(chosen: str | None) -> str:
    if found := shutil.which(chosen or "codex"):
        return os.path.abspath(found)
    where = f"at {chosen}" if chosen else "on PATH"
    raise Stopped("codex-missing", f"There is no Codex program {where}.", INSTALL)


def supported_version(banner: str) -> str:
    """The version in `codex --version` or in the server's user agent, if it is new enough."""
    found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", banner)
    if not found or tuple(map(int, found.groups())) < OLDEST:
        seen = f"This is Codex {found[0]}" if found else "This Codex states no version"
        needed = ".".join(map(str, OLDEST))
        raise Stopped("codex-too-old", f"{seen}; review-wave needs {needed} or later.", UPDATE)
    return found[0]


def start(argv: list[str], folder: Path | str, stderr: int) -> "subprocess.Popen[bytes]":
    """Codex on unbuffered pipes and in a session of its own, for `processes.stop` to end."""
    try:
        return subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            cwd=folder,
            env=environment(),
            start_new_session=True,
        )
    except OSError as error:
        message = f"{argv[0]} did not start: {error.strerror}."
        raise Stopped("codex-unusable", message, UPDATE) from None


def environment() -> dict[str, str]:
    """The user's environment, with a relative CODEX_HOME still meaning the same folder."""
    home = os.environ.get("CODEX_HOME")
    return dict(os.environ) | ({"CODEX_HOME": os.path.abspath(home)} if home else {})
