"""Files every claim under one finding, and applies the decisions. Pure.

A claim goes to the first of these that takes it:

1. the finding that held it in this run's last result, so that ids and decisions never shift;
2. an earlier finding that its reviewer was asked about, if both the name and the place agree;
3. any earlier finding that describes the same defect;
4. a new finding, shared with the other claims that describe the same defect.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from review_wave.errors import BadInput
from review_wave.records.fields import DISPOSITIONS, TIERS, Tier
from review_wave.records.review import Claim, Decision, Finding
from review_wave.result.claims import SCREEN, Raised
from review_wave.result.merge import is_same_defect, plain_signature, same_defects
from review_wave.result.verdict import reaches

_NEARBY_LINES = 20
# A finding that stays open through many reviews keeps only this much of what was said before.
_EARLIER_CLAIMS = 6
_EARLIER_STRINGS = 30


class Author(NamedTuple):
    """One author's claims, and the ids of the earlier findings that it may answer."""

    name: str
    raised: Sequence[Raised]
    assigned: Sequence[str] = ()


class Reconciled(NamedTuple):
    findings: tuple[Finding, ...]
    # For each author, the ids of the findings that it raised or answered.
    ids: list[tuple[str, ...]]


def reconcile(
    authors: Sequence[Author], inherited: Sequence[Finding] = (), last: Sequence[Finding] = ()
) -> Reconciled:
    earlier = {finding.id: finding for finding in inherited}
    slots = [(author, raised) for author in authors for raised in author.raised]
    homes = _filed_before([raised for _, raised in slots], last)
    start = 0
    for author in authors:
        own = range(start, start := start + len(author.raised))
        homes |= _answers(author, {n: slots[n][1] for n in own}, homes, earlier)
    homes |= _new_homes(slots, homes, earlier)
    members: defaultdict[str, list[Raised]] = defaultdict(list)
    for number, (_, raised) in enumerate(slots):
        members[homes[number]].append(raised)
    asked = {id_ for author in authors for id_ in author.assigned}
    findings = [_merged(id_, claims, earlier.get(id_)) for id_, claims in members.items()]
    findings += [
        finding.replace(unanswered=True) if id_ in asked else finding
        for id_, finding in earlier.items()
        if id_ not in members
    ]
    filed = iter(homes[number] for number in range(len(slots)))
    ids = [tuple(dict.fromkeys(next(filed) for _ in author.raised)) for author in authors]
    return Reconciled(ranked(findings), ids)


def apply_decisions(findings: Iterable[Finding], decisions: Sequence[Decision]) -> list[Finding]:
    """A decision follows the claims that it judged, should their finding have another id now."""
    by_id = {finding.id: finding for finding in findings}
    holders = {claim.id: finding.id for finding in by_id.values() for claim in finding.claims}
    for decision in decisions:
        moved = (holders[claim] for claim in decision.claims if claim in holders)
        for id_ in [decision.finding] if decision.finding in by_id else dict.fromkeys(moved):
            by_id[id_] = decided(by_id[id_], decision)
    return list(by_id.values())


def decided(finding: Finding, decision: Decision) -> Finding:
    if decision.action == "confirm":
        return finding.replace(disposition="open", decision=decision)
    if _covers(decision.tier, finding.tier):
        return finding.replace(disposition="rejected", decision=decision)
    return finding


def joined(first: Finding, second: Finding) -> Finding:
    """One finding with the first one's id and place, the graver tier and all that was said."""
    claims = tuple({claim.id: claim for claim in first.claims + second.claims}.values())
    return first.replace(
        tier=min(first.tier, second.tier, key=TIERS.index),
        disposition=min(first.disposition, second.disposition, key=DISPOSITIONS.index),
        structural=first.structural or second.structural,
        roles=tuple(dict.fromkeys(first.roles + second.roles)),
        evidence=tuple(dict.fromkeys(first.evidence + second.evidence)),
        claims=claims,
    )


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    def rank(f: Finding) -> tuple[bool, int, str, int, str]:
        return not f.is_open, TIERS.index(f.tier), f.path or "", f.line or 0, f.id

    return tuple(sorted(findings, key=rank))


def find_finding(findings: Sequence[Finding], start: str) -> Finding:
    """Find the one finding whose id is `start`, or begins so. Raises BadInput."""
    found = [f for f in findings if f.id == start] or [
        f for f in findings if f.id.startswith(start)
    ]
    if len(ids := dict.fromkeys(finding.id for finding in found)) == 1:
        return found[0]
    problem = "More than one finding starts with" if ids else "There is no finding"
    listed = ", ".join(list(ids or [finding.id for finding in findings])[:20]) or "none"
    raise BadInput("no-such-finding", f"{problem} {start!r} (findings: {listed}).")


def holders(evidence: Sequence[str], by_citation: dict[str, list[Finding]]) -> list[Finding]:
    """The findings that hold all these strings, given `index_evidence`."""
    return [f for f in by_citation.get(evidence[0], ()) if set(evidence).issubset(f.evidence)]


def index_evidence(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    index = defaultdict(list)
    for finding in findings:
        for text in finding.evidence:
            index[text].append(finding)
    return index


def _filed_before(claims: Sequence[Raised], last: Sequence[Finding]) -> dict[int, str]:
    """Match by a claim's id, or by its strings in a result that was stored without claims."""
    by_claim = defaultdict(list)
    for finding in last:
        for claim in finding.claims:
            by_claim[claim.id].append(finding.id)
    index, homes = index_evidence(f for f in last if not f.claims), {}
    for number, (claim, evidence, _) in enumerate(claims):
        if ids := by_claim.get(claim.id):
            homes[number] = ids.pop(0) if len(ids) > 1 else ids[0]
        elif found := [f for f in holders(evidence, index) if reaches(f.tier, claim.tier)]:
            homes[number] = max(found, key=lambda f: f.signature == claim.signature).id
    return homes


def _answers(
    author: Author, own: dict[int, Raised], homes: dict[int, str], earlier: dict[str, Finding]
) -> dict[int, str]:
    """Match one author's claims to earlier findings, the closest pair first, one to one."""
    by_path = defaultdict(list)
    for finding in earlier.values():
        if SCREEN not in finding.roles:
            for path in {finding.path, *(claim.path for claim in finding.claims)}:
                by_path[path].append(finding)
    pairs = []
    for number, (claim, _, _) in own.items():
        for finding in by_path[claim.path] if number not in homes else ():
            is_answer = finding.id in author.assigned and _is_answer(claim, finding)
            if is_answer or _is_repeat(claim, finding):
                distance = abs((claim.line or 0) - (finding.line or 0))
                pairs.append((not is_answer, distance, finding.id, claim.id, number))
    taken, found = {homes[number] for number in own if number in homes}, {}
    for *_, id_, _, number in sorted(pairs):
        if id_ not in taken and number not in found:
            taken.add(id_)
            found[number] = id_
    return found


def _is_answer(claim: Claim, finding: Finding) -> bool:
    """In the finding's file, the same name is enough unless its own line is still elsewhere."""
    is_elsewhere = abs((claim.line or 0) - (finding.line or 0)) > _NEARBY_LINES
    is_another = claim.disposition == "open" and is_elsewhere and finding.line_was_added
    return plain_signature(claim.signature) == plain_signature(finding.signature) and not is_another


def _is_repeat(claim: Claim, finding: Finding) -> bool:
    if claim.disposition != "open" or not finding.claims:
        return False
    if finding.disposition == "rejected" and not _covers(finding.tier, claim.tier):
        return False
    said = finding.claims[0].replace(
        signature=finding.signature, path=finding.path, line=finding.line, side=finding.side
    )
    return is_same_defect(said, claim)


def _new_homes(
    slots: Sequence[tuple[Author, Raised]], homes: dict[int, str], earlier: dict[str, Finding]
) -> dict[int, str]:
    """Group the claims that are left, among themselves and with this run's own filed ones."""
    if len(homes) == len(slots):
        return {}
    loose = [number for number in range(len(slots)) if homes.get(number) not in earlier]
    claims = [slots[n][1].claim.replace(role=slots[n][0].name) for n in loose]
    groups = [
        sorted((loose[index] for index in group), key=lambda n: _prominence(slots[n][1]))
        for group in same_defects(claims)
    ]
    used = {*earlier, *homes.values()}
    found: dict[int, str] = {}
    for group in sorted(groups, key=lambda group: _prominence(slots[group[0]][1])):
        id_ = next((homes[number] for number in group if number in homes), None)
        if id_ is None:
            id_ = stem = slots[group[0]][1].as_finding().id
            copies = 1
            while id_ in used:
                id_ = f"{stem}-{(copies := copies + 1)}"
            used.add(id_)
        found |= {number: id_ for number in group if number not in homes}
    return found


def _merged(id_: str, members: list[Raised], earlier: Finding | None) -> Finding:
    members = sorted(members, key=_prominence)
    merged = members[0].as_finding().replace(id=id_)
    for member in members[1:]:
        merged = joined(merged, member.as_finding())
    closers = tuple(m.claim.role for m in members if not m.as_finding().is_open)
    if earlier is None:
        return merged.replace(closed_by=closers)
    disposition = merged.disposition
    if earlier.disposition == "rejected" and earlier.decision:
        disposition = "rejected"
    elif earlier.decision and disposition == "rejected":
        # What a person has confirmed, a reviewer may find fixed but may not wave away.
        disposition, closers = "open", ()
    recent = earlier.replace(
        claims=earlier.claims[:_EARLIER_CLAIMS], evidence=earlier.evidence[:_EARLIER_STRINGS]
    )
    # A fixed line's old text may still match the old side, so only an open finding moves.
    if merged.is_open and merged.citation != "unverified" and merged.side == earlier.side:
        said = joined(merged, recent)
        recent = recent.replace(path=said.path, line=said.line, citation=said.citation)
        recent = recent.replace(excerpt=said.excerpt, line_was_added=None)
    whole = joined(merged, recent) if merged.is_open else joined(recent, merged)
    raisers = (role for role in merged.roles if role not in closers)
    return recent.replace(
        tier=whole.tier,
        structural=whole.structural,
        disposition=disposition,
        roles=tuple(dict.fromkeys((*earlier.roles, *raisers))),
        evidence=whole.evidence,
        claims=whole.claims,
        closed_by=closers,
    )


def _prominence(raised: Raised) -> tuple[int, int, bool, bool, str]:
    """The first claim leads its finding: an open one, the gravest, and one with a true citation."""
    claim = raised.claim
    ranks = DISPOSITIONS.index(claim.disposition), TIERS.index(claim.tier)
    return *ranks, raised.place.state == "unverified", claim.role != "sw-engineer", claim.id


def _covers(rejected: Tier | None, tier: Tier) -> bool:
    """A rejection cannot swallow something graver than what was judged."""
    return rejected is None or reaches(rejected, tier)
