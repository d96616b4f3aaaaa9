import json

import pytest
from click.testing import CliRunner

from review_wave.change.snapshot import read_snapshot, require_leaf_scope
from review_wave.cli.scripts import collect_command as command
from review_wave.errors import BadInput
from review_wave.secrets import screen
from support.changes import started

TOKEN = "ghp_" + "q7Lm2Xv9Rt4Kp8Wz3Nc6Bd1Fh5Js0Yg7Ua2E"


@pytest.fixture
def collect(tmp_path):
    repo = started(tmp_path / "repo", {"src/a.py": "a\n", "src/same.py": "s\n", "gone.py": "g\n"})
    repo.write("src/a.py", f"key = '{TOKEN}'\n")
    repo.write("src/.env", "PASSWORD=hunter2\n")
    repo.write("src/logo.png", b"\0png")
    (repo.path / "gone.py").unlink()
    fixed = ["--repository", str(repo.path), "--out", str(tmp_path / "out")]
    return lambda *args: CliRunner().invoke(command, [*fixed, *args], catch_exceptions=False)


@pytest.mark.parametrize(
    ("args", "listed"),
    [
        (["--scope", "working-tree"], "gone.py\nsrc/a.py\n"),
        (["--scope", "path", "--target", "src"], "src/a.py\n"),
        (["--scope", "commit", "--target", "main"], "gone.py\nsrc/a.py\nsrc/same.py\n"),
    ],
)
def test_a_diff_with_its_file_list(collect, tmp_path, args, listed):
    assert collect(*args).exit_code == 0
    assert (tmp_path / "out/files.txt").read_text() == listed
    patch = (tmp_path / "out/diff.patch").read_bytes()
    assert patch.count(b"diff --git") == listed.count("\n") and not screen(patch).secrets


def test_what_is_left_out_is_named(collect, tmp_path):
    said = collect().stderr
    assert "skipped: src/.env" in said and "masked: src/a.py:1" in said and TOKEN not in said
    coverage = json.loads((tmp_path / "out/coverage.json").read_text())
    assert coverage["skipped"][1] == {"path": "src/logo.png", "reason": "binary"}


def test_a_snapshot_of_leaf_files_suits_a_wave(collect, tmp_path):
    collect("--snapshot", "--scope-path", "./src/a.py", "src/same.py", "--scope-path", "gone.py")
    data = (tmp_path / "out").read_bytes()
    snapshot = read_snapshot(data)
    require_leaf_scope(snapshot)
    assert [record.kind for record in snapshot.records] == ["missing", "file", "file"]
    assert snapshot.contents.get("src/same.py") == ["s"] and TOKEN.encode() not in data


def test_a_snapshot_of_a_commit(collect, tmp_path):
    collect("--snapshot", "--target", "HEAD", "--scope-path", "gone.py")
    assert read_snapshot((tmp_path / "out").read_bytes()).contents.get("gone.py") == ["g"]


def test_a_snapshot_of_a_folder_is_for_general_use(collect, tmp_path):
    assert "left out: src/.env" in collect("--snapshot", "--scope-path", ".").stderr
    snapshot = read_snapshot((tmp_path / "out").read_bytes())
    assert [record.kind for record in snapshot.records] == ["missing", "file", "binary", "file"]
    with pytest.raises(BadInput):
        require_leaf_scope(snapshot)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("src/.env", "sensitive"), ("typo.py", "matches nothing"), ("../x", "not inside")],
)
def test_a_file_that_cannot_be_included_writes_nothing(collect, tmp_path, path, cause):
    with pytest.raises(BadInput, match=cause):
        collect("--snapshot", "--scope-path", path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "args", [["--snapshot"], ["--scope", "path"], ["--target", "x"], ["--scope-path", "a"]]
)
def test_options_that_do_not_go_together(collect, args):
    assert collect(*args).exit_code == 2
