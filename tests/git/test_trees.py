import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.errors import Stopped
from review_wave.git.objects import MAX_FILE_BYTES, Reader, Trees
from support.changes import frozen, started

FILES = {"a": b"1", "dir/b": b"", "new\nline": b"x missing\n", "-x *\r": b"\0", "é": b"\xff"}


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trees") / "repo"
    repo = started(folder, FILES | {"huge": b"x" * (MAX_FILE_BYTES + 1)})
    return Trees(*frozen(repo).trees)


AWKWARD = ["huge", "dir", "dir/", "", "../a", "./a", "/a", "a\0", "a\n", "\nx missing\n", "\ud800"]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*FILES, *AWKWARD]) | st.text(), max_size=12))
def test_any_paths_give_exactly_the_files_that_exist(trees, paths):
    assert trees.read("old", paths) == {path: FILES[path] for path in paths if path in FILES}


def test_names_that_are_not_one_line_keep_the_reader_in_step(trees):
    with Reader(trees.git) as reader:
        found = reader.fetch([f"{trees.new}:{path}" for path in ["no\nsuch", *FILES]])
        assert [item and item.content for item in found] == [None, *FILES.values()]


def test_more_paths_than_a_pipe_holds(trees):
    paths = [f"folder/{number}/AGENTS.md" for number in range(5000)]
    assert trees.read("new", ["huge", *paths, "a"]) == {"a": b"1"}


def test_pruned_objects_are_noticed(tmp_path):
    repo = started(tmp_path / "repo")
    repo.write("app.py", "staged\n")
    repo.git("add", ".")
    found = frozen(repo, "staged")
    trees = found.trees
    assert trees.exist()
    repo.write("app.py", "staged again\n")
    repo.git("add", ".")
    repo.git("gc", "--prune=now")
    assert not trees.exist()
    with pytest.raises(Stopped, match=r"lacks object \w+, for app.py"):
        read_change(found, Rules())
    shutil.rmtree(trees.objects)
    assert not trees.exist()
