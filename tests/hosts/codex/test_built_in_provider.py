"""Codex as most people have it: its own provider, and a ChatGPT login (here a made-up one)."""

import json
import re
import time

import pytest

from support.backend import Backend
from support.credentials import github_token
from support.faults import stopped
from support.provider import Reply, failed, http_error, look, review
from support.stories import OFF_BY_ONE, paid
from support.tasks import run, task

UNVERIFIED = "Your organization must be verified to use this model. PAYLOAD"
TOO_OLD = {"detail": "The 'x' model requires a newer version of Codex. PAYLOAD"}
ERRORS = [
    ("usage-limit", http_error(429, type="usage_limit_reached", resets_at=int(time.time()) + 60)),
    ("usage-limit", http_error(429, type="usage_limit_reached", resets_at=4_000_000_000)),
    ("not-in-plan", http_error(429, type="usage_not_included")),
    ("unverified", http_error(400, type="invalid_request_error", message=UNVERIFIED)),
    ("unverified", http_error(404, code="model_not_found", message=UNVERIFIED)),
    ("needs-update", Reply(json.dumps(TOO_OLD).encode(), 400)),
    ("no-credit", failed("insufficient_quota")),
]


@pytest.fixture(params=["websocket", "http"])
def backend(request, machine, tmp_path):
    with Backend(tmp_path) as server:
        server.has_websocket = request.param == "websocket"
        server.sign_in(machine)
        yield server


def test_a_review_looks_and_answers_after_its_login_is_refreshed(cli, machine, backend):
    backend.sign_in(machine, lifetime=-60)
    backend.script = lambda r: (
        review(r, 3, [OFF_BY_ONE]) if r.tool_outputs else look(r, read=[{"path": "app.py"}])
    )
    outcome = paid(cli, "--quick")
    assert (outcome.code, outcome.json["verdict"]) == (1, "major-revision"), outcome
    first, last = backend.requests
    assert first.tools == last.tools == ["look"] and "print(page(" in last.tool_outputs[0]
    assert first.texts() == [first.context] and backend.refreshes
    assert machine.processes() == []


def test_errors_that_waiting_will_not_cure_are_told_from_limits_that_reset(host, backend):
    backend.script = lambda request: ERRORS[int(request.texts()[-1])][1]
    batch = run(host, *(task(str(n)) for n in range(len(ERRORS))))
    failures = [outcome.failure for outcome in batch.outcomes]
    assert [failure.code for failure in failures] == [f"provider-{code}" for code, _ in ERRORS]
    assert re.search(r"resets at .*\d:\d\d [AP]M", failures[0].message)
    assert re.search(r"resets at Oct \w+, 2096", failures[1].message)
    assert not any("PAYLOAD" in str(failure) for failure in failures)


def test_warming_up_a_connection_sends_none_of_the_users_instructions(cli, machine, backend):
    (machine.codex_home / "AGENTS.md").write_text(github_token())
    stopped(paid(cli, "--quick"), machine, "instructions-hold-secret")
    assert backend.requests == []
    assert not any(github_token().encode() in request.raw for request in backend.warm_ups)


def test_the_kind_of_login_that_pays_is_named(cli, machine, backend):
    assert "paid for by your ChatGPT plan" in cli("prepare").unwrapped
    (machine.codex_home / "auth.json").write_text('{"OPENAI_API_KEY": "made-up"}')
    assert "paid for by the API key" in cli("prepare").unwrapped
