"""Numbering the lines of a unified diff. Pure."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_HEADER = re.compile(r"@@ -([0-9]{1,12})\S* \+([0-9]{1,12})")


class Row(NamedTuple):
    """One line of a diff. `sign + text` gives the line back."""

    # "+", "-" or " " for code, "@" for a hunk's header, and "" for any other line.
    sign: str
    # Its number on each side that has it.
    old: int | None
    new: int | None
    text: str


def walk(lines: Iterable[str]) -> Iterator[Row]:
    """Give a row for each line of one file's diff. Split the diff at "\\n" only."""
    old = new = 0
    in_hunk = False
    for line in lines:
        sign, text = line[:1], line[1:]
        if header := _HEADER.match(line):
            old, new, in_hunk = int(header[1]), int(header[2]), True
            yield Row(sign, None, None, text)
        elif in_hunk and sign in ("+", "-", " "):
            yield Row(sign, None if sign == "+" else old, None if sign == "-" else new, text)
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            yield Row("", None, None, line)
