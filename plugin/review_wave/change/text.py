"""Telling text from binary content, and turning a file's bytes into what reviewers read."""

import re
from typing import Literal

Content = Literal["text", "utf-16", "binary"]

ESCAPES = r"In this file, \xNN stands for NUL or a byte that is not UTF-8."

_SAMPLE_BYTES = 8_000
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_WIDE_RUN = re.compile(rb"\0[^\0]\0[^\0]\0[^\0]\0")
_NOT_PRINTED = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f\ufffd]")


def content_of(data: bytes) -> Content:
    """Say what a file holds. A NUL alone does not make it binary, since source can have one.

    This only decides whether a file is sent, listed or skipped. Nothing is read as UTF-16.
    """
    if data.startswith(_WIDE_MARKS):
        return "utf-16"
    if b"\0" not in data:
        return "text"
    sample = data[:_SAMPLE_BYTES]
    is_wide = _WIDE_RUN.search(data)
    # Binary data is almost never valid UTF-8, so a file that is may have more control characters.
    if _mostly_printed(sample, "latin-1", 0.3 if is_utf8(data) else 0.01):
        return "utf-16" if is_wide else "text"
    if is_wide and any(_mostly_printed(sample, name, 0.01) for name in ("utf-16le", "utf-16be")):
        return "utf-16"
    return "binary"


def is_text(data: bytes) -> bool:
    return content_of(data) == "text"


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def has_unreadable_bytes(data: bytes) -> bool:
    """Whether `decode` has to write some of these bytes as escapes."""
    return b"\0" in data or not is_utf8(data)


def decode(data: bytes) -> str:
    r"""A whole file as reviewers read it, with `\xNN` for NUL and for bytes that cannot be read.

    In a file that is not UTF-8, every byte beyond ASCII is an escape. Some would pass for UTF-8
    by chance, and show as the wrong characters.
    """
    text = data.decode("utf-8" if is_utf8(data) else "ascii", "backslashreplace")
    return text.replace("\0", r"\x00")


def _mostly_printed(sample: bytes, encoding: str, tolerance: float) -> bool:
    text = sample.decode(encoding, "replace")
    return len(_NOT_PRINTED.findall(text)) <= tolerance * len(text)
