"""Runs review-wave and `codex review` on a case's copy, and reads what they report."""

import json
import os
import re
import subprocess
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from click import ClickException

from accuracy_bench.cases import Place, new_line
from accuracy_bench.model import DAY, Json
from accuracy_bench.scoring import Finding, Review
from support.environment import HOME

Env = dict[str, str]
Reviewer = Callable[[Path, str, Env], Review]
OPEN = ("open", "fixed-pending-verification")
CODEX_FINDING = re.compile(r"(?m)^- (.*) — (.+):(\d+)-(\d+)$((?:\n  .*)*)")


class Checkout:
    """A checkout of review-wave, set up now because a scratch home may not reach any packages."""

    def __init__(self, root: Path, options: tuple[str, ...] = ()) -> None:
        self.launcher, self.options = root.resolve() / "bin/review-wave", options
        if not self.launcher.is_file():
            raise ClickException(f"{root} is not a checkout of review-wave.")
        home = HOME / f"accuracy-{sha256(bytes(self.launcher)).hexdigest()[:12]}"
        self.env = {"REVIEW_WAVE_HOME": str(home)}
        done = _run([str(self.launcher), "--version"], root, os.environ | self.env)
        if done.returncode:
            raise ClickException(_failure(done))

    def review(self, repo: Path, commit: str, env: Env) -> Review:
        argv = [str(self.launcher), "review", "--commit", commit, "--yes", "--format", "json"]
        done = _run([*argv, "--timeout", str(DAY), *self.options], repo, env | self.env)
        try:
            report = json.loads(done.stdout)
            found, usage = report["findings"], report["usage"]
        except (ValueError, KeyError):
            return Review(failure=_failure(done))
        return Review(
            findings=tuple(_finding(repo, f) for f in found if f["disposition"] in OPEN),
            failure=None if report["status"] == "complete" else _failure(done, *report["gaps"]),
            tokens=usage["input_tokens"] + usage["output_tokens"],
        )


def codex_review(repo: Path, commit: str, env: Env) -> Review:
    done = _run(["codex", "review", "--commit", commit], repo, env)
    usage = _codex_usage(done.stderr, env)
    return Review(
        findings=codex_findings(done.stdout, repo),
        failure=_failure(done) if done.returncode or not done.stdout.strip() else None,
        requests=len(usage) or None,
        tokens=max(usage, default=None),
    )


def codex_findings(output: str, repo: Path) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            place=Place(path=os.path.relpath(repo / path, repo), first=int(first), last=int(last)),
            text=title + body,
        )
        for title, path, first, last, body in CODEX_FINDING.findall(output)
    )


def _codex_usage(log: str, env: Env) -> set[int]:
    """The running total of tokens after each request, which Codex gives only in its session file.

    The review runs in a thread of its own, whose file names the session as its parent.
    """
    if not (session := re.search(r"(?m)^session id: (\S+)$", log)):
        return set()
    sessions = Path(env.get("CODEX_HOME") or Path(env["HOME"], ".codex"), "sessions")
    files = sorted(sessions.glob("*/*/*/rollout-*.jsonl"))
    start = next((path for path in files if session[1] in path.name), None)
    totals = set()
    for path in (path for path in files if start and path.name[:27] >= start.name[:27]):
        with path.open(encoding="utf-8") as lines:
            if f'"parent_thread_id":"{session[1]}"' in next(lines, ""):
                events = (json.loads(line)["payload"] for line in lines)
                counts = (e.get("info") for e in events if e.get("type") == "token_count")
                totals |= {count["total_token_usage"]["total_tokens"] for count in counts if count}
    return totals


def _finding(repo: Path, found: Json) -> Finding:
    path, line, place = found["path"], found["line"], None
    if path and line:
        line = new_line(repo, path, line) if found["side"] == "old" else line
        place = Place(path=path, first=line, last=line)
    words = [f"[{found['tier']}] {found['signature']}", *found["evidence"]]
    return Finding(place=place, text="\n".join(words))


def _run(argv: list[str], folder: Path, env: Env) -> subprocess.CompletedProcess[str]:
    text = {"encoding": "utf-8", "errors": "replace"}
    try:
        return subprocess.run(
            argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, **text
        )
    except OSError as error:
        raise ClickException(f"cannot run {argv[0]}: {error.strerror}") from None


def _failure(done: subprocess.CompletedProcess[str], *gaps: str) -> str:
    return " ".join([f"exit {done.returncode}:", *gaps, (done.stderr or done.stdout)[-600:]])
