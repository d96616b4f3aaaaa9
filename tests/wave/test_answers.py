"""The schema that is sent, and the strict reading of whatever comes back."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave import limits, records
from review_wave.errors import Stopped
from review_wave.wave.answers import output_schema, parse_answer
from support.provider import finding

SOURCE, DIFF = "a" * 64, "b" * 64
ASSESSMENT = {"source_rating_version": 1, "rating": 2, "verification_readiness": "complete"}
ANSWER = {
    "source_sha256": SOURCE,
    "diff_sha256": DIFF,
    "findings": [finding("name", "a.py:1: x")],
    "assessment": ASSESSMENT | {"rationale": "Why."},
}
RAW = json.dumps(ANSWER).encode()


def code_of(raw):
    try:
        answer = parse_answer(raw, SOURCE, DIFF)
    except Stopped as failure:
        return failure.code.removeprefix("answer-")
    assert records.plain(answer) == json.loads(raw)
    return None


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (b"Why.", "Perché 漢".encode(), None),
        (b'"rating": 2', b'"rating": null', None),
        (RAW, b" \r\n", "empty"),
        (RAW, b"\n```json\n%s\n```" % RAW, "fenced"),
        (RAW, b"Here it is: " + RAW, "not-json"),
        (RAW, RAW + RAW, "not-json"),
        (RAW, b"[" * 100_000, "not-json"),
        (b"Why.", b"\xff", "not-json"),
        (b'"rating": 2', b'"rating": NaN', "not-json"),
        (b'"rating": 2', b'"rating": 5, "rating": 1', "repeats-key"),
        (b'"rating": 2', b'"rating": 2.0', "invalid"),
        (b'"rating": 2', b'"rating": true', "invalid"),
        (b'"rating": 2', b'"rating": 6', "invalid"),
        (b'"rating": 2', b'"rating": 2, "more": 1', "invalid"),
        (b'"source_rating_version": 1, ', b"", "invalid"),
        (b"Why.", b" ", "invalid"),
        (b'["a.py:1: x"]', b"[]", "invalid"),
        (b'"high"', b'"major"', "invalid"),
        (SOURCE.encode(), DIFF.encode(), "wrong-digests"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_each_flaw_has_its_code(old, new, code):
    assert code_of(RAW.replace(old, new)) == code


def test_the_size_limit_is_exact():
    assert code_of(RAW.ljust(limits.ANSWER)) is None
    assert code_of(RAW.ljust(limits.ANSWER + 1)) == "too-large"


@given(st.binary())
def test_arbitrary_bytes_are_never_an_answer(raw):
    assert code_of(raw)


@given(st.integers(0, len(RAW)), st.integers(0, 8), st.binary(max_size=4))
def test_a_damaged_answer_is_refused_or_fits_the_schema_that_was_sent(place, cut, noise):
    raw = RAW[:place] + noise + RAW[place + cut :]
    if code_of(raw) is None:
        jsonschema.Draft202012Validator(output_schema(SOURCE, DIFF)).validate(json.loads(raw))


def test_the_schema_keeps_to_the_subset_that_strict_mode_takes():
    pending = [schema := output_schema(SOURCE, DIFF)]
    assert schema["type"] == "object" and schema["properties"]["diff_sha256"]["enum"] == [DIFF]
    for node in pending:
        if node.get("type") == "object":
            assert node.keys() == {"type", "properties", "required", "additionalProperties"}
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False
            pending += node["properties"].values()
        elif "anyOf" in node:
            assert node.keys() == {"anyOf"}
            pending += node["anyOf"]
        else:
            assert isinstance(node["type"], str) and node.keys() <= {
                "type",
                "enum",
                "items",
                "minItems",
            }
            pending += [node["items"]] if node["type"] == "array" else []
