"""The three tools that the parent answers for reviewers, within a budget for each."""

import threading
from collections import Counter
from collections.abc import Collection
from contextlib import closing
from fnmatch import fnmatchcase
from itertools import starmap
from typing import Any, NamedTuple

from review_wave.change import decode, numbered, split_lines
from review_wave.change.redactor import Redactor
from review_wave.errors import ReviewWaveError
from review_wave.git.diff import SUBMODULE, SYMLINK, Version
from review_wave.git.objects import MAX_FILE_BYTES
from review_wave.git.repository import within
from review_wave.git.search import Hit, globs
from review_wave.git.trees import Trees
from review_wave.records.fields import Side
from review_wave.secrets import screen
from review_wave.text import count, one_line, size
from review_wave.wave.pages import NOTE_BYTES, PAGE_BYTES, file_page, list_page
from review_wave.wave.view import View, refusal

MAX_ARGUMENT = 1_000
_SMALLEST_PAGE = 2 * NOTE_BYTES
_HIT_BYTES = 240
_SPENT = "Your tool budget is spent. Call no more tools; answer now, and say what is unchecked."
_NO_MATCH = (
    f"No match. Binary files, sensitive files and files over {size(MAX_FILE_BYTES)} are not "
    "searched, and only plain words match a line with a masked value."
)

_TEXT, _NUMBER, _FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}
_SIDE = {"type": "string", "enum": ["new", "old"]}
_TYPES = {"string": str, "integer": int, "boolean": bool}


def _definition(name: str, purpose: str, required: list[str], **fields: object) -> dict[str, Any]:
    schema = {"type": "object", "properties": {**fields, "side": _SIDE}, "required": required}
    return {"type": "function", "name": name, "description": purpose, "inputSchema": schema}


DEFINITIONS = [
    _definition(
        "read_file",
        "Read numbered lines of a file, by its path from the repository root. "
        "side=old is before the change.",
        ["path"],
        path=_TEXT,
        start_line=_NUMBER,
        end_line=_NUMBER,
        column=_NUMBER,
    ),
    _definition(
        "search",
        "Find lines by extended regular expression. path: a file, folder or glob.",
        ["pattern"],
        pattern=_TEXT,
        path=_TEXT,
        ignore_case=_FLAG,
        offset=_NUMBER,
    ),
    _definition(
        "list_files", "List files. path: a folder or glob.", [], path=_TEXT, offset=_NUMBER
    ),
]


class Reply(NamedTuple):
    success: bool
    text: str
    path: str | None = None  # the file that a successful read_file read


class _Call(NamedTuple):
    path: str = ""
    side: Side = "new"
    start_line: int = 1
    end_line: int = MAX_FILE_BYTES
    column: int = 1
    pattern: str = ""
    ignore_case: bool = False
    offset: int = 0


class Tools:
    def __init__(
        self, trees: Trees, cleared: Collection[str], max_calls: int, max_bytes: int
    ) -> None:
        self._trees = trees
        self._cleared = cleared
        self._max_calls = max_calls
        self._max_bytes = max_bytes
        self._view = View(trees, cleared)
        self._calls = Counter[str]()
        self._bytes = Counter[str]()
        self._locks: dict[str, threading.Lock] = {}

    def answer(self, reviewer: str, tool: str, arguments: object) -> Reply:
        """Never raises. Refusals use up the budget too, except the one that says it is spent."""
        with self._locks.setdefault(reviewer, threading.Lock()):
            self._calls[reviewer] += 1
            left = self._max_bytes - self._bytes[reviewer]
            if self._calls[reviewer] > self._max_calls or left < _SMALLEST_PAGE:
                return Reply(False, _SPENT)
            try:
                answer = self._serve(tool, _parse(tool, arguments), min(left, PAGE_BYTES))
            except ReviewWaveError as error:
                answer = Reply(False, one_line(str(error)))
            except (OSError, ValueError) as error:  # a pipe failed, or was closed under the call
                answer = Reply(False, one_line(f"The repository cannot be read: {error}."))
            # Names of files and git's messages can hold a secret too.
            text = screen(answer.text.encode(), self._cleared).data
            if len(text) > left:
                return Reply(False, _SPENT)
            self._bytes[reviewer] += len(text)
            return answer._replace(text=text.decode())

    def close(self) -> None:
        self._view.close()

    def _serve(self, tool: str, call: _Call, room: int) -> Reply:
        tree = self._trees.tree(call.side)
        if tool == "read_file":
            return Reply(True, self._read(tree, call, room), call.path)
        page = (self._search if tool == "search" else self._list)(tree, call, room)
        return Reply(True, page or ("Nothing more." if call.offset else _NO_MATCH))

    def _read(self, tree: str, call: _Call, room: int) -> str:
        file = self._view.file(tree, call.path)
        lines = split_lines(decode(file.data))
        if not lines:
            return "[The file is empty.]"
        start = max(call.start_line, 1)
        if start > len(lines):
            raise refusal(f"start_line is past the end: the file has {count(len(lines), 'line')}.")
        if call.end_line < start:
            raise refusal("end_line is before start_line.")
        note = "[A symlink. This is the name of its target.]\n" * file.is_symlink
        return note + file_page(lines, start, call.end_line, max(call.column, 1), room)

    def _search(self, tree: str, call: _Call, room: int) -> str:
        with closing(self._view.search(tree, call.pattern, call.path, call.ignore_case)) as hits:
            return list_page(starmap(_hit_row, hits), call.offset, room)

    def _list(self, tree: str, call: _Call, room: int) -> str:
        files, patterns = self._view.listing(tree), globs(call.path)
        if patterns:
            files = [file for file in files if any(fnmatchcase(file.path, p) for p in patterns)]
        elif call.path and not (files := [f for f in files if within(f.path, (call.path,))]):
            raise self._view.absent(tree, call.path)
        if not files:
            return "No files."
        redactor = self._view.redactor()
        if patterns or sum(len(file.path) + 1 for file in files) < PAGE_BYTES // 2:
            return list_page((_file_row(file, redactor) for file in files), call.offset, room)
        return list_page(_overview(files, call.path, redactor), call.offset, room)


def _parse(tool: str, arguments: object) -> _Call:
    """Codex does not hold arguments to the schema, and jsonschema is slow to import."""
    schemas = {definition["name"]: definition["inputSchema"] for definition in DEFINITIONS}
    if tool not in schemas:
        raise refusal(f"There is no such tool. The tools are {', '.join(schemas)}.")
    fields = schemas[tool]["properties"]
    if not isinstance(arguments, dict) or not arguments.keys() <= fields.keys():
        raise refusal(f"{tool} takes an object with only these keys: {', '.join(fields)}.")
    given = {name: value for name, value in arguments.items() if value not in (None, "")}
    for name, value in given.items():
        kind, choices = fields[name]["type"], fields[name].get("enum")
        if type(value) is not _TYPES[kind] or (choices and value not in choices):
            raise refusal(f"{name} must be {' or '.join(choices or [f'of type {kind}'])}.")
        if isinstance(value, int) and not 0 <= value < 2**53:
            raise refusal(f"{name} is negative or too large.")
        if isinstance(value, str) and (len(value) > MAX_ARGUMENT or not _is_text(value)):
            raise refusal(f"{name} must be text of at most {MAX_ARGUMENT} characters.")
    if missing := [name for name in schemas[tool]["required"] if name not in given]:
        raise refusal(f"{tool} needs {missing[0]}.")
    path = given.get("path", "")
    if path.startswith(("/", "~/")) or ".." in path.split("/"):
        raise refusal("That path is outside the tree. Give it from the repository root, without ..")
    given["path"] = "/".join(part for part in path.split("/") if part not in ("", "."))
    return _Call(**given)


def _is_text(value: str) -> bool:
    return not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in value)


def _hit_row(hit: Hit, line: bytes) -> str:
    start = max(hit.column - _HIT_BYTES // 2, 0) if len(line) > _HIT_BYTES else 0
    end = start + _HIT_BYTES
    text = "…" * (start > 0) + decode(line[start:end]) + "…" * (end < len(line))
    return f"{one_line(hit.path)}:{numbered([text], hit.line)[:-1]}"


def _file_row(file: Version, redactor: Redactor) -> str:
    kinds = {SYMLINK: " (symlink)", SUBMODULE: " (submodule)"}
    note = " (withheld)" if redactor.withheld(file.path) else kinds.get(file.mode, "")
    return one_line(file.path) + note


def _overview(files: list[Version], folder: str, redactor: Redactor) -> list[str]:
    """A large folder: each folder directly in it with its count, then its own files."""
    ends = [(file, file.path.find("/", len(folder) + 1)) for file in files]
    folders = Counter(file.path[:end] for file, end in ends if end >= 0)
    return [
        *(f"{one_line(name)}/ ({count(number, 'file')})" for name, number in folders.items()),
        *(_file_row(file, redactor) for file, end in ends if end < 0),
    ]
