"""Gathers the places that a review must answer for, from earlier runs, which come oldest first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from review_wave.findings import gravest, state
from review_wave.findings.claims import secret_claims
from review_wave.findings.following import Follower, Lookups
from review_wave.history import EarlierRun, edits_of
from review_wave.history.kinship import Kinship
from review_wave.records.ledger import Event, Place
from review_wave.records.run import Run

_FIXED_LISTED = 20
# Of the answers and checks that pile up while a place stays open, a run carries on this many.
_RECENT_EVENTS = 12


class Entry(NamedTuple):
    """A place with the events of every run, and the latest run that had it."""

    place: Place
    run: Run

    @property
    def lasts(self) -> bool:
        return not _is_fixed(self.place)

    @property
    def edits(self) -> set[tuple[str, str, str]]:
        """The edit to its own file, or the whole change if it cites a file outside that."""
        own = {(f.path, f.old, f.new) for f in self.run.files if f.path == self.place.at.path}
        return own or edits_of(self.run)


class Owed:
    """The places that go with one review."""

    def __init__(
        self,
        run: Run,
        branch: str,
        runs: Sequence[EarlierRun],
        ask: Lookups,
        of_whole_branch: bool = False,
    ) -> None:
        """With `of_whole_branch`, an empty change has places too, unless it undid their edits."""
        self._run, self._edits, self._paths = run, edits_of(run), run.changed_names
        self._has_code = bool(run.files) or of_whole_branch
        self._secrets = secret_claims(run).keys()
        self._versions, self._runs = ask.versions, {each.run.id: each.run for each in runs}
        others = ledgers(runs)
        own = others.pop(branch, {})
        if of_whole_branch:
            due = [entry for entry in own.values() if run.files or not self._is_undone(entry)]
        else:
            due = [entry for entry in own.values() if _is_under_review(entry, run)]
        waiting = (own[id_].place for id_ in own.keys() - {entry.place.id for entry in due})
        self.waiting = len({place.finding for place in still_open(waiting)})
        theirs = [entry for ledger in others.values() for entry in ledger.values()]
        near = self._paths & {entry.place.at.path for entry in theirs}
        self._follower = Follower(run, ask, near | {entry.place.at.path for entry in due})
        shared = [e for e in theirs if e.place.id not in own and e.lasts and self._shares(e)]
        candidates = [each for each in runs if each.ledger and each.branch != branch]
        shared += (e for e in self._brought(candidates, Kinship(run, ask)) if e.place.id not in own)
        self._due = _merged([*sorted(shared, key=lambda entry: entry.run.id), *due])
        for place, _ in theirs:  # The user's word holds wherever its code goes.
            if mine := self._due.get(place.id):
                words = [e for e in place.events if e.decision and e.author.kind == "user"]
                self._due[place.id] = mine._replace(place=_with(mine.place, words))

    def places(self, base: EarlierRun | None = None) -> tuple[Place, ...]:
        """Give each place in this run's trees, for a review that builds on the run `base`."""
        places = {id_: self._with_edits(entry) for id_, entry in self._due.items()}
        for known in (self._with_edits(Entry(p, base.run)) for p in base.ledger) if base else ():
            place = _with(places.get(known.id, known), known.events)
            if not _is_fixed(known):  # Reviewers will not see whatever fixed it elsewhere.
                kept = (e for e in place.events if e.says != "verified-fixed" or e in known.events)
                place = known.replace(events=tuple(kept))
            places[known.id] = place
        present = [_trimmed(self._follower.follow(p)) for p in places.values() if self._applies(p)]
        if not self._edits:  # No review could be asked about a line that is gone.
            present = [
                p
                for p in present
                if p.code.lines or not p.quoted or p.at.side == "old" or p.is_secret
            ]
        fixed = [p for p in present if _is_fixed(p) and not was_heard(p)]
        forgotten = {place.id for place in fixed[:-_FIXED_LISTED]}
        return tuple(place for place in present if place.id not in forgotten)

    def _brought(self, runs: Sequence[EarlierRun], kinship: Kinship) -> Iterator[Entry]:
        """Give the places of runs on this change's past. In doubt, a fix does not come along."""
        known = (
            Entry(p, each.run) for each in runs if kinship.is_kin(each.run) for p in each.ledger
        )
        entries = (e for e in known if e.lasts or kinship.has_fix(e.run, self._first(e).run))
        for entry in _merged(entries).values():
            first, place = self._first(entry), entry.place
            kept = kinship.kept_files(first.run)
            # Its cause may lie in another file, and git sees no rename of one that the base lacks.
            if any(path in kept for path, _, _ in first.edits) or (
                (any(kept.values()) or place.at.path not in self._versions())
                and self._follower.follow(place).code.lines
            ):
                yield entry

    def _first(self, entry: Entry) -> Entry:
        """Give a place with the run that first raised it, whose edits are its cause."""
        return entry._replace(run=self._runs.get(entry.place.events[0].run, entry.run))

    def _is_undone(self, entry: Entry) -> bool:
        cause = self._first(entry).edits
        return all(self._versions().get(path, "") == old for path, old, _ in cause)

    def _with_edits(self, entry: Entry) -> Place:
        """Note the files in which a place that was open may have been fixed since."""
        if not entry.lasts:
            return entry.place
        then = {f.path: f.old for f in self._run.files} | {f.path: f.new for f in entry.run.files}
        versions = then.items() - {(file.path, file.new) for file in self._run.files}
        return entry.place.replace(edited=tuple(sorted({*entry.place.edited, *versions})))

    def _applies(self, place: Place) -> bool:
        """The screen finds a secret again by itself, so only decisions on one are carried."""
        if place.is_secret:
            return place.id in self._secrets and any(event.decision for event in place.events)
        return self._has_code and any(event.is_open for event in place.events)

    def _shares(self, entry: Entry) -> bool:
        """Whether this change makes the edit that another branch's place is about, or keeps it."""
        if entry.place.at.path in self._paths and is_decided(entry.place):
            here = self._follower.follow(entry.place)
            if is_decided(here) and not here.is_secret:
                return True
        is_same = bool(edits := entry.edits) and edits <= self._edits
        return is_same or entry.place.id in self._secrets or self._follower.is_edited(entry.place)


def was_heard(place: Place) -> bool:
    """Whether anyone has raised or answered a place on the trees that it is in now."""
    return any(event.claim and event.code.trees == place.code.trees for event in place.events)


def still_open(places: Iterable[Place]) -> list[Place]:
    return [p for p in places if state(p.events, p.code).is_open and not p.is_secret]


def is_decided(place: Place) -> bool:
    """Whether the user's word closes a place."""
    closer = state(place.events, place.code).closer
    return bool(closer and closer.author.kind == "user")


def ledgers(runs: Sequence[EarlierRun]) -> dict[str, dict[str, Entry]]:
    """Give each branch's places, by their ids."""
    branches: defaultdict[str, list[Entry]] = defaultdict(list)
    for each in runs:
        branches[each.branch] += (Entry(place, each.run) for place in each.ledger)
    return {branch: _merged(entries) for branch, entries in branches.items()}


def needed_runs(
    runs: Sequence[EarlierRun], kept: Collection[str], is_live: Callable[[EarlierRun], bool]
) -> set[str]:
    """Give the runs that must stay beside `kept`, so that no finding or verdict changes.

    A run that stays keeps whatever superseded it: the runs that hold later events of its places,
    the later reviews of its trees, and the latest review of its branch. The user's decisions stay
    after their branch is gone, since it may have been merged.
    """
    books, live = ledgers(runs), {each.branch for each in runs if is_live(each)}
    latest = {each.branch: each.run.id for each in runs if each.was_attempted}
    needed = {*kept, *(w.run for each in runs if each.run.id in kept for w in each.run.carried)}
    wanted = {(b, id_) for b in live for id_, e in books[b].items() if e.lasts and _is_kept(e)}
    decided = {id_: b for b in books for id_, e in books[b].items() if is_decided(e.place)}
    wanted |= {(b, id_) for id_, b in decided.items()}
    before = None
    while before != (before := (len(needed), len(wanted))):
        trees = set()
        for each in runs:
            pair = each.run.target.old_tree, each.run.target.new_tree
            if each.run.id in needed or (pair in trees and each.run.waves):
                trees.add(pair)
                needed |= {each.run.id, latest.get(each.branch, each.run.id)}
                wanted |= {(each.branch, p.id) for p in each.ledger if not _is_fixed(p)}
        missing = {key: set(_trimmed(books[key[0]][key[1]].place).events) for key in wanted}
        for each in sorted(runs, key=lambda each: each.run.id in needed)[::-1]:
            for place in each.ledger:
                if not (events := missing.get((each.branch, place.id), set())).isdisjoint(
                    place.events
                ):
                    events.difference_update(place.events)
                    needed.add(each.run.id)
    return needed


def _is_kept(entry: Entry) -> bool:
    return not entry.place.is_secret or any(event.decision for event in entry.place.events)


def _is_fixed(place: Place) -> bool:
    return state(place.events, place.code).disposition == "verified-fixed"


def _merged(entries: Iterable[Entry]) -> dict[str, Entry]:
    """Give the last entry of each place, with the events of them all."""
    last = {}
    events: defaultdict[str, list[Event]] = defaultdict(list)
    for entry in entries:
        last[entry.place.id] = entry
        events[entry.place.id] += entry.place.events
    return {id_: e._replace(place=_with(e.place, events[id_])) for id_, e in last.items()}


def _with(place: Place, events: Iterable[Event]) -> Place:
    every = dict.fromkeys((*events, *place.events))
    return place.replace(events=tuple(sorted(every, key=lambda event: (event.at, not event.claim))))


def _trimmed(place: Place) -> Place:
    """Leave out the old answers and checks that no rule would look at."""
    events, tier = place.events, gravest(place.events)
    needed = [events[0], *events[-_RECENT_EVENTS:]]
    needed += [event for event in events if event.claim and event.tier == tier][:1]
    needed += [event for event in events if event.proof and event.is_open][-1:]
    return place.replace(
        events=tuple(
            event
            for event in events
            if event in needed
            or event.author.kind in ("user", "agent")
            or event.code.trees == place.code.trees
        )
    )


def _is_under_review(entry: Entry, run: Run) -> bool:
    """Every place is, unless the user narrowed the review to other files."""
    ours, theirs, path = run.target, entry.run.target, entry.place.at.path
    if entry.place.is_secret:
        return True
    if not run.files or any(item.path == path and item.is_excluded for item in run.skipped):
        return False
    is_as_before = (ours.kind, ours.old_tree) == (theirs.kind, theirs.old_tree)
    if not run.is_narrowed or (is_as_before and ours.paths in ((), theirs.paths)):
        return True
    about = {path for path, _, _ in entry.edits}
    return not about.isdisjoint(run.changed_names) or any(item.path == path for item in run.skipped)
