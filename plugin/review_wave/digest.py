"""SHA-256, size, code points and UTF-8 validity of some bytes, in one pass."""

import codecs
import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from review_wave.errors import Stopped

_READ_SIZE = 1 << 17


class Measure(NamedTuple):
    sha256: str
    size: int
    code_points: int | None  # None unless the bytes are strict UTF-8

    @property
    def valid_utf8(self) -> bool:
        return self.code_points is not None


def measure(*chunks: bytes | memoryview) -> Measure:
    """Measure the concatenation of `chunks` without building it. Other threads run meanwhile."""
    return _measure(chunks)


def measure_file(path: Path) -> Measure:
    """Measure a file in constant memory."""
    with open(path, "rb", buffering=0) as file:
        return _measure(iter(lambda: file.read(_READ_SIZE), b""))


def sha256(data: bytes | memoryview) -> str:
    return _measure((data,)).sha256


def backend() -> str:
    """Which implementation is in use."""
    native = _native()
    if native is None:
        return "hashlib and codecs (no native module: same answers, slower on non-ASCII text)"
    return f"native module ({'AVX2' if native.lib.rw_avx2 else 'portable'})"


@cache
def _native() -> Any:
    """The C module, or None where it was not built or cannot reach hashlib's libcrypto."""
    try:
        import _hashlib

        import _review_wave_native as native
    except ImportError:
        return None
    library = getattr(_hashlib, "__file__", None)  # absent when linked into the interpreter
    return native if library and native.lib.rw_bind(os.fsencode(library)) else None


def _measure(chunks: Iterable[bytes | memoryview]) -> Measure:
    native = _native()
    if native is None:
        return _measure_in_python(chunks)
    ffi, lib = native.ffi, native.lib
    stream = lib.rw_start()
    if not stream:
        raise MemoryError
    try:
        for chunk in chunks:
            data = chunk if isinstance(chunk, bytes) else ffi.from_buffer(chunk)
            lib.rw_feed(stream, data, len(data))
    finally:
        result = lib.rw_finish(stream)
    digest, points = ffi.string(result.sha256).decode(), result.code_points
    if not digest:
        raise Stopped("digest-failed", "OpenSSL could not compute SHA-256.", "Check its set-up.")
    return Measure(digest, result.size, None if points < 0 else points)


def _measure_in_python(chunks: Iterable[bytes | memoryview]) -> Measure:

    hasher, size = hashlib.sha256(), 0
    decoder = codecs.getincrementaldecoder("utf-8")()
    points: int | None = 0
    for chunk in chunks:
        hasher.update(chunk)
        size += memoryview(chunk).nbytes
        if points is not None:
            try:
                points += len(decoder.decode(chunk))
            except UnicodeDecodeError:
                points = None
    unfinished, _ = decoder.getstate()
    return Measure(hasher.hexdigest(), size, None if unfinished else points)
