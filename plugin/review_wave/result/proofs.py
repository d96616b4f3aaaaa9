"""Decides what a script's runs show, and what that means for a finding in later reviews. Pure."""

import re
from collections.abc import Iterator, Mapping

from review_wave.records.review import Finding, Proof, Trial
from review_wave.records.run import Run
from review_wave.result.claims import SCREEN

# A shell exits with one of these when it cannot start a command.
NOT_STARTED = (126, 127)
# How Python and Node fail when they cannot load the code, or Node cannot start a process.
_NOT_LOADED = re.compile(
    r"ModuleNotFoundError|ImportError|No module named|can't open file|MODULE_NOT_FOUND"
    r"|spawnSync .* EPERM"
)
_EARLIER = "The script ran on an earlier version of the code."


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
