from hypothesis import given
from hypothesis import strategies as st

from review_wave.records.fields import DISPOSITIONS, TIERS, VERDICTS
from review_wave.records.review import Decision
from review_wave.result.verdict import PASSING, lapsed, readiness_of, verdict_of
from support import reports


def reviewer(rating, readiness="complete", findings=(), **fields):
    return reports.reviewer("role", rating=rating, readiness=readiness, findings=findings, **fields)


def finding(tier="high", disposition="open", **fields):
    return reports.finding(id="id", tier=tier, disposition=disposition, **fields)


@given(
    st.lists(st.integers(1, 5), min_size=1, max_size=4),
    st.lists(st.builds(finding, st.sampled_from(TIERS), st.sampled_from(DISPOSITIONS))),
)
def test_the_verdict_is_never_better_than_a_rating_or_an_open_finding(ratings, findings):
    reviewers = list(map(reviewer, ratings))
    verdict = verdict_of(reviewers, findings, (), is_complete=True)
    assert VERDICTS.index(verdict) + 1 >= max(ratings)
    if any(found.is_open and found.tier in TIERS[:3] for found in findings):
        assert verdict not in PASSING
    assert verdict_of(reviewers, findings, (), is_complete=False) not in PASSING


def test_no_reviewer_means_no_verdict():
    assert verdict_of([], [], [], is_complete=True) is None


def test_readiness_is_the_worst():
    assert readiness_of([reviewer(1), reviewer(1, "blocked")], is_complete=False) == "blocked"
    assert readiness_of([reviewer(1)], is_complete=False) == "incomplete"


def test_only_a_three_lapses_and_only_when_what_it_rests_on_is_closed():
    decision = Decision(finding="id", action="reject", why="no", by="me")
    rejected = finding(disposition="rejected", decision=decision)

    def lapse(rating, found=rejected, rests_on=("id",)):
        return lapsed([reviewer(rating, findings=("id",), rests_on=rests_on)], [found])[0].lapsed

    assert lapse(3) == "its findings were rejected by me"
    assert not any(map(lapse, (2, 4, 5)))
    assert not lapse(3, rests_on=()) and not lapse(3, finding())


def test_a_lapsed_rating_does_not_say_that_findings_which_stand_were_refuted():
    found = [finding(disposition="rejected", check=reports.check("refuted"))]
    cases = (("id",), "its findings were"), (("id", *"abc"), "the finding behind it was")
    for own, whose in cases:
        (rated,) = lapsed([reviewer(3, findings=own, rests_on=("id",))], found)
        assert rated.lapsed == f"{whose} refuted by the checker"
