"""The ledger's rules, on events alone."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.findings import state
from review_wave.records.ledger import Code, Event
from review_wave.records.review import Author, Decision, Proof, Trial
from support import reports

BUG = Code(old_tree="base", new_tree="bug", around="bug", lines=("x",))
EDITED = BUG.replace(new_tree="edited")
FIXED = Code(old_tree="base", new_tree="fixed", around="fixed")
_times = count()


def said(kind, says, code=BUG, **fields):
    at = f"{next(_times):09}"
    fields = {"reason": "So.", "judged": (reports.claim().id,)} | fields
    return Event(author=Author(kind=kind), says=says, run=at, at=at, code=code, **fields)


def claim(says="open", code=BUG, tier="high", by="reviewer"):
    return said(by, says, code, claim=reports.claim(), tier=tier, judged=())


def check(says, code=BUG, **fields):
    return said("checker", says, code, check=reports.check(), **{"cites_new_tree": True} | fields)


def decision(by, says, code=BUG):
    action = "confirm" if says == "open" else "reject"
    made = Decision(finding="id", action=action, why="So.", by=by)
    return said(by, says, code, decision=made, tier="high")


def proof(code=BUG):
    trial = Trial(exit_code=1, output="")
    made = Proof(script="", state="reproduced", detail="", new=trial, tree=code.new_tree)
    return said("checker", "open", code, proof=made)


@pytest.mark.parametrize(
    ("events", "code", "disposition"),
    [
        ([claim(), decision("user", "rejected"), proof()], EDITED, "rejected"),
        ([claim(), decision("user", "rejected")], FIXED, "open"),
        ([claim(), decision("user", "rejected"), claim(tier="critical")], BUG, "open"),
        ([claim(), decision("user", "rejected"), claim(by="user")], BUG, "open"),
        ([claim(), claim("verified-fixed", FIXED), proof(FIXED)], FIXED, "open"),
        ([claim(), claim("verified-fixed", FIXED)], FIXED.replace(new_tree="on"), "verified-fixed"),
        ([claim(), claim("verified-fixed", FIXED)], EDITED, "open"),
        ([claim(), claim("verified-fixed")], BUG, "open"),
        ([claim(), claim("verified-fixed", EDITED)], BUG, "open"),
        ([claim(), claim("verified-fixed", FIXED), claim(code=EDITED)], FIXED, "verified-fixed"),
        (
            [claim(), claim("fixed-pending-verification", FIXED)],
            FIXED,
            "fixed-pending-verification",
        ),
        ([claim(), check("rejected")], BUG, "rejected"),
        ([claim(), check("rejected")], EDITED, "open"),
        ([claim(), check("rejected", reason=" ")], BUG, "open"),
        ([claim(), check("rejected", cites_new_tree=False)], BUG, "open"),
        ([claim(), check("open"), check("rejected")], BUG, "open"),
        ([claim(), check("rejected"), claim()], BUG, "open"),
        ([claim(), check("open"), decision("agent", "rejected")], BUG, "rejected"),
        ([claim(), claim("rejected", EDITED)], EDITED, "rejected"),
        ([claim(), claim("rejected")], BUG, "open"),
        ([claim("rejected", tier="security")], EDITED, "rejected"),
    ],
)
def test_the_first_rule_that_applies_wins(events, code, disposition):
    assert state(events, code).disposition == disposition


CODES = st.sampled_from([BUG, EDITED, FIXED])
WORDS = st.sampled_from(["open", "rejected"])
BY_MODELS = st.lists(
    st.builds(claim, WORDS, CODES)
    | st.builds(check, WORDS, CODES)
    | st.builds(decision, st.just("agent"), WORDS, CODES)
)
PROTECTED = st.sampled_from(
    [
        [claim(tier="security")],
        [claim(tier="critical")],
        [claim(by="user")],
        [claim(), proof()],
        [claim(), decision("user", "open")],
    ]
)


@given(PROTECTED, BY_MODELS, CODES)
def test_no_model_rejects_what_only_the_user_may(first, later, code):
    assert state([*first, *later], code).is_open


@given(BY_MODELS)
def test_no_models_rejection_outlasts_an_edit(later):
    assert state([claim(), *later], BUG.replace(new_tree="another")).is_open
