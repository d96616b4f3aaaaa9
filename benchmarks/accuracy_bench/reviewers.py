"""Runs review-wave and `codex review` on a case's copy, and reads what they report."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path

from click import ClickException

from accuracy_bench.model import DAY, Json
from accuracy_bench.reviews import Finding, Review, Usage
from support.environment import HOME

Env = dict[str, str]
Reviewer = Callable[[Path, str, Env], Review]
OPEN = ("open", "fixed-pending-verification")
TIERS = ("security", "critical", "high", "medium", "low", "nit")
CODEX_FINDING = re.compile(r"(?m)^- (?:\[(P\d)\] *)?(.*) — (.+):(\d+)-\d+$((?:\n  .*)*)")
CODEX_FAILING = ("P0", "P1")
TOKENS = {"input": "input_tokens", "cached": "cached_input_tokens", "output": "output_tokens"}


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
            reviewers = sorted(report["reviewers"], key=lambda reviewer: reviewer["wave"])
        except (ValueError, KeyError):
            return Review(failure=_failure(done))
        roles = tuple(reviewer["role"] for reviewer in reviewers)
        return Review(
            findings=tuple(our_findings(report, roles)),
            conversations=_our_usage([r["usage"] for r in reviewers], report["usage"]),
            roles=roles,
            failure=None if report["status"] == "complete" else _failure(done, *report["gaps"]),
        )


def our_findings(report: Json, roles: tuple[str, ...]) -> Iterator[Finding]:
    """Give each open finding once for each role that raised it, in that role's words and tier.

    So the first reviewer's findings can be told from later ones. A finding fails only once.
    """
    failing = TIERS[: TIERS.index(report.get("fail_on") or "high") + 1]
    for found in (found for found in report["findings"] if found["disposition"] in OPEN):
        by_role: dict[str, list[Json]] = {}
        for claim in sorted(found["claims"], key=lambda claim: claim["role"] not in roles[:1]):
            if claim["disposition"] in OPEN:
                by_role.setdefault(claim["role"], []).append(claim)
        has_failed = False
        for role, claims in by_role.items():
            tier = min((claim["tier"] for claim in claims), key=TIERS.index)
            path, line = claims[0]["path"], claims[0]["line"]
            said = [_paragraph(c["title"], c["why"], *c["more"]) for c in claims]
            yield Finding(
                place=f"{path}:{line}" if path and line else path or "",
                # The secret screen is no reviewer, and its fixed reason would name the tool.
                text=" ".join(said) if role in roles else _paragraph(claims[0]["title"]),
                tier=tier,
                fails=tier in failing and not has_failed,
                role=role,
            )
            has_failed |= tier in failing


def _our_usage(reviewers: list[Json], total: Json) -> tuple[Usage, ...]:
    """Give each reviewer's usage, then as one more conversation what checkers and retries used."""
    rest = {key: total[key] - sum(usage[key] for usage in reviewers) for key in TOKENS.values()}
    return tuple(_usage(usage) for usage in [*reviewers, rest] if usage["input_tokens"] > 0)


def codex_review(repo: Path, commit: str, env: Env) -> Review:
    done = _run(["codex", "review", "--commit", commit], repo, env)
    return Review(
        findings=codex_findings(done.stdout, repo),
        conversations=tuple(_codex_usage(done.stderr, env)),
        failure=_failure(done) if done.returncode or not done.stdout.strip() else None,
    )


def codex_findings(output: str, repo: Path) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            place=f"{path}:{line}",
            text=_paragraph(title, body),
            tier=tier or None,
            fails=tier in CODEX_FAILING,
        )
        for tier, title, path, line, body in CODEX_FINDING.findall(output.replace(f"{repo}/", ""))
    )


def _codex_usage(log: str, env: Env) -> Iterator[Usage]:
    """Read the running total after each request, which Codex gives only in its session file.

    The review runs in a thread of its own, whose file names the session as its parent.
    """
    if not (session := re.search(r"(?m)^session id: (\S+)$", log)):
        return
    sessions = Path(env.get("CODEX_HOME") or Path(env["HOME"], ".codex"), "sessions")
    files = sorted(sessions.glob("*/*/*/rollout-*.jsonl"))
    start = next((path for path in files if session[1] in path.name), None)
    for path in (path for path in files if start and path.name[:27] >= start.name[:27]):
        with path.open(encoding="utf-8") as lines:
            if f'"parent_thread_id":"{session[1]}"' not in next(lines, ""):
                continue
            events = (json.loads(line)["payload"] for line in lines)
            counts = (event.get("info") for event in events if event.get("type") == "token_count")
            totals = [count["total_token_usage"] for count in counts if count]
        if totals:
            yield _usage(totals[-1], requests=len({total["total_tokens"] for total in totals}))


def _usage(reported: Json, requests: int | None = None) -> Usage:
    return Usage(**{name: reported[key] for name, key in TOKENS.items()}, requests=requests)


def _paragraph(title: str, *body: str) -> str:
    return " ".join(" ".join([title.rstrip(". ") + ".", *body]).split())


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
