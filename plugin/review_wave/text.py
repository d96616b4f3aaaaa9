"""Showing untrusted text so that it stays text."""

import re

# Controls, line separators, invisible and bidirectional marks, and lone surrogates.
_ACTIVE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def inert(text: str) -> str:
    """Spell out every character that a terminal or browser would act on. Keeps lines and tabs."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Like `inert`, for a name or message that must not start a line of its own."""
    return inert(text).replace("\n", "\\n").replace("\t", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(number: int) -> str:
    if number < 1000:
        return f"{number} B"
    return f"{number / 1e3:.1f} KB" if number < 999_950 else f"{number / 1e6:.1f} MB"
