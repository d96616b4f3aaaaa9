"""What a script's runs are taken to show."""

from itertools import product

import pytest

from review_wave.prove.judging import first_proof, proof_again
from review_wave.records.review import Trial

PASSES, FAILS = Trial(exit_code=0, output=""), Trial(exit_code=1, output="AssertionError")
HANGS = Trial(exit_code=None, output="", stopped="it took more than 60 s")
ABSENT, UNLOADED = Trial(exit_code=127, output=""), Trial(exit_code=1, output="ImportError: page")
TRIALS = (PASSES, FAILS, HANGS, ABSENT, UNLOADED)


def test_a_reproduction_is_a_failure_that_the_old_tree_does_not_explain():
    reproduced = {
        (new, old, is_added)
        for new, old, is_added in product(TRIALS, TRIALS, (False, True))
        if first_proof("script", "tree", new, old, is_added).state == "reproduced"
    }
    compared = set(product((FAILS, UNLOADED), [PASSES], (False, True)))
    assert reproduced == compared | set(product([FAILS], TRIALS, [True]))


@pytest.mark.parametrize(
    ("first", "later", "state"),
    [
        (FAILS, FAILS, "reproduced"),
        (FAILS, PASSES, "passes"),
        (FAILS, HANGS, "inconclusive"),
        (FAILS, UNLOADED, "inconclusive"),
        (UNLOADED, UNLOADED, "reproduced"),
    ],
)
def test_a_script_that_no_longer_fits_the_code_holds_nothing_open(first, later, state):
    again = proof_again(first_proof("script", "tree", first, PASSES, False), "next", later)
    assert (again.state, again.tree, again.new) == (state, "next", later)
