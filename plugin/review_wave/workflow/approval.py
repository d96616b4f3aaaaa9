"""The standing approval of `watch on`: its budget, what it has spent, and why it is paused."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from review_wave import files, records, store
from review_wave.git.repository import Repository
from review_wave.history import EarlierRun
from review_wave.records.evidence import Usage
from review_wave.records.watching import Watching

WEEK = 7 * 24 * 60 * 60
# Providers bill a token of output as this many of input.
OUTPUT = 6
_RECORD = "approval.json"


def load(repository: Repository) -> Watching | None:
    path = repository.watch_folder / _RECORD
    return records.read(Watching, path) if path.exists() else None


def update(repository: Repository, change: Callable[[Watching], Watching]) -> bool:
    """Change the approval under a lock that all work trees share. False if watching is off."""
    with files.locked(lock_of(repository)):
        if watching := load(repository):
            save(repository, change(watching))
    return bool(watching)


def save(repository: Repository, watching: Watching) -> None:
    files.write(repository.watch_folder / _RECORD, records.dump(watching))


def keep_spending(repository: Repository, ended: Watching) -> None:
    """Keep what an approval spent, so that the next one does not begin the day afresh."""
    with suppress(OSError):  # A full disk must not keep watching on.
        files.write(repository.watch_folder.with_suffix(".ended"), records.dump(ended))


def spent_before(repository: Repository) -> dict[str, int]:
    path = repository.watch_folder.with_suffix(".ended")
    return records.read(Watching, path).spent if path.exists() else {}


def lock_of(repository: Repository) -> Path:
    return repository.watch_folder.with_suffix(".lock")


def billed(usage: Usage) -> int:
    return usage.price + OUTPUT * usage.output_tokens


def spent_today(watching: Watching) -> int:
    midnight = store.stamp(time.mktime((*time.localtime()[:3], 0, 0, 0, 0, 0, -1)))
    return sum(tokens for run, tokens in watching.spent.items() if run >= midnight)


def why_paused(watching: Watching, runs: Iterable[EarlierRun]) -> str | None:
    """Say why the last trigger brought no verdict, unless a review has been completed since."""
    if not (pause := watching.pause):
        return None
    is_over = pause.until <= time.time()
    is_mended = any(each.is_complete and each.run.id > store.stamp(pause.at) for each in runs)
    if is_over if pause.is_for_quota else is_mended:
        return None
    until = time.strftime("%a %H:%M", time.localtime(pause.until))
    return f"{'Its last try stopped' if is_over else f'It is paused until {until}'}: {pause.why}"
