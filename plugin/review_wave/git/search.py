"""Searching a frozen tree with `git grep`, in bounded time."""

import os
import re
import sys
import threading
from collections.abc import Iterator
from typing import IO, NamedTuple, cast

from review_wave.errors import BadInput, Stopped
from review_wave.git.process import Git, from_git

MAX_SECONDS = 20.0
# A POSIX engine copies what is repeated, so nested counts multiply into gigabytes.
MAX_ELEMENTS = 1_000

_CHUNK = 65_536
_CLASSES = {"d": "0-9", "s": "[:space:]", "w": "[:alnum:]_"}
_ELEMENT = r"\\.|\[\^?\]?(?>(?:\[:\w+:\]|\\.|[^\]])*)\]|\(\?:?|(?:[*+?]|\{[\d,]+\})\??|."


class Hit(NamedTuple):
    path: str
    line: int
    column: int  # in bytes, from 1


class Search:
    """A running `git grep`, which yields its hits in order. Use it as a context manager."""

    def __init__(self, git: Git, tree: str, pattern: str, path: str, ignore_case: bool) -> None:
        self._tree = tree
        git = git._replace(settings={"core.attributesFile": os.devnull})
        self._job = git.using(GIT_LITERAL_PATHSPECS="0").start(
            *(
                "grep",
                "-z",
                "--text",
                "--extended-regexp",
                "--line-number",
                "--column",
                "--no-color",
            ),
            *("--no-textconv", "--no-recurse-submodules", *(["-i"] if ignore_case else [])),
            *("-e", _posix(pattern), tree, "--", *_pathspecs(path)),
        )
        self._expired = False
        self._timer = threading.Timer(MAX_SECONDS, self.stop)
        self._timer.daemon = True
        self._timer.start()

    def __enter__(self) -> "Search":
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._job.close()

    def stop(self) -> None:
        """End the search, from any thread."""
        self._expired = True
        self._job.process.kill()
        self._job.process.wait()

    def __iter__(self) -> Iterator[Hit]:
        output, record = cast(IO[bytes], self._job.process.stdout), b""
        while not self._expired and (part := output.readline(_CHUNK)):
            record += part
            if record.count(b"\0") < 3:  # the file's name holds a line break
                continue
            name, line, column, _ = record.split(b"\0", 3)
            yield Hit(from_git(name[len(self._tree) + 1 :]), int(line), int(column))
            while part and not part.endswith(b"\n"):
                part = output.readline(_CHUNK)
            record = b""
        failure = self._job.failure()  # waits for git, and collects what it said
        if self._expired:
            raise Stopped(
                "search-too-slow",
                f"The search was stopped after {MAX_SECONDS:g} seconds.",
                "Give a simpler pattern or a narrower path.",
            )
        if said := re.search(rb"(?s)-e option, '.*': (.*)", self._job.errors):
            raise BadInput("search-pattern", f"Bad pattern: {from_git(said[1].strip())}.")
        # Git reports an object that it cannot read, and then exits as if it held no match.
        if self._job.process.returncode not in (0, 1) or b"error:" in self._job.errors:
            raise failure


def globs(path: str) -> set[str]:
    """Spell a path with `*` in it for git or fnmatch, to match as a pathspec or .gitignore would.

    `*` crosses folders, and `**/` may stand for none. A name without a slash is found at any
    depth, and a folder that matches brings its files.
    """
    if "*" not in path:
        return set()
    # Brackets may be a set of characters, or part of a name such as `[id].js`.
    forms = {path, re.sub(r"[\[?]", r"[\g<0>]", path)}
    forms |= {f for g in forms for f in (g.replace("**/", ""), g if "/" in g else f"*/{g}")}
    return forms | {f"{form}/*" for form in forms}


def _pathspecs(path: str) -> list[str]:
    return [f":(top){glob}" for glob in globs(path)] or [f":(top,literal){path}"]


def plain_words(pattern: str) -> list[str]:
    """The texts that a pattern such as `open\\(|close` stands for. Empty for any other kind."""
    if not re.fullmatch(r"""(?:[\w =:,"'/|-]|\\[.()\[\]])+""", pattern):
        return []
    return pattern.replace("\\", "").split("|")


def _posix(pattern: str) -> str:
    """Spell the usual Perl shorthands for POSIX, which would take them for something else."""
    parts: list[str] = []
    for element in re.findall(_ELEMENT, pattern, re.DOTALL):
        if "\n" in element or re.fullmatch(r"\(\?|\\(?![bdswtDSW])[A-Za-z0-9]", element):
            raise _unsupported(f"{element!r} is not supported")
        if element[0] in "*+?{":
            element = element.removesuffix("?") or "?"  # a lazy repeat finds the same lines
        elif element[0] == "[":
            element = _bracket(element)
        elif element[0] == "\\" and (members := _CLASSES.get(element[1:].lower())):
            element = f"[{'^' if element[1].isupper() else ''}{members}]"
        elif element == r"\b" and sys.platform == "darwin":
            element = "([[:<:]]|[[:>:]])"
        parts.append({"(?:": "(", r"\t": "\t"}.get(element, element))
    if _expanded_size(parts) > MAX_ELEMENTS:
        raise _unsupported("its repeat counts are too large")
    return "".join(parts)


def _expanded_size(elements: list[str]) -> int:
    groups = [[0]]
    for element in elements:
        if element == "(":
            groups.append([0])
        elif element == ")" and len(groups) > 1:
            inner = groups.pop()
            groups[-1].append(sum(inner))
        elif element == "+" or element[0] == "{":
            groups[-1][-1] *= max([2, *map(int, re.findall(r"\d+", element))])
        elif element not in "*?":
            groups[-1].append(1)
    return sum(map(sum, groups))


def _bracket(element: str) -> str:
    """POSIX has no escapes in brackets: `]` must come first, and `-` last."""
    escaped = re.findall(r"\\(.)", element)
    if not escaped:
        return element
    if any(letter.isalnum() and letter not in "dswtrn" for letter in escaped):
        raise _unsupported(f"{element!r} is not supported")
    spelled = {**_CLASSES, "t": "\t", "r": "\r", "n": "", "]": "", "-": ""}
    opening = "[^" if element.startswith("[^") else "["
    inside = re.sub(r"\\(.)", lambda e: spelled.get(e[1], e[1]), element[len(opening) : -1])
    members = "]" * ("]" in escaped) + inside + "-" * ("-" in escaped)
    return f"{opening}{members}]" if members else "."


def _unsupported(cause: str) -> BadInput:
    return BadInput(
        "search-pattern",
        f"Cannot search for this pattern: {cause}.",
        "Match within one line, with no lookaround, inline flag or back-reference.",
    )
