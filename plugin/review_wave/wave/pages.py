"""Cutting a tool's answer into pages that say how to go on."""

from collections.abc import Iterable
from itertools import islice

from review_wave.change import numbered

PAGE_BYTES = 16_000
NOTE_BYTES = 300  # kept free on each page, for the notes around its rows


def file_page(lines: list[str], start: int, end: int, column: int, room: int) -> str:
    """Lines `start` to `end`, counted from 1, the first of them from character `column`."""
    wanted = lines[start - 1 : min(end, start + room)]
    wanted[0] = wanted[0][column - 1 :]
    rows = (numbered([line], number) for number, line in enumerate(wanted, start))
    page, _ = _fitting(rows, room)
    if not page:
        part = wanted[0][:room].encode()[: room - NOTE_BYTES].decode(errors="ignore")
        more = f"start_line={start}, column={column + len(part)}"
        return f"{numbered([part], start)}[Line {start} of {len(lines)} goes on. Next: {more}]"
    last = start + len(page) - 1
    more = f" Next: start_line={last + 1}" if last < len(lines) else ""
    return f"{''.join(page)}[Lines {start}-{last} of {len(lines)}.{more}]"


def list_page(rows: Iterable[str], offset: int, room: int) -> str:
    """The rows after the first `offset`, of which no more are drawn than it takes."""
    most = (room - NOTE_BYTES) // 4 - 1  # characters, so that any row fits on a page alone
    page, is_full = _fitting((f"{row[:most]}\n" for row in islice(rows, offset, None)), room)
    return "".join(page) + (f"[There is more. Next: offset={offset + len(page)}]" * is_full)


def _fitting(rows: Iterable[str], room: int) -> tuple[list[str], bool]:
    page: list[str] = []
    for row in rows:
        room -= len(row.encode())
        if room < NOTE_BYTES:
            return page, True
        page.append(row)
    return page, False
