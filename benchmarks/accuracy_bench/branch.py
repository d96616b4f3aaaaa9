"""One branch, reviewed after each of its commits as it lands."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from click import ClickException

from accuracy_bench.cases import Case, copy, diff_size, git
from accuracy_bench.model import BYTES_PER_TOKEN, DAY, finds_nothing, scratch_codex
from accuracy_bench.relay import Relay
from accuracy_bench.reviewers import Checkout, Env, our_findings
from accuracy_bench.reviews import Review, Usage
from accuracy_bench.tables import header, row

# The ten commits of Hono's branch `next` that its pull request 4340 merged.
USUAL = ("honojs/hono", "87858fb2377b893c4cdca70b6a4162aea2accb05")
ARMS = {
    "watch": "`watch`, after each commit",
    "whole": "One review of the finished branch",
    "base": "`codex review --base`, after each",
    "commit": "`codex review --commit`, after each",
}
TARGETS = {"base": 0.25, "commit": 0.5}


def review(
    arm: str, tip: Case, length: int, mirrors: str, ours: Checkout, relay: Relay | None
) -> Review:
    """Replay the last `length` commits up to `tip`. Without a relay, the model finds nothing."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        future = copy(tip, mirrors, folder / "future")
        listing = git(future, "rev-list", "--first-parent", f"--max-count={length + 1}", "HEAD")
        base, *commits = listing.decode().split()[::-1]
        repo = copy(replace(tip, commit=base), mirrors, folder)
        git(repo, "switch", "--quiet", "--create", "topic")
        asking = relay.model(tip.commit) if relay else nullcontext(finds_nothing)
        with asking as model, scratch_codex(folder / ".machine", model) as (env, traffic):
            env |= ours.env
            if arm == "watch":
                _run(repo, env, ours.launcher, "watch", "on", "--yes", "--budget", str(10**9))
            diffs = []
            for commit in commits[-1:] if arm == "whole" else commits:
                git(repo, "fetch", "--quiet", "--no-tags", "--", future.as_uri(), commit)
                git(repo, "reset", "--quiet", "--hard", commit)
                diffs.append(diff_size(repo, "main" if arm == "base" else "HEAD^"))
                _run(repo, env, *_command(arm, ours.launcher, commit))
            done = Review(conversations=traffic.conversations, relayed=bool(relay))
            if arm in TARGETS:
                least = tuple(map(_with_diff, done.conversations, diffs))
                return done if relay else replace(done, conversations=least)
            report = json.loads(_run(repo, env, ours.launcher, "status", "--format", "json"))
        if report["status"] != "complete":
            raise ClickException(f"{arm}: {' '.join([*report['gaps'], report['next_step']])}")
        claims = (claim for found in report["findings"] for claim in found["claims"])
        roles = tuple(dict.fromkeys(claim["role"] for claim in claims if claim.get("host")))
        each = (our_findings(report | {"findings": [f]}, roles) for f in report["findings"])
        by_models = tuple(f for claimed in each for f in islice(claimed, 1) if f.role in roles)
        return replace(done, findings=by_models, roles=roles)


def table(reviews: dict[str, Review]) -> Iterator[str]:
    prices = {arm: review.total("price") or 0 for arm, review in reviews.items()}
    yield from header(
        "Arm", "Conversations", "Price", "`watch` against it", "Target", "Open findings"
    )
    for arm, review in reviews.items():
        ratio = f"{prices['watch'] / prices[arm]:.2f}x" if "watch" in prices and prices[arm] else ""
        found = len(review.findings) if review.relayed and arm not in TARGETS else ""
        cells = ARMS[arm], len(review.conversations), f"{prices[arm]:,.0f}", ratio
        yield row(*map(str, (*cells, TARGETS.get(arm, ""), found)))
    for arm, review in reviews.items():
        yield from (f"\n{arm}: {f.tier} {f.place}: {f.text}" for f in review.findings)


def _command(arm: str, launcher: Path, commit: str) -> tuple[str | Path, ...]:
    return {
        "watch": (launcher, "watch", "trigger", "--wait", "--timeout", str(DAY)),
        "whole": (launcher, "review", "--yes", "--timeout", str(DAY)),
        "base": ("codex", "review", "--base", "main"),
        "commit": ("codex", "review", "--commit", commit),
    }[arm]


def _with_diff(opening: Usage, size: int) -> Usage:
    """Give the least that `codex review` can cost: it asks for the diff, and then answers."""
    sent = 2 * opening.input + size // BYTES_PER_TOKEN
    return replace(opening, input=sent, cached=opening.input, requests=2)


def _run(repo: Path, env: Env, *argv: str | Path) -> str:
    done = subprocess.run(argv, cwd=repo, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode and (argv[0] == "codex" or not done.stdout):
        raise ClickException(f"{argv[1]} failed: {done.stderr.decode(errors='replace')[-600:]}")
    return done.stdout.decode()
