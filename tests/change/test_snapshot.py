import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.change.snapshot import (
    assemble,
    numbered,
    read_snapshot,
    require_leaf_scope,
    source,
    split_lines,
)
from review_wave.errors import BadInput

TEXT = b'one\r\n=== "gone"\n\x0c\xe2\x80\xa8three'
PARTS = [source("a.py", "file", TEXT, TEXT), source("gone", "missing")]
GOOD = assemble(["a.py", "gone"], PARTS)


def test_the_format():
    header, _, rest = GOOD.decode().partition("\n")
    assert json.loads(header)["records"] == [
        {"path": "a.py", "kind": "file", "sha256": hashlib.sha256(TEXT).hexdigest(), "lines": 3},
        {"path": "gone", "kind": "missing"},
    ]
    assert rest == '=== "a.py"\n1| one\r\n2| === "gone"\n3| \x0c\u2028three\n'
    assert numbered(split_lines("a\n\n"), 9) == "9| a\n10| \n"


@given(st.dictionaries(st.text(min_size=1), st.text(), max_size=4))
def test_what_is_written_is_read_back(files):
    parts = [source(path, "file", text.encode(), text.encode()) for path, text in files.items()]
    snapshot = read_snapshot(assemble(files, parts))
    assert snapshot.scope_paths == tuple(files)
    assert snapshot.contents == {
        path: split_lines(text.replace("\0", r"\x00")) for path, text in files.items()
    }


@given(st.binary(), st.integers(0, len(GOOD)), st.integers(0, len(GOOD)))
def test_any_bytes_are_read_or_refused(noise, start, length):
    for data in (noise, GOOD[:start] + noise + GOOD[start + length :]):
        try:
            snapshot = read_snapshot(data)
        except BadInput as error:
            code = error.code
            assert code == "snapshot-invalid"
        else:
            assert len(snapshot.contents) <= len(snapshot.records)


@pytest.mark.parametrize(
    "data",
    [
        GOOD[:-1],
        GOOD[: GOOD.index(b"3| ")],
        GOOD + b"4| more\n",
        GOOD.replace(b"2| ", b"7| "),
        GOOD.replace(b"one", b"\xff"),
        GOOD.replace(b'"lines":3', b'"lines":' + b"9" * 40),
        GOOD.replace(b'"missing"', b'"file"'),
        GOOD.replace(b'"version":1', b'"version":2'),
        assemble(["a.py"], PARTS[:1] * 2),
        b"[" * 100_000 + b"\n",
    ],
    ids=range(10),
)
def test_damage_is_refused(data):
    with pytest.raises(BadInput, match="snapshot is not valid"):
        read_snapshot(data)


@pytest.mark.parametrize(
    "data",
    [
        assemble([], []),
        assemble(["."], PARTS),
        assemble(["."], [source(".", "missing")]),
        assemble(["a.py"], PARTS),
        assemble(["a.py", "gone", "gone"], PARTS),
    ],
    ids=range(5),
)
def test_a_wave_needs_every_file_named(data):
    require_leaf_scope(read_snapshot(GOOD))
    with pytest.raises(BadInput, match="must name each of its files"):
        require_leaf_scope(read_snapshot(data))
