"""Decides which findings are checked, when a refutation counts, and what a check changes. Pure."""

from collections.abc import Iterable, Sequence

from review_wave.records.checks import Checked, RawCheck
from review_wave.records.fields import TIERS, Tier
from review_wave.records.result import Result
from review_wave.records.review import CheckOutcome, Citation, Finding
from review_wave.records.run import Run
from review_wave.result.claims import SCREEN
from review_wave.result.findings import joined
from review_wave.result.proofs import lacks_proof, strongest, was_rejected
from review_wave.result.verdict import failing, failing_ratings, rated_on


def unchecked(run: Run, result: Result, fail_on: Tier | None) -> list[Finding]:
    """The findings that fail the review, by their tier or through a rating, and lack a check.

    With --prove, a check that came without a script is not enough.
    """
    by_id = result.findings_by_id()
    ids = {finding.id for finding in failing(result.findings, fail_on)}
    ids |= {id_ for r in failing_ratings(result.reviewers, fail_on) for id_ in rated_on(r, by_id)}
    return [
        finding
        for finding in result.findings
        if finding.id in ids and finding.is_open and SCREEN not in finding.roles
        if not finding.check or (run.prove and lacks_proof(finding, run))
    ]


def outcome_of(raw: RawCheck, finding: Finding, cited: Citation) -> tuple[CheckOutcome, str]:
    """Give a check's outcome and reason. A refutation that does not count is only a doubt."""
    objections = {
        "the line that it cites is not in the code": cited.state == "unverified",
        "only you can reject a security finding": finding.tier == "security",
        "you confirmed this finding": finding.decision and finding.decision.action == "confirm",
        "only you can reject a finding that no model of a review raised": not all(
            claim.host for claim in finding.claims
        ),
        "a script reproduced it": finding.proof and finding.proof.state == "reproduced",
    }
    objection = next((text for text, applies in objections.items() if applies), None)
    if raw.outcome == "refuted" and objection:
        return "unsure", f"{raw.why} (The checker would refute it, but {objection}.)"
    return raw.outcome, raw.why


def apply_checks(
    findings: Iterable[Finding], checks: Sequence[Checked]
) -> tuple[list[Finding], dict[str, str]]:
    """Return the findings, and for each one that was joined to another, that one's id."""
    by_id = {finding.id: finding for finding in findings}
    holders = {claim.id: finding.id for finding in by_id.values() for claim in finding.claims}
    for each in checks:
        held = (holders[claim] for claim in each.claims if claim in holders)
        if id_ := each.finding if each.finding in by_id else next(held, None):
            by_id[id_] = _with_check(by_id[id_], each)
    moved: dict[str, str] = {}
    for each in checks:
        ids = {moved.get(id_, id_) for id_ in (each.finding, each.same_as or "")}
        pair = sorted((by_id[id_] for id_ in ids if id_ in by_id), key=_seniority)
        if len(pair) == 2 and _may_join(*pair):
            kept, other = pair
            proof = strongest(kept.proof, other.proof)
            by_id[kept.id] = joined(kept, by_id.pop(other.id)).replace(proof=proof)
            moved = {old: kept.id if new == other.id else new for old, new in moved.items()}
            moved[other.id] = kept.id
    return list(by_id.values()), moved


def _with_check(finding: Finding, checked: Checked) -> Finding:
    check, proof = checked.check, strongest(checked.proof, finding.proof)
    if checked.proof and checked.proof.state == "reproduced" and not was_rejected(finding):
        finding = finding.replace(disposition="open", closed_by=())
    if check.question is not None:
        finding = finding.replace(replies=(*finding.replies, check))
    elif finding.check and checked.finding != finding.id:
        return finding  # This was the check of a duplicate that has since been joined to it.
    if check.outcome == "refuted":
        # A claim that came later was not refuted.
        is_whole = {claim.id for claim in finding.claims}.issubset(checked.claims)
        if finding.is_open and is_whole:
            return finding.replace(disposition="rejected", check=check, proof=proof)
        return finding
    if finding.check and finding.check.outcome == "refuted" and not finding.decision:
        finding = finding.replace(disposition="open")
    return finding.replace(check=check, proof=proof)


def _seniority(finding: Finding) -> tuple[bool, int, str]:
    return not finding.since, TIERS.index(finding.tier), finding.id


def _may_join(kept: Finding, other: Finding) -> bool:
    """One reviewer's two findings are two defects, and an earlier finding keeps its own id."""
    authors = [{(claim.role, claim.host) for claim in f.claims} for f in (kept, other)]
    is_free = not other.since and authors[0].isdisjoint(authors[1])
    return is_free and kept.is_open and other.is_open and SCREEN not in kept.roles + other.roles
