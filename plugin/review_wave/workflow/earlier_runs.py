"""Reads the stored runs for `history`, and what a review can reuse of one."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from review_wave import store
from review_wave.change import ChangedFile, Rules
from review_wave.change.read import read_change
from review_wave.change.redactor import masked_alike
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.git.branches import local_branches, names_held
from review_wave.git.diff import differences
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Reader, Trees
from review_wave.git.repository import Repository, within
from review_wave.history import EarlierRun, edited
from review_wave.history.owed import Owed, is_decided, still_open
from review_wave.records.run import CarriedWave, Run
from review_wave.result.integrity import verify
from review_wave.result.stored_run import last_result, read_run
from review_wave.workflow.frozen_code import lookups


def branch_of(run: Run) -> str:
    """What a run's findings are kept under. No branch name holds a space or a colon."""
    if run.pull_request:
        return run.pull_request.url
    return run.target.branch or f"commit {run.target.head_commit}"


def read_runs(
    runs: Path, repository: Repository | None, branches: Collection[str]
) -> list[EarlierRun]:
    """Read the runs that are more than a preview, oldest first, following `branches` by reflog.

    They are sealed but not verified, which would take too long. One that is reused is verified.
    """
    existing = local_branches(repository).intersection(branches) if repository else ()
    held = {branch: names_held(repository, branch) for branch in existing if repository}
    owners = defaultdict(list)
    for branch, names in held.items():
        for each in names:
            owners[each.name].append(branch)
    found = []
    for folder in filter(store.was_used, store.all_runs(runs)):
        with suppress(ReviewWaveError):
            run = read_run(folder)
            name = branch_of(run)
            owner = (b for b in owners[name] if store.was_made_as(folder.name, name, held[b]))
            branch = next(owner, f"former {name}" if name in held else name)
            found.append(EarlierRun(run, last_result(folder, run), branch))
    return sorted(found, key=lambda earlier: earlier.reviewed_at)


def of_repository(runs: Path, found: list[EarlierRun], repository: Repository) -> list[EarlierRun]:
    """Keep this repository's runs from a shared --runs-dir, going by their base commits."""
    if runs == store.default_runs(repository.common_dir):
        return found
    with Reader(repository.git()) as reader:
        commits = list(reader.fetch([e.run.target.base_commit or "0" * 40 for e in found]))
    return [
        earlier
        for earlier, commit in zip(found, commits, strict=True)
        if commit or earlier.run.pull_request or earlier.run.git_dir == str(repository.common_dir)
    ]


def require_current(folder: Path, run: Run) -> None:
    """Refuse a preview that lacks a finding or a decision which its branch has gained since."""
    runs, prepared = folder.parent, folder / store.RUN
    results = (other / store.RESULT for other in store.all_runs(runs) if other != folder)
    if not run.git_dir or not any(_modified(path) >= _modified(prepared) for path in results):
        return
    with suppress(BadInput):  # The work tree may be gone.
        repository, branch = Repository.discover(Path(run.repository)), branch_of(run)
        earlier = [each for each in read_runs(runs, repository, [branch]) if each.run.id != run.id]
        code = lookups(folder, run, runs)
        now = Owed(run, branch, of_repository(runs, earlier, repository), code).places()
        known = {place.id for place in still_open(run.inherited)}
        opened = [place for place in still_open(now) if place.id not in known]
        for place in (*opened, *(p for p in now if p.id in known and is_decided(p))):
            message = f"Finding {place.finding} was opened or decided after this preview was made."
            raise Stopped("preview-stale", message, "Nothing was sent. Review again.")


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def carried_waves(folder: Path) -> list[CarriedWave]:
    """The waves that a run's result rests on, its own first. Empty if it cannot be relied on."""
    try:
        stored, result = verify(folder)
    except ReviewWaveError:
        return []
    if result is None or any(wave.native for wave in stored.waves):
        return []
    changed = {file.path for file in stored.run.files}
    own = [
        CarriedWave(
            run=result.run_id,
            wave=each.wave.number,
            evidence_path=each.accepted.path.relative_to(stored.folder).as_posix(),
            evidence_sha256=each.accepted.sha256,
            files=tuple(path for path in each.wave.files if path in changed),
            reviewers=tuple(
                r.replace(carried_from=result.run_id, lapsed=None)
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
    # What is withheld or masked can depend on the old tree, which this difference does not see.
    hidden = {item.path for each in (base, run) for item in each.skipped}
    with_secrets = {s.path for each in (base, run) for s in each.secrets if not s.added}
    hidden |= with_secrets & {f.path for f in (*base.files, *run.files) if f.renamed_from}
    names = base.changed_names | run.changed_names
    between = frozen._replace(
        trees=trees._replace(old=base.target.new_tree or ""), paths=(), left_out=()
    )
    with suppress(ReviewWaveError), _borrowing(trees.objects, base.id):  # Its tree may be gone.
        names -= hidden | _masked_by_base(trees, between.trees, with_secrets & wanted, rules)
        # An edit outside the PATHs may not be sent, yet it can break what is inside them.
        if all(within(item.path, frozen.paths) for item in differences(between.trees)):
            read = read_change(between, rules._replace(reviewed=names)).files
            files = [file for file in read if {file.path, file.old_path or file.path} <= names]
            if wanted <= {path for file in files for path in (file.path, file.old_path)}:
                return files
    return []


def _masked_by_base(trees: Trees, between: Trees, paths: set[str], rules: Rules) -> set[str]:
    """Give the files with a line that only their version in the base shows to be a secret."""
    originals = trees.read("old", paths)
    return {
        path
        for later in (between.read("old", paths), between.read("new", paths))
        for path, data in later.items()
        if masked_alike(data, originals.get(path, b""), rules.cleared)[0]
        != masked_alike(data, b"", rules.cleared)[0]
    }


@contextmanager
def _borrowing(objects: Path, run_id: str) -> Iterator[None]:
    """Let git read another run's objects, where its uncommitted files are."""
    (alternates := objects / "info" / "alternates").parent.mkdir(exist_ok=True)
    alternates.write_text(os.path.join("..", "..", run_id, store.OBJECTS) + "\n")
    try:
        yield
    finally:
        alternates.unlink()
