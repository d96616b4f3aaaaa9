"""A Codex command that is fed, read and ended without ever blocking past a deadline."""

import os
import selectors
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

from review_wave import processes
from review_wave.errors import Stopped
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.program import start

_KEPT_ERRORS = 16 * 1024


class Deadline(NamedTuple):
    deadline: float  # on the monotonic clock
    interruption: processes.Interruption

    def check(self) -> None:
        self.interruption.check()
        if time.monotonic() > self.deadline:
            raise Stopped("deadline-exceeded", "Codex did not finish in time.", "Raise --timeout.")


class Command:
    """Starts at once. Leaving the `with` block ends it and everything that it started."""

    def __init__(self, argv: list[str], folder: Path) -> None:
        self._process = start(argv, folder, stderr=subprocess.PIPE)
        pipes = self._process.stdin, self._process.stdout, self._process.stderr
        self._pipes = cast(tuple[IO[bytes], IO[bytes], IO[bytes]], pipes)
        self._errors = b""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        is_gone = processes.stop(self._process, grace=0)
        for pipe in self._pipes:
            pipe.close()
        if not is_gone:
            raise Fault("cleanup-unproven")

    @property
    def status(self) -> int | None:
        return self._process.poll()

    @property
    def complaint(self) -> str:
        """The line of standard error that best explains a failure. Others may quote settings."""
        said = self._errors.decode(errors="replace").strip().splitlines()
        lines = [line for line in said if not line.startswith("note:")] or [""]
        blamed = (line for line in lines if line.lower().startswith(("error", "bwrap", "sandbox")))
        return next(blamed, lines[-1])

    def output(self, patience: Deadline, text: bytes = b"") -> Iterator[bytes]:
        """Write `text` to its input, and yield its output until it has exited."""
        feed, out, errors = self._pipes
        unsent = memoryview(text)
        with selectors.PollSelector() as selector:
            for pipe in self._pipes:
                os.set_blocking(pipe.fileno(), False)
                wanted = selectors.EVENT_WRITE if pipe is feed else selectors.EVENT_READ
                selector.register(pipe, wanted, pipe)
            while True:
                patience.check()
                # Its children may keep the pipes open, so the end is its exit and not theirs.
                has_exited = self.status is not None
                ready = selector.select(0.02 if selector.get_map() and not has_exited else 0.001)
                if has_exited and not ready:
                    return
                for key, _ in ready:
                    if key.data is feed:
                        try:
                            unsent = unsent[feed.write(unsent) or 0 :]
                        except BrokenPipeError:
                            unsent = unsent[:0]  # Its exit status will say why.
                        if not unsent:
                            selector.unregister(feed)
                            feed.close()
                    elif not (chunk := key.data.read(1 << 18)):
                        selector.unregister(key.data)
                    elif key.data is errors:
                        self._errors = (self._errors + chunk)[-_KEPT_ERRORS:]
                    elif key.data is out:
                        yield chunk
