"""The `look` tool: a batch of reads, searches and listings, answered within a task's budget."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta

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
from review_wave.wave.view import View, refusal

R = TypeVar("R", bound=Record)

CALL_BYTES = 64_000
# A search or listing that needs more than this was too broad to be worth its tokens.
LIST_BYTES = 16_000
_NOTE_BYTES = 250  # This is kept free for each note on what was left out.
_LINE_CHARACTERS = 240
_MAX_CONTEXT = 50
_LOGGED_CHARACTERS = 20_000
_SPENT = "Your budget for looking is spent. Answer now, and say what is unchecked."
_NO_MATCH = (
    f"No match. Not searched: binary and sensitive files, and those over {size(MAX_FILE_BYTES)}. "
    "Only plain words match a line with a masked value."
)

DESCRIPTION = (
    "Read, search (extended regex) and list the repository. Put all you need in one call. "
    "A path starts at the root; to search or list, it may be a folder or glob. "
    "side=old is before the change."
)


def _array(**fields: object) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "object", "properties": fields}}


# Every request pays for this schema, so it says less than the records below enforce.
_TEXT, _NUMBER, _FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
_SIDE = {"type": "string", "enum": ["new", "old"]}
SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "read": _array(path=_TEXT, start_line=_NUMBER, end_line=_NUMBER, side=_SIDE),
        "search": _array(pattern=_TEXT, path=_TEXT, context=_NUMBER, ignore_case=_FLAG, side=_SIDE),
        "list": _array(path=_TEXT),
    },
}

_Words = Annotated[str, Meta(max_length=1_000, pattern=r"^[^\x00\ud800-\udfff]*$")]


class _Read(Record):
    path: _Words
    start_line: Count = 1
    end_line: Count = MAX_FILE_BYTES
    side: Side = "new"


class _Search(Record):
    pattern: _Words
    path: _Words = ""
    context: Count = 2
    ignore_case: bool = False
    side: Side = "new"


class _List(Record):
    path: _Words = ""


class _Call(Record):
    read: tuple[Any, ...] = ()
    search: tuple[Any, ...] = ()
    list: tuple[Any, ...] = ()


class _Part(NamedTuple):
    """The answer to one request, before it is cut to its share of the call."""

    rows: list[bytes]
    # Takes the number of rows that fit, and gives the note that follows them.
    note: Callable[[int], str]
    is_served: bool = True
    path: str | None = None


class Look:
    """One task's use of the tool. Calls come one at a time."""

    def __init__(self, view: View, budget: Budget) -> None:
        self._view = view
        self._calls_left, self._bytes_left = budget.calls, budget.bytes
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
            paths=tuple(dict.fromkeys(part.path for part in parts if part.path)),
        )

    def _has_budget(self) -> bool:
        return self._calls_left > 0 and self._bytes_left >= 8 * _NOTE_BYTES

    def _serve(self, call: _Call) -> tuple[str, list[_Part]]:
        asked = [
            (kind, request) for kind in SCHEMA["properties"] for request in getattr(call, kind)
        ]
        if not asked:
            raise refusal("Give at least one of read, search and list.")
        room = min(self._bytes_left, CALL_BYTES) - _NOTE_BYTES
        taken = asked[: room // (4 * _NOTE_BYTES)]
        titles = [_title(kind, request) for kind, request in taken]
        parts = [self._part(kind, request) for kind, request in taken]
        room -= sum(len(title.encode()) + _NOTE_BYTES for title in titles)
        # The smallest goes first, so that what it does not need is shared among the others.
        texts = [""] * len(parts)
        order = sorted(range(len(parts)), key=lambda n: sum(map(len, parts[n].rows)))
        for done, n in enumerate(order):
            shown = _fitting(parts[n].rows, room // (len(parts) - done))
            room -= sum(map(len, shown))
            note = parts[n].note(len(shown))
            texts[n] = titles[n] + b"".join(shown).decode() + (f"[{note}]\n" if note else "")
            if parts[n].rows and not shown:
                parts[n] = parts[n]._replace(path=None)
        if left_out := len(asked) - len(taken):
            texts.append(f"[Left out: the last {count(left_out, 'request')}. Ask again.]\n")
        return "".join(texts), parts

    def _part(self, kind: str, request: object) -> _Part:
        try:
            if kind == "read":
                return self._read(_convert(request, _Read))
            if kind == "search":
                return self._search(_convert(request, _Search))
            return self._list(_convert(request, _List))
        except (ReviewWaveError, OSError, ValueError) as error:
            cause = self._view.masked(one_line(str(error)))[: 2 * _NOTE_BYTES]
            if not isinstance(error, BadInput) and getattr(error, "code", "") != "search-too-slow":
                self._trouble = cause
            return _Part([f"{cause}\n".encode()], lambda _: "", is_served=False)

    def _read(self, asked: _Read) -> _Part:
        path = _normal(asked.path)
        file, start = self._view.file(asked.side, path), max(asked.start_line, 1)
        lines = file.lines
        is_symlink = self._view.is_symlink(asked.side, path)
        if not lines:
            return _Part([], lambda _: "The file is empty.", path=path)
        if start > len(lines):
            raise refusal(f"start_line is past the end: the file has {count(len(lines), 'line')}.")
        if (end := min(asked.end_line, len(lines))) < start:
            raise refusal("end_line is before start_line.")

        def row(number: int) -> str:
            line, most = lines[number - 1], CALL_BYTES // 8
            rest = f" [Left out: {len(line) - most:,} more characters. Search shows any part.]"
            return f"{number}| {line[:most]}{rest * (len(line) > most)}"

        def note(shown: int) -> str:
            if is_symlink:
                return "A symlink. This is the name of its target."
            total = f"The file has {count(len(lines), 'line')}."
            if start + shown > end:
                return total * (shown < len(lines))
            return f"{total} Left out for lack of room: start_line={start + shown} end_line={end}."

        escapes = f" {ESCAPES}" * has_unreadable_bytes(file.raw)
        rows = _encoded_rows(map(row, range(start, end + 1)), CALL_BYTES)
        return _Part(rows, lambda shown: (note(shown) + escapes).lstrip(), path=path)

    def _search(self, asked: _Search) -> _Part:
        places: list[tuple[str, int]] = []

        def rows() -> Iterator[str]:
            for path, lines, hits, has_escapes in files:
                around = min(asked.context, _MAX_CONTEXT)
                places.append((path, min(hits)))
                yield one_line(path) + f" [{ESCAPES}]" * has_escapes
                last = 0
                for hit in hits:
                    first, end = max(hit - around, last + 1), min(hit + around, len(lines))
                    for last in range(first, end + 1):
                        places.append((path, last))
                        mark = ":" if last in hits else "|"
                        yield f"{last}{mark} {_excerpt(lines[last - 1], hits.get(last, 0))}"

        scope = _normal(asked.path)
        with closing(
            self._view.search(asked.side, asked.pattern, scope, asked.ignore_case)
        ) as files:
            found = _encoded_rows(rows(), LIST_BYTES)

        def note(shown: int) -> str:
            if shown == len(places):
                return "" if shown else _NO_MATCH
            path, line = places[shown]
            rest = f"all from {self._view.masked(one_line(path))[-100:]} line {line} on"
            return f"Left out: {rest}. Narrow the path or pattern, or give context=0."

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

        return _Part(_encoded_rows(chain(names, map(self._file_row, files)), LIST_BYTES), note)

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
    if path.startswith(("/", "~/")) or ".." in path.split("/"):
        raise refusal("That path is outside the tree. Give it from the repository root, without ..")
    return "/".join(part for part in path.split("/") if part not in ("", "."))


def _title(kind: str, request: object) -> str:
    given = request if isinstance(request, dict) else {}
    words = [str(given[name]) for name in ("pattern", "path") if given.get(name)]
    old = " (old)" * (given.get("side") == "old")
    return f"## {kind} {one_line(' in '.join(words))[:100]}".rstrip() + f"{old}\n"


def _excerpt(line: str, column: int) -> str:
    start = max(column - _LINE_CHARACTERS // 2, 0) if len(line) > _LINE_CHARACTERS else 0
    end = start + _LINE_CHARACTERS
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def _encoded_rows(rows: Iterable[str], room: int) -> list[bytes]:
    return _fitting((f"{row}\n".encode() for row in rows), room)


def _fitting(rows: Iterable[bytes], room: int) -> list[bytes]:
    """Take rows while they fit, reading at most one more from the iterator."""
    taken = []
    for row in rows:
        if (room := room - len(row)) < 0:
            break
        taken.append(row)
    return taken
