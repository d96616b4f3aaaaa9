"""One case, reviewed in a scratch folder by one tool."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from click import ClickException

from accuracy_bench.cases import Case, copy, diff_size
from accuracy_bench.model import finds_nothing, scratch_codex
from accuracy_bench.relay import Relay
from accuracy_bench.reviewers import Checkout, Reviewer, codex_review
from accuracy_bench.reviews import Review

_COPYING = Lock()  # One at a time, so that the first review starts early.


def review(case: Case, mirrors: str, reviewer: Reviewer, relay: Relay | None) -> Review:
    """Review through the relay, or without one through the user's own Codex."""
    with _copied(case, mirrors) as (repo, home):
        start = time.monotonic()
        if relay is None:
            env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
            result = reviewer(repo, case.commit, env)
        else:
            with relay.model(case.commit) as model, scratch_codex(home, model) as (env, traffic):
                result = reviewer(repo, case.commit, env)
            result = replace(result, relayed=True, conversations=traffic.conversations)
        return replace(result, seconds=round(time.monotonic() - start, 1))


def first_requests(case: Case, mirrors: str, checkout: Checkout) -> tuple[int, int]:
    """The bytes of our first requests, and the least that `codex review` needs to see the diff."""
    sizes = []
    with _copied(case, mirrors) as (repo, home):
        for name, reviewer in (("ours", checkout.review), ("codex", codex_review)):
            with scratch_codex(home / name, finds_nothing) as (env, traffic):
                if failure := reviewer(repo, case.commit, env).failure:
                    raise ClickException(f"{case.name}, {name}: {failure}")
                sizes.append(traffic.first)
        return sizes[0], 2 * sizes[1] + diff_size(repo)


@contextmanager
def _copied(case: Case, mirrors: str) -> Iterator[tuple[Path, Path]]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        with _COPYING:
            repo = copy(case, mirrors, folder)
        yield repo, folder / ".machine"
