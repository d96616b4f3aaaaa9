"""The ways in which freezing a work tree can lose an edit, fail, or touch the repository."""

import hashlib
import os
import shlex
import shutil
import time

import pytest

from review_wave.errors import BadInput
from review_wave.git import worktree
from review_wave.git.freeze import work_tree_matches
from review_wave.git.repository import Repository
from support.changes import change, fates, frozen, patch, started, state
from support.repos import Repo

EDITED = {"app.py": "modified"}


@pytest.fixture
def repo(tmp_path):
    return started(tmp_path / "repo")


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def stored_bytes(found):
    return sum(path.stat().st_size for path in found.trees.objects.rglob("*") if path.is_file())


def test_an_edit_of_the_same_size_in_the_same_second(repo):
    for _ in range(20):
        second = int(time.time())
        file = repo.write("app.py", "one\n")
        os.utime(file, (second - 60,) * 2)
        repo.git("add", "app.py")
        repo.write("app.py", "two\n")
        for path in (file, repo.path / ".git/index"):
            os.utime(path, (second - 60,) * 2)
        if int(time.time()) == second:  # so that the ctime gives nothing away either
            break
    assert fates(change(repo)) == EDITED


@pytest.mark.parametrize(
    "bits", [["assume-unchanged"], ["skip-worktree"], ["assume-unchanged", "skip-worktree"]]
)
def test_index_bits_hide_no_edit(repo, bits):
    for bit in bits:
        repo.git("update-index", f"--{bit}", "app.py")
    assert fates(change(repo)) == {}
    repo.write("app.py", "edited\n")
    assert fates(change(repo)) == EDITED


def test_a_stale_fsmonitor_hides_no_edit_and_no_hook_runs(repo, tmp_path):
    ran = tmp_path / "ran"
    monitor = script(tmp_path / "monitor", f"touch '{ran}'; printf 'token\\0'")
    repo.git("config", "core.fsmonitor", shlex.quote(str(monitor)))
    os.utime(repo.path / "app.py", (1, 1))
    repo.git("status")
    repo.git("status")
    repo.write("app.py", "edited\n")
    assert repo.git("status", "--short") == ""
    script(repo.path / ".git/hooks/post-index-change", f"touch '{ran}'")
    ran.unlink()
    assert fates(change(repo)) == EDITED and not ran.exists()


def test_staged_and_then_reverted_on_disk(repo):
    repo.write("app.py", "staged\n")
    gone = repo.write("gone.py", "staged\n")
    repo.git("add", ".")
    repo.write("app.py", "one\n")
    gone.unlink()
    found = change(repo)
    assert fates(found) == {"app.py": "unreviewed", "gone.py": "unreviewed"}
    assert "--staged" in found.unreviewed[0].reason


def test_ignored_files_are_not_part_of_a_change_even_if_the_ignore_file_hides_itself(repo):
    repo.write("sub/.gitignore", "*\n")
    repo.write("sub/new.py", "x\n")
    assert fates(change(repo)) == {}


@pytest.mark.parametrize("sparse_index", ["--sparse-index", "--no-sparse-index"])
def test_sparse_checkout(tmp_path, sparse_index):
    repo = started(tmp_path / "repo", {"in/a.py": "a\n", "out/b.py": "b\n", "far/c.py": "c\n"})
    repo.git("sparse-checkout", "set", "--cone", sparse_index, "in")
    assert fates(change(repo)) == {}
    repo.write("out/b.py", "edited\n")
    repo.write("out/new.py", "new\n")
    assert fates(change(repo)) == {"out/b.py": "modified", "out/new.py": "added"}
    assert frozen(repo).trees.read("new", ["far/c.py"]) == {"far/c.py": b"c\n"}


def test_nested_repositories_are_listed(repo):
    Repo(repo.path / "fresh").write("a.py", "a")
    started(repo.path / "deep/used")
    assert fates(change(repo)) == {"fresh": "unreviewed", "deep/used": "unreviewed"}
    assert fates(change(repo, paths=["fresh/a.py"])) == {"fresh": "unreviewed"}


@pytest.fixture
def submodule(repo, tmp_path):
    library = started(tmp_path / "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "lib")
    repo.git("config", "--file=.gitmodules", "submodule.lib.ignore", "all")
    repo.commit()
    return Repo(repo.path / "lib", init=False)


def test_submodules_that_are_dirty_moved_or_removed(repo, submodule):
    assert fates(change(repo)) == {}
    submodule.write("app.py", "dirty\n")
    assert fates(change(repo)) == {"lib": "unreviewed"}
    submodule.commit()
    assert fates(change(repo)) == {"lib": "unreviewed"}
    repo.git("update-index", "lib")
    assert fates(change(repo, "staged")) == {"lib": "unreviewed"}
    repo.git("reset")
    shutil.rmtree(submodule.path)
    assert fates(change(repo)) == {"lib": "skipped"}
    repo.write("lib", "now a file\n")
    assert fates(change(repo)) == {"lib": "added"}


def test_a_submodule_runs_no_filter_of_its_own(repo, submodule, tmp_path):
    submodule.git("config", "filter.own.clean", f"touch '{tmp_path}/ran'; cat")
    submodule.write(".gitattributes", "*.py filter=own\n")
    os.utime(submodule.path / "app.py", (1, 1))
    assert fates(change(repo)) == {"lib": "unreviewed"}
    assert not (tmp_path / "ran").exists()


def test_safecrlf_refuses_nothing_and_autocrlf_adds_no_noise(repo):
    repo.git("config", "core.autocrlf", "input")
    repo.git("config", "core.safecrlf", "true")
    repo.write("app.py", "one\r\ntwo\r\n")
    assert patch(change(repo)).endswith(b"@@\n one\n+two\n")


def test_a_merge_in_conflict(repo):
    repo.git("branch", "other")
    for branch in ("other", "main"):
        repo.git("switch", branch)
        for name in ("app.py", ".env"):
            repo.write(name, f"{name} on {branch}\n")
        repo.commit()
    repo.git("merge", "other", check=False)
    found = change(repo)
    assert fates(found) == EDITED | {".env": "skipped"} and b"+<<<<<<< HEAD" in patch(found)
    with pytest.raises(BadInput, match=r"2 unmerged files \(.env, app.py\)"):
        frozen(repo, "staged")


def test_a_split_index_gains_no_shared_file(repo):
    repo.git("config", "core.splitIndex", "true")
    repo.git("update-index", "--split-index")
    repo.write("app.py", "edited\n")
    assert fates(change(repo)) == EDITED


def pointer(content):
    digest = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def test_filters_never_run_and_the_base_says_what_is_filtered(tmp_path):
    files = {"same.big": pointer(b"same"), "edited.big": pointer(b"old"), "app.py": "one\n"}
    rules = "*.big filter=lfs\n*.ipynb filter=a=b\n"
    repo = started(tmp_path / "repo", files | {".gitattributes": rules})
    for key in ("lfs.clean", "lfs.process", "a=b.clean"):
        repo.git("config", f"filter.{key}", f"touch '{tmp_path}/ran'")
    repo.git("config", "filter.lfs.required", "true")
    repo.write("same.big", "same")
    repo.write("edited.big", "new")
    repo.write("book.ipynb", "{}")
    repo.write(".gitattributes", rules + "*.py filter=lfs\n")
    repo.write("app.py", "two\n")
    found = change(repo)
    assert fates(found) == EDITED | {
        ".gitattributes": "modified",
        "edited.big": "skipped",
        "book.ipynb": "unreviewed",
    }
    assert b"+two\n" in patch(found) and not (tmp_path / "ran").exists()


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_real_git_lfs(repo):
    repo.git("lfs", "install", "--local")
    repo.git("lfs", "track", "*.big")
    for name in ("same.big", "edited.big"):
        repo.write(name, name)
    repo.commit()
    os.utime(repo.path / "same.big", (1, 1))
    repo.write("edited.big", "edited")
    assert fates(change(repo)) == {"edited.big": "skipped"}
    repo.commit()
    assert fates(change(repo, "commit", "HEAD")) == {"edited.big": "skipped"}


def test_huge_and_sensitive_files_are_never_stored(repo):
    for name in ("dump.sql", "film.mp4"):
        os.truncate(repo.write(name, "x"), 500_000_000)
    repo.write(".env", "PASSWORD=x\n")
    found = change(repo, include=[".env"])
    assert fates(found) == {"dump.sql": "unreviewed", "film.mp4": "skipped", ".env": "skipped"}
    assert "500.0 MB" in found.unreviewed[0].reason and fates(found) and not found.secrets
    assert stored_bytes(frozen(repo)) == 0


def test_the_total_that_is_stored_is_bounded(repo, monkeypatch):
    monkeypatch.setattr(worktree, "MAX_STORED_BYTES", 100)
    repo.write("a.txt", "a" * 99)
    repo.write("b.txt", "b" * 50)
    assert fates(change(repo)) == {"a.txt": "unreviewed", "b.txt": "added"}


def test_a_pipe_in_place_of_a_file_is_not_opened(repo):
    (repo.path / "app.py").unlink()
    os.mkfifo(repo.path / "app.py")
    assert fates(change(repo)) == {"app.py": "unreviewed"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
def test_what_cannot_be_read_is_listed(repo):
    repo.write("locked.py", "x").chmod(0)
    folder = repo.write("closed/a.py", "x").parent
    folder.chmod(0)
    try:
        assert fates(change(repo)) == {"locked.py": "unreviewed", "closed": "unreviewed"}
    finally:
        folder.chmod(0o700)


def test_intent_to_add(repo):
    repo.write("new.py", "x\n")
    repo.git("add", "--intent-to-add", "new.py")
    assert fates(change(repo)) == {"new.py": "added"} and fates(change(repo, "staged")) == {}


def test_later_edits_reach_the_work_tree_only(repo):
    repo.write("app.py", "two\n")
    trees = frozen(repo).trees
    repository = Repository.discover(repo.path)
    assert work_tree_matches(repository, trees)
    repo.write("other.py", "x\n")
    before = state(repo.path.parent)
    assert not work_tree_matches(repository, trees)
    assert work_tree_matches(repository, trees, ["app.py"])
    assert state(repo.path.parent) == before
    repo.write("app.py", "six\n")
    assert not work_tree_matches(repository, trees, ["app.py"])
    assert trees.read("new", ["app.py", "other.py"]) == {"app.py": b"two\n"}
