"""Adds a run's events to the places that they are about.

A claim goes to the first of these that takes it:

1. the place that held it in this run's last result, so that ids and decisions never shift;
2. an earlier place that its reviewer was asked about, if the name agrees;
3. an earlier place that describes the same defect;
4. a new place, shared with the claims that describe the same defect at the same line. Those that
   describe it at another line get a place of their own in the same finding.

An open claim never goes to an earlier place whose faulty line still stands somewhere else.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from review_wave.findings import gravest, state
from review_wave.findings.citations import AROUND
from review_wave.findings.claims import Raised, prominence
from review_wave.findings.following import code_at
from review_wave.findings.merge import is_same_defect, plain_signature, same_defects
from review_wave.records.fields import TIERS
from review_wave.records.ledger import Event, Place
from review_wave.records.review import Author, Citation, Claim
from review_wave.records.run import Run

_NEIGHBOURS = 12
_QUOTES = 3
# A place's id, and its finding's.
Home = tuple[str, str]


class Ledger:
    """One run's places, by their ids, while its events are filed."""

    def __init__(self, run: Run, inherited: Iterable[Place] = ()) -> None:
        self._run = run
        self._earlier = {place.id: place for place in inherited}
        self._places = dict(self._earlier)
        self._events: defaultdict[str, list[Event]] = defaultdict(list)
        self._holders: defaultdict[str, set[str]] = defaultdict(set)
        self._members: defaultdict[str, set[str]] = defaultdict(set)
        for place in self._places.values():
            self._index(place, place.claims)

    def places(self) -> tuple[Place, ...]:
        return tuple(map(self._place, self._places))

    def file(
        self,
        raised: Sequence[Raised],
        assigned: Mapping[Author, Collection[str]] = {},
        last: Sequence[Place] = (),
    ) -> None:
        """File all of a run's claims. `assigned` gives the places that each author was handed."""
        homes = self._filed_before(raised, last)
        by_author: defaultdict[Author, dict[int, Raised]] = defaultdict(dict)
        for number, each in enumerate(raised):
            by_author[each.event.author][number] = each
        for author, own in by_author.items():
            homes |= self._answers(own, assigned.get(author, ()), homes)
        homes |= self._new_homes(raised, homes)
        for number in sorted(homes, key=lambda n: prominence(raised[n].claim, raised[n].cited)):
            self.put(raised[number], homes[number])

    def put(self, raised: Raised, home: Home) -> None:
        """Add a claim. It moves an earlier place only if the faulty line is gone."""
        claim, cited = raised.claim, raised.cited
        code = code_at(cited, self._run, [cited.text])
        quoted = (cited,) if cited.excerpt else ()
        if not (place := self._places.get(home[0])):
            place = Place(
                id=home[0],
                finding=home[1],
                signature=claim.signature,
                title=claim.title,
                at=cited,
                code=code,
                quoted=quoted,
            )
        elif raised.event.is_open and not place.code.lines and _is_new_line(cited, place):
            place = place.replace(at=cited, code=code, quoted=(*quoted, *place.quoted)[:_QUOTES])
        event = raised.event
        if event.says == "rejected":  # To repeat what it was handed is to give no reason.
            said = [each.why for each in place.claims if each.disposition == "open"]
            texts = (claim.why, *claim.more, claim.doubts)
            new = (text for text in texts if text and not any(w.startswith(text) for w in said))
            event = event.replace(reason=next(new, ""))
        self._places[place.id] = place
        self._events[place.id].append(event)
        self._index(place, [claim])

    def add(self, event: Event, finding: str) -> None:
        """Add an event to the places of the claims that it judged, or else to a finding's.

        While a finding has other places, what is said of it does not undo the fix of one.
        """
        ids = {id_ for claim in event.judged for id_ in self._holders[claim]}
        ids = ids or self._members[finding] or {finding} & self._places.keys()
        places = map(self._place, ids)
        left = [p.id for p in places if state(p.events, p.code).disposition != "verified-fixed"]
        for id_ in left or ids:
            self._events[id_].append(event)

    def add_at(self, event: Event, place: str) -> None:
        self._events[place].append(event)

    def join(self, one: str, other: str) -> None:
        """Show two open findings as one, unless one reviewer raised both or both are earlier."""
        findings = {self._places[id_].finding for id_ in (one, other) if id_ in self._places}
        groups = [[self._place(id_) for id_ in sorted(self._members[f])] for f in findings]
        if len(groups) != 2:
            return
        kept, moved = sorted(groups, key=self._seniority)
        authors = [{e.author for p in group for e in p.events if e.claim} for group in groups]
        is_free = authors[0].isdisjoint(authors[1]) and self._seniority(moved)[0]
        if is_free and all(
            state(p.events, p.code).is_open and not p.is_secret for p in kept + moved
        ):
            for place in moved:
                self._members[place.finding].discard(place.id)
                self._places[place.id] = self._places[place.id].replace(finding=kept[0].finding)
                self._index(self._places[place.id], ())

    def _seniority(self, group: Sequence[Place]) -> tuple[bool, int, str]:
        is_new = self._earlier.keys().isdisjoint(place.id for place in group)
        return is_new, TIERS.index(gravest(e for p in group for e in p.events)), group[0].finding

    def _place(self, id_: str) -> Place:
        place = self._places[id_]
        bare = place.code.replace(files=())  # Only a fix is judged by these.
        own = (
            event.replace(code=place.code if event.says == "verified-fixed" else bare)
            for event in self._events[id_]
        )
        return place.replace(events=(*place.events, *sorted(own, key=lambda event: event.at)))

    def _index(self, place: Place, claims: Iterable[Claim]) -> None:
        self._members[place.finding].add(place.id)
        for claim in claims:
            self._holders[claim.id].add(place.id)

    def _filed_before(self, raised: Sequence[Raised], last: Sequence[Place]) -> dict[int, Home]:
        """Find each claim in the last result, by its id or else by its strings."""
        by_claim, by_string = defaultdict(list), defaultdict(list)
        for place in last:
            for event in place.events:
                if event.claim:
                    by_claim[event.claim.id, event.run == self._run.id].append(place)
                for text in event.evidence:
                    by_string[text].append((place, event.evidence))
        homes = {}
        for number, each in enumerate(raised):
            strings = each.event.evidence
            rarest = min((by_string[text] for text in strings), key=len)
            if held := by_claim[each.claim.id, True] or by_claim[each.claim.id, False]:
                place = held.pop(0) if len(held) > 1 else held[0]
            elif strings[1:] and (alike := [p for p, said in rarest if {*strings} <= {*said}]):
                place = max(alike, key=lambda p: p.signature == each.claim.signature)
            else:
                continue
            homes[number] = place.id, place.finding
        return homes

    def _answers(
        self, own: Mapping[int, Raised], assigned: Collection[str], homes: Mapping[int, Home]
    ) -> dict[int, Home]:
        """Match one author's claims to earlier places, the closest pair first, one to one."""
        by_path, by_name, handed = defaultdict(list), defaultdict(list), set(assigned)
        for place in sorted(self._earlier.values(), key=_line):
            for path in {place.at.path, *(claim.path for claim in place.claims)}:
                if not place.is_secret:
                    by_path[path].append(place)
                    by_name[path, plain_signature(place.signature)].append(place)
        names = Counter(plain_signature(self._earlier[id_].signature) for id_ in handed)
        only = {plain_signature(self._earlier[id_].signature): self._earlier[id_] for id_ in handed}
        pairs = []
        for number, each in own.items():
            claim, name = each.claim, plain_signature(each.claim.signature)
            lists = by_path[claim.path], by_name[claim.path, name]
            near = {p.id: p for places in lists for p in _nearest(places, claim.line or 0)}
            if claim.disposition != "open" and names[name] == 1:  # It may cite the fix, anywhere.
                near[only[name].id] = only[name]
            for place in near.values() if number not in homes else ():
                is_named = place.id in handed or place.id == each.id
                is_answer = is_named and name == plain_signature(place.signature)
                if not _is_elsewhere(each, place) and (is_answer or _is_repeat(claim, place)):
                    # Of two namesakes, the one whose line is gone is the likelier to be fixed.
                    order = abs((claim.line or 0) - _line(place)), bool(place.code.lines)
                    pairs.append((not is_answer, order, place.id, claim.id, number))
        taken, found = {homes[number][0] for number in own if number in homes}, {}
        for *_, id_, _, number in sorted(pairs):
            if id_ not in taken and number not in found:
                taken.add(id_)
                found[number] = id_, self._earlier[id_].finding
        return found

    def _new_homes(self, raised: Sequence[Raised], homes: Mapping[int, Home]) -> dict[int, Home]:
        """Group the claims that are left, among themselves and with this run's own filed ones."""
        if len(homes) == len(raised):
            return {}
        loose = [n for n in range(len(raised)) if homes.get(n, ("",))[0] not in self._earlier]

        def rank(number: int) -> tuple[object, ...]:
            return prominence(raised[number].claim, raised[number].cited)

        claims, authors = [raised[n].claim for n in loose], [raised[n].event.author for n in loose]
        groups = [sorted((loose[i] for i in g), key=rank) for g in same_defects(claims, authors)]
        used = {*self._earlier, *(id_ for home in homes.values() for id_ in home)}
        found = {}
        for group in sorted(groups, key=lambda group: rank(group[0])):
            at_line = {raised[n].line: homes[n] for n in group if n in homes}
            for number in (number for number in group if number not in homes):
                if (line := raised[number].line) not in at_line:
                    id_, copies = raised[number].id, 1
                    while id_ in used:
                        id_ = f"{raised[number].id}-{(copies := copies + 1)}"
                    used.add(id_)
                    at_line[line] = id_, next((home[1] for home in at_line.values()), id_)
                found[number] = at_line[line]
        return found


def _line(place: Place) -> int:
    return place.at.line or 0


def _is_new_line(cited: Citation, place: Place) -> bool:
    """A line that is gone may still be quoted, and is then found on the old side, or nowhere."""
    return cited.state != "unverified" and (cited.side == place.at.side or not place.quoted)


def _nearest(places: Sequence[Place], line: int) -> Sequence[Place]:
    """Give a bounded number of the places, which are in the order of their lines."""
    middle = bisect_left(places, line, key=_line)
    return places[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]


def _is_elsewhere(raised: Raised, place: Place) -> bool:
    """While a faulty line stands, the same complaint about other code is a second defect."""
    cited = raised.cited
    is_apart = cited.path != place.at.path or abs((cited.line or 0) - _line(place)) > AROUND
    return (
        raised.event.says == "open"
        and bool(place.code.lines)
        and cited.state != "unverified"
        and is_apart
    )


def _is_repeat(claim: Claim, place: Place) -> bool:
    said = [each for each in place.claims if each.disposition == "open"]
    if claim.disposition != "open" or not said:
        return False
    at = place.at
    here = said[-1].replace(signature=place.signature, path=at.path, line=at.line, side=at.side)
    return is_same_defect(here, claim)
