"""Over generated repositories: every changed path has one fate, and the patch is the change."""

import os
import shutil
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.change.snapshot import (
    read_snapshot,
    require_leaf_scope,
    split_lines,
    write_snapshot,
)
from review_wave.change.text import decode
from support.changes import change, fates, patch
from support.repos import Repo

NAMES = ["a.py", "d", "d/e.py", "d/e.py/f", "-n", "x y.txt", "日本.md", "n\nl", "[a]*?", ':(x)"\\']
NAMES += ["né"] + (["caf\udce9"] if sys.platform == "linux" else [])
SKIPPED = ["uv.lock", "vendor/v.py", ".env", "logo.png"]
LINES = ["a\n", "b\r\n", "\n", "--- a/x\n", "@@ -1 +1 @@\n", "diff --git a b\n", "é\u2028\n", "z"]

texts = st.lists(st.sampled_from(LINES), max_size=12).map(lambda lines: "".join(lines).encode())
entries = st.tuples(st.sampled_from([0o644, 0o644, 0o755]), texts) | st.tuples(
    st.just("link"), st.sampled_from([b"nowhere", b"..", b"a.py"])
)
binaries = st.tuples(st.just(0o644), st.sampled_from([b"\0one", b"\0two", b"caf\xe9\n"]))


def layouts(names, contents):
    def possible(files):
        return {p: e for p, e in files.items() if not any(p.startswith(f"{q}/") for q in files)}

    return st.dictionaries(st.sampled_from(names), contents, max_size=8).map(possible)


def lay_out(repo, files):
    for path in repo.path.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, (mode, content) in files.items():
        path = repo.write(name, content)
        if mode == "link":
            path.unlink()
            path.symlink_to(os.fsdecode(content))
        else:
            path.chmod(mode)


def build(folder, old, new, kind):
    repo = Repo(folder / "repo")
    lay_out(repo, old)
    base = repo.commit()
    lay_out(repo, new)
    if kind == "staged":
        repo.git("add", "--all")
    elif kind != "uncommitted":
        repo.commit()
    return repo, change(repo, kind, {"base": base, "commit": "HEAD"}.get(kind))


anything = layouts(NAMES + SKIPPED, entries | binaries)
kinds = st.sampled_from(["uncommitted", "uncommitted", "staged", "base", "commit"])


@settings(max_examples=50)
@given(anything, anything, kinds)
def test_every_changed_path_has_one_fate(tmp_path_factory, old, new, kind):
    _, found = build(tmp_path_factory.mktemp("fates"), old, new, kind)
    listed = [*fates(found), *(file.old_path for file in found.files if file.old_path)]
    assert sorted(listed) == sorted(name for name in old | new if old.get(name) != new.get(name))
    if found.files:
        data = write_snapshot(found.files)
        snapshot = read_snapshot(data)
        require_leaf_scope(snapshot)
        sent = len(patch(found).decode().encode()) + len(data)
        assert sent - sum(file.size for file in found.files) == len(write_snapshot([])) - 2
        for file in found.files:
            has_lines = file.new_blob and b'"kind":"lock"' not in file.source.record
            text = decode(new[file.path][1]) if has_lines else None
            assert snapshot.contents.get(file.path) == (None if text is None else split_lines(text))


# `git apply` cannot swap a file and a folder in every order, so these names do not nest.
plain = layouts([name for name in NAMES if "/" not in name], entries)


@settings(max_examples=30)
@given(plain, plain)
def test_the_patch_turns_the_old_tree_into_the_new(tmp_path_factory, old, new):
    folder = tmp_path_factory.mktemp("apply")
    repo, found = build(folder, old, new, "uncommitted")
    (folder / "diff.patch").write_bytes(patch(found))
    if found.files:
        repo.git("apply", "--cached", "--whitespace=nowarn", folder / "diff.patch")
    applied = repo.git("write-tree")
    repo.git("add", "--all")
    assert repo.git("write-tree") == applied
