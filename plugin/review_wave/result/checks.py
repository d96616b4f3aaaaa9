"""Decides which findings are checked, and what a check or a script's runs change. Pure."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from review_wave.records.checks import Checked, RawCheck
from review_wave.records.fields import TIERS, Tier
from review_wave.records.review import CheckOutcome, Citation, Finding, Proof, Reviewer, Trial
from review_wave.records.run import Run
from review_wave.result.claims import SCREEN
from review_wave.result.findings import joined
from review_wave.result.verdict import failing, failing_ratings, rated_on

# A shell exits with one of these when it cannot start a command.
NOT_STARTED = (126, 127)
# How Python and Node fail when they cannot load the code, or Node cannot start a process.
_NOT_LOADED = re.compile(
    r"ModuleNotFoundError|ImportError|No module named|can't open file|MODULE_NOT_FOUND"
    r"|spawnSync .* EPERM"
)
_EARLIER = "The script ran on an earlier version of the code."


def unchecked(
    run: Run, findings: Sequence[Finding], reviewers: Iterable[Reviewer], fail_on: Tier | None
) -> list[Finding]:
    """The findings that fail the review, by their tier or through a rating, and lack a check.

    A script that fails is check enough. With --prove, a check without a script is not.
    """
    by_id = {finding.id: finding for finding in findings}
    ids = {finding.id for finding in failing(findings, fail_on)}
    ids |= {id_ for r in failing_ratings(reviewers, fail_on) for id_ in rated_on(r, by_id)}
    return [
        finding
        for finding in findings
        if finding.id in ids and finding.is_open and SCREEN not in finding.roles
        if not (finding.check or fails_now(finding.proof, run))
        or (run.prove and lacks_proof(finding, run))
    ]


def is_contestable(finding: Finding) -> bool:
    """Whether it rests on the word of models alone."""
    return not finding.decision and all(claim.host for claim in finding.claims)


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
    # What a model closed is open again once a checker or a script finds the defect in these trees.
    is_found = check.outcome == "upheld" or (checked.proof and checked.proof.state == "reproduced")
    if is_found and not was_rejected(finding):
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


def first_proof(script: str, tree: str, new: Trial, old: Trial | None, is_added: bool) -> Proof:
    """`old` is None unless it failed on the new tree. `is_added` is about the cited file."""
    proof = Proof(script=script, state="inconclusive", detail="", new=new, old=old, tree=tree)
    if new.exit_code == 0:
        return proof.replace(state="passes", detail="The script does not fail with the change.")
    is_compared = old is not None and old.exit_code == 0
    if trouble := _trouble(new, may_not_load=is_compared):
        return proof.replace(detail=f"With the change, the script {trouble}.")
    if is_compared:
        detail = "The script fails with the change, and passes without it."
    elif is_added:
        detail = "The script fails with the change. The file has no counterpart before it."
    elif old and old.stopped:
        return proof.replace(detail=f"Before the change, the script {_trouble(old, True)}.")
    else:
        return proof.replace(detail="The script fails both with the change and without it.")
    return proof.replace(state="reproduced", detail=detail)


def proof_again(earlier: Proof, tree: str, new: Trial) -> Proof:
    """Judge a later run of a script that once reproduced its finding."""
    proof = earlier.replace(new=new, old=None, tree=tree, is_rerun=True)
    if new.exit_code == 0:
        return proof.replace(state="passes", detail="The script that failed before now passes.")
    was_its_defect = earlier.state == "reproduced" and _NOT_LOADED.search(earlier.new.output)
    if trouble := _trouble(new, may_not_load=bool(was_its_defect)):
        return proof.replace(state="inconclusive", detail=f"This time the script {trouble}.")
    detail = "The script still fails, so no reviewer can close this finding."
    return proof.replace(state="reproduced", detail=detail)


def to_rerun(run: Run) -> Iterator[tuple[str, Proof]]:
    """Give each earlier finding whose script has yet to run on this tree, with its proof.

    A finding that a reviewer closed counts too, unless its script was seen to pass.
    """
    for finding in run.inherited:
        if (proof := finding.proof) and proof.tree != run.target.new_tree:
            is_owed = proof.state == "reproduced" or (proof.is_rerun and finding.is_open)
            if is_owed and not was_rejected(finding):
                yield finding.id, proof


def lacks_proof(finding: Finding, run: Run) -> bool:
    has_one = finding.proof and finding.proof.tree == run.target.new_tree
    return finding.is_open and SCREEN not in finding.roles and not has_one


def with_rerun(finding: Finding, reruns: Mapping[str, Proof], run: Run) -> Finding:
    """Give an earlier finding today's proof. While that fails, only a decision closes it."""
    if not (proof := reruns.get(finding.id, finding.proof)):
        return finding
    if proof.tree != run.target.new_tree:
        return finding.replace(proof=proof.replace(detail=_EARLIER))
    if fails_now(proof, run) and not was_rejected(finding):
        return finding.replace(proof=proof, disposition="open", closed_by=())
    return finding.replace(proof=proof)


def strongest(*proofs: Proof | None) -> Proof | None:
    """Give the first that reproduced its finding, or else the first that there is."""
    return min(filter(None, proofs), key=lambda proof: proof.state != "reproduced", default=None)


def fails_now(proof: Proof | None, run: Run) -> bool:
    return bool(proof and proof.state == "reproduced" and proof.tree == run.target.new_tree)


def was_rejected(finding: Finding) -> bool:
    """Whether a decision closed it, as against a reviewer or a checker."""
    return not finding.is_open and bool(finding.decision and finding.decision.action == "reject")


def _trouble(trial: Trial, may_not_load: bool) -> str:
    """Say why a run that did not pass shows nothing about the code, if so."""
    if trial.stopped:
        return f"was stopped: {trial.stopped}"
    if trial.exit_code in NOT_STARTED or (not may_not_load and _NOT_LOADED.search(trial.output)):
        return "could not start"
    return ""
