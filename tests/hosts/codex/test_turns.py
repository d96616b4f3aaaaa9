"""The state machine alone: the long tail of what a host might say."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.hosts.base import Task, Tool
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.turns import TREATMENTS, ToolRequest, Turn, Turns
from support.proxy import event


def item(kind, method="item/completed", **fields):
    return event(method, item={"type": kind, "id": "i", **fields})


def said(text, **fields):
    return item("agentMessage", text=text, **fields)


def used(tokens):
    total = {"inputTokens": tokens, "cachedInputTokens": 0, "outputTokens": 0}
    return event("thread/tokenUsage/updated", tokenUsage={"total": total})


def ended(status="completed", **fields):
    return event("turn/completed", turn={"id": "TURN", "status": status, **fields})


def settled(**changes):
    sandbox = {"type": "readOnly", "networkAccess": False}
    now = {"sandboxPolicy": sandbox, "approvalPolicy": "never", "model": "m", "effort": "high"}
    return event("thread/settings/updated", threadSettings=now | changes)


STARTED = event("turn/started", turn={"id": "TURN"})
TOOL = item("dynamicToolCall", "item/started", tool="search")
CALL = event("item/tool/call", tool="search", callId="i", arguments={}) | {"id": 0}
RETRY = event("error", willRetry=True, error={})
FINAL = said("answer", phase="final_answer")


def after(*frames, has_tools=True):
    tool = Tool(name="search", description="", schema={}, max_calls=1, answer=None)
    task = Task(name="role", context="context", schema={}, model="m", effort="high")
    turn = Turn(task.replace(tools=(tool,) * has_tools), session="THREAD", was_sent=True)
    turn.sent = "context"
    turns = Turns([turn])
    turns.threads_are_open()
    replies = [turns.receive(frame, 1) for frame in (STARTED, *frames)]
    return turn, replies[-1]


def fault(*frames, **options):
    with pytest.raises(Fault) as caught:
        after(*frames, **options)
    return caught.value


@pytest.mark.parametrize(
    "frames",
    [
        [said("answer"), used(1), used(1)],
        [said("draft"), TOOL, used(1), said("answer"), used(2)],
        [said("draft", phase="final_answer"), RETRY, FINAL],
        [said("draft", phase="partial_answer"), FINAL],
        [FINAL, said("by the way", phase="commentary")],
        [FINAL, said("by the way", phase="final_answer", delivery="async")],
        [FINAL, TOOL, used(1), used(2)],
        [settled(), FINAL],
        [FINAL, said("", phase="final_answer")],
        [said("answer"), said(" "), used(1)],
    ],
)
def test_the_answer_is_the_models_last_word(frames):
    turn, _ = after(*frames, ended())
    assert (turn.answer, turn.failure, turn.status) == ("answer", None, "completed")


@pytest.mark.parametrize(
    "frames",
    [
        [],
        [said("draft", phase="commentary")],
        [said("draft", phase="partial_answer")],
        [said("draft", phase="final_answer", delivery="async")],
        [said("draft"), TOOL],
        [said("draft"), used(1), used(2)],
        [FINAL, RETRY],
    ],
)
def test_a_message_that_was_not_the_last_word_is_no_answer(frames):
    assert after(*frames, ended())[0].failure.code == "answer-missing"


@pytest.mark.parametrize(
    "ending",
    [
        [ended("failed")],
        [ended("interrupted")],
        [ended(error={"message": "x"})],
        [event("error", willRetry=False, error={}), ended()],
    ],
)
def test_an_answer_does_not_rescue_a_failed_turn(ending):
    assert after(FINAL, *ending)[0].failure.code == "provider-error"


def test_a_tool_call_is_served_only_while_its_turn_is_active():
    assert isinstance(after(CALL)[1], ToolRequest)
    turn, reply = after(FINAL, ended(), TOOL, CALL)
    assert (reply, turn.failure) == (None, None)
    assert fault(CALL, has_tools=False).diagnostic["reason"] == "server-request"
    assert fault(TOOL, has_tools=False).diagnostic["reason"] == "unsafe-item"


UNSAFE = "commandExecution fileChange collabAgentToolCall subAgentActivity webSearch hookPrompt new"


@pytest.mark.parametrize(
    ("reason", "frames"),
    [
        *(("unsafe-item", [item(kind)]) for kind in UNSAFE.split()),
        ("unsafe-item", [item("mcpToolCall", server="mine", tool="list_mcp_resources")]),
        ("turn-not-active", [ended(), item("mcpToolCall", server="codex", tool="write")]),
        ("unsafe-item", [ended(items=[{"type": "fileChange"}])]),
        ("server-request", [event("account/updated") | {"id": 1}]),
        ("foreign-thread", [event("warning", message="x", threadId="other")]),
        ("foreign-thread", [event("thread/started", thread={"id": "other"})]),
        ("foreign-thread", [CALL | {"params": CALL["params"] | {"threadId": "other"}}]),
        ("foreign-turn", [event("turn/started", turn={"id": "second"})]),
        ("foreign-turn", [event("turn/plan/updated", turnId="other", plan=[])]),
        ("turn-not-active", [ended(), FINAL]),
        ("turn-not-active", [ended(), ended()]),
        ("turn-not-active", [ended(), event("turn/plan/updated", plan=[])]),
        ("input-echo-differs", [item("userMessage", content=[{"text": "contex"}])]),
        ("shape-invalid", [event("turn/plan/updated", plan=[{"step": "x", "status": "odd"}])]),
        ("shape-invalid", [event("turn/plan/updated", plan=[], explanation=1)]),
        ("shape-invalid", [event("item/plan/delta", itemId="i")]),
        ("shape-invalid", [item("plan")]),
        ("shape-invalid", [event("warning")]),
        ("shape-invalid", [event("configWarning", summary=1)]),
        ("shape-invalid", [used(True)]),
        ("shape-invalid", [used(-1)]),
        ("shape-invalid", [ended("inProgress")]),
    ],
)
def test_a_rejection_gives_its_reason(reason, frames):
    assert fault(*frames).diagnostic["reason"] == reason


def test_every_rejected_notification_is_named_in_its_diagnostic():
    for method in (name for name, how in TREATMENTS.items() if how == "rejected"):
        assert fault(event(method)).diagnostic["method_category"] == method


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (event("thread/compacted"), "context-compacted"),
        (item("contextCompaction", "item/started"), "context-compacted"),
        (event("model/rerouted"), "model-rerouted"),
        (settled(model="other"), "control-not-applied"),
        (settled(effort="low"), "control-not-applied"),
        (settled(sandboxPolicy={"type": "dangerFullAccess"}), "control-not-applied"),
        (settled(environments=[{"environmentId": "local"}]), "control-not-applied"),
    ],
)
def test_a_lost_control_stops_the_wave(frame, code):
    assert fault(frame).code == code


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["PAYLOAD", "THREAD", "TURN"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("PAYLOAD"), inner),
    max_leaves=3,
)
FAILED = event("error", willRetry=False, error={"message": "PAYLOAD", "codexErrorInfo": "other"})
PLAN = event("turn/plan/updated", plan=[{"step": "x", "status": "pending"}])
ECHO = item("userMessage", content=[{"text": "context"}])
SOUND = [STARTED, ECHO, TOOL, CALL, RETRY, FAILED, PLAN, FINAL, used(1), settled(), ended(items=[])]


@st.composite
def damaged(draw, value):
    """The value with one part, at any depth, replaced or missing."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 5:
        return draw(values)
    copy = value.copy()
    key = draw(st.sampled_from([*value][::-1] if isinstance(value, dict) else range(len(value))))
    if draw(st.integers(0, 5)) == 5:
        del copy[key]
    else:
        copy[key] = draw(damaged(value[key]))
    return copy


sound = st.sampled_from(SOUND)


@settings(max_examples=400)
@given(st.lists(sound | sound.flatmap(damaged).filter(lambda f: isinstance(f, dict)), max_size=5))
def test_any_frames_end_in_a_state_or_a_fault_that_keeps_no_payload(frames):
    try:
        turn, _ = after(*frames)
        failure = turn.failure
        assert failure or not turn.status or isinstance(turn.answer, str)
    except Fault as raised:
        failure = raised
    assert "PAYLOAD" not in f"{failure} {failure and failure.diagnostic}"
