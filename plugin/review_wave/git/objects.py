"""Reading any number of objects through one git process."""

import os
import posixpath
import re
import select
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple, cast

from review_wave.git.process import Git
from review_wave.secrets import sensitive_name
from review_wave.text import size

MAX_FILE_BYTES = 4_000_000
_MAX_LINKS = 8


class Stored(NamedTuple):
    id: str
    kind: str
    size: int
    content: bytes | None  # None for a blob over the limit


class _Entry(NamedTuple):
    blob: str
    is_link: bool


class Reader:
    """A running `git cat-file --batch`. Use it as a context manager."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._start()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self._job.close()

    def fetch(self, names: list[str]) -> Iterator[Stored | None]:
        """The object for each name, if any. Read to the end before asking again."""
        requests = [os.fsencode(self._one_line(name)) for name in names]
        self._send(requests)
        for number in range(1, len(requests) + 1):
            found = self._answer()
            if found and found.content is None:  # a new process costs less than hearing it out
                self._job.close()
                self._start()
                self._send(requests[number:])
            yield found

    def files(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of the paths that are blobs within the limit."""
        return self._contents(self._locate(tree, paths))

    def followed(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Like `files`, through symlinks that stay in the tree and lead to no sensitive file."""
        found, targets = {}, {path: path for path in paths}
        for _ in range(_MAX_LINKS):
            entries = self._locate(tree, targets.values()) if targets else {}
            contents, pending, targets = self._contents(entries), targets, {}
            for path, target in pending.items():
                if target not in contents or sensitive_name(target):
                    continue
                if entries[target].is_link:
                    link = posixpath.join(posixpath.dirname(target), os.fsdecode(contents[target]))
                    targets[path] = posixpath.normpath(link)
                else:
                    found[path] = contents[target]
        return found

    def _contents(self, entries: dict[str, _Entry]) -> dict[str, bytes]:
        blobs = self.fetch([entry.blob for entry in entries.values()])
        return {
            path: blob.content
            for path, blob in zip(entries, blobs, strict=True)
            if blob and blob.content is not None
        }

    def _one_line(self, name: str) -> str:
        """Before git 2.38 a request is a line, so a TREE:PATH that is not one goes by its id."""
        if "\n" not in name and "\r" not in name and "\0" not in name:
            return name
        tree, _, path = name.partition(":")
        entry = self._locate(tree, [path]).get(path) if path else None
        return entry.blob if entry else ""

    def _locate(self, tree: str, paths: Iterable[str]) -> dict[str, _Entry]:
        """Walk down a level at a time. For each TREE:PATH, git would read every folder again."""
        entry = re.compile(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2))
        found = {}
        level = [(tree, [(path, name) for path in set(paths) if (name := _encoded(path))])]
        while level:
            deeper = []
            folders = self.fetch([folder for folder, _ in level])
            for (_, wanted), folder in zip(level, folders, strict=True):
                rows = entry.findall((folder and folder.content) or b"")
                entries = {name: (mode, raw) for mode, name, raw in rows}
                beneath: dict[bytes, list[tuple[str, bytes]]] = {}
                for path, rest in wanted:
                    name, _, rest = rest.partition(b"/")
                    mode, raw = entries.get(name, (b"", b""))
                    if rest and mode.endswith(b"40000"):
                        beneath.setdefault(name, []).append((path, rest))
                    elif not rest and mode.startswith((b"100", b"120")):
                        found[path] = _Entry(raw.hex(), mode.startswith(b"120"))
                deeper += [(entries[name][1].hex(), inside) for name, inside in beneath.items()]
            level = deeper
        return dict(sorted(found.items()))

    def _start(self) -> None:
        self._job = self._git.start("cat-file", "--batch")
        self._output = cast(IO[bytes], self._job.process.stdout)

    def _send(self, requests: list[bytes]) -> None:
        pipe = cast(IO[bytes], self._job.process.stdin)

        lines = b"\n".join([*requests, b""])

        def feed() -> None:
            with suppress(OSError, ValueError):  # git has ended, which the reading side reports
                pipe.write(lines)
                pipe.flush()

        # More than the pipe is sure to hold could block us while git waits for us to read.
        if len(lines) > select.PIPE_BUF:
            threading.Thread(target=feed, daemon=True).start()
        else:
            feed()

    def _answer(self) -> Stored | None:
        header = self._output.readline()
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        if header.endswith(b"\n"):
            name, kind, length = header.decode().split()
            if kind == "blob" and int(length) > MAX_FILE_BYTES:
                return Stored(name, kind, int(length), None)
            content = self._output.read(int(length))
            if self._output.read(1):
                return Stored(name, kind, len(content), content)
        raise self._job.failure()


def too_large(length: int) -> str:
    return f"{size(length)}, over the limit of {size(MAX_FILE_BYTES)} for one file"


def _encoded(path: str) -> bytes | None:
    """None for a name that only a malformed tree could hold."""
    with suppress(UnicodeEncodeError):
        if {"", ".", ".."}.isdisjoint(path.split("/")):
            return os.fsencode(path)
    return None
