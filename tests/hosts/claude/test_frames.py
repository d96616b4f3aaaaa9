"""Whatever Claude Code writes, a task ends in the model's own answer or in a named fault."""

import copy
import io
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.hosts.base import Outcome
from review_wave.hosts.claude.conversation import Conversation, Process
from review_wave.hosts.claude.faults import FAULTS
from support.tasks import task

USAGE = {"input_tokens": 10, "output_tokens": 2}
INIT = {"type": "system", "subtype": "init", "session_id": "s", "uuid": "u", "model": "m"}
INIT |= {"tools": ["StructuredOutput"], "permissionMode": "dontAsk", "agents": ["Plan"]}
INIT |= {"mcp_servers": [], "skills": [], "slash_commands": []}
CALL = {"type": "tool_use", "name": "StructuredOutput"}
EVENTS = [
    {"type": "message_start", "message": {"usage": USAGE}},
    {"type": "content_block_start", "index": 0, "content_block": CALL},
    {"type": "content_block_delta", "index": 0, "delta": {"partial_json": '{"answer": {"n": 1}}'}},
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": USAGE},
]
RESULT = {"type": "result", "is_error": False, "terminal_reason": "completed", "usage": USAGE}
RESULT |= {"permission_denials": [], "modelUsage": {"m": {}}}
FRAMES = [INIT, *({"type": "stream_event", "event": event} for event in EVENTS), RESULT]

ODD = [None, True, 0, -1, 1e400, "", "PAYLOAD x", "\ud800", [], [[]], {}, {"PAYLOAD": None}]


class Recorded(Process):
    def __init__(self, data):
        self._input, self._output = io.BytesIO(), io.BytesIO(data)

    def kill(self):
        pass


def lines(frames):
    return b"".join(json.dumps(frame).encode() + b"\n" for frame in frames)


def heard(data):
    outcome = Outcome(task(model="m", schema={"properties": {"n": {}}}))
    Conversation(Recorded(data), outcome).converse()
    assert outcome.status == ("failed" if outcome.failure else "completed")
    assert (outcome.answer is None) == (outcome.failure is not None)
    if outcome.failure:
        assert outcome.failure.code in FAULTS and "PAYLOAD" not in str(outcome.failure)
    return outcome


def places(value):
    """Each list or object within a value, with each of its keys."""
    if isinstance(value, (dict, list)):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def test_the_frames_as_they_are_give_the_answer():
    assert heard(lines(FRAMES)).answer == '{"n": 1}'


@settings(max_examples=600)
@given(st.lists(st.tuples(st.integers(0, 999), st.sampled_from([..., *ODD])), max_size=2))
def test_with_fields_changed_or_missing_only_a_clean_result_gives_an_answer(edits):
    frames = json.loads(json.dumps(FRAMES))
    for number, value in edits:
        every = list(places(frames))
        holder, key = every[number % len(every)]
        if value is ...:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(value)
    if (answer := heard(lines(frames)).answer) is not None:
        init, result = frames[0], frames[-1]
        assert all(init[key] == INIT[key] for key in ("tools", "model", "mcp_servers", "skills"))
        assert result["is_error"] in (False, 0) and result["terminal_reason"] == "completed"
        assert not result["permission_denials"] and set(result["modelUsage"]) <= {"m"}
        assert json.loads(answer) == {"n": 1}


@given(st.integers(0, len(lines(FRAMES)) - 2), st.binary(max_size=20))
def test_a_stream_that_is_cut_gives_no_answer(length, more):
    assert heard(lines(FRAMES)[:length] + b"\n" + more).failure
