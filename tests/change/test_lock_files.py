import pytest

from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.change.snapshot import read_snapshot, write_snapshot
from review_wave.git import objects
from support.changes import change, fates, frozen, patch, started

LOCK = "".join(f'"package-{number}": "1.0.{number}"\n' for number in range(20))
BUMPED = LOCK.replace("1.0.10", "6.6.6")


@pytest.fixture
def repo(tmp_path):
    files = {"yarn.lock": LOCK, "app.py": "one\n", ".gitattributes": "*.lock linguist-generated\n"}
    repo = started(tmp_path / "repo", files)
    repo.write("yarn.lock", BUMPED)
    return repo


def test_a_lock_file_is_reviewed_when_nothing_else_is(repo):
    repo.write("vendor/a.js", "a")
    assert fates(change(repo)) == {"yarn.lock": "modified", "vendor/a.js": "skipped"}
    assert not change(repo, skip=["*.lock"]).files and not change(repo, exclude=["*.lock"]).files
    repo.write("app.py", "two\n")
    assert fates(change(repo))["yarn.lock"] == "skipped"
    assert fates(change(repo, paths=["yarn.lock"])) == {"yarn.lock": "modified"}


@pytest.mark.parametrize("kind", ["uncommitted", "commit"])
def test_a_huge_lock_file_costs_only_its_hunks(repo, kind, monkeypatch):
    rest = "a line of a very large lock file\n" * 150_000
    repo.write("yarn.lock", LOCK + rest)
    repo.commit()
    repo.write("yarn.lock", BUMPED + rest)
    if kind == "commit":
        repo.commit()
    (file,) = change(repo, kind, "HEAD").files
    assert b'"kind":"lock"' in file.source.record
    assert file.size < 600 and b'+"package-10": "6.6.6"\n' in file.patch
    snapshot = read_snapshot(write_snapshot([file]))
    assert snapshot.records[0].kind == "lock" and not snapshot.contents
    monkeypatch.setattr(objects, "MAX_LOCK_FILE_BYTES", 4_500_000)
    assert "limit of 4.5 MB" in change(repo, kind, "HEAD").unreviewed[0].reason


def test_a_deleted_lock_file_is_named_without_its_lines(repo):
    (repo.path / "yarn.lock").unlink()
    assert patch(change(repo)) == b"diff --git a/yarn.lock b/yarn.lock\ndeleted file mode 100644\n"


def test_against_an_earlier_run_the_whole_change_decides_what_is_skipped(repo):
    found = frozen(repo)
    for reviewed, fate in (("app.py", "skipped"), ("yarn.lock", "modified")):
        rules = Rules(reviewed=frozenset([reviewed]))
        assert fates(read_change(found, rules)) == {"yarn.lock": fate}
    repo.write(".gitattributes", "*.py linguist-generated\n")
    repo.commit("The earlier run saw this")
    repo.write("app.py", "two\n")
    assert fates(change(repo, reviewed=frozenset(["app.py"]))) == {"app.py": "modified"}
