import pytest

from review_wave.errors import ReviewWaveError, Stopped
from review_wave.github.address import parse
from review_wave.github.fetch import read_pull_request
from review_wave.workflow.post import post
from support.reports import finding, report

pytestmark = pytest.mark.system
WRITE = "POST /pulls/7/reviews"


@pytest.fixture
def run(hub):
    pull_request, _ = read_pull_request(parse(hub.url))
    target = report().result.target.replace(base_commit=hub.fork_point, head_commit=hub.head)
    return lambda **changes: report(**{"pull_request": pull_request, "target": target} | changes)


def refusal(posted):
    with pytest.raises(ReviewWaveError) as raised:
        post(posted)
    return raised.value.code


def test_a_second_post_finds_the_first_behind_a_page_of_others(hub, run):
    for _ in range(100):
        hub.add_review("Looks fine.", None)
    assert post(run()).url == f"{hub.url}#pullrequestreview-101"
    assert post(run()).draft is None
    assert hub.requests.count(WRITE) == 1


def test_another_accounts_copy_of_the_marker_suppresses_nothing(hub, run):
    copy = post(run(), dry_run=True).draft.review.body
    hub.add_review(copy, "github-actions")
    post(run())
    assert len(hub.reviews[1]["comments"]) == 1


def test_a_moved_head_is_refused(hub, run):
    hub.push({"app.py": "changed\n"})
    assert refusal(run()) == "pull-request-moved"
    assert WRITE not in hub.requests


def test_new_commits_on_the_base_are_fine_but_another_merge_base_is_not(hub, run):
    hub.base = hub.repo.commit("More on main")
    assert post(run(), dry_run=True).draft
    hub.base = hub.head
    assert refusal(run()) == "pull-request-moved"
    assert WRITE not in hub.requests


def test_a_run_with_nothing_to_post_asks_nothing_of_github(hub, run):
    hub.requests.clear()
    assert refusal(run(pull_request=None)) == "not-a-pull-request"
    assert refusal(run(status="prepared")) == refusal(run(status="running")) == "not-reviewed"
    assert not hub.requests


def test_a_pending_review_is_left_alone(hub, run):
    hub.add_review("", hub.login, "PENDING")
    assert refusal(run()) == "pending-review"
    assert WRITE not in hub.requests


def test_when_github_refuses_a_line_the_findings_go_in_the_body(hub, run):
    hub.faults[WRITE] = [(422, {"message": "Unprocessable", "errors": ["Diff is too large"]})]
    post(run())
    (review,) = hub.reviews
    assert not review["comments"] and "A page drops item 1" in review["body"]


def test_any_other_refusal_gives_githubs_reason(hub, run):
    hub.faults[WRITE] = [(422, {"message": "Unprocessable", "errors": ["It is locked"]})] * 2
    with pytest.raises(Stopped, match="It is locked"):
        post(run())


def test_a_write_that_was_stored_despite_an_error_is_not_repeated(hub, run):
    hub.faults[WRITE], hub.stored = [(502, {"message": "Server Error"})], True
    with pytest.raises(Stopped, match="may have stored it"):
        post(run())
    assert post(run()).draft is None
    assert len(hub.reviews) == 1


def test_more_findings_than_fit_arrive_with_the_next_post(hub, run):
    many = run(findings=tuple(map(finding, range(200))))
    first = post(many).draft
    assert len(first.review.comments) + first.in_body + first.left_over == 200
    assert f"No room for {first.left_over} more findings" in hub.reviews[0]["body"]
    assert post(many).draft.left_over == 0
    assert post(many).draft is None
