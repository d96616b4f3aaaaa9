"""The earlier runs that bear on a change, and how each one's files relate to it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from review_wave import records, store
from review_wave.errors import ReviewWaveError
from review_wave.records.result import Result
from review_wave.records.run import FileVersion, Run

RUNS_SEARCHED = 200
_BRANCHES = ("base", "range")

T = TypeVar("T", bound=records.Record)
# A file's old side, new side and former name.
Version = tuple[str, str, str | None]


def versions_of(run: Run) -> dict[str, Version]:
    return {file.path: (file.old, file.new, file.renamed_from) for file in run.files}


class Past(NamedTuple):
    folder: Path
    run: Run
    # None while it is at work, after it was killed, or if its result is damaged.
    result: Result | None
    versions: dict[str, Version]
    # Those of its files that are in the present change, perhaps under another name.
    successors: dict[str, FileVersion]
    # The paths whose present change is a later state of the same work.
    continued: frozenset[str]

    @property
    def reviewed_at(self) -> str:
        attempted = self.result.attempted_at_ms if self.result else None
        return max(self.run.id, store.stamp(attempted / 1000) if attempted else "")


def history_of(runs: Path, run: Run) -> list[Past]:
    """This repository's runs that share a file with `run`, the latest to be reviewed first."""
    named = {file.renamed_from: file for file in run.files} | {f.path: f for f in run.files}
    # Git sees no rename in a file that the change itself added.
    added = {file.new: file for file in run.files if not file.old}
    found = []
    for folder in islice(store.all_runs(runs), RUNS_SEARCHED):
        was_used = (folder / store.RESULT).exists() or (folder / store.NOTES).exists()
        theirs = _read(Run, folder / store.RUN) if was_used or store.approvals(folder) else None
        if theirs is None or theirs.git_dir != run.git_dir:
            continue
        if successors := dict(_successors(theirs, named, added)):
            result = _read(Result, folder / store.RESULT)
            continued = _continued(theirs, run, successors)
            found.append(Past(folder, theirs, result, versions_of(theirs), successors, continued))
    return sorted(found, key=lambda past: past.reviewed_at, reverse=True)


def _read(kind: type[T], path: Path) -> T | None:
    """Sealed but not verified, which takes too long. Carrying a wave over verifies its run."""
    with suppress(ReviewWaveError, ValueError, TypeError, AttributeError):
        return records.load(kind, store.read_sealed(path), str(path))
    return None


def _successors(
    theirs: Run, named: dict[str | None, FileVersion], added: dict[str, FileVersion]
) -> Iterator[tuple[str, FileVersion]]:
    for file in theirs.files:
        moved = named.get(file.renamed_from or "") or (None if file.old else added.get(file.new))
        if successor := named.get(file.path) or moved:
            yield file.path, successor


def _continued(theirs: Run, ours: Run, successors: dict[str, FileVersion]) -> frozenset[str]:
    same_line = _line(theirs) == _line(ours)
    is_branch = ours.target.kind in _BRANCHES and (ours.target.branch or ours.pull_request)
    if same_line and is_branch:
        return frozenset(successors)  # A commit or a rebase may have changed every old side.
    # Uncommitted work goes with its work tree from branch to branch.
    is_loose = theirs.target.kind in ("uncommitted", "staged") and not ours.pull_request
    if same_line or (is_loose and theirs.repository == ours.repository):
        kept = (file for file in theirs.files if file.path in successors)
        return frozenset(file.path for file in kept if file.old == successors[file.path].old)
    return frozenset()


def _line(run: Run) -> str:
    return run.pull_request.url if run.pull_request else run.target.branch or run.repository
