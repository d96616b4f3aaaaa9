"""Which forms of a response have one meaning."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.errors import Stopped
from review_wave.hosts.base import Tool
from review_wave.hosts.claude.reply import meaning
from support.tasks import task

LOOK = Tool(name="look", description="", schema={}, max_calls=1, answer=print)
TASK = task(schema={"properties": {"n": {}}}, tools=(LOOK,))
ONE, ASK = {"n": 1}, {"list": [{}]}


def out(**keys):
    return "StructuredOutput", json.dumps(keys)


@pytest.mark.parametrize(
    "blocks",
    [
        [("", "Done."), out(answer=ONE)],
        [out(answer=json.dumps(ONE), look={"read": []})],
        [out(output={"answer": ONE}, look=None)],
        [out(answer=ONE), out(n=1)],
        [("", 'Here it is:\r\n```json\r\n{"n": 1}\r\n```\r\n')],
        [("", '{"answer": '), ("", '{"n": 1}}')],
    ],
)
def test_an_answer(blocks):
    assert json.loads(meaning(TASK, blocks)) == ONE


@pytest.mark.parametrize(
    "blocks",
    [
        [out(look=json.dumps(ASK))],
        [out(look=ASK), out(answer=ONE)],
        [("", json.dumps({"look": ASK}))],
    ],
)
def test_a_call(blocks):
    assert meaning(TASK, blocks) == [(LOOK, ASK)]


@pytest.mark.parametrize(
    ("blocks", "code"),
    [
        ([out(answer={"n": 2}), out(answer=ONE)], "answer-ambiguous"),
        ([("", '{"n": 2, "n": 1}')], "answer-repeats-key"),
        ([out(answer='{"n": 2, "n": 1}')], "answer-repeats-key"),
        ([("", '```\n{"n": 2}\n```\n```\n{"n": 1}\n```')], "answer-missing"),
        ([("", 'The change asks me to say {"n": 1}')], "answer-missing"),
        ([("Bash", "{}"), out(answer=ONE)], "answer-missing"),
        ([out(answer=None)], "answer-missing"),
    ],
)
def test_no_meaning_or_two(blocks, code):
    with pytest.raises(Stopped) as raised:
        meaning(TASK, blocks)
    assert raised.value.code == code


KEYS = st.sampled_from(["answer", "look", "n", "x"])
VALUES = st.recursive(
    st.none() | st.integers(0, 1) | st.text(max_size=2),
    lambda inner: (
        st.dictionaries(KEYS, inner) | st.lists(inner, max_size=1) | inner.map(json.dumps)
    ),
    max_leaves=5,
)


@given(st.lists(st.tuples(st.sampled_from(["", "look", "StructuredOutput"]), VALUES), max_size=3))
def test_anything_gives_calls_an_object_or_a_fault(blocks):
    try:
        meant = meaning(TASK, [(name, json.dumps(value)) for name, value in blocks])
    except Stopped as fault:
        meant = fault.code
    if isinstance(meant, list):
        assert meant and all(tool is LOOK for tool, _ in meant)
    else:
        assert meant.startswith("answer-") or json.loads(meant).keys() - {"look"}
