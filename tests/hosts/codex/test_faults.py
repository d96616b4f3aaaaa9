"""Naming what went wrong, from what the real Codex makes of each provider error."""

import json
import time

import pytest

from review_wave.hosts.base import first_of
from review_wave.hosts.codex.catalogue import listed_models
from review_wave.hosts.codex.faults import rejected_request
from review_wave.hosts.codex.host import Host
from review_wave.hosts.codex.session import Session
from review_wave.hosts.codex.turns import Turn
from review_wave.processes import Interruption
from support.provider import CREATED, Reply, http_error, stream


def failed(code):
    error = {"code": code, "message": "PAYLOAD"}
    return stream(CREATED, {"type": "response.failed", "response": {"id": "r", "error": error}})


def incomplete(reason):
    response = {"id": "r", "incomplete_details": {"reason": reason}}
    return stream(CREATED, {"type": "response.incomplete", "response": response})


NOT_FOR_PLAN = {"detail": "The 'x' model is not supported when using Codex with a ChatGPT account."}
ERRORS = [
    ("unauthorized", http_error(401)),
    ("unauthorized", http_error(403)),
    ("rate-limited", http_error(429)),
    ("rate-limited", failed("rate_limit_exceeded")),
    ("usage-limit", http_error(429, type="usage_limit_reached")),
    ("usage-limit", http_error(402)),
    ("usage-limit", failed("insufficient_quota")),
    ("unknown-model", http_error(404, code="model_not_found", message="No such model.")),
    ("unknown-model", Reply(json.dumps(NOT_FOR_PLAN).encode(), 400)),
    ("context-overflow", failed("context_length_exceeded")),
    ("context-overflow", http_error(400, code="context_length_exceeded")),
    ("context-overflow", http_error(413)),
    ("unreachable", http_error(404)),
    ("unavailable", http_error(500)),
    ("unavailable", http_error(520)),
    ("unavailable", http_error(503, code="server_is_overloaded")),
    ("policy", failed("cyber_policy")),
    ("policy", incomplete("content_filter")),
    ("output-limit", incomplete("max_output_tokens")),
    ("bad-request", http_error(400, type="invalid_request_error", code="invalid_json_schema")),
    ("stream-cut", stream(CREATED)),
    ("error", Reply(b"PAYLOAD", 418)),
]


@pytest.mark.parametrize("retries", [0, 1])
def test_each_provider_error_has_its_code(machine, provider, monkeypatch, retries):
    machine.configure_codex(retries=retries)
    monkeypatch.setattr("os.environ", machine.env)
    provider.script = lambda request: ERRORS[int(request.texts()[-1])][1]
    model = first_of("sol", listed_models(str(machine.codex))).slug
    turns = [Turn(str(n), model, "low", None, b"%d" % n, False) for n in range(len(ERRORS))]
    host = Host(str(machine.codex), None)
    session = Session(host, turns, None, time.monotonic() + 100, Interruption())
    try:
        session.greet()
        session.open_threads()
        session.review({"type": "object"}, lambda: None)
    finally:
        assert session.close()
    assert [turn.fault.code for turn in turns] == [f"provider-{code}" for code, _ in ERRORS]
    assert not any("PAYLOAD" in str(turn.fault) for turn in turns)


@pytest.mark.parametrize(
    ("error", "code", "reason"),
    [
        ({"code": -32601}, -32601, "method-not-supported"),
        (
            {"code": -32600, "message": "unknown variant `turn/start`"},
            -32600,
            "method-not-supported",
        ),
        ({"code": -32600, "message": "unknown variant `PAYLOAD`"}, -32600, "invalid-request"),
        (
            {"code": -32602, "data": {"input_error_code": "input_too_large"}},
            -32602,
            "input-character-limit",
        ),
        ({"code": 12345, "message": "PAYLOAD", "data": "PAYLOAD"}, None, "unclassified"),
        ({"code": ["PAYLOAD"]}, None, "unclassified"),
        ("PAYLOAD", None, "unclassified"),
    ],
)
def test_a_rejected_request_is_described_in_fixed_words(error, code, reason):
    fault = rejected_request("turn/start", error)
    assert (fault.diagnostic["rpc_code"], fault.diagnostic["reason"]) == (code, reason)
    assert "PAYLOAD" not in f"{fault} {fault.diagnostic}"
