"""Decides the verdict (`verdict_of`), the readiness and the exit code. Pure."""

from collections.abc import Iterable, Mapping, Sequence

from review_wave.records.fields import READINESS, TIERS, VERDICTS, Readiness, Tier, Verdict
from review_wave.records.result import Result
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Gate

BLOCKING: Tier = "high"
_MAJOR = 3  # The rating that means "major-revision", the mildest verdict that fails.
PASSING = VERDICTS[: _MAJOR - 1]


def reaches(tier: Tier, threshold: Tier) -> bool:
    return TIERS.index(tier) <= TIERS.index(threshold)


def rated_on(reviewer: Reviewer, findings: Mapping[str, Finding]) -> tuple[str, ...]:
    """Give the findings behind a rating: those left open, and only blocking ones if any."""
    if reviewer.carried_from:
        return reviewer.findings  # These were chosen when it was carried.
    own = [id_ for id_ in reviewer.findings if reviewer.role not in findings[id_].closed_by]
    return tuple([id_ for id_ in own if reaches(findings[id_].tier, BLOCKING)] or own)


def lapse(reviewer: Reviewer, findings: Mapping[str, Finding]) -> str | None:
    """Why a rating no longer counts: a 3, or a 2 from an earlier run, once its findings close."""
    can_lapse = reviewer.rating == _MAJOR or (reviewer.rating == 2 and reviewer.carried_from)
    own = [findings.get(id_) for id_ in rated_on(reviewer, findings)]
    if not can_lapse or not own or any(finding and finding.is_open for finding in own):
        return None
    return "its findings were " + ", ".join(dict.fromkeys(map(_closing, own)))


def rests_on_findings(result: Result) -> bool:
    """Whether closing findings could make it pass. A 4, a 5 or a bare 3 judges the whole change."""
    by_id = result.findings_by_id()
    adverse = failing_ratings(result.reviewers, None)
    return all(r.rating == _MAJOR and rated_on(r, by_id) for r in adverse)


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


def _closing(finding: Finding | None) -> str:
    if finding is None:
        return "closed in an earlier run"
    if finding.check and finding.check.outcome == "refuted" and not finding.decision:
        return "refuted by the checker"
    decision = finding.decision
    is_decided = decision and decision.action == "reject"
    who = decision.by if decision and is_decided else " and ".join(finding.closed_by)
    return f"{'rejected' if finding.disposition == 'rejected' else 'verified fixed'} by {who}"
