"""A whole review, on the real Codex, of a change that is full of named secrets."""

import runpy

import pytest

from support.environment import ROOT
from support.stories import commit_only, finds, paid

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
    assert "[masked named-value]" in sent
    assert not [value for _, value in (*old, *new) if value in sent]
