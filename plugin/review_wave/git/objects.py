"""Reading any number of objects through one git process."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, cast

from review_wave.errors import Stopped
from review_wave.git.process import Git

MAX_FILE_BYTES = 4_000_000


class Reader:
    """A running `git cat-file --batch`. Use it as a context manager."""

    def __init__(self, git: Git) -> None:
        self._job = git.start("cat-file", "--batch", "-z")
        self._input = cast(IO[bytes], self._job.process.stdin)
        self._output = cast(IO[bytes], self._job.process.stdout)

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self._job.__exit__()

    def fetch(self, names: list[str], kind: str) -> Iterator[tuple[str, bytes] | None]:
        """Each name's id and content; None if it is missing, of another kind or too large."""
        requests = [os.fsencode(name) for name in names]
        feeder = threading.Thread(target=self._feed, args=(requests,), daemon=True)
        feeder.start()
        for request in requests:
            yield self._answer(request, kind.encode())
        feeder.join()

    def files(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = [path for path in dict.fromkeys(paths) if _can_be_in_a_tree(path)]
        found = self.fetch([f"{tree}:{path}" for path in wanted], "blob")
        return {path: blob[1] for path, blob in zip(wanted, found, strict=True) if blob}

    def _feed(self, requests: list[bytes]) -> None:
        with suppress(OSError, ValueError):  # git has ended, which the reading side reports
            self._input.write(b"\0".join([*requests, b""]))
            self._input.flush()

    def _answer(self, request: bytes, kind: bytes) -> tuple[str, bytes] | None:
        header = self._output.readline()
        if b"\n" in request and request.startswith(header):  # git echoes a name that it lacks
            header += b"".join(self._output.readline() for _ in range(request.count(b"\n")))
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        if not header.endswith(b"\n"):
            raise self._failure()
        name, found, size = header.split()
        wanted = found == kind and int(size) <= MAX_FILE_BYTES
        content = self._output.read(int(size)) if wanted else b""
        left = int(size) + 1 - len(content)
        while left:
            if not (passed := self._output.read(min(left, 1 << 20))):
                raise self._failure()
            left -= len(passed)
        return (name.decode(), content) if wanted else None

    def _failure(self) -> Stopped:
        self._job.errors = cast(IO[bytes], self._job.process.stderr).read()
        self._job.process.wait()
        return self._job.failure()


def _can_be_in_a_tree(path: str) -> bool:
    """Git would take "./" and "../" as relative to its own directory, or die of them."""
    try:
        return b"\0" not in os.fsencode(path) and {"", ".", ".."}.isdisjoint(path.split("/"))
    except UnicodeEncodeError:
        return False
