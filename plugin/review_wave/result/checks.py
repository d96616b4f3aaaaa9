"""Decides which findings still need a check, and which scripts need to run again. Pure."""

from collections.abc import Iterator

from review_wave.findings import state
from review_wave.findings.claims import SCREEN
from review_wave.records.result import Result
from review_wave.records.review import Finding, Proof
from review_wave.records.run import Run
from review_wave.result.verdict import failing, failing_ratings


def unchecked(run: Run, result: Result) -> list[Finding]:
    """Give the findings that fail the review, by their tier or through a rating, and lack a check.

    A script that fails is check enough. With --prove, a check without a script is not.
    """
    ids = {finding.id for finding in failing(result.findings, run.fail_on)}
    ids |= {id_ for r in failing_ratings(result.reviewers, run.fail_on) for id_ in r.rests_on}

    def lacks_check(finding: Finding) -> bool:
        proof = (
            finding.proof if finding.proof and finding.proof.tree == run.target.new_tree else None
        )
        if run.prove and not proof:
            return True
        return not finding.check and not (proof and proof.state == "reproduced")

    return [
        finding
        for finding in result.findings
        if finding.id in ids or not ids.isdisjoint(at.id for at in finding.places)
        if finding.is_open and SCREEN not in finding.roles and lacks_check(finding)
    ]


def is_contestable(finding: Finding) -> bool:
    """Whether it rests on the word of models alone."""
    return not finding.decision and all(claim.host for claim in finding.claims)


def to_rerun(run: Run) -> Iterator[tuple[str, Proof]]:
    """Give each earlier place whose script has yet to run on this tree, with its proof.

    A place that a reviewer closed counts too, unless its script was seen to pass.
    """
    for place in run.inherited:
        proofs = [event.proof for event in place.events if event.proof]
        failed = [proof for proof in proofs if proof.state == "reproduced"]
        if failed and all(proof.tree != run.target.new_tree for proof in proofs):
            now = state(place.events, place.code)
            is_decided = now.closer and now.closer.decision
            if now.is_open or not (is_decided or proofs[-1].state == "passes"):
                yield place.id, failed[-1]
