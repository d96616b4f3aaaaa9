"""What a script's runs on the two trees are taken to show. Pure."""

import re

from review_wave.records.review import Proof, Trial

# A shell exits with one of these when it cannot start a command.
NOT_STARTED = (126, 127)
# How Python and Node fail when they cannot load the code, or Node cannot start a process.
_NOT_LOADED = re.compile(
    r"ModuleNotFoundError|ImportError|No module named|can't open file|MODULE_NOT_FOUND"
    r"|spawnSync .* EPERM"
)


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


def _trouble(trial: Trial, may_not_load: bool) -> str:
    """Say why a run that did not pass shows nothing about the code, if so."""
    if trial.stopped:
        return f"was stopped: {trial.stopped}"
    if trial.exit_code in NOT_STARTED or (not may_not_load and _NOT_LOADED.search(trial.output)):
        return "could not start"
    return ""
