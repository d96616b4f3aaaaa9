import os

import pytest

from review_wave.git import folder as module
from review_wave.git.diff import versions
from review_wave.git.folder import freeze_folder
from support.repos import Repo


@pytest.fixture
def freeze(tmp_path):
    def run(folder):
        (scratch := tmp_path / "scratch").mkdir()
        trees, is_whole = freeze_folder(folder, scratch)
        return trees.read("new", [v.path for v in versions(trees, trees.new, ())]), is_whole

    return run


def fill(folder, *names):
    for name in names:
        Repo(folder, init=False).write(name, name.encode(errors="surrogateescape") + b"\r\n")
    return folder


def test_odd_names_and_bytes_are_kept(freeze, tmp_path):
    names = ["a b/план.md", ":(top)x", 'q"\\\n', "app/[id]/*.ts", "-n", os.fsdecode(b"\xff")]
    folder = fill(tmp_path / "the [1] folder", *names)
    (folder / ".gitattributes").write_text("* text eol=lf\n")
    stored, is_whole = freeze(folder)
    assert stored.keys() == {*names, ".gitattributes"} and is_whole
    assert stored["-n"] == b"-n\r\n"


def test_each_inner_repository_ignores_by_its_own_rules(freeze, tmp_path):
    folder = tmp_path / "code"
    api = Repo(folder / "api")
    api.write(".gitignore", "*.log\n!kept.log\n")
    api.write(".git/info/exclude", "mine/\n")
    Repo(folder, init=False).git("init", "--quiet", "--bare", "mirror")
    fill(folder, "api/src/a.log", "api/src/kept.log", "api/mine/x", "b.log", "broken/x")
    fill(folder, "broken/.git", ".svn/pristine/ab", "web/node_modules/x.js")
    assert freeze(folder)[0].keys() == {"api/.gitignore", "api/src/kept.log", "b.log"}


def test_a_sensitive_name_may_begin_above_the_folder(freeze, tmp_path):
    assert freeze(fill(tmp_path / ".aws", "credentials", "notes"))[0].keys() == {"notes"}


def test_a_folder_past_the_limit_loses_its_deepest_files(freeze, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_ENTRIES", 10)
    folder = fill(tmp_path / "big", "z.py", "src/a.py", *(f"data/raw/{n}" for n in range(50)))
    stored, is_whole = freeze(folder)
    assert stored.keys() > {"z.py", "src/a.py"} and len(stored) < 10 and not is_whole


def test_a_folder_past_the_size_loses_its_largest_files(freeze, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 10)
    assert freeze(fill(tmp_path / "big", "a-long-name", "z")) == ({"z": b"z\r\n"}, False)
