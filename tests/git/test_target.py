import os
import subprocess
import sys

import pytest

from review_wave.change import Rules, read_change
from review_wave.errors import BadInput
from review_wave.git.freeze import freeze
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from support.changes import change, fates, frozen, patch, started
from support.repos import Repo


@pytest.fixture
def repo(tmp_path):
    return started(tmp_path / "my: repo")


@pytest.fixture
def branched(repo):
    """On `topic`, with a commit, an edit and a new file; main has moved on too."""
    repo.git("switch", "-c", "topic")
    repo.write("committed.py", "two\n")
    repo.commit("Add two")
    repo.git("switch", "main")
    repo.write("elsewhere.py", "three\n")
    repo.commit("Not on the branch")
    repo.git("switch", "topic")
    repo.write("app.py", "edited\n")
    repo.write("untracked.py", "four\n")
    return repo


BRANCH = {"committed.py": "added", "app.py": "modified", "untracked.py": "added"}


def clone(repo, *options):
    repo.git("clone", *options, repo.path.as_uri(), repo.path.parent / "clone")
    return Repo(repo.path.parent / "clone", init=False)


def test_a_stray_edit_never_hides_the_branch(branched):
    assert fates(change(branched, "default")) == fates(change(branched, "base", "main")) == BRANCH
    found = frozen(branched, "default")
    assert (found.kind, found.branch, found.messages) == ("base", "topic", "Add two")
    assert found.base_commit == branched.git("merge-base", "main", "topic")
    assert found.label.startswith("topic against main")


def test_the_default_on_the_default_branch_is_uncommitted_work(repo):
    assert frozen(repo, "default").kind == "uncommitted"
    assert fates(change(repo, "default")) == {}


def test_detached_head_keeps_its_commits(branched):
    branched.git("switch", "--detach")
    assert fates(change(branched, "default")) == BRANCH
    assert frozen(branched, "default").branch is None


def test_the_remote_names_the_default_branch_and_a_stale_local_copy_is_harmless(repo):
    repo.git("branch", "-m", "stable")
    copy = clone(repo)
    repo.write("theirs.py", "x\n")
    repo.commit()
    copy.git("fetch")
    copy.git("switch", "-c", "topic", "origin/stable")
    copy.write("mine.py", "y\n")
    copy.commit()
    assert fates(change(copy, "default")) == {"mine.py": "added"}


def test_staged_and_uncommitted_differ(branched):
    branched.git("add", "app.py")
    branched.write("app.py", "edited again\n")
    assert patch(change(branched, "staged")).endswith(b"-one\n+edited\n")
    assert fates(change(branched)) == {"app.py": "modified", "untracked.py": "added"}


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_no_commits_yet_and_then_a_root_commit(tmp_path, object_format):
    (tmp_path / "repo").mkdir()
    repo = Repo(tmp_path / "repo", init=False)
    repo.git("init", f"--object-format={object_format}")
    assert fates(change(repo, "staged")) == {} and frozen(repo).trees.exist()
    repo.write("a.py", "a\n")
    assert fates(change(repo, "default")) == {"a.py": "added"}
    repo.commit("root")
    assert fates(change(repo, "commit", "HEAD")) == {"a.py": "added"}
    assert frozen(repo, "commit", ":/root").base_commit is None


def test_a_merge_commit_is_compared_with_its_first_parent(branched):
    branched.commit()
    branched.git("switch", "main")
    branched.git("merge", "topic", "-m", "Merge")
    assert fates(change(branched, "commit", "HEAD")) == BRANCH
    assert "first parent" in frozen(branched, "commit", "HEAD").label


def test_a_range_sees_objects_that_were_fetched_privately(branched, tmp_path):
    copy = clone(branched, "--single-branch", "--branch=main")
    objects = tmp_path / "objects"
    (branched.path / ".git/objects").rename(objects)
    base = copy.git("rev-parse", "main")
    head = (branched.path / ".git/refs/heads/topic").read_text().strip()
    found = freeze(Repository.discover(copy.path), Target("range", base, head), [], objects)
    assert found.trees.read("new", ["committed.py", "elsewhere.py"]) == {"committed.py": b"two\n"}
    assert found.messages == "Add two"


def test_a_shallow_clone_is_refused_with_the_remedy(branched):
    copy = clone(branched, "--depth=1", "--no-single-branch")
    for kind, ref in (("base", "origin/main"), ("commit", "HEAD")):
        with pytest.raises(BadInput, match="git fetch --unshallow"):
            frozen(copy, kind, ref)


def test_a_partial_clone_fetches_once_and_into_the_private_objects(repo):
    for word in ("one", "two"):
        for name in "abc":
            repo.write(name, f"{name}\n{word}\n")
        repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    copy = clone(repo, "--filter=blob:none")
    assert patch(change(copy, "commit", "HEAD")).endswith(b"-one\n+two\n")
    found = frozen(copy, "commit", "HEAD")
    assert found.trees.exist()
    read_change(found, Rules())
    fetches = len(list(found.trees.objects.glob("pack/*.pack")))
    assert fetches == 1 or repo.git("version") < "git version 2.39"  # an older mktree fetches too


def test_unrelated_histories(repo):
    repo.git("switch", "--orphan", "pages")
    repo.commit()
    with pytest.raises(BadInput, match="no ancestor in common"):
        frozen(repo, "default")


@pytest.mark.parametrize("ref", ["mian", "--output=x", "-h", "a\nHEAD", "@{upstream}", "HEAD:", ""])
def test_a_missing_revision_lists_the_branches(repo, ref):
    repo.git("branch", "dev")
    with pytest.raises(BadInput, match=r"^--base: no revision '.*' \(branches: \w+, \w+\)"):
        frozen(repo, "base", ref)


def test_with_no_default_branch_the_commits_are_never_passed_over(branched):
    copy = clone(branched, "--single-branch", "--branch=topic")
    copy.git("remote", "set-head", "origin", "--delete")
    branched.git("branch", "-m", "main", "dev")
    for repo in (copy, branched):
        with pytest.raises(BadInput, match=r"--base REF.*--uncommitted"):
            frozen(repo, "default")
    branched.git("config", "init.defaultBranch", "dev")
    assert fates(change(branched, "default")) == BRANCH


def test_a_lone_branch_with_no_remote_needs_no_default(repo):
    repo.git("branch", "-m", "dev")
    assert frozen(repo, "default").kind == "uncommitted"


def test_a_worktree_inside_the_work_tree_is_skipped_and_another_repository_is_not(repo):
    repo.git("worktree", "add", "--detach", ".claude/worktrees/x")
    other = started(repo.path.parent / "other")
    other.git("worktree", "add", "--detach", repo.path / "theirs")
    assert fates(change(repo)) == {".claude/worktrees/x": "skipped", "theirs": "unreviewed"}


def test_a_linked_worktree(repo, tmp_path):
    repo.git("worktree", "add", "-b", "side", tmp_path / "linked")
    linked = Repo(tmp_path / "linked", init=False)
    linked.write("app.py", "side\n")
    repo.write("other.py", "main\n")
    assert Repository.discover(linked.path).common_dir == repo.path / ".git"
    assert fates(change(linked, "default")) == {"app.py": "modified"}


def test_paths_are_literal_and_start_at_the_current_directory(repo, tmp_path):
    for name in ("src/a.py", "src/*.py", "src/deep/b.py", "srcs/c.py", "top.py"):
        repo.write(name, name)
    assert len(change(repo, cwd="src").files) == 5
    assert list(fates(change(repo, cwd="src", paths=["*.py"]))) == ["src/*.py"]
    assert len(change(repo, cwd="src", paths=["."]).files) == 3
    assert len(change(repo, cwd="src", paths=[".."]).files) == 5
    (tmp_path / "link").symlink_to(repo.path)
    typed = ["deep/", "../top.py", str(tmp_path / "link/srcs/c.py")]
    assert frozen(repo, cwd="src", paths=typed).paths == ("src/deep", "top.py", "srcs/c.py")


def test_a_path_may_be_unchanged_but_must_exist(repo):
    repo.write("new.py", "x")
    assert fates(change(repo, paths=["app.py"])) == {}
    with pytest.raises(BadInput, match="PATH 'ap' matches nothing"):
        change(repo, paths=["new.py", "ap"])
    with pytest.raises(BadInput, match="is not inside"):
        change(repo, paths=["../outside"])


def test_outside_a_repository_and_without_git(tmp_path, monkeypatch):
    with pytest.raises(BadInput, match="not in a git work tree"):
        Repository.discover(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="Install git"):
        Repository.discover(tmp_path)


HOOK = """#!/bin/sh
cd sub && exec '{python}' - <<'END'
import sys
sys.path[:0] = {path!r}
from pathlib import Path
from review_wave.change import Rules, read_change
from review_wave.git.freeze import freeze
from review_wave.git.repository import Repository
from review_wave.git.target import Target
found = freeze(Repository.discover(Path.cwd()), Target("staged"), [], Path({out!r}))
Path({out!r}, "seen").write_text(" ".join(file.path for file in read_change(found, Rules()).files))
END
"""


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize(("how", "seen"), [("--all", "a.py sub/b.py"), ("a.py", "a.py")])
def test_in_a_hook_staged_is_what_is_being_committed(tmp_path, linked, how, seen):
    repo = started(tmp_path / "repo", {"a.py": "a\n", "sub/b.py": "b\n"})
    script = HOOK.format(python=sys.executable, path=sys.path, out=str(tmp_path / "out"))
    repo.write(".git/hooks/pre-commit", script).chmod(0o755)
    if linked:
        repo.git("worktree", "add", tmp_path / "linked")
        repo = Repo(tmp_path / "linked", init=False)
    repo.write("a.py", "aa\n")
    repo.write("sub/b.py", "bb\n")
    repo.git("commit", "-m", "both", how)
    assert (tmp_path / "out/seen").read_text() == seen


def test_finding_a_repository_imports_little():
    code = "import sys, review_wave.git.repository; print(*sys.modules)"
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    loaded = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    assert not {"review_wave.secrets", "review_wave.digest", "review_wave.records"} & set(loaded)
