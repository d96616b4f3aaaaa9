import hashlib
import tracemalloc
from array import array
from itertools import pairwise, product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from review_wave import digest
from review_wave.digest import Measure, measure, measure_file

BLOCK = 4096  # what the native module hashes and scans at a time
ILL_FORMED = {
    "stray continuation": b"\x80",
    "one continuation too many": b"\xc3\xa9\xa9",
    "overlong two": b"\xc0\xaf",
    "overlong three": b"\xe0\x9f\xbf",
    "overlong four": b"\xf0\x8f\xbf\xbf",
    "surrogate": b"\xed\xa0\x80",
    "past U+10FFFF": b"\xf4\x90\x80\x80",
    "five bytes": b"\xf8\x88\x80\x80\x80",
    "never used": b"\xff",
    "cut two": b"\xc3",
    "cut three": b"\xe2\x82",
    "cut four": b"\xf0\x9f\x99",
}
FIRST_AND_LAST = [
    c.encode() for c in "\0\x7f\x80\u07ff\u0800\ud7ff\ue000\uffff\U00010000\U0010ffff"
]


@pytest.fixture(params=["AVX2", "portable", "hashlib"], autouse=True)
def path(request, monkeypatch):
    """Every test runs on every implementation that this machine has."""
    native = digest._native()
    if request.param == "hashlib":
        monkeypatch.setattr(digest, "_native", lambda: None)
        yield request.param
    elif native is None or (request.param == "AVX2" and not native.lib.rw_avx2):
        pytest.skip(f"no {request.param} path here")
    else:
        detected, native.lib.rw_avx2 = native.lib.rw_avx2, request.param == "AVX2"
        yield request.param
        native.lib.rw_avx2 = detected


def expected(data):
    try:
        points = len(data.decode())
    except UnicodeDecodeError:
        points = None
    return Measure(hashlib.sha256(data).hexdigest(), len(data), points)


def test_the_backend_is_named(path):
    assert path in digest.backend()


def test_nothing():
    assert measure() == measure(b"", memoryview(b"")) == expected(b"")
    assert measure().valid_utf8


def test_a_byte_order_mark_and_crlf_are_counted_as_they_are():
    assert measure(b"\xef\xbb\xbfa\r\n")[1:] == (6, 4)


def test_sha256_of_bytes_that_are_not_text():
    assert digest.sha256(b"\xff" * 10_000) == hashlib.sha256(b"\xff" * 10_000).hexdigest()


def test_size_is_in_bytes_whatever_a_view_holds():
    numbers = array("I", range(100))
    assert measure(memoryview(numbers)) == expected(numbers.tobytes())


well_formed = st.one_of(
    st.text(max_size=20).map(str.encode),
    st.builds(bytes.__mul__, st.sampled_from(FIRST_AND_LAST), st.integers(0, 3000)),
)
damage = st.one_of(st.just(b""), st.sampled_from(list(ILL_FORMED.values())), st.binary(max_size=4))


@settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.lists(well_formed, max_size=4), damage, st.lists(well_formed, max_size=2), st.data())
def test_any_chunking_agrees_with_hashlib_and_decode(before, middle, after, draw):
    data = b"".join([*before, middle, *after])
    cuts = draw.draw(st.lists(st.integers(0, len(data)), max_size=6))
    chunks = [memoryview(data)[a:b] for a, b in pairwise([0, *sorted(cuts), len(data)])]
    assert measure(*chunks) == measure(data) == expected(data)


@pytest.mark.parametrize("tail", [b"", b"z" * 70], ids=["at the end", "inside"])
def test_each_edge_case_at_each_place_in_a_vector_and_across_blocks(tail):
    for sequence in [*ILL_FORMED.values(), *FIRST_AND_LAST]:
        for offset in [*range(72), *range(BLOCK - 36, BLOCK + 4)]:
            data = b"a" * offset + sequence + tail
            assert measure(data) == expected(data), (sequence, offset)
            assert measure(data).valid_utf8 == (sequence in FIRST_AND_LAST)


def test_each_edge_case_a_byte_at_a_time():
    for first, second in product([*ILL_FORMED.values(), *FIRST_AND_LAST], repeat=2):
        data = first + second
        assert measure(*(bytes([byte]) for byte in data)) == expected(data), data


def test_every_first_byte_with_every_kind_of_second_and_length():
    seconds = [high + low for high in range(0, 256, 16) for low in (0, 15)]
    for first, second, more in product(range(256), seconds, range(3)):
        data = b"a" * 10 + bytes([first, second]) + b"\x80" * more + b"a" * 30
        assert measure(data) == expected(data), data


def test_every_code_point():
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))
    assert measure(text.encode()) == expected(text.encode())


def test_a_file_is_measured_without_being_held(tmp_path):
    data = "a検証🙂".encode() * 1_000_000
    file = tmp_path / "größer file"
    file.write_bytes(data)
    tracemalloc.start()
    try:
        found = measure_file(file)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found == expected(data)
    assert peak < len(data) / 5


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        measure_file(tmp_path / "missing")
