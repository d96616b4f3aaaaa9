"""Finding copies of sensitive files under harmless names."""

import hashlib
import stat
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from review_wave.secrets.names import is_template, sensitive_name

_SMALLEST = 8  # bytes; shorter files are equal by chance
_LARGEST = 4_000_000


def copies(root: Path, sizes: Mapping[str, int], others: Iterable[str]) -> dict[str, str]:
    """Map each file in `sizes` that has the bytes of a sensitive file in `others` to that file.

    A template is no copy, since `.env` often starts as a copy of `.env.example`.
    """
    wanted = {size for size in sizes.values() if _SMALLEST <= size <= _LARGEST}
    originals = {
        content: path
        for path in others
        if sensitive_name(path) and (content := _read(root / path, wanted))
    }
    lengths = {len(content) for content in originals}
    return {
        path: original
        for path, size in sizes.items()
        if size in lengths and not is_template(path)
        if (original := originals.get(_read(root / path, lengths)))
    }


def blob_ids(root: Path, paths: Iterable[str], algorithm: str) -> dict[str, str]:
    """Map the ids that git would give each sensitive file, with either line end, to its path."""
    return {
        hashlib.new(algorithm, b"blob %d\0%b" % (len(stored), stored)).hexdigest(): path
        for path in paths
        if sensitive_name(path) and (content := _read(root / path, range(_SMALLEST, _LARGEST + 1)))
        for stored in (content, content.replace(b"\r\n", b"\n"))
    }


def _read(file: Path, sizes: Container[int]) -> bytes:
    """The content of a regular file that has one of these sizes, or else nothing."""
    with suppress(OSError):
        found = file.stat()
        if stat.S_ISREG(found.st_mode) and found.st_size in sizes:
            return file.read_bytes()
    return b""
