"""The record reader gives a record or BadInput, whatever it is fed."""

import json
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from review_wave import records
from review_wave.errors import BadInput
from review_wave.records.answer import Answer, Notes
from review_wave.records.evidence import Evidence, NeverFilled, SpecialistManifest
from review_wave.records.plan import CapacityEvidence, Plan
from review_wave.records.run import Decisions

KINDS = (Plan, CapacityEvidence, Evidence, SpecialistManifest, Answer, Decisions)
TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=5)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=4,
)
quick = settings(max_examples=25, suppress_health_check=list(HealthCheck))
each_kind = pytest.mark.parametrize("kind", KINDS)


def valid(kind):
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is NeverFilled:
        return st.none()
    if origin is Annotated:
        pattern = arguments[1].pattern
        if pattern is None:
            return valid(arguments[0])
        return (
            TEXT.map("x{}".format)
            if pattern == r"\S"
            else st.just("a" * (64 if "64" in pattern else 9))
        )
    if origin is Literal:
        return st.sampled_from(arguments)
    if origin in (Union, UnionType):
        return st.one_of(*map(valid, arguments))
    if origin is tuple:
        return st.lists(valid(arguments[0]), min_size=1, max_size=2).map(tuple)
    if origin is dict:
        return st.dictionaries(TEXT, valid(arguments[1]), max_size=2)
    if hasattr(kind, "__struct_fields__"):
        hints = get_type_hints(kind, include_extras=True)
        return st.builds(kind, **{name: valid(hints[name]) for name in kind.__struct_fields__})
    scalars = {str: TEXT, Any: TEXT, int: st.integers(1, 100), float: st.floats(0, 1)}
    return (scalars | {bool: st.booleans(), NoneType: st.none()})[kind]


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


@each_kind
@quick
@given(st.data())
def test_a_record_reads_back_as_it_was_written(kind, data):
    record = data.draw(valid(kind))
    assert records.load(kind, records.dump(record), "it") == record


@each_kind
@quick
@given(st.data())
def test_any_value_in_any_place_is_refused_or_fits_the_schema_and_survives_a_round_trip(kind, data):
    value = records.plain(data.draw(valid(kind)))
    places = list(slots(value))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = data.draw(JSON)
    try:
        record = records.load(kind, json.dumps(value), "it")
    except BadInput as error:
        assert error.message.startswith("it") and len(error.message) < 400  # noqa: PT017
    else:
        assert records.load(kind, records.dump(record), "it") == record
        Draft202012Validator(records.schema(kind)).validate(value)


@given(st.binary(max_size=40) | JSON.map(json.dumps))
def test_arbitrary_input_is_refused(text):
    with pytest.raises(BadInput):
        records.load(Plan, text, "it")


@pytest.mark.parametrize(
    "text", ['{"a": 1, "a": 1}', "NaN", "-Infinity", "1e999", "9" * 5000, "[" * 100_000], ids=len
)
def test_json_that_parsers_disagree_on(text):
    with pytest.raises(BadInput) as caught:
        records.load(Decisions, text, "it")
    assert caught.value.code == "json-invalid"


def test_every_depth_is_refused_without_a_crash():
    for depth in (*range(850, 1000, 3), 1490, 5000):
        with pytest.raises(BadInput):
            records.load(Decisions, '{"additions": [%s]}' % ("[" * depth + "]" * depth), "it")


def test_a_refusal_names_the_place_and_never_quotes_the_value():
    with pytest.raises(BadInput) as caught:
        records.load(Notes, '{"decisions": ["private words"]}', "notes.json")
    assert caught.value.message == 'notes.json: decisions[0] must satisfy type "object".'
