import shlex
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.errors import BadInput
from review_wave.git.freeze import freeze
from review_wave.git.repository import Repository
from review_wave.git.target import Target, parse_range, split_ranges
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
    assert found.label == "topic against main, with uncommitted changes"
    branched.commit()
    assert frozen(branched, "default").label == "topic against main"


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


def test_the_remedy_for_a_clone_of_one_branch_works(branched):
    branched.git("symbolic-ref", "HEAD", "refs/heads/main")
    copy = clone(branched, "--depth=1", "--branch=topic")
    for target in (("default",), ("base", "origin/main")):
        with pytest.raises(BadInput) as raised:
            frozen(copy, *target)
    subprocess.run(raised.value.next_step.split("`")[1], shell=True, cwd=copy.path, check=True)
    assert frozen(copy, "default").label == frozen(copy, "base", "origin/main").label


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
from review_wave.change import Rules
from review_wave.change.read import read_change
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


@pytest.mark.parametrize(
    ("ignore_file", "rule"),
    [
        (".gitignore", "copy/"),
        (".gitignore", "/spaces"),
        (".gitignore", "spaces/*"),
        (".gitignore", "spaces/copy/**"),
        (".git/info/exclude", "copy"),
        ("spaces/copy/.gitignore", "*"),
    ],
)
def test_starting_in_an_ignored_folder_is_refused(repo, ignore_file, rule):
    repo.write(ignore_file, f"{rule}\n")
    repo.write("spaces/copy/src/app.py", "bug\n")
    for cwd in ("spaces/copy", "spaces/copy/src"):
        for kind, ref in (("default", None), ("commit", "HEAD")):
            with pytest.raises(BadInput, match="Git ignores the current directory") as error:
                frozen(repo, kind, ref, cwd=cwd)
            assert f"('{rule}' in " in error.value.message
            assert f"{ignore_file}, line 1)" in error.value.message


def test_a_folder_that_git_sees_anything_of_is_not_refused(repo):
    repo.write(".gitignore", "build/\nsome/*\n!some/*.py\n")
    for name in ("build/kept.py", "some/new.py", ":(odd)[a]/x.py"):
        repo.write(name, "x\n")
    repo.git("add", "--force", "build")
    (repo.path / "empty").mkdir()
    for cwd in ("build", "some", "empty", ":(odd)[a]"):
        assert len(change(repo, cwd=cwd).files) == 4


def test_a_repository_of_another_user_names_a_command_that_works(repo, tmp_path, monkeypatch):
    # This switch of git's own test suite stands in for `chown`, which needs root.
    wrapper = tmp_path / "bin/git"
    wrapper.parent.mkdir()
    real = shlex.quote(shutil.which("git"))
    wrapper.write_text(f'#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {real} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=":")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    repo.write("sub/new.py", "x\n")
    with pytest.raises(BadInput, match="another user owns it") as error:
        Repository.discover(repo.path / "sub")
    subprocess.run(shlex.split(error.value.next_step.split("`")[1]), cwd=repo.path, check=True)
    assert fates(change(repo, "default", cwd="sub")) == {"sub/new.py": "added"}


def test_a_broken_configuration_is_not_called_a_missing_repository(repo):
    repo.write(".git/config", "[core\n")
    with pytest.raises(BadInput, match=r"cannot open the repository.*bad config line 1"):
        Repository.discover(repo.path)


@pytest.mark.parametrize("text", ["main..topic", "main...topic", "main..", "main...HEAD", "@~..@"])
def test_a_range_holds_the_commits_of_its_tip_and_nothing_uncommitted(branched, text):
    _, start, end, *_ = parse_range(text)
    for found in (frozen(branched, "range", start, head=end), frozen(branched, "commit", text)):
        assert fates(read_change(found, Rules())) == {"committed.py": "added"}
        assert (found.kind, found.branch, found.messages) == ("range", "topic", "Add two")


def test_a_range_belongs_to_the_branch_that_its_tip_names(branched):
    assert fates(change(branched, "commit", "..main")) == {"elsewhere.py": "added"}
    assert frozen(branched, "commit", "..main").branch == "main"
    assert frozen(branched, "commit", f"main..{branched.git('rev-parse', '@')}").branch is None
    with pytest.raises(BadInput, match=r"^main\.\.tpoic: no revision 'tpoic'"):
        frozen(branched, "commit", "main..tpoic")


def test_a_commit_belongs_to_the_branch_that_it_names_or_is_on(branched):
    elsewhere = branched.git("rev-parse", "main")
    found = [frozen(branched, "commit", rev).branch for rev in ("main", "HEAD~", elsewhere)]
    assert found == ["main", "topic", None]


def test_ranges_are_told_from_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a..b").touch()
    paths = ["..", "...", "../x", "x/..", "a/../b", "./c..d", "/c..d", "[...id].js", "a..b", "x.py"]
    paths += ["pages/[[...slug]]/a.js", "src/...", "a....b", "a..b..c"]
    ranges, rest = split_ranges([*paths, "v1.0..origin/v2.1", "@{u}...", "..x"])
    assert rest == paths
    assert [t[1:3] for t in ranges] == [("v1.0", "origin/v2.1"), ("@{u}", "HEAD"), ("HEAD", "x")]


revisions = st.from_regex(r"[a-zé1@]{1,3}([./-][a-z1]{1,3}){0,2}(~2|\^|@\{u\})?", fullmatch=True)


@given(revisions, st.sampled_from(["..", "..."]), revisions)
def test_any_two_revisions_make_a_range(start, dots, end):
    assert parse_range(start + dots + end) == Target("range", start, end)
    assert parse_range(start) is None and parse_range(f"{start}/../{end}") is None
