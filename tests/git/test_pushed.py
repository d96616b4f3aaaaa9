"""`--pushed`, given what git itself writes to a pre-push hook."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.config import project_config
from review_wave.errors import BadInput, Stopped
from review_wave.git.freeze import freeze
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from review_wave.workflow.push import _read_updates, pushed_targets
from support.changes import fates
from support.credentials import github_token


@pytest.fixture
def push(mine, tmp_path):
    """Try a push, and give the branch and the files of each review that its hook would start."""
    mine.write(".git/hooks/pre-push", "#!/bin/sh\ncat > .git/input\n").chmod(0o755)

    def attempt(*arguments, **environment):
        mine.git("push", "--dry-run", *arguments)
        repository = Repository.discover(mine.path)
        with (mine.path / ".git/input").open("rb") as stdin:
            targets = pushed_targets(repository, environment, stdin)
        found = [freeze(repository, target, [], tmp_path / "objects") for target in targets]
        return [(item.branch, sorted(fates(read_change(item, Rules())))) for item in found]

    return attempt


def test_a_new_branch_and_then_more_of_it(mine, theirs, push):
    theirs.publish("theirs.py")
    mine.git("pull")
    mine.add("unpushed-on-main.py")
    mine.git("switch", "-c", "topic")
    mine.add("first.py")
    mine.write("untracked.py", "x")
    assert push("origin", "HEAD") == [("topic", ["first.py", "unpushed-on-main.py"])]
    mine.git("push", "origin", "topic")
    mine.add("second.py")
    mine.add("third.py")
    assert push("origin", "topic~:topic") == [(None, ["second.py"])]
    assert push("origin", "topic:main")[0][1][:2] == ["first.py", "second.py"]
    mine.git("switch", "main")
    assert push("origin", "topic") == [("topic", ["second.py", "third.py"])]


def test_a_parent_branch_is_left_out_only_for_the_remote_that_has_it(mine, push, tmp_path):
    mine.git("switch", "-c", "parent")
    mine.add("parent.py")
    mine.git("push", "origin", "parent")
    mine.git("switch", "-c", "child")
    mine.add("child.py")
    assert push("origin", "child") == [("child", ["child.py"])]
    mine.git("init", "--bare", tmp_path / "other")
    mine.git("remote", "add", "other", tmp_path / "other")
    both = [("child", ["child.py", "parent.py"])]
    assert push("other", "child") == push("other", "child", REVIEW_WAVE_REMOTE="other") == both
    assert push("origin", "child", REVIEW_WAVE_REMOTE="origin") == [("child", ["child.py"])]


def test_a_force_push_after_a_rebase(mine, theirs, push):
    mine.publish("mine.py", "topic")
    theirs.publish("theirs.py")
    mine.git("pull", "--rebase", "origin", "main")
    assert push("--force", "origin", "topic") == [("topic", ["mine.py"])]


def test_a_force_push_over_commits_that_were_never_fetched(mine, theirs, push):
    theirs.publish("theirs.py", "topic")
    mine.git("switch", "-c", "topic")
    mine.add("mine.py")
    assert push("--force", "origin", "topic") == [("topic", ["mine.py"])]


def test_several_refs_with_a_deletion_and_tags(mine, push):
    mine.publish("old.py", "old")
    mine.git("tag", "published")
    for branch in ("a", "b"):
        mine.git("switch", "-c", branch, "main")
        mine.add(f"{branch}.py")
    mine.git("tag", "-m", "annotated", "on-b")
    mine.git("tag", "blob", "HEAD:b.py")
    mine.git("notes", "add", "-m", "note")
    found = push("origin", "a", "b", "b:refs/heads/b2", ":old", "refs/notes/commits", "--tags")
    assert sorted(found) == [("a", ["a.py"]), ("b", ["b.py"])]
    assert push("origin", ":old") == push("origin", "published") == []
    mine.add("c.py")
    mine.git("tag", "later")
    assert push("origin", "--tags") == [(None, ["b.py", "c.py"])]


def test_the_first_push_of_a_history(mine, push, tmp_path):
    mine.git("init", "--bare", tmp_path / "new")
    mine.git("remote", "remove", "origin")
    mine.add("mine.py")
    assert push(tmp_path / "new", "main") == [("main", ["app.py", "mine.py"])]


def test_no_input_passes_only_when_there_is_nothing_to_push(mine, push):
    assert push("origin", "main") == []
    mine.add("mine.py")
    with pytest.raises(BadInput, match="input is empty"):
        pushed_targets(Repository.discover(mine.path), {}, io.BytesIO())


def test_pre_commit_names_the_commits_in_variables(mine):
    before, after = mine.git("rev-parse", "HEAD"), mine.add("mine.py")
    told = {"FROM_REF": before, "TO_REF": after, "LOCAL_BRANCH": "refs/heads/main"}
    environment = {f"PRE_COMMIT_{key}": value for key, value in told.items()}
    found = pushed_targets(Repository.discover(mine.path), environment, None)
    assert found == [("push", before, after, "main", "origin")]


LINE = b"HEAD@{1 day ago} %b refs/heads/x %b" % (b"a" * 40, b"0" * 40)


@given(st.lists(st.just(LINE) | st.binary(min_size=1).map(lambda junk: b"?" + junk), max_size=4))
def test_every_line_of_the_input_is_read_or_refused(lines):
    stdin = io.BytesIO(b"".join(line + b"\n" for line in lines))
    if set(lines) <= {LINE}:
        assert [update.local_id for update in _read_updates(stdin)] == ["a" * 40] * len(lines)
    else:
        with pytest.raises(BadInput, match=r"line \d of the input is not from git"):
            _read_updates(stdin)


@pytest.mark.parametrize("published", [1, 3])
def test_after_a_merge_of_main_only_what_is_new_in_it_is_reviewed(mine, theirs, push, published):
    mine.publish("first.py", "topic")
    mine.publish("second.py", "topic")
    for number in range(published):
        theirs.publish(f"theirs{number}.py")
    mine.git("pull", "--no-rebase", "--no-edit", "origin", "main")
    assert push("origin", "topic") == [("topic", [])]
    mine.add("third.py")
    assert push("origin", "topic") == [("topic", ["third.py"])]


def test_other_peoples_commits_are_reviewed_unless_the_remote_has_them(mine, theirs, push):
    theirs.add("theirs.py")
    mine.git("remote", "add", "fork", theirs.path)
    mine.git("pull", "fork", "main")
    assert push("origin", "main", REVIEW_WAVE_REMOTE="origin") == [("main", ["theirs.py"])]


def test_the_message_of_a_tag_and_a_note_are_screened(mine, push):
    mine.git("tag", "-m", github_token(), "v1")
    mine.git("notes", "add", "-m", github_token(1))
    for ref in ("refs/tags/v1", "refs/notes/commits"):
        with pytest.raises(Stopped, match=f"{ref} holds a secret"):
            push("origin", ref)


def test_no_rules_are_read_from_a_conflict(mine, theirs):
    mine.git("switch", "-c", "topic")
    for repo, tier, name in ((mine, "low", "topic"), (theirs, "medium", "main")):
        repo.write(".review-wave.toml", f'fail-on = "{tier}"\n')
        repo.commit()
        repo.git("push", "origin", f"HEAD:{name}")
    mine.git("pull", "--no-rebase", "--no-edit", "--strategy=ours", "origin", "main")
    repository, tip = Repository.discover(mine.path), mine.git("rev-parse", "HEAD")
    target = Target("push", mine.git("rev-parse", "HEAD^"), tip, "topic", "origin")
    frozen = freeze(repository, target, [], mine.path.with_name("objects"))
    assert project_config(frozen.trees).fail_on in ("low", "medium")
