"""Reads the stored runs for `history`, and gets ready what a review reuses of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from review_wave import records, store
from review_wave.change import ChangedFile, Rules, read_change
from review_wave.errors import ReviewWaveError
from review_wave.git.branches import former_names, local_branches
from review_wave.git.diff import differences
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Reader
from review_wave.git.repository import Repository, within
from review_wave.history import EarlierRun
from review_wave.history.reuse import edited
from review_wave.records.run import CarriedWave, Run
from review_wave.result.integrity import upgraded, verify
from review_wave.result.stored_run import last_result
from review_wave.result.verdict import rated_on


def branch_of(run: Run) -> str:
    """What a run's findings are kept under. No branch name holds a space or a colon."""
    if run.pull_request:
        return run.pull_request.url
    return run.target.branch or f"commit {run.target.head_commit}"


def read_runs(
    runs: Path, repository: Repository | None, branches: Iterable[str]
) -> list[EarlierRun]:
    """Read the runs that are more than a preview, following the renames of `branches`.

    They are sealed but not verified, which would take too long. One that is reused is verified.
    """
    names: dict[str, str] = {}
    if repository:
        existing = local_branches(repository)
        for branch in existing.intersection(branches):
            names |= {
                old: branch for old in former_names(repository, branch) if old not in existing
            }
    found = []
    for folder in filter(store.was_used, store.all_runs(runs)):
        with suppress(ReviewWaveError):
            run = records.load(Run, store.read_sealed(folder / store.RUN), store.RUN)
            result, branch = last_result(folder), branch_of(run)
            found.append(EarlierRun(run, result and upgraded(result), names.get(branch, branch)))
    return found


def of_repository(runs: Path, found: list[EarlierRun], repository: Repository) -> list[EarlierRun]:
    """A --runs-dir may be shared. A run there is this repository's if that has its base commit."""
    if runs == store.default_runs(repository.common_dir):
        return found
    with Reader(repository.git()) as reader:
        commits = list(reader.fetch([e.run.target.base_commit or "0" * 40 for e in found]))
    return [
        earlier
        for earlier, commit in zip(found, commits, strict=True)
        if commit or earlier.run.pull_request or earlier.run.git_dir == str(repository.common_dir)
    ]


def carried_waves(folder: Path) -> list[CarriedWave]:
    """The waves that a run's result rests on, its own first. Empty if it cannot be relied on."""
    try:
        stored, result = verify(folder)
    except ReviewWaveError:
        return []
    if result is None or any(wave.native for wave in stored.waves):
        return []
    by_id = {finding.id: finding for finding in result.findings}
    changed = {file.path for file in stored.run.files}
    own = [
        CarriedWave(
            run=result.run_id,
            wave=each.wave.number,
            evidence_path=each.accepted.path.relative_to(stored.folder).as_posix(),
            evidence_sha256=each.accepted.sha256,
            files=tuple(path for path in each.wave.files if path in changed),
            reviewers=tuple(
                r.replace(carried_from=result.run_id, lapsed=None, findings=rated_on(r, by_id))
                for r in result.reviewers
                if r.state == "accepted" and r.wave == each.wave.number and not r.carried_from
            ),
            left_out=each.wave.left_out,
            instruction_sources=each.accepted.instruction_sources,
        )
        for each in stored.waves
        if each.accepted
    ]
    return [*own, *stored.run.carried]


def edits_since(base: Run, run: Run, frozen: Frozen, rules: Rules) -> list[ChangedFile]:
    """The difference between an earlier run's new tree and this one. Empty if it would not do."""
    trees, wanted = frozen.trees, edited(base, run)
    names = {name for f in (*base.files, *run.files) for name in (f.path, f.renamed_from) if name}
    between = frozen._replace(
        trees=trees._replace(old=base.target.new_tree or ""), paths=(), left_out=()
    )
    with suppress(ReviewWaveError), _borrowing(trees.objects, base.id):  # Its tree may be gone.
        # An edit outside the PATHs may not be sent, yet it can break what is inside them.
        if all(within(item.path, frozen.paths) for item in differences(between.trees)):
            files = read_change(between, rules._replace(reviewed=frozenset(names))).files
            sent = {path for file in files for path in (file.path, file.old_path)}
            if wanted <= sent and wanted.isdisjoint(item.path for item in base.skipped):
                return list(files)
    return []


@contextmanager
def _borrowing(objects: Path, run_id: str) -> Iterator[None]:
    """Let git read another run's objects, where its uncommitted files are."""
    (alternates := objects / "info" / "alternates").parent.mkdir(exist_ok=True)
    alternates.write_text(os.path.join("..", "..", run_id, store.OBJECTS) + "\n")
    try:
        yield
    finally:
        alternates.unlink()
