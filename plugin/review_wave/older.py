"""Reads stored records, and gives those of earlier releases today's form.

No other module knows an older form. The spec's historical plans and answers are not among them:
those keep their own meaning, and can only be validated.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from review_wave import hosts, records
from review_wave.findings.citations import parse
from review_wave.findings.claims import SCREEN, parse_claim
from review_wave.findings.following import code_at
from review_wave.records.answer import RawFinding
from review_wave.records.debate import Debate
from review_wave.records.evidence import ToolLog
from review_wave.records.fields import reaches
from review_wave.records.ledger import Code, Event, Place
from review_wave.records.result import Result
from review_wave.records.review import Author, Citation, Claim, CodeLine, Finding
from review_wave.records.run import Run

R = TypeVar("R", bound=records.Record)
Json = dict[str, Any]


def load(kind: type[R], data: bytes, where: str) -> R:
    """Read a record like `records.load`, whichever release stored it."""
    return records.load(kind, data, where, _UPGRADES.get(kind))


def load_run(data: bytes, where: str) -> Run:
    """Before 0.3, a run inherited findings, and not their places."""
    inherited: list[Json] = []

    def upgrade(run: Json) -> None:
        for planned in (planned for wave in run["waves"] for planned in wave["seats"]):
            planned.setdefault("host", hosts.DEFAULT)
        if earlier := run.get("earlier"):
            inherited.extend(earlier.pop("findings", ()))
            for reviewer in (each for wave in earlier["carried"] for each in wave["reviewers"]):
                _reviewer(reviewer, {})

    run = records.load(Run, data, where, upgrade)
    if not run.earlier or not inherited:
        return run
    findings = [_with_claims(records.convert(Finding, each, where)) for each in inherited]
    # Its reviewers were handed each finding whole, so each is one place.
    places = (_place(f, f.claims, run, run.earlier.run, not run.waves) for f in findings)
    return run.replace(earlier=run.earlier.replace(places=tuple(places)))


def load_result(data: bytes, where: str, run: Run) -> Result:
    """Before 0.3 a result had no ledger, and in 0.1 its findings had no claims."""

    def upgrade(result: Json) -> None:
        by_id = {finding["id"]: finding for finding in result["findings"]}
        for reviewer in result["reviewers"]:
            _reviewer(reviewer, by_id)

    result = records.load(Result, data, where, upgrade)
    if result.ledger or not (result.findings or result.not_accepted):
        return result
    findings, others = (tuple(map(_with_claims, f)) for f in (result.findings, result.not_accepted))
    ledger = tuple(place for f in findings for place in _places(f, run))
    return result.replace(findings=findings, not_accepted=others, ledger=ledger)


def _reviewer(reviewer: Json, findings: dict[str, Json]) -> None:
    if reviewer["model"]:
        reviewer.setdefault("host", hosts.DEFAULT)
    if "rests_on" not in reviewer:
        own = reviewer["rests_on"] = reviewer.get("findings", [])
        if not reviewer.get("carried_from") and reviewer["state"] == "accepted":
            own = [i for i in own if reviewer["role"] not in findings[i].get("closed_by", ())]
            reviewer["rests_on"] = [i for i in own if reaches(findings[i]["tier"], "high")] or own


def _with_claims(finding: Finding) -> Finding:
    if finding.claims:
        return finding
    raw = RawFinding(
        signature=finding.signature,
        tier=finding.tier,
        structural=finding.structural,
        disposition="open",
        evidence=finding.evidence,
    )
    claim = parse_claim(", ".join(finding.roles), raw, _citation(finding))
    return finding.replace(title=claim.title, claims=(claim,))


def _citation(f: Finding) -> Citation:
    return Citation(state=f.citation, path=f.path, line=f.line, side=f.side, excerpt=f.excerpt)


def _places(finding: Finding, run: Run) -> Iterator[Place]:
    """Give a finding a place in each file that it cites."""
    own: list[Claim] = []
    by_path: defaultdict[str | None, list[Claim]] = defaultdict(list)
    for claim in finding.claims:
        is_own = claim.path == finding.path or claim.signature == finding.signature
        (own if is_own else by_path[claim.path]).append(claim)
    yield _place(finding, own or finding.claims, run, run.id, True)
    for first, *more in by_path.values():
        quote, fields = parse(first.citation), ("signature", "title", "path", "line", "side")
        other = finding.replace(
            **{name: getattr(first, name) for name in fields},
            excerpt=(CodeLine(number=first.line, text=quote[2]),) if quote and first.line else (),
        )
        yield _place(other, [first, *more], run, run.id, True).replace(id=first.id[:8])


def _place(
    finding: Finding, claims: Sequence[Claim], run: Run, spoken_in: str, is_current: bool
) -> Place:
    """`is_current` says that the finding's state is one of this run's trees."""
    at = _citation(finding)
    code = code_at(at, run, [at.text] * (finding.has_line is not False))
    judged = code if is_current else Code(around=code.around, lines=code.lines)
    return Place(
        id=finding.id,
        finding=finding.id,
        signature=finding.signature,
        title=finding.title,
        at=at,
        code=code,
        quoted=(at,) if at.excerpt else (),
        events=tuple(_events(finding, claims, spoken_in, judged)),
    )


def _events(finding: Finding, claims: Sequence[Claim], run: str, code: Code) -> Iterator[Event]:
    """Give events that lead to a finding's stored state. When each happened was not stored."""
    # Unless it was raised or kept open here, it was raised on trees that are no longer known.
    is_here = not finding.since or (finding.is_open and not finding.unanswered)
    is_fixed, judged = finding.disposition == "verified-fixed", tuple(c.id for c in claims)
    for claim in sorted(claims, key=lambda claim: claim.disposition != "open"):
        by = claim.role.partition(" (")[2].removesuffix(")")
        author = Author.named(by) if by else Author(kind="reviewer", role=claim.role)
        yield Event(
            author=Author(kind="screen") if claim.role == SCREEN else author,
            says="open" if claim.disposition == "open" or finding.is_open else "unsure",
            run=finding.since or run,
            at=run if is_here else finding.since or run,
            code=code if is_here and not is_fixed else Code(),
            tier=finding.tier,
            claim=claim,
            evidence=finding.evidence,
        )
    said = Event(author=Author(kind="reviewer"), says="unsure", run=run, at=run, code=code)
    checker = said.replace(author=Author(kind="checker"), judged=judged)
    for check in dict.fromkeys(filter(None, (*finding.replies, finding.check))):
        is_last = check == finding.check and not is_fixed
        event = checker.replace(check=check, reason=check.why, cites_new_tree=True)
        yield event.replace(says=check.says) if is_last else event.replace(code=Code())
    if proof := finding.proof:
        yield checker.replace(says=proof.says, proof=proof, code=Code())
    if decision := finding.decision:
        event = Event.of_decision(decision.replace(tier=decision.tier or finding.tier), run)
        yield event.replace(code=Code() if is_fixed else code, judged=judged, at=max(event.at, run))
    if is_fixed or (finding.disposition == "rejected" and finding.closed_by):
        reason = next((c.why for c in claims if c.disposition == "rejected"), "")
        at = max(run, decision.at if decision else "")
        yield said.replace(says=finding.disposition, reason=reason, judged=judged, at=at)


def _tool_log(log: Json) -> None:
    """In 0.1 each call read one file."""
    for call in log["calls"]:
        if path := call.pop("path", None):
            call["paths"] = [path]


def _debate(debate: Json) -> None:
    """In 0.1 a round held its session's running total of tokens."""
    totals: dict[str | None, int] = {}
    for held in debate.get("rounds", ()):
        if (total := held.pop("session_tokens", None)) is not None:
            before, totals[held["session"]] = totals.get(held["session"], 0), total
            held["tokens"] = total - (before if before <= total else 0)


_UPGRADES: dict[type, Callable[[Json], None]] = {ToolLog: _tool_log, Debate: _debate}
