"""From `review --pr` to `post`, with the real Codex and gh. The reviewers' answers are scripted."""

import pytest

from support.provider import finding, http_error, review

pytestmark = pytest.mark.system
FINDINGS = (
    finding("drops-last", "pager.py:3: return items[start:start + size - 1]", "Why: @octocat"),
    finding("was-right", "pager.py:3: return items[start:start + size]", tier="low"),
    finding("caller", "app.py:3: print(page([1, 2, 3], 0, 2))", "Why: it prints one item."),
)


def test_a_pull_request_is_reviewed_and_posted_once(hub, provider, in_clone, tmp_path):
    provider.script = lambda request: review(request, 3, FINDINGS)
    reviewed = in_clone("review", "--pr", "7", "--quick", "--yes", "--format", "json")
    assert reviewed.code == 1, reviewed
    assert reviewed.json["pull_request"]["head_sha"] == hub.head
    assert "Trim pages" in provider.requests[0].context
    assert "too long." in provider.requests[0].context

    dry = in_clone("post", "--dry-run")
    assert dry.code == 0 and not hub.reviews, dry
    posted = in_clone("post", reviewed.json["run_id"])
    assert posted.code == 0 and "#pullrequestreview-1" in posted.out, posted

    (sent,) = hub.reviews
    assert (sent["event"], sent["commit_id"]) == ("COMMENT", hub.head)
    places = [(comment["path"], comment["side"], comment["line"]) for comment in sent["comments"]]
    assert places == [("pager.py", "RIGHT", 3), ("pager.py", "LEFT", 3)]
    assert "`@octocat`" in sent["comments"][0]["body"]
    assert "Does not pass" in sent["body"] and "`app.py:3`" in sent["body"]
    assert all(part["body"] in dry.out for part in (sent, *sent["comments"]))
    assert str(tmp_path) not in str(sent)
    assert "Already posted" in in_clone("post").out

    hub.push({"README": "More words.\n"})
    refused = in_clone("post")
    assert refused.code == 3 and "head has moved" in refused.err, refused
    in_clone("review", "--pr", hub.url, "--quick", "--yes", "--full")
    assert in_clone("post").code == 0
    _, second = hub.reviews
    assert not second["comments"] and "Posted earlier, still open" in second["body"]


def test_a_failed_review_is_posted_as_failed_without_the_providers_words(hub, provider, in_clone):
    provider.script = lambda request: http_error(400, message="account acct-1234 is closed")
    assert in_clone("review", "--pr", "7", "--quick", "--yes").code == 3
    assert in_clone("post").code == 0
    (sent,) = hub.reviews
    assert "Review failed: no verdict" in sent["body"]
    assert "acct-1234" not in sent["body"]


def test_the_newest_completed_review_is_found_offline(hub, machine, in_clone):
    folder = in_clone("review", "--pr", "7", "--quick", "--yes", "--format", "json").json["run_dir"]
    in_clone("prepare", "--pr", "7", "--full")
    hub.requests.clear()
    clone = hub.folder / "my clone"
    found = machine.run("--target", hub.url, script="find-review-report.py", cwd=clone)
    assert found.code == 0 and folder in found.out and not hub.requests, found
