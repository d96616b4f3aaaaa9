"""A change as a reviewer reads it: every line of the diff, numbered, inside the code around it.

The code around the diff has an allowance that grows with the change. Each run of changed lines
offers ever wider spans of its function, and the nearest are taken first while the allowance lasts.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from review_wave.change import ChangedFile
from review_wave.change.kinds import kind_of
from review_wave.change.snapshot import split_lines
from review_wave.git.context import functions
from review_wave.git.diff import walk
from review_wave.git.process import Git, spelled
from review_wave.text import count

SMALL_FILE_BYTES = 4_000
# How many lines a span may reach beyond the changed ones, at each step.
REACHES = (10, 30, 80)

_NOTES = ("new file", "deleted file", "old mode", "new mode", "rename from", "Binary files")


class ExcerptRow(NamedTuple):
    sign: str  # "+", "-", or "" for a line that stays. A backslash marks a missing last newline.
    number: int  # On the old side for a removed line.
    text: str
    place: int  # The new line that it is, or that it comes before.

    def __str__(self) -> str:
        return self.text if self.sign == "\\" else f"{self.sign}{self.number}| {self.text}"


class Excerpt(NamedTuple):
    text: bytes
    # The lines of the new side that it holds, as first and last.
    spans: tuple[tuple[int, int], ...]
    edits: Sequence[ExcerptRow]
    # For each run of edits, the lines that open the blocks around it, the outermost first.
    blocks: Sequence[Sequence[str]]


def rows(patch: bytes) -> Iterator[ExcerptRow]:
    """The lines of every hunk in a unified diff."""
    for section in patch.decode(errors="replace").split("\ndiff --git "):
        place = 1
        for sign, old, new, text in walk(section.split("\n")):
            if number := new or old:
                yield ExcerptRow(sign.strip(), number, text, new or place)
                place = new + 1 if new else place
            elif start := sign and re.search(r"\+(\d+)", text):
                place = max(1, int(start[1]))
            elif text.startswith("\\"):
                yield ExcerptRow("\\", 0, text, place)


def excerpts(changed: Sequence[ChangedFile], git: Git) -> dict[str, Excerpt]:
    files = [_File(file) for file in changed]
    pairs = [
        (file.path, file.old_blob, file.new_blob)
        for file in changed
        if file.old_blob and file.new_blob and file.source.section
    ]
    enclosing = functions(git, pairs)
    offers = [
        (rank, file, span)
        for file in files
        for rank, span in file.offers(enclosing.get(file.changed.path, []))
    ]
    left = _allowance(changed)
    for _, file, span in sorted(offers, key=lambda offer: (offer[0], len(offer[2]))):
        left -= file.widen(span, left)
    return {file.changed.path: file.excerpt() for file in files}


def _allowance(changed: Sequence[ChangedFile]) -> int:
    """The bytes of unchanged code to send beyond the diff's own three lines."""
    lines = sum(file.added + file.removed for file in changed)
    return min(500 + 450 * lines, 7_000 + sum(len(file.patch) for file in changed) // 8)


class _File:
    def __init__(self, changed: ChangedFile) -> None:
        self.changed = changed
        numbered = split_lines(changed.source.section.decode())[1:]
        self.lines = [line.partition("| ")[2] for line in numbered]
        self.rows = list(rows(changed.patch))
        self.edits = [row for row in self.rows if row.sign in ("+", "-")]
        self.runs = _spans({row.place for row in self.edits})
        self.shown = {row.number for row in self.rows if row.sign in ("+", "")}
        self.blocks = _blocks(self.lines, {first for first, _ in self.runs})

    def offers(self, enclosing: list[range]) -> Iterator[tuple[int, range]]:
        """Spans that are worth sending, each with a rank. The lowest rank is worth most."""
        kind = kind_of(self.changed.path)
        # Tests, docs and the like come after code, and get less.
        delay, share = (0, 1) if kind in ("code", "build") else (len(REACHES), 3)
        starts = [function.start for function in enclosing]
        for number in sorted({number for openers in self.blocks for number in openers}):
            yield delay, range(number, number + 1)
        for first, last in self.runs if kind != "changelog" else ():
            if index := bisect_right(starts, first):
                function = enclosing[index - 1]
                for step, reach in enumerate(REACHES[: len(REACHES) // share], 1):
                    stop = min(function.stop, last + reach + 1)
                    yield delay + step, range(max(function.start, first - reach), stop)
        if self.edits and len(self.changed.source.section) <= SMALL_FILE_BYTES // share:
            yield delay + len(REACHES), range(1, len(self.lines) + 1)

    def widen(self, span: range, most: int) -> int:
        """Show the span if that takes no more than `most` bytes, and return what it took."""
        wanted = [n for n in span if n not in self.shown and 0 < n <= len(self.lines)]
        cost = sum(len(f"{n}| {self.lines[n - 1]}\n".encode()) for n in wanted)
        if cost > most:
            return 0
        self.shown.update(wanted)
        return cost

    def excerpt(self) -> Excerpt:
        in_diff = {row.number for row in self.rows if row.sign in ("+", "")}
        around = [ExcerptRow("", n, self.lines[n - 1], n) for n in self.shown - in_diff]
        text, expected = [self._heading()], 1
        for row in sorted([*self.rows, *around], key=lambda row: row.place):
            text += ["...", str(row)] if row.place > expected > 1 else [str(row)]
            expected = row.place + (row.sign in ("+", ""))
        blocks = [[self.lines[number - 1] for number in openers] for openers in self.blocks]
        return Excerpt("\n".join([*text, ""]).encode(), _spans(self.shown), self.edits, blocks)

    def _heading(self) -> str:
        notes = re.findall(rf"(?m)^(?:{'|'.join(_NOTES)}) .*", self.changed.patch.decode())
        if self.lines and self.shown:
            is_whole = len(self.shown) == len(self.lines)
            notes.append(
                "whole file" if is_whole else f"parts of its {count(len(self.lines), 'line')}"
            )
        return f"=== {spelled(self.changed.path)}" + (f" ({'; '.join(notes)})" if notes else "")


def _blocks(lines: Sequence[str], places: Collection[int]) -> list[list[int]]:
    """For each place, the lines that open its three outermost blocks, going by indentation."""
    found = []
    blocks: list[tuple[int, int]] = []
    for number, line in enumerate(lines[: max(places, default=0)], 1):
        code = line.lstrip()
        # A bracket, a comment or a preprocessor line neither opens nor ends a block.
        is_statement = code[:1].isalpha() or code[:1] in ("_", "$", '"')
        while is_statement and blocks and blocks[-1][0] >= len(line) - len(code):
            blocks.pop()
        if number in places:
            found.append([opener for _, opener in blocks[:3]])
        if is_statement:
            blocks.append((len(line) - len(code), number))
    return found


def _spans(numbers: Iterable[int]) -> tuple[tuple[int, int], ...]:
    spans: list[tuple[int, int]] = []
    for number in sorted(numbers):
        first = spans.pop()[0] if spans and spans[-1][1] == number - 1 else number
        spans.append((first, number))
    return tuple(spans)
