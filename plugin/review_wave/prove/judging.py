"""Which runs a script needs, and what they are taken to show. Pure.

A failure counts only beside a control that passes, since anything can fail. A pass counts only if
the script notices that the cited file is broken, since it may have run another copy of the code.
"""

import re
from collections.abc import Callable
from typing import Literal

from review_wave.records.review import Proof, Trial

# One of the frozen trees, or the new one with its cited file edited.
Variant = Literal["new", "old", "patched", "broken"]
# A shell exits with one of these when it cannot start a command.
NOT_STARTED = (126, 127)
# How Python, Node, Go and Rust fail when a script does not fit the code.
_NOT_LOADED = re.compile(
    r"ModuleNotFoundError|ImportError|No module named|can't open file|MODULE_NOT_FOUND"
    r"|\[build failed\]|: undefined: |could not compile"
)
_UNSTEADY = "The script does not end in the same way twice."


def judged(
    proof: Proof, run: Callable[[Variant], Trial], has_old: bool, earlier: Trial | None = None
) -> Proof:
    """Judge a proof that holds one run on the new tree. `earlier` once reproduced its finding."""
    new = proof.new
    if new.stopped or new.exit_code in NOT_STARTED:
        trouble = f"was stopped: {new.stopped}" if new.stopped else "could not start"
        return proof.replace(detail=f"With the change, the script {trouble}.")
    if new.exit_code == 0:
        if not earlier and not run("broken").exit_code:
            detail = f"The script does not show that it runs this copy of {proof.path}."
            return proof.replace(detail=detail)
        if run("new").exit_code != 0:
            return proof.replace(detail=_UNSTEADY)
        detail = "that failed before now passes" if earlier else "does not fail with the change"
        return proof.replace(state="passes", detail=f"The script {detail}.")
    if earlier and _NOT_LOADED.search(new.output) and not _NOT_LOADED.search(earlier.output):
        return proof.replace(detail="This time the script could not load the code.")
    proof = proof.replace(old=run("old") if has_old else None)
    if proof.old and proof.old.exit_code == 0:
        proof = proof.replace(patch=None)
    elif not proof.patch or run("patched").exit_code != 0:
        before = "both with the change and without it" if has_old else "with the change"
        return proof.replace(detail=f"The script fails {before}, and no patch makes it pass.")
    if not run("new").exit_code or run("patched" if proof.patch else "old").exit_code != 0:
        return proof.replace(detail=_UNSTEADY)
    control = "with the checker's patch" if proof.patch else "without it"
    detail = f"The script fails with the change, and passes {control}."
    if earlier:
        detail = "The script still fails, so no reviewer can close this finding."
    return proof.replace(state="reproduced", detail=detail)
