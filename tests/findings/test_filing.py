import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.findings.claims import parse_claim, raised
from review_wave.findings.filing import Ledger
from review_wave.findings.showing import shown
from review_wave.records.answer import RawFinding
from review_wave.records.fields import DISPOSITIONS, TIERS, reaches
from review_wave.records.ledger import Code, Event
from review_wave.records.review import Author, Citation, Decision
from support import reports

FIRST = reports.report().run
SECOND = FIRST.replace(id="r2", target=FIRST.target.replace(new_tree="4" * 40))


def raw(signature, line, *said, tier="high", disposition="open"):
    evidence = (f"a.py:{line}", *said)
    return RawFinding(
        signature=signature, tier=tier, structural=False, disposition=disposition, evidence=evidence
    )


def parsed(role, found, run=FIRST):
    cited = Citation(state="exact", path="a.py", line=int(found.evidence[0].partition(":")[2]))
    author = Author(kind="reviewer", role=role)
    return raised(parse_claim(role, found, cited), found, cited, author, run.id, "")


def named(answers):
    return [(f"role-{number}", found) for number, found in enumerate(answers)]


def filed(answers, run=FIRST, earlier=()):
    ledger = Ledger(run, earlier)
    claims = [parsed(role, each, run) for role, found in answers for each in found]
    ledger.file(claims, {claim.event.author: [place.id for place in earlier] for claim in claims})
    return ledger


def merged(*answers):
    return shown(filed(named(answers)).places(), FIRST.id)


def answered(first, *answers, lines=()):
    """The findings after an edit, when every reviewer was handed those of `first`."""
    code = Code(old_tree=SECOND.target.old_tree, new_tree=SECOND.target.new_tree, lines=lines)
    earlier = [place.replace(code=code) for place in filed(named([first])).places()]
    places = filed(named(answers), SECOND, earlier).places()
    return shown(places, SECOND.id, [place.id for place in earlier])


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
        (found,) = answered([raw("bug", 3)], *ordered)
        assert (found.id, found.disposition, found.line) == (earlier.id, "open", 9)


def test_earlier_findings_with_one_name_are_returned_one_by_one():
    found = answered(
        [raw("bug", 3), raw("bug", 60)], [raw("bug", 60, disposition="verified-fixed")]
    )
    assert [(f.line, f.disposition) for f in found] == [(3, "open"), (60, "verified-fixed")]


def test_a_namesake_far_from_a_line_that_is_still_there_is_another_finding():
    found = answered([raw("bug", 3, tier="critical")], [raw("bug", 200, tier="low")], lines=("x",))
    assert [(f.line, f.tier, f.unanswered) for f in found] == [
        (3, "critical", True),
        (200, "low", False),
    ]


def test_a_decision_follows_its_claims_to_another_id():
    (found,) = merged([raw("bug", 3)])
    claims = (found.claims[0].id,)
    decision = Decision(finding="another", action="reject", why="No.", by="me", claims=claims)
    ledger = filed(named([[raw("bug", 3)]]))
    ledger.add(Event.of_decision(decision, FIRST.id), decision.finding)
    assert shown(ledger.places(), FIRST.id)[0].disposition == "rejected"


def test_one_defect_at_two_lines_is_one_finding_with_two_places():
    (found,) = merged([raw("bug", 3)], [raw("bug", 5)], [raw("bug", 5)])
    assert sorted(place.line for place in found.places) == [3, 5]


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
    holders = {claim.id: found for found in merged(*answers) for claim in found.claims}
    for role, found in named(answers):
        for given_ in found:
            kept = holders[parsed(role, given_).claim.id]
            assert set(given_.evidence) <= set(kept.evidence)
            if given_.is_open:
                assert role in kept.roles and kept.is_open and reaches(kept.tier, given_.tier)


@given(ANSWERS)
def test_the_order_of_reviewers_does_not_matter(answers):
    assert merged(*answers) == shown(filed(named(answers)[::-1]).places(), FIRST.id)
