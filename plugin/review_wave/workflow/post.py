"""Posting a run to its pull request: the only thing that writes to GitHub."""

from typing import NamedTuple

from review_wave.errors import BadInput, Stopped
from review_wave.github import fetch, reviews
from review_wave.github.address import Address
from review_wave.records.result import Report, Result
from review_wave.records.run import PullRequest
from review_wave.report import pull_request
from review_wave.report.pull_request import Marker, PostDraft


class Posting(NamedTuple):
    # The new review's address; the pull request's, when nothing was written.
    url: str
    # None when the pull request already has all that the run says.
    draft: PostDraft | None


def post(report: Report, *, dry_run: bool = False) -> Posting:
    pull = _postable(result := report.result)
    report = pull_request.for_posting(report)
    address = Address.of(pull)
    own = reviews.own_reviews(address)
    earlier = [marker for each in own if not each.pending and (marker := Marker.read(each.body))]
    places = map(pull_request.place, pull_request.unposted(report, earlier))
    in_diff = reviews.commentable(address, set(filter(None, places)))
    # After the reads, so that the diff that was read is the reviewed one.
    _require_unmoved(result, pull)
    if pull_request.already_said(report, earlier):
        return Posting(pull.url, None)
    if any(each.pending for each in own):
        raise Stopped(
            "pending-review",
            f"You have a pending review on {pull.url}, and GitHub allows no second one.",
            "Submit or discard it, then post again.",
        )
    draft = pull_request.draft(report, earlier, in_diff)
    if dry_run:
        return Posting(pull.url, draft)
    try:
        return Posting(reviews.submit(address, draft.review), draft)
    except Stopped as error:
        if error.code != "github-refused" or not draft.review.comments:
            raise
    # GitHub stored nothing. It can refuse even a listed line, as in a diff that it finds too large.
    _require_unmoved(result, pull)
    draft = pull_request.draft(report, earlier, {})
    return Posting(reviews.submit(address, draft.review), draft)


def _postable(result: Result) -> PullRequest:
    if result.pull_request is None:
        raise BadInput(
            "not-a-pull-request",
            f"Run {result.run_id} is not a review of a pull request.",
            "Name one that is (`review-wave list`), or start one with `review-wave review --pr N`.",
        )
    if result.status in ("prepared", "running"):
        raise Stopped(
            "not-reviewed",
            f"Run {result.run_id} is {result.status}, so it has no result to post.",
            f"`review-wave show {result.run_id}` gives the next step.",
        )
    return result.pull_request


def _require_unmoved(result: Result, reviewed: PullRequest) -> None:
    now, _ = fetch.read_pull_request(Address.of(reviewed))
    again = f"Nothing was posted. Run `review-wave review --pr {now.url}`, and post that."
    if now.head_sha != reviewed.head_sha:
        moved = f"from {reviewed.head_sha[:8]}, which was reviewed, to {now.head_sha[:8]}"
        raise Stopped("pull-request-moved", f"The pull request's head has moved {moved}.", again)
    # New commits on the base branch leave the diff as it was; another base branch may not.
    if now.base_sha != reviewed.base_sha and fetch.merge_base(now) != result.target.base_commit:
        cause = "The pull request has another base now, so its diff is not the reviewed one."
        raise Stopped("pull-request-moved", cause, again)
