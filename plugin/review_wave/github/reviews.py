"""A pull request's reviews: where GitHub takes comments, what is there, and the one write."""

from collections.abc import Collection
from typing import Any, NamedTuple

from review_wave.errors import Stopped
from review_wave.git.diff import walk
from review_wave.github import gh
from review_wave.github.address import Address
from review_wave.records.fields import Side

SIDES = {"old": "LEFT", "new": "RIGHT"}


class Place(NamedTuple):
    """A line as a finding names it."""

    path: str
    side: Side
    line: int


class Comment(NamedTuple):
    path: str
    side: str
    line: int
    body: str


class Review(NamedTuple):
    commit_id: str
    body: str
    comments: tuple[Comment, ...]

    def request(self) -> dict[str, Any]:
        """Always a comment: approving and requesting changes are left to people."""
        comments = [comment._asdict() for comment in self.comments]
        return self._asdict() | {"event": "COMMENT", "comments": comments}


class OwnReview(NamedTuple):
    body: str
    pending: bool


def own_reviews(address: Address) -> list[OwnReview]:
    """The signed-in account's reviews, oldest first. Anyone can write what looks like ours."""
    # REST's /user refuses the token that GitHub Actions provides.
    query = {"query": "query { viewer { login } }"}
    viewer = gh.api(address.host, "graphql", "find the signed-in account", query)
    with gh.expected_shape():
        login = viewer["data"]["viewer"]["login"]
        return [
            OwnReview(review["body"] or "", review["state"] == "PENDING")
            for review in gh.pages(address.host, f"{address.endpoint}/reviews", "list the reviews")
            if review["user"] and review["user"]["login"] == login  # null for a deleted account
        ]


def commentable(address: Address, wanted: Collection[Place]) -> dict[Place, str]:
    """Those of the places that are in GitHub's diff, each with GitHub's name for its file.

    One comment elsewhere fails a whole review. GitHub lists at most 3,000 files, and gives no
    patch for a binary or very large one.
    """
    found: dict[Place, str] = {}
    paths = {place.path for place in wanted}
    if not paths:
        return found
    with gh.expected_shape():
        for file in gh.pages(address.host, f"{address.endpoint}/files", "list the changed files"):
            new = file["filename"]
            old = file.get("previous_filename") or new
            if paths.isdisjoint((old, new)):
                continue
            for row in walk((file.get("patch") or "").split("\n")):
                if row.new:
                    found[Place(new, "new", row.new)] = new
                elif row.old:
                    found[Place(old, "old", row.old)] = found[Place(new, "old", row.old)] = new
    return {place: found[place] for place in wanted if place in found}


def submit(address: Address, review: Review) -> str:
    """Post a review, whole or not at all, and return its URL."""
    try:
        endpoint = f"{address.endpoint}/reviews"
        answer = gh.api(address.host, endpoint, "post the review", review.request())
        with gh.expected_shape():
            return str(answer["html_url"])
    except Stopped as error:
        if error.code != "github-failed":
            raise
        unsure = "GitHub may have stored it all the same. Post again: that adds no duplicate."
        raise Stopped(error.code, error.message, unsure) from error
