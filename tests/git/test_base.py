"""Other people's commits stay out of a review, and a branch's own stay in."""

import pytest

from support.changes import change, fates, frozen


def reviewed(repo, kind="default", ref=None):
    return sorted(fates(change(repo, kind, ref)))


def every_way(repo):
    """What the default target, `--base main` and `main..` review, which must be the same."""
    found = reviewed(repo)
    assert reviewed(repo, "base", "main") == reviewed(repo, "commit", "main..") == found
    return found


def add_remote(repo, name, source):
    """A remote that is a copy of `source` as it is now."""
    repo.git("clone", "--bare", source.path, repo.path.parent / name)
    repo.git("remote", "add", name, repo.path.parent / name)
    repo.git("fetch", name)


def test_unpushed_commits_on_the_default_branch_are_reviewed(mine, theirs):
    theirs.publish("theirs.py")
    mine.add("mine.py")
    mine.git("fetch")
    assert frozen(mine, "default").label == "main against origin/main"
    mine.write("stray.txt", "x")
    assert reviewed(mine) == ["mine.py", "stray.txt"]
    mine.git("pull", "--no-rebase", "--no-edit")
    assert reviewed(mine) == ["mine.py", "stray.txt"]
    mine.git("branch", "--unset-upstream")
    assert reviewed(mine) == ["mine.py", "stray.txt"]
    mine.git("push", "origin", "main")
    assert reviewed(mine) == ["stray.txt"] and frozen(mine, "default").kind == "uncommitted"


@pytest.mark.parametrize("remote", ["origin", "company", "a/b"])
def test_local_main_is_behind_its_upstream(mine, theirs, remote):
    if remote != "origin":
        mine.git("remote", "rename", "origin", remote)
    theirs.publish("theirs.py")
    mine.git("fetch")
    mine.git("switch", "--no-track", "-c", "topic", f"{remote}/main")
    mine.add("mine.py")
    assert every_way(mine) == ["mine.py"]
    assert frozen(mine, "base", "main").label == f"topic against {remote}/main"
    assert reviewed(mine, "base", "main~0") == ["mine.py", "theirs.py"]
    assert reviewed(mine, "commit", f"main..{remote}/main") == ["theirs.py"]
    mine.git("branch", "-D", "main")
    assert reviewed(mine) == ["mine.py"]


def test_a_remote_with_another_name_says_which_branch_is_the_default(server, clone):
    server.git("branch", "-m", "main", "stable")
    mine = clone("me", "--origin=company")
    mine.git("switch", "-c", "topic")
    mine.add("mine.py")
    assert reviewed(mine) == ["mine.py"]


@pytest.mark.parametrize("remote", ["upstream", "project"])
def test_a_fork_that_is_behind_the_project(mine, theirs, remote):
    mine.git("switch", "-c", "topic")
    mine.add("mine.py")
    theirs.add("theirs.py")
    add_remote(mine, remote, theirs)
    mine.git("rebase", f"{remote}/main")
    assert every_way(mine) == ["mine.py"]
    mine.git("switch", "main")
    mine.git("pull", remote, "main")
    mine.add("on-main.py")
    assert reviewed(mine) == ["on-main.py"]


def test_a_fork_of_a_project_whose_default_branch_has_another_name(mine, theirs):
    theirs.git("branch", "-m", "next")
    theirs.add("theirs.py")
    add_remote(mine, "upstream", theirs)
    mine.git("remote", "set-head", "upstream", "next")
    mine.git("switch", "-c", "topic")
    mine.add("mine.py")
    mine.git("rebase", "upstream/next")
    assert reviewed(mine) == ["mine.py"]


@pytest.mark.parametrize(
    "steps",
    [
        ["switch -c first origin/release"],
        ["switch release", "switch -c first"],
        ["branch first release-1", "switch first"],
        ["switch -c first", "reset --hard origin/release", "branch -u origin/release"],
    ],
)
def test_a_branch_that_builds_on_a_branch_of_other_people(mine, theirs, steps):
    theirs.publish("theirs.py", "release")
    mine.git("fetch")
    mine.git("tag", "release-1", "origin/release")
    for step in steps:
        mine.git(*step.split())
    mine.git("branch", "-m", "topic")
    mine.add("mine.py")
    mine.git("push", "origin", "topic")
    assert reviewed(mine) == ["mine.py"]
    assert reviewed(mine, "base", "main") == ["mine.py", "theirs.py"]


def test_main_was_rewritten_under_the_branch(mine, theirs):
    theirs.publish("dropped.py")
    mine.git("pull")
    mine.git("switch", "-c", "topic")
    mine.add("mine.py")
    theirs.git("push", "--force", "origin", "main~:main")
    mine.git("fetch", "--force", "origin", "main:main")
    assert every_way(mine) == ["mine.py"]


@pytest.mark.parametrize("branch", ["topic", "main"])
@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_merge_or_rebase_that_stopped_at_a_conflict(mine, theirs, how, branch):
    theirs.add("app.py", "theirs\n")
    theirs.publish("theirs.py")
    mine.git("switch", "-C", branch)
    mine.add("mine.py")
    mine.add("app.py", "mine\n")
    mine.git("fetch")
    mine.git(how, "origin/main", check=False)
    assert reviewed(mine) == ["app.py", "mine.py"]
    assert frozen(mine, "default").branch == branch


@pytest.mark.parametrize(
    "push", ["origin topic", "-u origin topic", "-u origin topic:other", "deploy topic:main"]
)
def test_a_pushed_copy_hides_nothing(mine, theirs, push):
    add_remote(mine, "deploy", mine)
    theirs.git("switch", "-c", "topic")
    theirs.add("helped.py")
    mine.git("switch", "-c", "topic")
    mine.git("pull", theirs.path, "topic")
    mine.add("pushed.py")
    mine.git("push", *push.split())
    mine.add("later.py")
    assert every_way(mine) == ["helped.py", "later.py", "pushed.py"]
    mine.git("branch", "-m", "renamed")
    assert every_way(mine) == ["helped.py", "later.py", "pushed.py"]


def test_main_pushed_to_a_second_remote_is_still_unpushed(mine):
    add_remote(mine, "backup", mine)
    mine.add("mine.py")
    mine.git("push", "backup", "main")
    assert reviewed(mine) == ["mine.py"]


@pytest.mark.parametrize("checkout", ["switch topic", "switch -c other origin/topic"])
def test_a_second_clone_sees_the_whole_branch(mine, clone, checkout):
    mine.publish("mine.py", "topic")
    second = clone("laptop")
    second.git(*checkout.split())
    second.git("config", "user.email", "ME@example.invalid")
    assert reviewed(second) == ["mine.py"]


def test_a_branch_on_top_of_my_own_unmerged_branch_holds_both(mine):
    mine.publish("first.py", "first")
    mine.git("switch", "-c", "second")
    mine.add("second.py")
    assert reviewed(mine) == ["first.py", "second.py"]
    assert reviewed(mine, "base", "first") == ["second.py"]


def test_work_that_was_renamed_off_main(mine):
    mine.add("mine.py")
    mine.git("branch", "-m", "topic")
    assert reviewed(mine) == ["mine.py"]


def test_a_sole_remote_that_is_deployed_to_hides_nothing(mine):
    mine.git("remote", "rename", "origin", "deploy")
    mine.git("branch", "--unset-upstream")
    mine.git("switch", "-c", "topic")
    mine.add("mine.py")
    mine.git("push", "deploy", "topic:main")
    assert every_way(mine) == ["mine.py"]
