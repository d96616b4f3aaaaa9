"""Which secrets a change brings in, also in files and names that are never sent."""

import pytest

from review_wave.change import leaks
from review_wave.change.snapshot import write_snapshot
from support.changes import change, fates, frozen, patch, started
from support.credentials import github_token, key_lines

TOKEN, KEY = github_token(), "\n".join(key_lines()) + "\n"
CERTIFICATE = "\n".join(key_lines(label="CERTIFICATE")) + "\n"


def added(found):
    return [(secret.path, secret.line, secret.rule) for secret in found.secrets if secret.added]


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("name", [".env", "package-lock.json", "notes.txt", "vendor/a.go"])
def test_a_token_added_to_a_skipped_file_is_found(tmp_path, name, is_committed):
    old = f"OLD={github_token(1)}\n"
    repo = started(tmp_path / "repo", {name: old})
    base = repo.git("rev-parse", "HEAD")
    repo.write(name, f"{old}GH_TOKEN={TOKEN}\n")
    repo.write("app.py", "x\n")
    if is_committed:
        repo.commit()
    found = change(repo, "base", base, exclude=["notes.txt"])
    assert fates(found) == {name: "skipped", "app.py": "added"} and len(found.secrets) == 1
    assert added(found) == [(name, 2, "github-token")]
    cleared = frozenset([found.secrets[0].fingerprint])
    assert not change(repo, "base", base, exclude=["notes.txt"], cleared=cleared).secrets


def test_a_named_value_is_masked_and_reported_but_is_no_finding(tmp_path):
    repo = started(tmp_path / "repo")
    repo.write("app.yaml", "env:\n- name: DB_PASSWORD\n  value: Zq81hhTw\n")
    found = change(repo)
    assert [(s.path, s.line, s.rule, s.added) for s in found.secrets] == [
        ("app.yaml", 3, "named-value", False)
    ]
    assert b"+  value: [masked named-value]" in patch(found)


def test_an_edit_to_a_sensitive_file_is_not_stored_and_an_untracked_one_is_not_read(tmp_path):
    repo = started(tmp_path / "repo", {".env": "A=1\n"})
    repo.write(".env", "A=1\nDB_PASSWORD=Zq81hhTw\n")
    repo.write(".env.local", TOKEN)
    assert added(change(repo)) == [(".env", 2, "environment file")]
    trees = frozen(repo).trees
    assert trees.old == trees.new


def test_a_file_that_a_filter_encrypts_is_not_screened_in_the_clear(tmp_path):
    repo = started(tmp_path / "repo", {".env": "cipher", ".gitattributes": ".env filter=crypt\n"})
    repo.git("config", "filter.crypt.clean", "false")
    repo.write(".env", TOKEN)
    assert not change(repo).secrets


def test_screening_stops_at_the_limit_and_vendored_files_come_last(tmp_path, monkeypatch):
    repo = started(tmp_path / "repo")
    repo.write("vendor/a.go", github_token(1))
    repo.write("yarn.lock", TOKEN)
    repo.write("app.py", "x\n")
    monkeypatch.setattr(leaks, "MAX_CHANGE_BYTES", 10)
    assert added(change(repo)) == [("yarn.lock", 1, "github-token")]


@pytest.mark.parametrize(
    ("name", "content", "rule"),
    [
        (".npmrc", "engine-strict=true\nalways-auth=true\n//r/:_authToken=${NPM_TOKEN}\n", None),
        (".npmrc", "//r/:_authToken=5f1c-77ab\n", "credentials file"),
        (".envrc", 'use flake\nexport API_KEY="$(pass show api)"\n', None),
        (".envrc", "export DB_PASSWORD='Zq81hhTw'\r\n", "environment file"),
        ("prod.tfvars", 'region = "eu-west-1"\nssh_key = "deployer"\n', None),
        ("secrets.yaml", "db_password: Zq81hhTw\n", "secret settings"),
        ("ca.pem", CERTIFICATE, None),
        ("ca.pem", KEY + CERTIFICATE, "private-key"),
        ("ca.pem", b"0\x82\0\1", "key file"),
        ("master.key", "5f1c77ab", "key file"),
        ("vendor/tls/testdata/key.pem", KEY, None),
        ("vendor/tls/tls_test.go", KEY, None),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_withheld_file_is_a_finding_for_what_it_holds(tmp_path, name, content, rule):
    repo = started(tmp_path / "repo")
    repo.write(name, content)
    found = change(repo, "commit", repo.commit())
    assert fates(found) == {name: "skipped"}
    assert [item[2] for item in added(found)] == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("url", "is_finding"),
    [
        ("https://a:b@example.com.", False),
        ("postgres://app:app123@localhost/db", False),
        ("redis://app:app123@127.0.0.1:6379", False),
        ("redis://app:app123@[::1]:6379", False),
        ("https://app:app123@git.corp.test/x", False),
        ("https://app:app123@example.com.corp.io", True),
        ("https://app:app123@myexample.com", True),
        ("https://app:app123@localhost-db", True),
        (f"https://app:{TOKEN}@example.com", True),
        (f"https://app:v1.{TOKEN}@example.com", True),
    ],
)
def test_a_password_for_an_example_host_is_only_masked(tmp_path, url, is_finding):
    repo = started(tmp_path / "repo")
    repo.write("README.md", url)
    found = change(repo)
    assert bool(added(found)) == is_finding and b"[masked " in patch(found)


def test_a_token_in_a_name_is_masked_and_renaming_it_away_passes(tmp_path):
    repo = started(tmp_path / "repo")
    repo.write(f"cache/{TOKEN}.json", "{}\n")
    repo.write(f"cache/{TOKEN}.png", b"\0\0")
    found, shown = change(repo), "cache/[masked github-token]"
    assert fates(found) == {f"{shown}.json": "unreviewed", f"{shown}.png": "skipped"}
    assert len(added(found)) == 2 and TOKEN not in repr(found)
    repo.commit()
    repo.git("mv", f"cache/{TOKEN}.json", "cache/a.json")
    found = change(repo)
    assert fates(found) == {f"{shown}.json": "skipped", "cache/a.json": "added"}
    assert not added(found) and TOKEN.encode() not in patch(found) + write_snapshot(found.files)
