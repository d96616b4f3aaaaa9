"""Running `gh`, and reading its answers and failures."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from review_wave.errors import BadInput, Stopped
from review_wave.text import one_line

PAGE = 100
TIMEOUT_SECONDS = 120
_NEEDS_LOGIN = 4  # gh's exit status
# These would colour the JSON, or bury a failure's cause in a trace.
_DROPPED = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")


def run(*args: str, doing: str, cwd: Path | None = None, stdin: bytes = b"") -> Any:
    """The JSON that gh prints. `doing` completes "Cannot ..." in an error."""
    env = {key: value for key, value in os.environ.items() if key not in _DROPPED}
    env |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
    try:
        done = subprocess.run(
            ["gh", *args],
            input=stdin,
            capture_output=True,
            cwd=cwd,
            env=env,
            timeout=TIMEOUT_SECONDS,
        )
    except OSError as error:
        raise BadInput(
            "gh-missing",
            f"Cannot run gh: {error.strerror}.",
            "Install the GitHub CLI, then run `gh auth login`.",
        ) from error
    except subprocess.TimeoutExpired as error:
        cause = f"Cannot {doing}: gh gave no answer in {TIMEOUT_SECONDS} s."
        raise Stopped("github-failed", cause, "Try again.") from error
    if done.returncode:
        raise _failure(done, doing)
    with expected_shape():
        return json.loads(done.stdout)


def api(host: str, endpoint: str, doing: str, post: dict[str, Any] | None = None) -> Any:
    method = ("--method", "GET") if post is None else ("--method", "POST", "--input", "-")
    body = b"" if post is None else json.dumps(post).encode()
    return run("api", "--hostname", host, *method, endpoint, doing=doing, stdin=body)


def pages(host: str, endpoint: str, doing: str) -> Iterator[Any]:
    """Each item of a list. Unlike `--paginate`, this holds one page at a time."""
    number, items = 0, None
    while items is None or len(items) == PAGE:
        number += 1
        items = api(host, f"{endpoint}?per_page={PAGE}&page={number}", doing)
        yield from items


@contextmanager
def expected_shape() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Stopped(
            "github-failed",
            f"The answer from gh is not what GitHub's API gives ({one_line(str(error))[:200]}).",
            "Check `gh auth status` and any proxy, then try again.",
        ) from error


def _failure(done: "subprocess.CompletedProcess[bytes]", doing: str) -> BadInput | Stopped:
    said = " ".join(done.stderr.decode(errors="replace").split()).removeprefix("gh: ")
    try:  # gh prints only some forms of the reasons for a 422
        reasons = [str(reason) for reason in json.loads(done.stdout)["errors"]]
    except (LookupError, TypeError, ValueError):
        reasons = []
    said = "; ".join([said, *(reason for reason in reasons if reason not in said)])
    cause = f"Cannot {doing}: {one_line(said[:600]).rstrip('.')}."
    if done.returncode == _NEEDS_LOGIN or "HTTP 401" in said:
        return Stopped("github-login", cause, "Run `gh auth login`, or set GH_TOKEN.")
    if "rate limit" in said.lower() or "too quickly" in said:
        return Stopped("github-rate-limit", cause, "Wait a few minutes and try again.")
    if "HTTP 403" in said:
        needs = "The token must be able to read pull requests, and for `post` to write them."
        return Stopped("github-forbidden", cause, needs)
    if "HTTP 404" in said or "Could not resolve to a" in said:
        check = "Check the number or URL, and that `gh auth status` shows an account with access."
        return BadInput("no-such-pull-request", cause, check)
    if "HTTP 422" in said:
        return Stopped("github-refused", cause, "Nothing was changed on GitHub.")
    if "git remotes" in said:
        return BadInput("no-such-pull-request", cause, "Give the pull request's URL.")
    return Stopped("github-failed", cause, "Try again.")
