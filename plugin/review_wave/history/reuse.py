"""Plans a review by the first of the three cases that applies."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from review_wave import limits
from review_wave.change import ChangedFile
from review_wave.history import EarlierRun
from review_wave.history.findings import owed
from review_wave.plan.draft import Draft, Recap
from review_wave.records.run import CarriedWave, Earlier, Omission, Run
from review_wave.result.citations import Files
from review_wave.result.verdict import rests_on_findings


class Sources(NamedTuple):
    """What planning asks of the world outside."""

    read: Files
    # The difference between an earlier run's new tree and this one; empty if that tree is gone.
    edits_since: Callable[[Run], Sequence[ChangedFile]]
    # The waves that an earlier run's result rests on; empty unless the run verifies.
    waves_of: Callable[[Run], Sequence[CarriedWave]]
    draft: Callable[[Sequence[ChangedFile], Recap], tuple[list[Draft], list[Omission]]]


def plan_review(
    run: Run, branch: str, changed: Sequence[ChangedFile], runs: Sequence[EarlierRun], ask: Sources
) -> tuple[Run, list[Draft]]:
    """Return the run with its readers and what it inherits, and the waves that are left to send."""
    alone, _ = owed(run, branch, runs, None, ask.read)
    whole, too_large = ask.draft(changed, Recap(alone.findings if alone else ()))
    run = run.replace(readers=_readers(whole), unreviewed=(*run.unreviewed, *too_large))
    attempts = [earlier for earlier in _attempts(run, runs) if whole]

    # Only the latest attempt at these trees counts, so nothing is taken from behind a failure.
    same = next((e for e in attempts if e.run.target.new_tree == run.target.new_tree), None)
    if same and same.is_complete:
        earlier, restated = owed(run, branch, runs, same, ask.read)
        if earlier and restated is not None and (waves := ask.waves_of(same.run)):
            earlier = earlier.replace(carried=tuple(waves), findings=restated)
            return run.replace(earlier=earlier, readers=same.run.readers), []

    base = next((e for e in attempts if e.branch == branch and e.is_complete), None)
    if base and base.result and rests_on_findings(base.result):
        earlier, _ = owed(run, branch, runs, base, ask.read)
        unchanged = {file.path for file in run.files} - edited(base.run, run)
        roles = _roles(whole, unchanged)
        recap = Recap(earlier.findings if earlier else (), roles, sorted(unchanged))
        second, left = ask.draft(ask.edits_since(base.run), recap)
        is_enough = second and not left and _has_had(run, _readers(second), unchanged)
        if earlier and is_enough and _size(second) < _size(whole):
            waves = _narrowed(ask.waves_of(base.run), unchanged, whole, earlier)
            if waves:
                return run.replace(earlier=earlier.replace(carried=waves)), second
    return run.replace(earlier=alone), whole


def edited(before: Run, after: Run) -> set[str]:
    """The files that joined the change, left it or differ in it."""
    old, new = ({(f.path, f.old, f.new) for f in run.files} for run in (before, after))
    return {path for path, _, _ in old ^ new}


def _attempts(run: Run, runs: Sequence[EarlierRun]) -> list[EarlierRun]:
    """The attempts with this old tree, these settings and these readers, the latest first.

    An attempt is overruled once a later review, with any settings, fails its trees as a whole.
    """
    found, overruled = [], set()
    for each in sorted(runs, key=lambda earlier: earlier.reviewed_at, reverse=True):
        theirs, result = each.run, each.result
        if theirs.target.old_tree != run.target.old_tree or (
            result and result.status == "prepared"
        ):
            continue
        is_alike = theirs.basis == run.basis and theirs.target.new_tree not in overruled
        has_readers = run.readers.keys() <= theirs.readers.keys()
        if is_alike and has_readers and _has_had(run, theirs.readers, edited(theirs, run)):
            found.append(each)
        if result and not rests_on_findings(result):
            overruled.add(theirs.target.new_tree)
    return found


def _has_had(run: Run, readers: dict[str, tuple[str, ...]], apart_from: Collection[str]) -> bool:
    """Whether each reader that `run` calls for has all its other files in `readers`."""
    return all(
        not set(paths).difference(readers.get(reader, ()), apart_from)
        for reader, paths in run.readers.items()
    )


def _readers(drafts: Sequence[Draft]) -> dict[str, tuple[str, ...]]:
    found: dict[str, list[str]] = {}
    for wave in drafts:
        for each in wave.reviewers:
            model = each.model and each.model.slug
            reader = f"{each.card.role} {each.card.sha256[:12]} {model} {each.effort}"
            found.setdefault(reader, []).extend(each.files)
    return {reader: tuple(paths) for reader, paths in found.items()}


def _roles(whole: Sequence[Draft], unchanged: set[str]) -> dict[str, str]:
    """As many of the whole change's roles as fit a wave, first those of the edited files."""
    waves = sorted(whole, key=lambda wave: unchanged.issuperset(wave.paths))
    roles = {role: why for wave in waves for role, why in wave.routing.roles.items()}
    return dict(list(roles.items())[: limits.REVIEWERS])


def _narrowed(
    waves: Sequence[CarriedWave], unchanged: set[str], whole: Sequence[Draft], earlier: Earlier
) -> tuple[CarriedWave, ...]:
    """Keep the latest wave, and any that answers for a file or first raised an open finding.

    A role that is not called for now has not seen the edits, so it is no longer listed.
    """
    roles = {each.card.role for wave in whole for each in wave.reviewers}
    still_open = {finding.id for finding in earlier.findings if finding.is_open}
    raisers = {id_: w.run for w in waves for r in w.reviewers for id_ in r.findings}
    return tuple(
        wave.replace(files=files, reviewers=tuple(r for r in wave.reviewers if r.role in roles))
        for wave in waves
        if (files := tuple(path for path in wave.files if path in unchanged))
        or wave is waves[0]
        or any(raisers.get(id_) == wave.run for id_ in still_open)
    )


def _size(drafts: Sequence[Draft]) -> int:
    return sum(each.size for wave in drafts for each in wave.reviewers)
