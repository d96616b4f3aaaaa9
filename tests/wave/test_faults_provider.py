"""The provider fails or the model answers badly, through the real Codex."""

import json
import socket
import threading

import pytest

from support.faults import TWO, evidence_of, roles, stopped, stored
from support.provider import (
    CREATED,
    answer,
    completed,
    done,
    http_error,
    javascript,
    look,
    message,
    review,
    say,
    stream,
)
from support.stories import OFF_BY_ONE, paid

REFUSAL = stream(
    CREATED, done(message("") | {"content": [{"type": "refusal", "refusal": "No."}]}), completed(7)
)


def valid(request):
    return json.dumps(answer(request))


def before(text, reply):
    """A reply that opens with this message."""
    return reply._replace(body=reply.body.replace(b"\n\n", b"\n\n" + stream(done(text)).body, 1))


FAULTS = {
    "provider-unauthorized": lambda _: http_error(401, message="PAYLOAD"),
    "provider-usage-limit": lambda _: http_error(429, type="usage_limit_reached"),
    "provider-stream-cut": lambda request: stream(CREATED, done(message(valid(request)))),
    "answer-missing": lambda _: REFUSAL,
    "answer-empty": lambda _: say(""),
    "answer-fenced": lambda request: say(f"```json\n{valid(request)}\n```"),
    "answer-too-large": lambda request: review(request, rationale="x" * 128 * 1024),
    "answer-repeats-key": lambda request: say(valid(request)[:-1] + ', "findings": []}'),
    "answer-wrong-digests": lambda r: say(json.dumps(answer(r) | {"diff_sha256": "0" * 64})),
    "tool-budget-ignored": look,
}


@pytest.mark.parametrize("code", FAULTS)
def test_one_reviewers_fault_lets_the_other_finish(cli, provider, machine, code):
    def script(request):
        return FAULTS[code](request) if request.role == TWO[0] else review(request, 3, [OFF_BY_ONE])

    provider.script = script
    outcome = paid(cli, *roles(TWO))
    folder, evidence = stopped(outcome, machine, code)
    firsts = [request.role for request in provider.requests if not request.tool_outputs]
    assert sorted(firsts) == sorted(TWO)
    assert [node.get("failure_code") for node in evidence["nodes"]] == [code, None]
    assert [found["roles"] for found in outcome.json["not_accepted"]] == [[TWO[1]]]
    assert b"PAYLOAD" not in stored(outcome.json)
    if code == "answer-fenced":
        kept = (folder / evidence["nodes"][0]["output_path"]).read_text()
        assert kept == f"```json\n{valid(provider.requests[0])}\n```"


@pytest.mark.parametrize("retries", [0, 1])
def test_an_unreachable_provider_is_not_waited_for(cli, machine, retries):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        machine.url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        machine.configure_codex(tables="unbounded_connection_retries = true", retries=retries)
        stopped(paid(cli, "--quick", "--timeout", "60"), machine, "provider-unreachable")


def test_a_silent_provider_meets_the_deadline(cli, provider, machine):
    over = threading.Event()
    provider.script = lambda request: over.wait(60) and review(request)
    try:
        stopped(paid(cli, "--quick", "--timeout", "6"), machine, "deadline-exceeded")
    finally:
        over.set()


def test_a_rerouted_model_is_not_the_approved_reviewer(cli, provider, machine):
    provider.script = lambda r: review(r)._replace(headers=[("OpenAI-Model", "another-model")])
    stopped(paid(cli, "--quick"), machine, "model-rerouted")


def test_compaction_fails_a_turn_that_would_end_well(cli, provider, machine):
    def script(request):
        if len(provider.requests) > 1:
            return review(request) if "text" in request.body else say("A summary.")
        item = {"type": "function_call", "name": "look", "arguments": "{}", "call_id": "c"}
        return stream(CREATED, done(item), completed(input_tokens=2_000_000))

    provider.script = script
    stopped(paid(cli, "--quick"), machine, "context-compacted")


def test_a_reconnect_is_part_of_the_turn_and_only_its_last_answer_counts(cli, provider, machine):
    machine.configure_codex(retries=1)
    provider.script = lambda request: (
        FAULTS["provider-stream-cut"](request)
        if len(provider.requests) == 1
        else review(request, 3, [OFF_BY_ONE])
    )
    outcome = paid(cli, "--quick")
    assert (outcome.code, outcome.json["verdict"]) == (1, "major-revision")
    assert evidence_of(outcome.json)[1]["status"] == "completed"


@pytest.mark.parametrize(
    "step",
    [look, lambda r: javascript(r, "text(1)")],
    ids=["tool", "unknown-tool"],
)
def test_an_early_approval_does_not_stand_in_for_a_refusal(cli, provider, machine, step):
    provider.script = lambda r: REFUSAL if r.tool_outputs else before(message(valid(r)), step(r))
    folder, _ = stopped(paid(cli, "--quick"), machine, "answer-missing")
    assert (folder / "outputs/sw-engineer.json").read_text() == valid(provider.requests[0])
