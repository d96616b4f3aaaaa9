"""The `look` tool: a batch of reads, searches and listings, answered within a task's budget."""

import json
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby, islice
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta

from review_wave.change.blocks import definition
from review_wave.change.kinds import kind_of
from review_wave.change.text import ESCAPES, has_unreadable_bytes
from review_wave.errors import BadInput, ReviewWaveError
from review_wave.git.diff import SUBMODULE, SYMLINK, Version
from review_wave.git.objects import MAX_FILE_BYTES
from review_wave.git.search import globs
from review_wave.hosts.base import Budget, Tool
from review_wave.records import Record
from review_wave.records.evidence import ToolCall
from review_wave.records.fields import Count, Side
from review_wave.text import count, one_line, size
from review_wave.wave.view import Found, View, refusal

R = TypeVar("R", bound=Record)

CALL_BYTES = 64_000
# A search or listing that needs more than this was too broad to be worth its tokens.
LIST_BYTES = 4_000
_NOTE_BYTES = 200  # This is kept free for each note on what was left out.
_LINE_CHARACTERS = 200  # of a line that a search shows
_LONGEST_LINE = 8_000  # of one that is read
_MAX_CONTEXT = 5
_COUNTED_FILES = 40
_DEFINITIONS = 3
_LOGGED_CHARACTERS = 20_000
_SPENT = "Your budget for looking is spent. Answer now, and say what is unchecked."
_NARROW = "Narrow the path or pattern."
_NO_MATCH = (
    f"No match. Not searched: binary and sensitive files, and those over {size(MAX_FILE_BYTES)}. "
    "Only plain words match a line with a masked value."
)

DESCRIPTION = (
    "Read, search (extended regex) and list the repository. Put all you need in one call. To read "
    "a function or type, give its `name`; the path is then optional. A path may be a folder or "
    "glob, except to read lines. side=old is before the change."
)


def _array(**fields: object) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "object", "properties": fields}}


# Every request pays for this schema, so it says less than the records below enforce.
_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_SIDE = {"type": "string", "enum": ["new", "old"]}
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "read": _array(path=_TEXT, name=_TEXT, start_line=_NUMBER, end_line=_NUMBER, side=_SIDE),
        "search": _array(pattern=_TEXT, path=_TEXT, side=_SIDE),
        "list": _array(path=_TEXT),
    },
}

_Words = Annotated[str, Meta(max_length=1_000, pattern=r"^[^\x00\ud800-\udfff]*$")]


class _Read(Record):
    path: _Words = ""
    name: _Words = ""
    start_line: Count = 1
    end_line: Count = 0
    side: Side = "new"


class _Search(Record):
    pattern: _Words
    path: _Words = ""
    context: Count = 0
    ignore_case: bool = False
    side: Side = "new"


class _List(Record):
    path: _Words = ""


class _Call(Record):
    read: tuple[Any, ...] = ()
    search: tuple[Any, ...] = ()
    list: tuple[Any, ...] = ()


class _Row(NamedTuple):
    text: str
    # The side, path and number of the line that it gives.
    line: tuple[str, str, int] | None = None

    @property
    def size(self) -> int:
        return len(self.text.encode()) + 1


class _Part(NamedTuple):
    """The answer to one request, before it is cut to its share of the call."""

    rows: list[_Row]
    # Takes the number of rows that fit, and gives the note that follows them.
    note: Callable[[int], str]
    is_served: bool = True
    paths: tuple[str, ...] = ()


class Look:
    """One task's use of the tool. Calls come one at a time."""

    def __init__(self, view: View, budget: Budget) -> None:
        self._view = view
        self._calls_left, self._bytes_left = budget.calls, budget.bytes
        self._held = {
            ("new", path, number)
            for path, spans in budget.held.items()
            for first, last in spans
            for number in range(first, last + 1)
        }
        self._has_served = False
        self._trouble: str | None = None
        self.tool = Tool(
            name="look",
            description=DESCRIPTION,
            schema=SCHEMA,
            max_calls=budget.calls,
            answer=self.answer,
        )

    @property
    def breakdown(self) -> str | None:
        """Say what went wrong on our side, if it kept the model from seeing anything at all."""
        return None if self._has_served else self._trouble

    def answer(self, arguments: object) -> ToolCall:
        """Answer one call. This never raises, and a refusal uses up the budget too."""
        text, parts = _SPENT, list[_Part]()
        if self._has_budget():
            self._calls_left -= 1
            try:
                text, parts = self._serve(_convert(arguments, _Call))
            except BadInput as error:
                text = f"{error.message}\n"
            # The names of files, and git's messages, can hold a secret too.
            text = self._view.masked(text)
            self._bytes_left -= len(text.encode())
            left = f"Budget left: {count(self._calls_left, 'call')}, {size(self._bytes_left)}."
            text += f"[{left if self._has_budget() else _SPENT}]"
        success = any(part.is_served for part in parts)
        self._has_served |= success
        return ToolCall(
            tool="look",
            arguments=json.dumps(arguments)[:_LOGGED_CHARACTERS],
            success=success,
            answer=text,
            paths=tuple(dict.fromkeys(path for part in parts for path in part.paths)),
        )

    def _has_budget(self) -> bool:
        return self._calls_left > 0 and self._bytes_left >= 5 * _NOTE_BYTES

    def _serve(self, call: _Call) -> tuple[str, list[_Part]]:
        asked = [
            (kind, request) for kind in SCHEMA["properties"] for request in getattr(call, kind)
        ]
        if not asked:
            raise refusal("Give at least one of read, search and list.")
        room = min(self._bytes_left, CALL_BYTES) - _NOTE_BYTES
        taken = asked[: room // (3 * _NOTE_BYTES)]
        titles = [_title(kind, request) for kind, request in taken]
        parts = [self._part(kind, request) for kind, request in taken]
        room -= sum(len(title.encode()) + _NOTE_BYTES for title in titles)
        # The smallest goes first, so that what it does not need is shared among the others.
        texts = [""] * len(parts)
        order = sorted(range(len(parts)), key=lambda n: sum(row.size for row in parts[n].rows))
        for done, n in enumerate(order):
            shown = _fitting(parts[n].rows, room // (len(parts) - done))
            room -= sum(row.size for row in shown)
            self._held.update(row.line for row in shown if row.line and row.size < _LONGEST_LINE)
            note = parts[n].note(len(shown))
            texts[n] = "".join(
                [titles[n], *(f"{row.text}\n" for row in shown), note and f"[{note}]\n"]
            )
            if parts[n].rows and not shown:
                parts[n] = parts[n]._replace(paths=())
        if left_out := len(asked) - len(taken):
            texts.append(f"[Left out: the last {count(left_out, 'request')}. Ask again.]\n")
        return "".join(texts), parts

    def _part(self, kind: str, request: object) -> _Part:
        try:
            if kind == "read":
                asked = _convert(request, _Read)
                return self._define(asked) if asked.name else self._read(asked)
            if kind == "search":
                return self._search(_convert(request, _Search))
            return self._list(_convert(request, _List))
        except (ReviewWaveError, OSError, ValueError) as error:
            cause = self._view.masked(one_line(str(error)))[: 2 * _NOTE_BYTES]
            if not isinstance(error, BadInput) and getattr(error, "code", "") != "search-too-slow":
                self._trouble = cause
            return _Part([_Row(cause)], lambda _: "", is_served=False)

    def _read(self, asked: _Read) -> _Part:
        path = _normal(asked.path)
        file, start = self._view.file(asked.side, path), max(asked.start_line, 1)
        lines = file.lines
        is_symlink = self._view.is_symlink(asked.side, path)
        if not lines:
            return _Part([], lambda _: "The file is empty.", paths=(path,))
        if start > len(lines):
            raise refusal(f"start_line is past the end: the file has {count(len(lines), 'line')}.")
        if (end := min(asked.end_line or len(lines), len(lines))) < start:
            raise refusal("end_line is before start_line.")
        rows = _fitting(self._lines(asked.side, path, lines, range(start, end + 1)), CALL_BYTES)

        def note(shown: int) -> str:
            if is_symlink:
                return "A symlink. This is the name of its target."
            total = f"The file has {count(len(lines), 'line')}."
            if (reached := _reached(rows[:shown], start - 1)) == end:
                return total * (end - start + 1 < len(lines))
            return f"{total} Left out for lack of room: start_line={reached + 1} end_line={end}."

        escapes = f" {ESCAPES}" * has_unreadable_bytes(file.raw)
        return _Part(rows, lambda shown: (note(shown) + escapes).lstrip(), paths=(path,))

    def _lines(self, side: Side, path: str, lines: list[str], span: range) -> Iterator[_Row]:
        """Give numbered lines, with a note for each run of them that the conversation holds."""
        most = _LONGEST_LINE
        for is_held, group in groupby(span, lambda number: (side, path, number) in self._held):
            numbers = list(group)
            if is_held and len(numbers) > 2:
                yield _Row(f"[{numbers[0]}-{numbers[-1]}: see above]", (side, path, numbers[-1]))
                continue
            for number in numbers:
                line = lines[number - 1]
                rest = f" [Left out: {len(line) - most:,} more characters. Search shows any part.]"
                yield _Row(
                    f"{number}| {line[:most]}{rest * (len(line) > most)}", (side, path, number)
                )

    def _define(self, asked: _Read) -> _Part:
        """Read the definitions of a name. Where there is none, search for the name."""
        if not (words := re.findall(r"[\w$]+", asked.name)):
            raise refusal("name must be that of a function or type.")
        name, rows, paths = words[-1], [], []
        search = _Search(pattern=name.replace("$", r"\$"), path=asked.path, side=asked.side)
        with closing(self._hits(search)) as files:
            spans = (
                (file, span)
                for file in islice(files, 5 * _COUNTED_FILES)
                for hit in file.hits
                if (span := definition(file.lines, hit, name))
            )
            found = sorted(islice(spans, 10), key=lambda each: kind_of(each[0].path) != "code")
        if not found:
            return self._search(search)
        for file, span in found[:_DEFINITIONS]:
            rows += [_heading(file), *self._lines(asked.side, file.path, file.lines, span)]
            paths.append(file.path)
        others = ", ".join(f"{one_line(f.path)}:{span[0]}" for f, span in found[_DEFINITIONS:])
        rows += [_Row(f"[Also defined at {others}]")] if others else []
        cut = "Left out for lack of room: the rest. Read it by its lines."
        return _Part(rows, lambda shown: cut * (shown < len(rows)), paths=tuple(paths))

    def _hits(self, asked: _Search) -> Generator[Found, None, None]:
        pattern = asked.pattern.removeprefix("(?i)")
        is_caseless = asked.ignore_case or pattern != asked.pattern
        return self._view.search(asked.side, pattern, _normal(asked.path), is_caseless)

    def _search(self, asked: _Search) -> _Part:
        """Give the matching lines, or if they are too many, how many each file has."""

        def rows() -> Iterator[_Row]:
            for file in files:
                yield _heading(file)
                last, around = 0, min(asked.context, _MAX_CONTEXT)
                for hit in file.hits:
                    first, end = max(hit - around, last + 1), min(hit + around, len(file.lines))
                    for last in range(first, end + 1):
                        line, key = file.lines[last - 1], (asked.side, file.path, last)
                        text = _excerpt(line, file.hits.get(last, 0))
                        mark = ":" if last in file.hits else "|"
                        if key not in self._held:
                            yield _Row(f"{last}{mark} {text}", key if text == line else None)
                        elif mark == ":":
                            yield _Row(f"{last}: [see above]")

        with closing(self._hits(asked)) as matching:
            files = list(islice(matching, _COUNTED_FILES + 1))
        found = _fitting(rows(), LIST_BYTES)
        is_all = len(files) <= _COUNTED_FILES and not any(islice(rows(), len(found), None))
        if not is_all and len(files) > 1:
            found = [_Row(f"{one_line(f.path)} ({len(f.hits):,})") for f in files[:_COUNTED_FILES]]
            more = " More files match." * (len(files) > _COUNTED_FILES)
            return _Part(found, lambda _: f"Too many lines, so these are counts.{more} {_NARROW}")

        def note(shown: int) -> str:
            if is_all and shown == len(found):
                return "" if shown else _NO_MATCH
            return f"Left out: the later matches. {_NARROW}"

        return _Part(found, note)

    def _list(self, asked: _List) -> _Part:
        path = _normal(asked.path)
        files, names = self._view.matching("new", path), list[str]()
        if not globs(path) and sum(len(file.path) + 1 for file in files) > LIST_BYTES // 2:
            # A large folder is given as the folders directly in it, and then its own files.
            ends = [(file, file.path.find("/", len(path) + 1)) for file in files]
            folders = Counter(file.path[:end] for file, end in ends if end >= 0)
            names = [f"{one_line(name)}/ ({count(n, 'file')})" for name, n in folders.items()]
            files = [file for file, end in ends if end < 0]
        total = len(names) + len(files)

        def note(shown: int) -> str:
            return f"Left out: {total - shown:,} more. Give a narrower path or glob." * (
                shown < total
            )

        return _Part(
            _fitting(map(_Row, chain(names, map(self._file_row, files))), LIST_BYTES), note
        )

    def _file_row(self, file: Version) -> str:
        kinds = {SYMLINK: " (symlink)", SUBMODULE: " (submodule)"}
        is_withheld = self._view.redactor().withheld(file.path)
        return one_line(file.path) + (" (withheld)" if is_withheld else kinds.get(file.mode, ""))


def _convert(value: object, kind: type[R]) -> R:
    """Build a request. Hosts do not hold arguments to the schema, and models send null for none."""
    if isinstance(value, dict):
        value = {name: given for name, given in value.items() if given not in (None, "")}
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        fields = ", ".join(kind.__struct_fields__)
        raise refusal(f"{one_line(str(error))[:200]}. The keys are {fields}.") from None


def _normal(path: str) -> str:
    if path.startswith("~/") or ".." in path.split("/"):
        raise refusal("That path is outside the tree. Give it from the repository root, without ..")
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def _title(kind: str, request: object) -> str:
    given = request if isinstance(request, dict) else {}
    words = [str(given[name]) for name in ("name", "pattern", "path") if given.get(name)]
    old = " (old)" * (given.get("side") == "old")
    return f"## {kind} {one_line(' in '.join(words))[:100]}".rstrip() + f"{old}\n"


def _excerpt(line: str, column: int) -> str:
    start = max(column - _LINE_CHARACTERS // 2, 0) if len(line) > _LINE_CHARACTERS else 0
    end = start + _LINE_CHARACTERS
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _heading(file: Found) -> _Row:
    return _Row(one_line(file.path) + f" [{ESCAPES}]" * file.has_escapes)


def _reached(rows: list[_Row], default: int) -> int:
    return rows[-1].line[2] if rows and rows[-1].line else default


def _fitting(rows: Iterable[_Row], room: int) -> list[_Row]:
    """Take rows while they fit, reading at most one more from the iterator."""
    taken = []
    for row in rows:
        if (room := room - row.size) < 0:
            break
        taken.append(row)
    return taken
