"""SHA-256, size, code points and UTF-8 validity of some bytes, in one pass."""

import codecs
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple


class Measure(NamedTuple):
    sha256: str
    size: int
    code_points: int | None  # None unless the bytes are strict UTF-8

    @property
    def valid_utf8(self) -> bool:
        return self.code_points is not None


def measure(*chunks: bytes | memoryview) -> Measure:
    """Measure the concatenation of `chunks` without building it."""
    return _in_python(chunks)


def measure_file(path: Path) -> Measure:
    """Measure a file in constant memory."""
    with open(path, "rb", buffering=0) as file:
        return _in_python(iter(lambda: file.read(1 << 18), b""))


def sha256(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def backend() -> str:
    return "hashlib and codecs"


def _in_python(chunks: Iterable[bytes | memoryview]) -> Measure:
    hasher, size = hashlib.sha256(), 0
    decoder = codecs.getincrementaldecoder("utf-8")()
    points: int | None = 0
    for chunk in chunks:
        hasher.update(chunk)
        size += len(chunk)
        if points is not None:
            try:
                points += len(decoder.decode(chunk))
            except UnicodeDecodeError:
                points = None
    return Measure(hasher.hexdigest(), size, None if decoder.getstate()[0] else points)
