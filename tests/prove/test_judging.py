"""What a script's runs are taken to show."""

from itertools import product

import pytest

from review_wave.prove.judging import judged
from review_wave.records.review import Patch, Proof, Trial

PASSES, FAILS = Trial(exit_code=0, output=""), Trial(exit_code=1, output="AssertionError")
HANGS = Trial(exit_code=None, output="", stopped="it took more than 60 s")
ABSENT, UNLOADED = Trial(exit_code=127, output=""), Trial(exit_code=1, output="ImportError: page")
TRIALS = (PASSES, FAILS, HANGS, ABSENT, UNLOADED)


def state(new, has_old=True, earlier=None, **others):
    """Each variant has the results of its runs, in their order."""
    runs = {name: iter(each) for name, each in (others | {"new": new}).items()}
    patch = Patch(old="a", new="b") if "patched" in runs else None
    proof = Proof(script="", state="inconclusive", detail="", new=next(runs["new"]), patch=patch)
    return judged(proof, lambda variant: next(runs[variant]), has_old, earlier).state


def test_a_failure_needs_a_control_and_a_pass_needs_to_notice_the_file():
    for new, old, patched, broken, has_old in product(*[TRIALS] * 4, (False, True)):
        runs = {"old": [old] * 2, "patched": [patched] * 2, "broken": [broken]}
        found = state([new] * 2, has_old, **runs)
        has_control = patched is PASSES or (has_old and old is PASSES)
        assert (found == "reproduced") == (new in (FAILS, UNLOADED) and has_control)
        assert (found == "passes") == (new is PASSES and broken not in (PASSES, HANGS))


def test_a_script_that_ends_differently_the_second_time_shows_nothing():
    assert state([FAILS, PASSES], old=[PASSES] * 2) == "inconclusive"
    assert state([FAILS] * 2, old=[PASSES, FAILS]) == "inconclusive"
    assert state([PASSES, FAILS], broken=[FAILS]) == "inconclusive"


@pytest.mark.parametrize(
    ("first", "later", "control", "expected"),
    [
        (FAILS, FAILS, PASSES, "reproduced"),
        (FAILS, FAILS, FAILS, "inconclusive"),
        (FAILS, PASSES, PASSES, "passes"),
        (FAILS, HANGS, PASSES, "inconclusive"),
        (FAILS, UNLOADED, PASSES, "inconclusive"),
        (UNLOADED, UNLOADED, PASSES, "reproduced"),
    ],
)
def test_a_script_that_no_longer_fits_holds_nothing_open(first, later, control, expected):
    assert state([later] * 2, earlier=first, old=[control] * 2) == expected
