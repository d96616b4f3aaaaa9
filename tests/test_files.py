import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave import files
from review_wave.errors import BadInput


def test_a_file_is_read_up_to_its_limit(tmp_path):
    files.write(path := tmp_path / "é x", b"12", b"345")
    assert files.read(path, 5) == b"12345"
    with pytest.raises(BadInput, match="has 5 bytes; the limit is 4"):
        files.read(path, 4)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, str, lambda path: path.symlink_to(path)])
def test_only_a_regular_file_is_read(tmp_path, make):
    make(tmp_path / "it")
    with pytest.raises(BadInput) as caught:
        files.read(files.real(tmp_path / "it"), 5)
    assert caught.value.code == "file-unreadable"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    inside = tmp_path_factory.mktemp("files").resolve() / "run"
    (inside / "sub").mkdir(parents=True)
    inside.with_name("run2").mkdir()
    (inside / "out").symlink_to("../run2")
    (inside / "in").symlink_to("sub")
    return inside


@pytest.mark.parametrize("name", ["", ".", "..", "../run2/a", "out/a", "a\0", "\ud800"])
def test_a_path_that_is_not_beneath(folder, name):
    with pytest.raises(BadInput) as caught:
        files.beneath(folder, name)
    assert caught.value.code == "path-escape"


def test_a_path_may_wander_inside_but_not_be_absolute(folder):
    assert files.beneath(folder, "./in/../in/a") == folder / "sub/a"
    with pytest.raises(BadInput):
        files.beneath(folder, str(folder / "sub"))


@given(st.lists(st.sampled_from(["..", ".", "", "in", "out", "sub", "run", "run2", "a"])))
def test_no_path_leads_outside(folder, parts):
    with suppress(BadInput):
        assert folder in files.beneath(folder, "/".join(parts)).resolve().parents


def test_what_is_written_is_the_owners_alone(tmp_path):
    files.write(path := tmp_path / "a/b/c", b"x")
    modes = [made.stat().st_mode & 0o777 for made in (path, path.parent, path.parents[1])]
    assert modes == [0o600, 0o700, 0o700]


def test_writing_replaces_a_symlink_and_not_its_target(tmp_path):
    (tmp_path / "target").write_text("kept")
    (tmp_path / "link").symlink_to("target")
    files.write(tmp_path / "link", b"new")
    assert [(tmp_path / name).read_text() for name in ("target", "link")] == ["kept", "new"]


def test_a_write_that_fails_leaves_what_was_there_and_nothing_else(tmp_path):
    files.write(path := tmp_path / "folder/old", b"old")
    with pytest.raises(TypeError):
        files.write(path, b"half", None)
    with pytest.raises(IsADirectoryError) as caught:
        files.write(path.parent, b"new")
    assert caught.value.filename == str(path.parent)
    assert (set(tmp_path.rglob("*")), path.read_bytes()) == ({path, path.parent}, b"old")
