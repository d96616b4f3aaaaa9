"""Decides the verdict (`verdict_of`), the readiness and the exit code. Pure."""

from collections.abc import Iterable, Sequence

from review_wave.records.fields import OPEN, READINESS, VERDICTS, Readiness, Tier, Verdict, reaches
from review_wave.records.result import Result
from review_wave.records.review import Finding, Location, Reviewer
from review_wave.records.run import Gate

BLOCKING: Tier = "high"
_MAJOR = 3  # The rating that means "major-revision", the mildest verdict that fails.
PASSING = VERDICTS[: _MAJOR - 1]


def lapsed(reviewers: Iterable[Reviewer], findings: Iterable[Finding]) -> tuple[Reviewer, ...]:
    """Mark each rating that no longer counts: a 3, or a carried 2, once its places have closed."""
    places = {at.id: (at, finding) for finding in findings for at in finding.locations}

    def reason(reviewer: Reviewer) -> str | None:
        can_lapse = reviewer.rating == _MAJOR or (reviewer.rating == 2 and reviewer.carried_from)
        own = [places.get(id_) for id_ in reviewer.rests_on]
        if not can_lapse or not own or any(each and each[0].disposition in OPEN for each in own):
            return None
        behind = "the findings behind it were " if own[1:] else "the finding behind it was "
        whose = behind if len(reviewer.findings) > len(own) else None
        return (whose or "its findings were ") + ", ".join(dict.fromkeys(map(_closing, own)))

    return tuple(r.replace(lapsed=reason(r)) if r.state == "accepted" else r for r in reviewers)


def rests_on_findings(result: Result) -> bool:
    """Whether closing findings could make it pass. A 4, a 5 or a bare 3 judges the whole change."""
    return all(r.rating == _MAJOR and r.rests_on for r in failing_ratings(result.reviewers, None))


def verdict_of(
    reviewers: Sequence[Reviewer],
    findings: Iterable[Finding],
    gates: Iterable[Gate],
    is_complete: bool,
) -> Verdict | None:
    """The worst rating that counts, and never better than open findings and gates allow."""
    if not reviewers:
        return None
    levels: list[int] = [r.rating for r in reviewers if r.rating and not r.lapsed]
    levels += [_floor(finding.tier) for finding in findings if finding.is_open]
    levels += [_MAJOR for gate in gates if gate.state == "failed"]
    worst = VERDICTS[max(levels, default=1) - 1]
    return None if worst in PASSING and not is_complete else worst


def readiness_of(reviewers: Sequence[Reviewer], is_complete: bool) -> Readiness | None:
    states: list[Readiness] = [r.readiness for r in reviewers if r.readiness]
    if not states:
        return None
    states.append("complete" if is_complete else "incomplete")
    return min(states, key=READINESS.index)


def failing(findings: Iterable[Finding], fail_on: Tier | None) -> list[Finding]:
    """The open findings that reach the threshold."""
    return [f for f in findings if f.is_open and reaches(f.tier, fail_on or BLOCKING)]


def failing_ratings(reviewers: Iterable[Reviewer], fail_on: Tier | None) -> list[Reviewer]:
    """The reviewers whose rating fails the review. Only a laxer threshold overrides a 3."""
    least = _MAJOR if reaches(BLOCKING, fail_on or BLOCKING) else _MAJOR + 1
    counted = (r for r in reviewers if r.state == "accepted" and not r.lapsed)
    return [reviewer for reviewer in counted if (reviewer.rating or 0) >= least]


def exit_code(result: Result, fail_on: Tier | None) -> int:
    if result.status not in ("complete", "empty"):
        return 3
    failed_gates = [gate for gate in result.gates if gate.state == "failed"]
    causes = failing(result.findings, fail_on), failing_ratings(result.reviewers, fail_on)
    return int(any((*causes, failed_gates)))


def _floor(tier: Tier) -> int:
    return _MAJOR if reaches(tier, BLOCKING) else 1 if tier == "nit" else 2


def _closing(place: tuple[Location, Finding] | None) -> str:
    if place is None:
        return "closed in an earlier run"
    at, finding = place
    decision, how = finding.decision, at.disposition.replace("-", " ")
    if how == "rejected" and decision and decision.action != "confirm":
        return f"{decision.action}ed by {decision.by}"
    if how == "rejected" and finding.check and finding.check.outcome == "refuted":
        return "refuted by the checker"
    return f"{how} by {' and '.join(finding.closed_by)}" if finding.closed_by else how
