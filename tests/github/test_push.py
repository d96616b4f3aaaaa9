"""The pre-push hook, given the variables that pre-commit sets. The answers are scripted."""

import pytest

from support.provider import finding, review


@pytest.fixture
def push(machine, cli):
    def hook(before, after, *args):
        machine.env |= {"PRE_COMMIT_FROM_REF": before, "PRE_COMMIT_TO_REF": after}
        return cli("review", "--pushed", "--yes", "--quick", "--format", "json", *args)

    return hook


def test_only_the_pushed_commits_are_reviewed(project, provider, push):
    before = project.git("rev-parse", "HEAD")
    project.commit("Trim pages")
    project.write("second.py", "x = 1\n")
    after = project.commit("Add another")
    project.write("later.py", "x = 2\n")
    project.commit("Not pushed")
    project.write("untracked.py", "x = 3\n")
    found = [finding("name", "second.py:1: x = 1", tier="low")]
    provider.script = lambda request: review(request, 2, found)

    passed = push(before, after)
    assert passed.code == 0, passed
    assert passed.json["coverage"]["reviewed"] == ["pager.py", "second.py"]
    assert push(before, after, "--fail-on", "low").code == 1
    assert len(provider.requests) == 1


def test_after_a_rebase_the_default_branchs_commits_are_left_out(project, push):
    project.git("checkout", "-b", "topic")
    before = project.commit("Trim pages")
    project.git("checkout", "main")
    project.write("theirs.py", "x = 1\n")
    project.git("update-ref", "refs/remotes/origin/main", project.commit("Their work"))
    project.git("rebase", "main", "topic")
    outcome = push(before, project.git("rev-parse", "topic"))
    assert outcome.json["coverage"]["reviewed"] == ["pager.py"]


def test_a_push_with_no_range_is_not_passed(provider, push):
    outcome = push("", "")
    assert outcome.code == 2 and "SKIP=review-wave" in outcome.err
    assert push("HEAD", "HEAD", "--staged").code == 2
    assert not provider.requests
