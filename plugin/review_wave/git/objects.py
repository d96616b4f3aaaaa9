"""Reading any number of objects through one git process."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple, cast

from review_wave.git.process import Git
from review_wave.text import size

MAX_FILE_BYTES = 4_000_000


class Stored(NamedTuple):
    id: str
    kind: str
    size: int
    content: bytes | None  # None when it is over the limit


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
        """The object that each name stands for, if any. Read to the end before asking again."""
        requests = [os.fsencode(name) for name in names]
        self._send(requests)
        for number, request in enumerate(requests, 1):
            found = self._answer(request)
            if found and found.content is None:  # a new process costs less than hearing it out
                self._job.close()
                self._start()
                self._send(requests[number:])
            yield found

    def files(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = [path for path in dict.fromkeys(paths) if _can_be_in_a_tree(path)]
        found = self.fetch([f"{tree}:{path}" for path in wanted])
        return {
            path: blob.content
            for path, blob in zip(wanted, found, strict=True)
            if blob and blob.kind == "blob" and blob.content is not None
        }

    def _start(self) -> None:
        self._job = self._git.start("cat-file", "--batch", "-z")
        self._output = cast(IO[bytes], self._job.process.stdout)

    def _send(self, requests: list[bytes]) -> None:
        pipe = cast(IO[bytes], self._job.process.stdin)

        def feed() -> None:
            with suppress(OSError, ValueError):  # git has ended, which the reading side reports
                pipe.write(b"\0".join([*requests, b""]))
                pipe.flush()

        threading.Thread(target=feed, daemon=True).start()

    def _answer(self, request: bytes) -> Stored | None:
        header = self._output.readline()
        if b"\n" in request and request.startswith(header):  # git echoes a name that it lacks
            header += b"".join(self._output.readline() for _ in range(request.count(b"\n")))
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        if header.endswith(b"\n"):
            name, kind, length = header.decode().split()
            if int(length) > MAX_FILE_BYTES:
                return Stored(name, kind, int(length), None)
            content = self._output.read(int(length))
            if self._output.read(1):
                return Stored(name, kind, len(content), content)
        self._job.errors = cast(IO[bytes], self._job.process.stderr).read()
        self._job.process.wait()
        raise self._job.failure()


def too_large(length: int) -> str:
    return f"{size(length)}, over the limit of {size(MAX_FILE_BYTES)} for one file"


def _can_be_in_a_tree(path: str) -> bool:
    """Git would take "./" and "../" as relative to its own directory, or die of them."""
    try:
        return b"\0" not in os.fsencode(path) and {"", ".", ".."}.isdisjoint(path.split("/"))
    except UnicodeEncodeError:
        return False
