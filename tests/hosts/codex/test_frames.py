"""The frame decoder, on any bytes in any pieces."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave import limits
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.server import Decoder, encode

objects = st.dictionaries(st.text(), st.none() | st.integers() | st.text(), max_size=3)
cuts = st.lists(st.integers(0, 300), max_size=8)


def decoded(data, places=(), limit=limits.FRAME):
    """The frames, and then the code of the fault if there is one."""
    decoder, seen = Decoder(limit), []
    try:
        for start, end in pairwise([0, *sorted(places), None]):
            for frame in decoder.feed(data[start:end]):
                seen += [frame]
    except Fault as fault:
        seen.append(fault.code)
    return seen


@given(st.lists(objects, max_size=4), cuts)
def test_frames_survive_any_cutting(frames, places):
    assert decoded(b"".join(map(encode, frames)), places) == frames


@given(st.lists(st.binary(max_size=60) | objects.map(encode) | st.just(b"\n")), cuts)
def test_any_bytes_mean_the_same_in_any_pieces(parts, places):
    data = b"".join(parts)
    assert decoded(data, places, limit=50) == decoded(data, limit=50)


@pytest.mark.parametrize(
    "line",
    [b"", b"[]", b"1", b"{", b'{"a":"\xff"}', b"[" * 100_000, b'{"a":%s}' % (b"1" * 5000)],
    ids=lambda line: repr(line[:8]),
)
def test_a_line_that_is_no_object_is_invalid(line):
    assert decoded(b"A banner\n{}\n" + line + b"\n") == [{}, "app-server-frame-invalid"]


def test_the_limit_holds_before_a_line_ends():
    assert decoded(b'{"a":1}\n', limit=7) == [{"a": 1}]
    assert decoded(b'{"a":123', limit=7) == ["app-server-frame-too-large"]


def test_the_largest_context_fits_at_its_worst_escaping():
    echo = {"params": {"text": "\x01" * limits.CONTEXT}}
    assert decoded(json.dumps(echo).encode() + b"\n") == [echo]
