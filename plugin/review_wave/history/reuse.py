"""Plans a review by the first of the three cases that applies. Runs come oldest first."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from review_wave import hosts
from review_wave.change import ChangedFile
from review_wave.findings.following import Lookups
from review_wave.findings.showing import alone
from review_wave.history import EarlierRun, edited
from review_wave.history.owed import Owed, still_open, was_heard
from review_wave.plan.draft import Draft, Recap
from review_wave.plan.routing import MANY_FINDINGS, Routing
from review_wave.records.fields import reaches
from review_wave.records.ledger import Place
from review_wave.records.review import Finding
from review_wave.records.run import CarriedWave, Earlier, Omission, Run
from review_wave.result.verdict import rests_on_findings


class Sources(NamedTuple):
    """What planning asks of the world outside."""

    code: Lookups
    # The difference between an earlier run's new tree and this one; empty if that tree is gone.
    edits_since: Callable[[Run], Sequence[ChangedFile]]
    # The waves that an earlier run's result rests on; empty unless the run verifies.
    waves_of: Callable[[Run], Sequence[CarriedWave]]
    draft: Callable[[Sequence[ChangedFile], Recap], tuple[list[Draft], list[Omission]]]


def plan_review(
    run: Run, branch: str, changed: Sequence[ChangedFile], runs: Sequence[EarlierRun], ask: Sources
) -> tuple[Run, list[Draft]]:
    """Return the run with its readers and what it inherits, and the waves that are left to send."""
    owed = Owed(run, branch, runs, ask.code)
    whole, too_large = ask.draft(changed, Recap(_handed(every := owed.places(), run)))
    run = run.replace(readers=_readers(whole), unreviewed=(*run.unreviewed, *too_large))
    attempts = _attempts(run, runs) if whole and not run.starts_over else []

    def after(base: EarlierRun, waves: Sequence[CarriedWave], places: tuple[Place, ...]) -> Run:
        earlier = Earlier(
            run=base.run.id, carried=tuple(waves), places=places, waiting=owed.waiting
        )
        return run.replace(earlier=earlier)

    # Only the latest attempt at these trees counts, so nothing is taken from behind a failure.
    same = next((e for e in attempts if e.run.target.new_tree == run.target.new_tree), None)
    if same and same.is_complete:
        places = owed.places(same)
        is_judged = all(map(was_heard, still_open(places)))
        if is_judged and (waves := ask.waves_of(same.run)):
            return after(same, waves, places).replace(readers=same.run.readers), []

    complete = [each for each in attempts if each.is_complete]
    own = (each for each in complete if each.branch == branch)
    paths = {file.path for file in run.files}
    inside = (each for each in complete if paths.issuperset(f.path for f in each.run.files))
    base = next(own, None) or next((e for e in inside if ask.code.is_ancestor(e.run)), None)
    if base and base.result and rests_on_findings(base.result):
        places = owed.places(base)
        unchanged = paths - edited(base.run, run)
        routing = _joined([wave.routing for wave in whole])
        recap = Recap(_handed(places, run), routing, sorted(unchanged))
        second, left = ask.draft(ask.edits_since(base.run), recap)
        is_enough = second and not left and _covers(_readers(second), run, unchanged)
        if is_enough and _size(second) < _size(whole) and (waves := ask.waves_of(base.run)):
            called = {*routing.roles, *routing.sweeps}
            return after(base, _narrowed(waves, unchanged, called, places), places), second

    if every or owed.waiting:
        latest = next((each for each in reversed(runs) if each.branch == branch), runs[-1])
        return after(latest, (), every), whole
    return run, whole


def owes_sweep(run: Run, branch: str, runs: Sequence[EarlierRun]) -> bool:
    """Whether enough findings call for a sweep that their reviews, quick or failed, never had."""
    raised, inherited = 0, {place.id for place in run.inherited}
    for each in runs:
        is_ours = each.branch == branch or any(place.id in inherited for place in each.ledger)
        if is_ours and (result := each.result):
            raised += sum(not f.since and reaches(f.tier, "medium") for f in result.findings)
            waves = each.run.waves
            was_swept = any(r.wave > len(waves) and r.state == "accepted" for r in result.reviewers)
            if was_swept or (each.is_complete and any(wave.sweeps for wave in waves)):
                raised = 0
    return raised >= MANY_FINDINGS


def _joined(waves: Sequence[Routing]) -> Routing:
    return waves[0]._replace(
        roles={role: why for wave in waves for role, why in wave.roles.items()},
        cards={role: why for wave in waves for role, why in wave.cards.items()},
        sweeps=tuple(role for wave in waves for role in wave.sweeps),
        sweep_after=min((wave.sweep_after for wave in waves if wave.sweeps), default=0),
    )


def _handed(places: Sequence[Place], run: Run) -> list[Finding]:
    return [alone(place, run.id) for place in places if not place.is_secret]


def _attempts(run: Run, runs: Sequence[EarlierRun]) -> list[EarlierRun]:
    """The attempts with this old tree, these settings and these readers, the latest first.

    An attempt is overruled once a later review, with any settings, fails its trees as a whole.
    """
    found, overruled = [], set()
    for each in reversed(runs):
        theirs, result = each.run, each.result
        if theirs.target.old_tree == run.target.old_tree and each.was_attempted:
            is_alike = theirs.basis == run.basis and theirs.target.new_tree not in overruled
            has_readers = run.readers.keys() <= theirs.readers.keys()
            if is_alike and has_readers and _covers(theirs.readers, run, edited(theirs, run)):
                found.append(each)
            if result and not rests_on_findings(result):
                overruled.add(theirs.target.new_tree)
    return found


def _covers(readers: dict[str, tuple[str, ...]], run: Run, apart_from: Collection[str]) -> bool:
    """Whether `readers` were sent every file that `run` would send them, apart from these."""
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
            reader += f" {wave.host}" * (wave.host != hosts.DEFAULT)
            more = [f"with the card of {role}" for role in wave.routing.cards]
            more += [f"swept by {role} if need be" for role in wave.routing.sweeps]
            more += [f"swept by {role}" for role in wave.routing.sure_sweeps]
            for name in (reader, *(f"{reader}, {m}" for m in more if each is wave.reviewers[0])):
                found.setdefault(name, []).extend(wave.files)
    return {reader: tuple(paths) for reader, paths in found.items()}


def _narrowed(
    waves: Sequence[CarriedWave],
    unchanged: set[str],
    roles: Collection[str],
    places: Sequence[Place],
) -> tuple[CarriedWave, ...]:
    """Keep the latest wave, and any that answers for a file or first raised an open finding.

    A role that is not called for now has not seen the edits, so it is no longer listed.
    """
    owed = {place.id for place in still_open(places)}
    raisers = {id_: w.run for w in waves for r in w.reviewers for id_ in r.rests_on}
    return tuple(
        wave.replace(files=files, reviewers=tuple(r for r in wave.reviewers if r.role in roles))
        for wave in waves
        if (files := tuple(path for path in wave.files if path in unchanged))
        or wave is waves[0]
        or any(raisers.get(id_) == wave.run for id_ in owed)
    )


def _size(drafts: Sequence[Draft]) -> int:
    return sum(each.size for wave in drafts for each in wave.reviewers)
