"""A change as a reviewer reads it: the diff, numbered, under the lines that open its functions.

Code that was moved or indented anew is sent once, at its new place. A note replaces the old lines.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from review_wave.change import ChangedFile
from review_wave.change.blocks import indentation, openers
from review_wave.change.kinds import kind_of
from review_wave.git.diff import walk
from review_wave.git.process import spelled

_NOTES = "(?m)^(?:new file|deleted file|old mode|new mode|rename from|Binary files) .*"
# A move is worth a note from this many characters of code.
_MOVED_CHARACTERS = 120
# A removed line is compared with this many added lines that have its text.
_CANDIDATES = 8


class Row(NamedTuple):
    sign: str  # "+", "-", or "" for a line that stays. A backslash marks a note.
    number: int  # On the old side for a removed line.
    text: str
    place: int  # The new line that it is, or that it comes before.

    def __str__(self) -> str:
        return self.text if self.sign == "\\" else f"{self.sign}{self.number}| {self.text}"


class Excerpt(NamedTuple):
    text: bytes
    # The lines of the new side that it holds, as first and last.
    spans: tuple[tuple[int, int], ...]
    # Its size apart from the other files, to which some of its lines may have moved.
    most: int


def rows(patch: bytes) -> Iterator[Row]:
    """The lines of every hunk in a unified diff."""
    for section in patch.decode(errors="replace").split("\ndiff --git "):
        place = 1
        for sign, old, new, text in walk(section.split("\n")):
            if number := new or old:
                yield Row(sign.strip(), number, text, new or place)
                place = new + 1 if new else place
            elif start := sign and re.search(r"\+(\d+)", text):
                place = max(1, int(start[1]))
            elif text.startswith("\\"):
                yield Row("\\", 0, text, place)


def excerpts(changed: Sequence[ChangedFile]) -> dict[str, Excerpt]:
    diffs = {file.path: list(rows(file.patch)) for file in changed}
    added = defaultdict(list)
    for path, own in diffs.items():
        for run in _runs(own, "+"):
            for index, row in enumerate(run):
                added[row.text.lstrip()].append(_Start(path, run, index))
    moves = {path: list(_moves(path, own, added)) for path, own in diffs.items()}
    # Of two blocks that became one, one was removed, and only their lines can show which.
    claims = Counter((m.path, row.number) for own in moves.values() for m in own for row in m.new)
    for made in moves.values():
        made[:] = [m for m in made if all(claims[m.path, row.number] == 1 for row in m.new)]
    return {file.path: _excerpt(file, diffs[file.path], moves[file.path]) for file in changed}


def _excerpt(file: ChangedFile, whole: list[Row], moves: "list[_Move]") -> Excerpt:
    diff, elsewhere = _without_moved(file.path, whole, moves)
    shown = {row.number for row in diff if row.sign in ("+", "")}
    if file.old_blob and kind_of(file.path) not in ("docs", "changelog"):
        numbered = file.source.section.decode().split("\n")[1 : max(shown, default=0) + 1]
        lines = [line.partition("| ")[2] for line in numbered]
        edits = (list(run) for is_edit, run in groupby(whole, lambda r: bool(r.sign)) if is_edit)
        places = [(run[0].place, _depth(run)) for run in edits]
        more = set(openers(lines, places)) - shown
        diff = sorted([*diff, *(Row("", n, lines[n - 1], n) for n in more)], key=lambda r: r.place)
        shown |= more
    notes = "; ".join(re.findall(_NOTES, file.patch.decode()))
    text, expected = [f"=== {spelled(file.path)}" + (f" ({notes})" if notes else "")], 1
    for row in diff:
        text += ["...", str(row)] if row.place > expected > 1 else [str(row)]
        expected = row.place + (row.sign in ("+", ""))
    data = "\n".join([*text, ""]).encode()
    return Excerpt(data, _spans(shown), len(data) + elsewhere)


def _depth(run: Iterable[Row]) -> int:
    code = (row.text for row in run if row.sign != "\\" and row.text.strip())
    return min(map(indentation, code), default=1)


class _Start(NamedTuple):
    """An added line, at which a moved block could start."""

    path: str
    run: Sequence[Row]
    at: int


class _Move(NamedTuple):
    old: Sequence[Row]
    new: Sequence[Row]
    path: str  # of the new lines


def _runs(diff: Iterable[Row], sign: str) -> Iterator[list[Row]]:
    """Give the added or the removed lines that follow each other, blank ones aside."""
    side = (row for row in diff if row.sign in (sign, "") and row.text.strip())
    return (list(run) for own, run in groupby(side, lambda row: row.sign) if own)


def _moves(path: str, diff: list[Row], added: dict[str, list[_Start]]) -> Iterator[_Move]:
    for run in _runs(diff, "-"):
        index = 0
        while index < len(run):
            starts = added.get(run[index].text.lstrip(), ())[:_CANDIDATES]
            lengths = [(_matching(run, index, start), start.path == path) for start in starts]
            length = max(lengths)[0] if lengths else 0
            old = run[index : index + length]
            if sum(len(row.text.strip()) for row in old) >= _MOVED_CHARACTERS and length > 1:
                start = starts[lengths.index(max(lengths))]
                yield _Move(old, start.run[start.at : start.at + length], start.path)
            index += max(length, 1)


def _without_moved(path: str, diff: list[Row], moves: Iterable[_Move]) -> tuple[list[Row], int]:
    """Put a note in the place of moved lines. Also gives the bytes that went to other files."""
    notes, gone, elsewhere = {}, set[int](), set[int]()
    for move in moves:
        notes[move.old[0].number] = _note(move, path)
        gone.update(span := range(move.old[0].number, move.old[-1].number + 1))
        elsewhere.update(span if move.path != path else ())
    kept = (row for row in diff if row.sign != "-" or row.number not in gone or row.number in notes)
    saved = sum(len(f"{r}\n".encode()) for r in diff if r.sign == "-" and r.number in elsewhere)
    return [notes.get(row.number, row) if row.sign == "-" else row for row in kept], saved


def _matching(run: Sequence[Row], index: int, start: _Start) -> int:
    """Count the lines that agree from here on, in their blank lines and change of indentation."""
    shift, length = _shift(run[index].text, start.run[start.at].text), 0
    offset = start.run[start.at].number - run[index].number
    while shift and index + length < len(run) and start.at + length < len(start.run):
        old, new = run[index + length], start.run[start.at + length]
        if (_shift(old.text, new.text), new.number - old.number) != (shift, offset):
            break
        length += 1
    return length


def _shift(old: str, new: str) -> tuple[str, str] | None:
    """Give the indentation that a line has lost and gained, if that is all that changed."""
    if old.lstrip() != new.lstrip():
        return None
    before, after = old[: indentation(old)], new[: indentation(new)]
    if after.startswith(before):
        return "", after[len(before) :]
    return (before[len(after) :], "") if before.startswith(after) else (before, after)


def _note(move: _Move, path: str) -> Row:
    old, new, target = move
    lost, gained = _shift(old[0].text, new[0].text) or ("", "")
    how = f", indented {len(gained) - len(lost):+}" if lost or gained else ", unchanged"
    how += " (tabs and spaces differ)" * bool(lost and gained)
    where = f" in {spelled(target)}" * (target != path)
    text = f"[-{old[0].number}..{old[-1].number} are now +{new[0].number}..{new[-1].number}"
    return Row("\\", 0, f"{text}{where}{how}]", old[0].place)


def _spans(numbers: Iterable[int]) -> tuple[tuple[int, int], ...]:
    spans: list[tuple[int, int]] = []
    for number in sorted(numbers):
        first = spans.pop()[0] if spans and spans[-1][1] == number - 1 else number
        spans.append((first, number))
    return tuple(spans)
