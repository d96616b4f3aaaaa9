"""Looking after stored runs: listing, waiting, cancelling and pruning."""

import logging
import os
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from review_wave import store
from review_wave.git.branches import checked_out_commits, local_branches
from review_wave.git.repository import Repository
from review_wave.history.owed import needed_runs
from review_wave.records.fields import OPEN
from review_wave.text import one_line
from review_wave.wave.tasks import PROVIDER_SAID
from review_wave.workflow.earlier_runs import read_runs

KEPT = 20


class RunSummary(NamedTuple):
    """A run at a glance, as its files state it. `show` and `verify` do the checking."""

    id: str
    run_dir: str
    status: str
    verdict: str | None
    open_findings: int
    target: str


def entries(runs: Path) -> Iterator[RunSummary]:
    for folder in store.all_runs(runs):
        try:
            yield _entry(folder)
        except store.UNREADABLE:
            yield RunSummary(folder.name, str(folder), "unreadable", None, 0, "")


def wait(folder: Path, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while store.is_busy(folder) and time.monotonic() < deadline:
        time.sleep(0.05)
    with suppress(OSError):
        for line in (folder / store.DETACHED_LOG).read_text(errors="replace").splitlines():
            if line.startswith(PROVIDER_SAID):
                logging.getLogger(__name__).warning(one_line(line))


def cancel(folder: Path) -> bool:
    """Stop a run, and say whether it was running."""
    if (pid := store.worker(folder)) is None:
        return False
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
    wait(folder, 10)
    return True


def prunable(runs: Path, keep: int, repository: Repository | None) -> list[Path]:
    """All but the newest runs, those at work, and those that a live branch still needs.

    Without `repository`, every branch counts as live.
    """
    folders, being_prepared = store.all_folders(runs), store.stamp(time.time() - 3600)
    kept = {folder.name for folder in islice(store.all_runs(runs), keep)}
    kept |= {f.name for f in folders if store.is_busy(f)}
    kept |= {f.name for f in folders if f.name > being_prepared and not (f / store.RUN).exists()}
    live = set(local_branches(repository) if repository else ())
    live |= {f"commit {id_}" for id_ in checked_out_commits(repository)} if repository else set()
    kept = needed_runs(
        read_runs(runs, repository, live),
        kept,
        lambda each: repository is None or each.branch in live or bool(each.run.pull_request),
    )
    return [folder for folder in folders if folder.name not in kept]


def remove(folder: Path) -> None:
    (folder / store.RUN).unlink(missing_ok=True)  # First, so that half a run is never listed.
    shutil.rmtree(folder)


def _entry(folder: Path) -> RunSummary:
    is_busy = store.is_busy(folder)
    if not is_busy and (folder / store.RESULT).exists():
        result = store.peek(folder / store.RESULT)
        still_open = sum(f["disposition"] in OPEN for f in result["findings"])
        stated = result["status"], result["verdict"], still_open, result["target"]["label"]
        return RunSummary(folder.name, str(folder), *stated)
    status = "running" if is_busy else "interrupted" if store.approvals(folder) else "prepared"
    label = store.peek(folder / store.RUN)["target"]["label"]
    return RunSummary(folder.name, str(folder), status, None, 0, label)
