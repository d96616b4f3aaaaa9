import pytest

from review_wave.git.branches import current_branch, former_names, local_branches
from review_wave.git.repository import Repository
from support.changes import frozen, started
from support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    """On `fix/é`, whose three commits conflict with main."""
    repo = started(tmp_path / "repo")
    repo.git("branch", "fix/é")
    for branch, texts in (("main", "m"), ("fix/é", "abc")):
        repo.git("switch", branch)
        for text in texts:
            repo.write("app.py", text)
            repo.commit()
    return repo


@pytest.mark.parametrize("command", ["rebase main", "rebase --apply main", "bisect start @ @~3"])
@pytest.mark.parametrize("branch", ["fix/é", None])
def test_the_branch_is_known_while_git_has_detached_head(repo, command, branch):
    if not branch:
        repo.git("switch", "--detach")
    repo.git(*command.split(), check=False)
    assert repo.git("branch", "--show-current") == ""
    assert frozen(repo).branch == frozen(repo, "commit", "main..").branch == branch


def test_each_worktree_has_its_own_branch_and_a_tag_does_not_disguise_it(repo, tmp_path):
    repo.git("worktree", "add", tmp_path / "linked", "main")
    repo.git("rebase", "main", check=False)
    repo.git("tag", "main")
    assert current_branch(Repository.discover(tmp_path / "linked")) == "main"
    assert local_branches(Repository.discover(repo.path)) == {"main", "fix/é"}


def test_a_branch_with_no_commit_yet(tmp_path):
    repo = Repo(tmp_path / "repo")
    found = Repository.discover(repo.path)
    assert frozen(repo, "default").branch == "main"
    assert local_branches(found) == {"main"} and former_names(found, "main") == []


def test_former_names_follow_renames_and_not_copies(repo):
    for command in ("-m second", "-m third", "-m second", "-m last", "-c copy"):
        repo.git("branch", *command.split())
    found = Repository.discover(repo.path)
    assert former_names(found, "last") == ["second", "third", "fix/é"]
    assert former_names(found, "copy") == former_names(found, "gone") == []
