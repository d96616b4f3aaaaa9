"""A whole review, on the real Codex, asserting on what leaves the machine."""

import runpy
from base64 import urlsafe_b64encode

import pytest

from review_wave.change.text import ESCAPES
from support.credentials import github_token, noise
from support.environment import ROOT
from support.provider import look, review
from support.stories import OFF_BY_ONE, commit_only, finds, paid

samples = runpy.run_path(ROOT / "benchmarks/secrets/samples.py")["samples"]


@pytest.mark.codex
def test_named_secrets_are_not_sent_and_do_not_fail_the_review(cli, project, provider):
    old, new = (
        [(text, value) for group, text, value in samples(seed) if group.startswith("Named")][::8]
        for seed in (0, 1)
    )
    project.write("settings.txt", "".join(text for text, _ in old))
    commit_only(project, "settings.txt")
    project.write("settings.txt", "".join(text for text, _ in new))
    provider.script = finds(rating=1)
    outcome = paid(cli, "--quick")
    assert outcome.code == 0, outcome
    sent = "".join(request.context for request in provider.requests)
    assert "[masked named-value #" in sent
    assert not [value for _, value in (*old, *new) if value in sent]


def test_copies_are_not_sent_and_escapes_are_explained(cli, project, provider):
    project.write(".gitignore", ".env\n")
    project.write("gbk.py", "page(1)  # 中文\n".encode("gbk"))
    for name in (".env", "old.txt", "new.txt"):
        project.write(name, "page(sesame)\n")
    commit_only(project, ".gitignore", "old.txt", "gbk.py")
    project.git("add", "new.txt")
    project.write("latin.py", "x = 'é'\n".encode("latin-1"))
    asked = {"read": [{"path": name} for name in ("old.txt", "new.txt", "gbk.py")]}
    asked["search"] = [{"pattern": "page"}]
    provider.script = lambda r: review(r) if r.tool_outputs else look(r, **asked)
    assert paid(cli, "--quick").code == 3
    request = provider.requests[-1]
    assert b"sesame" not in request.raw
    assert request.tool_outputs[0].count("withheld: a copy of .env") == 2
    assert request.tool_outputs[0].count(ESCAPES) == 2
    assert '["latin.py"]' in cli("show", "--format", "agent").out


def test_a_secret_in_a_question_is_neither_sent_nor_stored(cli, project, provider):
    provider.script, token = finds(OFF_BY_ONE), github_token()
    (finding,) = paid(cli, "--quick").json["findings"]
    assert cli("ask", finding["id"], f"Even with {token}?", "--yes").code == 0
    stored = [path.read_bytes() for path in (project.path / ".git").rglob("*.json")]
    assert b"Even with [masked github-token]" in provider.checks[-1].raw
    assert token.encode() not in b"".join(stored)


@pytest.mark.parametrize(
    ("path", "claims", "code"),
    [
        ("tests/test_jwt.py", '{"message":"hello world"}', 0),
        ("tests/test_jwt.py", '{"sub":"1042","iat":1633046400}', 1),
        ("settings.py", '{"server":true,"iat":1633046400}', 1),
    ],
)
def test_only_in_a_test_does_a_jwt_about_nobody_pass(cli, project, provider, path, claims, code):
    parts = (
        urlsafe_b64encode(t.encode()).decode().rstrip("=") for t in ('{"alg":"HS256"}', claims)
    )
    project.write(path, f'check("{".".join(parts)}.{noise(43)}")\n')
    provider.script = review
    assert paid(cli).code == code and noise(43) not in provider.requests[0].context
