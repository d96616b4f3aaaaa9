import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.records.answer import RawFinding
from review_wave.records.fields import DISPOSITIONS, TIERS
from review_wave.records.review import Citation, Decision
from review_wave.result.claims import parse_claim
from review_wave.result.findings import Author, apply_decisions, reconcile
from review_wave.result.verdict import reaches


def raw(signature, line, *said, tier="high", disposition="open"):
    evidence = (f"a.py:{line}", *said)
    return RawFinding(
        signature=signature, tier=tier, structural=False, disposition=disposition, evidence=evidence
    )


def parsed(role, found):
    line = int(found.evidence[0].partition(":")[2])
    return parse_claim(role, found, Citation(state="exact", path="a.py", line=line))


def source(role, found, assigned=()):
    return Author(role, [parsed(role, each) for each in found], [each.id for each in assigned])


def sources(answers):
    return [source(f"role-{number}", found) for number, found in enumerate(answers)]


def merged(*answers):
    return reconcile(sources(answers)).findings


@pytest.mark.parametrize("label", ["Why: ", "why:", "**Why:** ", " WHY ： "])
def test_a_claim_is_parsed_into_its_parts(label):
    said = "Title: Pages overlap", f"{label}It fails.", "Fix: Mend it.", "Confidence: 0.9", "Also."
    claim = parsed("r", raw("name", 3, *said)).claim
    parts = claim.title, claim.why, claim.fix, claim.doubts, claim.more
    assert parts == ("Pages overlap", "It fails.", "Mend it.", "0.9", ("Also.",))


@given(st.text(min_size=1), st.lists(st.text(min_size=1), max_size=4))
def test_any_claim_has_a_title(signature, said):
    assert parsed("r", raw(signature, 3, *said)).claim.title


def test_one_defect_in_other_words_is_one_finding_led_by_its_worst_tier():
    first = raw(
        "page-drops-last-item", 3, "Why: the slice drops the last item of a page", tier="low"
    )
    second = raw("short-page", 3, "Why: each page drops its last item in the slice")
    (found,) = merged([first], [second])
    assert (found.roles, found.tier, found.title) == (("role-1", "role-0"), "high", "Short page")


def test_different_defects_stay_apart():
    injection = raw("sql-injection", 3, "Why: name reaches the query unescaped")
    assert len(merged([injection], [raw("slow-scan", 3, "Why: no index covers it")])) == 2
    assert len(merged([raw("no-null-check", 3)], [raw("no-null-check", 60)])) == 2
    assert len({found.id for found in merged([raw("twice", 3), raw("twice", 3)])}) == 2


def test_one_reviewer_saying_open_keeps_an_earlier_finding_open():
    (earlier,) = merged([raw("bug", 3)])
    answers = [[raw("bug", 9, disposition=d)] for d in ("verified-fixed", "open")]
    for ordered in (answers, answers[::-1]):
        given_ = [source(str(n), found, [earlier]) for n, found in enumerate(ordered)]
        (found,) = reconcile(given_, [earlier]).findings
        assert (found.id, found.disposition, found.line) == (earlier.id, "open", 9)


def test_earlier_findings_with_one_name_are_returned_one_by_one():
    earlier = merged([raw("bug", 3), raw("bug", 60)])
    answer = source("r", [raw("bug", 60, disposition="verified-fixed")], earlier)
    found = reconcile([answer], earlier).findings
    assert [(f.line, f.disposition) for f in found] == [(3, "open"), (60, "verified-fixed")]


def test_a_namesake_far_from_a_line_that_is_still_there_is_another_finding():
    earlier = merged([raw("bug", 3, tier="critical")])[0].replace(line_was_added=True)
    found = reconcile([source("r", [raw("bug", 200, tier="low")], [earlier])], [earlier]).findings
    assert [(f.line, f.tier, f.unanswered) for f in found] == [
        (3, "critical", True),
        (200, "low", False),
    ]


def test_a_decision_follows_its_claims_to_another_id():
    (found,) = merged([raw("bug", 3)])
    claims = (found.claims[0].id,)
    decision = Decision(finding="another", action="reject", why="No.", by="me", claims=claims)
    assert apply_decisions([found], [decision])[0].disposition == "rejected"


RAW = st.builds(
    raw,
    st.sampled_from(["a", "b", "c"]),
    st.integers(1, 9),
    st.text(min_size=1),
    tier=st.sampled_from(TIERS),
    disposition=st.sampled_from(DISPOSITIONS),
)
ANSWERS = st.lists(st.lists(RAW, max_size=6, unique=True), max_size=4)


@given(ANSWERS)
def test_merging_never_loses_softens_or_closes_a_finding(answers):
    findings, ids = reconcile(sources(answers))
    by_id = {finding.id: finding for finding in findings}
    for number, (found, own) in enumerate(zip(answers, ids, strict=True)):
        for given_, id_ in zip(found, own, strict=True):
            kept = by_id[id_]
            assert f"role-{number}" in kept.roles and set(given_.evidence) <= set(kept.evidence)
            assert reaches(kept.tier, given_.tier) and kept.is_open >= given_.is_open


@given(ANSWERS)
def test_the_order_of_reviewers_does_not_matter(answers):
    assert reconcile(sources(answers)).findings == reconcile(sources(answers)[::-1]).findings
