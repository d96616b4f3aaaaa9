"""Turns places into the findings that a result states and that reviewers are handed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from review_wave.errors import BadInput
from review_wave.findings import gravest, objection, state
from review_wave.findings.claims import prominence
from review_wave.records.fields import DISPOSITIONS, TIERS
from review_wave.records.ledger import Event, Place
from review_wave.records.review import Check, Finding, Proof, Rejection

_EARLIER = "The script ran on an earlier version of the code."


def shown(places: Iterable[Place], run: str, handed: Collection[str] = ()) -> tuple[Finding, ...]:
    """Give a run's findings, worst first. What was fixed before these trees is left out."""
    groups = defaultdict(list)
    for place in places:
        finding = alone(place, run)
        here = [event for event in place.events if event.code.trees == place.code.trees]
        if place.id in handed and not any(e.claim and e.run == run for e in here):
            finding = finding.replace(unanswered=True)
        if here or finding.disposition != "verified-fixed":
            groups[place.finding].append(finding)
    return ranked(_joined(id_, group) for id_, group in groups.items())


def alone(place: Place, run: str) -> Finding:
    """Give one place as a finding of its own, with the place's id."""
    events, code = place.events, place.code
    now = state(events, code)
    # Open claims lead, and among them those of the latest review that spoke.
    spoken = [(e.claim, e) for e in events if e.claim]
    spoken.sort(key=lambda pair: prominence(pair[0], place.at))
    spoken.sort(key=lambda pair: (pair[1].is_open, pair[1].run), reverse=True)
    claims = tuple({claim.id: claim for claim, _ in spoken}.values())
    raisers = [event.claim for event in events if event.claim and event.is_open] or claims
    here = [event for event in events if event.code.trees == code.trees]
    is_edited = bool(place.quoted) and not code.lines and place.at.side == "new"
    at = place.quoted[0] if is_edited and now.disposition == "verified-fixed" else place.at
    checks = [_counted(e, e.check, events) for e in events if e.check and _still_applies(e, place)]
    is_refuted = now.closer and now.closer.check
    rejections = [e for e in events if e.says == "rejected" and not e.decision and e.reason]
    decisions = [event.decision for event in events if event.decision]
    is_new = events[0].run == run
    return Finding(
        id=place.id,
        signature=place.signature,
        title=place.title,
        tier=gravest(events),
        structural=any(claim.structural for claim in claims),
        disposition=now.disposition,
        path=at.path,
        line=at.line,
        citation=at.state,
        side=at.side,
        excerpt=at.excerpt,
        was=place.quoted[0].text.strip() if is_edited and at is place.at else None,
        roles=tuple(dict.fromkeys(claim.role for claim in raisers)),
        evidence=tuple(dict.fromkeys(text for _, event in spoken for text in event.evidence)),
        claims=claims,
        since=None if is_new else events[0].run,
        decision=(now.closer and now.closer.decision) or next(reversed(decisions), None),
        check=max(
            reversed(checks),
            key=lambda check: check.outcome == ("refuted" if is_refuted else "upheld"),
            default=None,
        ),
        checks=tuple(checks),
        replies=tuple(_counted(e, e.check, events) for e in events if e.check and e.check.question),
        rejection=next((_rejection(e, place) for e in reversed(rejections)), None),
        proof=_proof(place),
        closed_by=tuple(dict.fromkeys(e.claim.role for e in here if e.claim and not e.is_open)),
        has_line=None if is_new else bool(code.lines),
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


def _joined(id_: str, group: list[Finding]) -> Finding:
    """The gravest place that is open leads the finding."""
    group.sort(key=lambda f: (not f.is_open, TIERS.index(f.tier), f.id != id_, f.id))
    lead = group[0]
    if [each.id for each in group] == [id_]:
        return lead
    proofs = [each.proof for each in group if each.proof and each.is_open == lead.is_open]
    return lead.replace(
        id=id_,
        disposition=min((each.disposition for each in group), key=DISPOSITIONS.index),
        structural=any(each.structural for each in group),
        roles=tuple(dict.fromkeys(role for each in group for role in each.roles)),
        evidence=tuple(dict.fromkeys(text for each in group for text in each.evidence)),
        claims=tuple({claim.id: claim for each in group for claim in each.claims}.values()),
        proof=min(proofs, key=lambda proof: proof.state != "reproduced", default=None),
        unanswered=any(each.unanswered for each in group),
        places=tuple(each.location for each in group),
    )


def _still_applies(check: Event, place: Place) -> bool:
    """A refutation is about its own trees, and any other check about the lines around the place."""
    if check.says == "rejected":
        return check.code.trees == place.code.trees
    return check.code.around == place.code.around


def _counted(event: Event, check: Check, events: Sequence[Event]) -> Check:
    """A refutation that does not count is only a doubt."""
    if event.says == "rejected" and (problem := objection(event, events)):
        why = f"{check.why} (The checker would refute it, but {problem}.)"
        return check.replace(outcome="unsure", why=why.strip())
    return check


def _rejection(event: Event, place: Place) -> Rejection:
    is_here = event.code.trees == place.code.trees
    return Rejection(
        by=event.author,
        why=event.reason,
        citation=event.check.citation if event.check else "",
        objection=objection(event, place.events) if is_here else "the code has changed since",
    )


def _proof(place: Place) -> Proof | None:
    """Give the strongest proof on this tree, or else the latest one."""
    proofs = [event.proof for event in reversed(place.events) if event.proof]
    here = [proof for proof in proofs if proof.tree == place.code.new_tree]
    if best := min(here, key=lambda proof: proof.state != "reproduced", default=None):
        return best
    return proofs[0].replace(detail=_EARLIER) if proofs else None
