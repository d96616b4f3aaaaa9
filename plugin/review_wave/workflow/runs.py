"""Looking after stored runs: listing, waiting, cancelling and pruning."""

import os
import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from review_wave import store
from review_wave.records.fields import OPEN


class Entry(NamedTuple):
    """A run at a glance, as its files state it. `show` and `verify` do the checking."""

    id: str
    run_dir: str
    status: str
    verdict: str | None
    open_findings: int
    target: str


def entries(runs: Path) -> Iterator[Entry]:
    for folder in store.all_runs(runs):
        try:
            yield _entry(folder)
        except store.UNREADABLE:
            yield Entry(folder.name, str(folder), "unreadable", None, 0, "")


def wait(folder: Path, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while store.is_busy(folder) and time.monotonic() < deadline:
        time.sleep(0.05)


def cancel(folder: Path) -> bool:
    """Whether there was anything to cancel."""
    if (pid := store.worker(folder)) is None:
        return False
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
    wait(folder, 10)
    return True


def prunable(runs: Path, keep: int) -> list[Path]:
    """All but the newest runs, those at work, and those that a kept run relies on."""
    kept = set(list(store.all_runs(runs))[:keep])
    folders = store.all_folders(runs)
    being_prepared = store.stamp(time.time() - 3600)
    kept |= {f for f in folders if store.is_busy(f)}
    kept |= {f for f in folders if f.name > being_prepared and not (f / store.RUN).exists()}
    relied_on = set()
    for folder in kept:
        with suppress(*store.UNREADABLE):
            relied_on |= {
                wave["run"] for wave in store.peek(folder / store.RUN)["earlier"]["carried"]
            }
    # What a later run said of the same files must stay too, or the older word would count again.
    paths: set[str] = set()
    for folder in reversed(folders):
        own = _paths(folder) if paths or folder.name in relied_on else set()
        was_used = (folder / store.RESULT).exists() or store.approvals(folder)
        if folder.name in relied_on or (was_used and own & paths):
            kept.add(folder)
            paths |= own
    return [folder for folder in folders if folder not in kept]


def remove(folder: Path) -> None:
    (folder / store.RUN).unlink(missing_ok=True)  # First, so that half a run is never listed.
    shutil.rmtree(folder)


def _paths(folder: Path) -> set[str]:
    with suppress(*store.UNREADABLE):
        return {file["path"] for file in store.peek(folder / store.RUN)["files"]}
    return set()


def _entry(folder: Path) -> Entry:
    is_busy = store.is_busy(folder)
    if not is_busy and (folder / store.RESULT).exists():
        result = store.peek(folder / store.RESULT)
        still_open = sum(f["disposition"] in OPEN for f in result["findings"])
        stated = result["status"], result["verdict"], still_open, result["target"]["label"]
        return Entry(folder.name, str(folder), *stated)
    status = "running" if is_busy else "interrupted" if store.approvals(folder) else "prepared"
    label = store.peek(folder / store.RUN)["target"]["label"]
    return Entry(folder.name, str(folder), status, None, 0, label)
