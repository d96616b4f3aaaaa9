"""What every format says of a finding. It is raw text, which each format escapes."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from review_wave.findings.merge import is_same_defect
from review_wave.findings.showing import ranked
from review_wave.records.fields import reaches
from review_wave.records.result import Report, Result
from review_wave.records.review import Check, Claim, CodeLine, Finding, Location, Proof
from review_wave.report import wording
from review_wave.result.checks import is_contestable
from review_wave.result.verdict import failing
from review_wave.text import one_line

_STATES = {
    "fixed-pending-verification": "fix not yet verified",
    "verified-fixed": "verified fixed",
    "rejected": "rejected",
}
_PROOFS = {"reproduced": "Reproduced", "passes": "Script passes", "inconclusive": "Not reproduced"}


class Remark(NamedTuple):
    label: str
    text: str
    # An "author" remark opens what one author said.
    kind: Literal["prose", "code", "author"] = "prose"


class Card(NamedTuple):
    """A finding, ready to be drawn."""

    finding: Finding
    title: str
    place: str
    # A few words each: what has become of it, and any reason to doubt its place.
    marks: tuple[str, ...]
    code: tuple[CodeLine, ...]
    remarks: tuple[Remark, ...]
    # The decision, or else the refutation, that has the last word on it.
    ruling: Remark | None
    credit: str
    fails: bool


def uncounted(result: Result) -> tuple[Finding, ...]:
    """Give the findings of failed attempts that no accepted review has repeated."""

    def repeats(accepted: Finding, lost: Finding) -> bool:
        pairs = zip(lost.claims[:1], accepted.claims[:1], strict=False)
        return accepted.id == lost.id or any(is_same_defect(*pair) for pair in pairs)

    return ranked(f for f in result.not_accepted if not any(repeats(a, f) for a in result.findings))


def title(finding: Finding) -> str:
    return finding.title or finding.signature


def place(finding: Finding | Location) -> str:
    if finding.path is None:
        return "no location"
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def why_and_fix(finding: Finding) -> tuple[str, str]:
    """Give the latest of each. A reviewer who returns a finding need not repeat its fix."""
    why = next((claim.why for claim in finding.claims if claim.why), "")
    return why, next((claim.fix for claim in finding.claims if claim.fix), "")


def card(finding: Finding, report: Report, *, brief: bool = False, verbose: bool = False) -> Card:
    """Without `verbose`, it has one author's why and fix, and only the latest reply.

    With `brief`, it has only the cited line, and a check that agrees is only a mark. A minor or
    closed finding then has only its places and any ruling.
    """
    names_hosts = wording.has_two_hosts(report)
    if verbose:
        remarks = [r for claim in finding.claims for r in by_author(claim, names_hosts)]
    else:
        remarks = list(_reasoning(*why_and_fix(finding)))
    remarks += (also_at := tuple(map(_elsewhere, finding.places[1:])))
    remarks += [Remark("Line before its edit", finding.was)] if finding.was else []
    checks = [c for c in (*finding.checks, finding.check) if c and not c.question]
    checks = [c for c in checks if not (brief and c.outcome == "upheld")]
    for check in dict.fromkeys((*checks, *finding.replies[0 if verbose else -1 :])):
        remarks += checked(check, names_hosts, verbose)
    remarks += _proof(finding.proof) if finding.proof else ()
    ruling = _ruling(finding, names_hosts)
    if ruling and not ruling.label.startswith("Refuted"):
        remarks.append(ruling)
    fails = bool(failing([finding], report.fail_on))
    code = finding.excerpt
    if brief and (fails or (finding.is_open and reaches(finding.tier, "medium"))):
        code = tuple(c.replace(text=c.text.strip()) for c in code if c.number == finding.line)
    elif brief:
        code, remarks = (), list(filter(None, (*also_at, ruling)))
    return Card(
        finding=finding,
        title=title(finding),
        place=place(finding),
        marks=tuple(_marks(finding, report, fails, names_hosts)),
        code=code,
        remarks=tuple(remarks),
        ruling=ruling,
        credit=_credit(finding),
        fails=fails,
    )


def _elsewhere(at: Location) -> Remark:
    state = f" ({_STATES[at.disposition]})" if at.disposition != "open" else ""
    return Remark("Also at", f"{place(at)}{state}: {at.title}")


def _ruling(finding: Finding, names_hosts: bool) -> Remark | None:
    """Give the word that closed a finding, or the latest that was said against an open one."""
    decision, check, rejection = finding.decision, finding.check, finding.rejection
    is_rejected = finding.disposition == "rejected"
    if decision and not (is_rejected and rejection and not rejection.objection):
        lapsed = " earlier" if finding.is_open and decision.action != "confirm" else ""
        label = f"{decision.action.title()}ed{lapsed} by {wording.person(decision.by)}"
        return Remark(label, decision.why)
    if check and check.outcome == "refuted" and is_rejected:
        by = f" by {wording.host(check.host)}" if names_hosts else ""
        return Remark(f"Refuted{by}", f"{check.why} It cites {check.citation}")
    if rejection and is_rejected:
        return Remark(f"Rejected by {rejection.by.role or 'a reviewer'}", rejection.why)
    if rejection and finding.is_open and not any(rejection.why in c.why for c in finding.checks):
        return Remark("Rejected earlier", f"{rejection.why} (But {rejection.objection}.)")
    return None


def by_author(claim: Claim, names_host: bool) -> Iterator[Remark]:
    host = f" on {wording.host(claim.host)}" if names_host and claim.host else ""
    state = f", {_STATES[claim.disposition]}" if claim.disposition != "open" else ""
    author = f"{wording.role(claim.role)}{host}"
    yield Remark(author, f"{claim.title or claim.signature} ({claim.tier}{state})", "author")
    if claim.citation:
        yield Remark("Cites", claim.citation)
    yield from _reasoning(claim.why, claim.fix)
    yield from _prose("Confidence", claim.doubts)
    for text in claim.more:
        yield from _prose("", text)


def numbered(shown: Card) -> list[tuple[str, bool]]:
    """Give each line of the code with its number, inert, and whether it is the cited one."""
    digits = len(str(max((line.number for line in shown.code), default=0)))
    rows = []
    for line in shown.code:
        is_cited = line.number == shown.finding.line
        code = one_line(line.text.removesuffix("\r").expandtabs(4))
        mark = ">" if is_cited else " "
        rows.append((f"{mark} {line.number:>{digits}} | {code}".rstrip(), is_cited))
    return rows


def _marks(finding: Finding, report: Report, fails: bool, names_hosts: bool) -> Iterator[str]:
    check = finding.check
    if finding.disposition == "rejected" and check and check.outcome == "refuted":
        yield "rejected" if finding.decision and not finding.rejection else "refuted"
    elif finding.is_accepted:
        yield "accepted"
    elif finding.disposition != "open":
        yield _STATES[finding.disposition]
    elif finding.was and report.standing and not report.standing.reviewed_by:
        yield "line edited, awaits a review"
    elif finding.unanswered:
        yield "still open, not looked at again"
    elif finding.since or report.run.earlier:
        yield "still open" if finding.since else "new"
    if finding.is_open and finding.proof and finding.proof.state == "reproduced":
        yield "reproduced"
    elif finding.is_open and check and check.outcome != "refuted":
        yield _outcome(check, names_hosts)
    elif fails and report.run.allotted("check") and is_contestable(finding):
        yield "not checked"
    if finding.is_open and finding.decision and finding.decision.action == "confirm":
        yield "confirmed"
    if finding.citation == "unverified":
        yield "cited line not found"
    elif finding.side == "old":
        yield "removed line"
    hosts = sorted({wording.host(claim.host) for claim in finding.claims if claim.host})
    if names_hosts and hosts:
        yield f"found by {' and '.join(hosts)}"


def _credit(finding: Finding) -> str:
    parts = [f"Raised by {', '.join(map(wording.role, finding.roles))}"]
    if finding.since:
        parts.append(f"first in run {finding.since}")
    if finding.citation == "moved":
        parts.append("the cited line number was corrected")
    if finding.structural:
        parts.append("the design must change")
    return "; ".join(parts) + "."


def _reasoning(why: str, fix: str) -> Iterator[Remark]:
    yield from _prose("Why", why)
    yield from _prose("Fix", fix)


def _outcome(check: Check, names_host: bool) -> str:
    if not names_host:
        return check.outcome
    name = wording.host(check.host)
    return f"{name} is unsure" if check.outcome == "unsure" else f"{check.outcome} by {name}"


def checked(check: Check, names_host: bool, verbose: bool) -> Iterator[Remark]:
    outcome = _outcome(check, names_host)
    if check.question:
        yield Remark("Asked", check.question)
    yield from _prose("Reply" if check.question else "Check", f"{outcome}. {check.why}")
    if verbose or check.outcome == "refuted":
        yield Remark("Checker", ", citing ".join(filter(None, (check.model, check.citation))))


def _proof(proof: Proof) -> Iterator[Remark]:
    yield Remark(_PROOFS[proof.state], proof.detail)
    yield Remark("", proof.script.strip("\n"), "code")
    if proof.patch:
        yield Remark("", f"The patch:\n-{proof.patch.old}\n+{proof.patch.new}", "code")
    for when, trial in (("With", proof.new), ("Before", proof.old)):
        if trial:
            end = "was stopped" if trial.exit_code is None else f"exits {trial.exit_code}"
            yield Remark("", f"{when} the change it {end}{':' if trial.output.strip() else '.'}")
            if trial.output.strip():
                yield Remark("", trial.output.replace("\r\n", "\n").strip("\n"), "code")


def _prose(label: str, text: str) -> Iterator[Remark]:
    """Models put the code that they suggest between fences."""
    if not text.strip():
        return
    first, *others = re.split(r"(?m)^ {0,3}```[^`\n]*$", text.replace("\r\n", "\n"))
    if label or first.strip():
        yield Remark(label, first.strip())
    for number, part in enumerate(others):
        if part.strip():
            yield Remark("", part.strip()) if number % 2 else Remark("", part.strip("\n"), "code")
