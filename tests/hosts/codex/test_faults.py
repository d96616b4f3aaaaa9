"""Naming what went wrong, from what the real Codex makes of each provider error."""

import json

import pytest

from review_wave.hosts.codex.faults import rejected_request
from support.provider import CREATED, Reply, failed, http_error, stream
from support.tasks import run, task


def incomplete(reason):
    response = {"id": "r", "incomplete_details": {"reason": reason}}
    return stream(CREATED, {"type": "response.incomplete", "response": response})


NOT_FOR_PLAN = {"detail": "The 'x' model is not supported when using Codex with a ChatGPT account."}
ERRORS = [
    ("unauthorized", http_error(401)),
    ("forbidden", http_error(403)),
    ("rate-limited", http_error(429)),
    ("rate-limited", failed("rate_limit_exceeded")),
    ("usage-limit", http_error(429, type="usage_limit_reached")),
    ("usage-limit", http_error(402)),
    ("request-too-large", failed("rate_limit_exceeded", "Request too large for PAYLOAD (TPM)")),
    ("no-credit", failed("insufficient_quota")),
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
    ("schema-refused", http_error(400, type="invalid_request_error", code="invalid_json_schema")),
    ("bad-request", http_error(400, type="invalid_request_error")),
    ("unknown-model", http_error(404, code=None, message="Model not found gpt-6-luna")),
    ("stream-cut", stream(CREATED)),
    ("error", Reply(b"PAYLOAD", 418)),
]


@pytest.mark.parametrize("retries", [0, 1])
def test_each_provider_error_has_its_code(machine, provider, host, retries):
    machine.configure_codex(retries=retries)
    provider.script = lambda request: ERRORS[int(request.texts()[-1])][1]
    batch = run(host, *(task(str(n)) for n in range(len(ERRORS))))
    failures = [outcome.failure for outcome in batch.outcomes]
    assert [failure.code for failure in failures] == [f"provider-{code}" for code, _ in ERRORS]
    assert not any("PAYLOAD" in str(failure) for failure in failures)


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
