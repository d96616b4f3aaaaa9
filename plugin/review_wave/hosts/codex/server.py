"""One `codex app-server` process, and the loop that writes to it and reads from it."""

import io
import json
import os
import selectors
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, cast

from review_wave import limits, processes
from review_wave.hosts.base import Frame
from review_wave.hosts.codex.faults import Fault, rejected_request
from review_wave.hosts.codex.lockdown import NEUTRAL_FOLDER, process_options
from review_wave.hosts.codex.program import start

# No request of ours waits for a model, so silence for this many seconds is a stall.
REPLY_SECONDS = 60
_MAX_ENTRIES = 10_000


def encode(frame: Frame) -> bytes:
    text = json.dumps(frame, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace") + b"\n"


class Decoder:
    """Decodes JSON lines within a size limit."""

    def __init__(self, limit: int = limits.FRAME) -> None:
        self._limit = limit
        self._pending, self._has_begun = bytearray(), False

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._keep(end)
            line, self._pending = self._pending, bytearray()
            self._has_begun |= line.startswith(b"{")
            if not self._has_begun:
                continue  # A wrapper's banner.
            try:
                frame = json.loads(line.decode())
            except (ValueError, RecursionError):
                frame = None
            if not isinstance(frame, dict):
                raise Fault("app-server-frame-invalid")
            yield frame
        self._keep(rest)

    def _keep(self, part: bytes) -> None:
        if len(self._pending) + len(part) > self._limit:
            raise Fault("app-server-frame-too-large")
        self._pending += part


class Server:
    """The process. Its pipes never block, so a stall cannot hold us past the deadline."""

    def __init__(self, codex: str, settings: dict[str, Any]) -> None:
        argv = [codex, "app-server", *process_options(settings)]
        self._process = start(argv, NEUTRAL_FOLDER, stderr=subprocess.DEVNULL)
        self._input = cast(IO[bytes], self._process.stdin)
        self._output = cast(IO[bytes], self._process.stdout)
        # Lets a tool worker end the loop's wait as soon as it has queued an answer.
        woken, wake = os.pipe()
        self._woken, self._wake = io.FileIO(woken), io.FileIO(wake, "w")
        for pipe in (self._input, self._output, self._wake):
            os.set_blocking(pipe.fileno(), False)
        self._decoder = Decoder()
        self._unsent: deque[memoryview] = deque()
        self._awaited: dict[int, tuple[str, Callable[[Any], object], bool]] = {}
        self._requests = 0
        self._is_deaf = False
        self._is_gone: bool | None = None

    @property
    def is_idle(self) -> bool:
        return not self._awaited

    def request(
        self, method: str, params: Frame, then: Callable[[Any], object], may_fail: bool = False
    ) -> None:
        """Queue a request; `then` gets the result, in order with the events around it."""
        self._requests += 1
        self._awaited[self._requests] = method, then, may_fail
        self.send({"id": self._requests, "method": method, "params": params})

    def list_all(self, method: str, params: Frame, then: Callable[[list[Frame]], object]) -> None:
        """Request every page of a list."""
        entries: list[Frame] = []

        def page(result: Frame) -> None:
            entries.extend(result["data"])
            if not result.get("nextCursor"):
                then(entries)
            elif result["data"] and len(entries) < _MAX_ENTRIES:
                self.request(method, params | {"cursor": result["nextCursor"]}, page)
            else:
                raise Fault("app-server-frame-invalid", f"{method} has no last page")

        self.request(method, params | {"limit": 500}, page)

    def send(self, frame: Frame) -> None:
        """Queue a frame. Any thread may call this."""
        self._unsent.append(memoryview(encode(frame)))
        with suppress(OSError, ValueError):  # The wave is over.
            self._wake.write(b".")

    def flush(self) -> None:
        try:
            while self._unsent and (sent := self._input.write(self._unsent[0])):
                self._unsent[0] = self._unsent[0][sent:]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except BrokenPipeError:
            self._is_deaf = True  # Its last words, or its exit, may say why.

    def pump(
        self,
        until: Callable[[], bool],
        receive: Callable[[Frame], None],
        deadline: float,
        interruption: processes.Interruption,
    ) -> None:
        last_idle = time.monotonic()
        with selectors.PollSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            selector.register(self._woken, selectors.EVENT_READ)
            while not until():
                interruption.check()
                self.flush()
                now = time.monotonic()
                if self.is_idle and not self._unsent:
                    last_idle = now
                if now > min(deadline, last_idle + REPLY_SECONDS):
                    late = "deadline-exceeded" if self.is_idle else "app-server-stalled"
                    raise Fault("app-server-not-reading" if self._unsent else late)
                if is_blocked := bool(self._unsent and not self._is_deaf):
                    selector.register(self._input, selectors.EVENT_WRITE)
                ready = {key.fd for key, _ in selector.select(0.05)}
                if is_blocked:
                    selector.unregister(self._input)
                if self._woken.fileno() in ready:
                    self._woken.read(4096)
                # A child of a dead host may keep its output open.
                has_exited = self._process.poll() is not None
                if not self._read(receive) and (has_exited or self._output.fileno() in ready):
                    raise Fault("app-server-exited")

    def close(self, receive: Callable[[Frame], None] | None = None) -> bool:
        """End the process, pass on its last frames, and say whether all its family is gone."""
        if self._is_gone is None:
            self._is_gone = processes.stop(self._process)
            try:
                while receive and self._is_gone and self._read(receive):
                    pass
            finally:
                for pipe in (self._output, self._wake, self._woken):
                    pipe.close()
        return self._is_gone

    def _read(self, receive: Callable[[Frame], None]) -> bool:
        chunk = self._output.read(1 << 18) or b""
        for frame in self._decoder.feed(chunk):
            if "method" in frame:
                receive(frame)
                continue
            if type(frame.get("id")) is not int or frame["id"] not in self._awaited:
                raise Fault("app-server-frame-invalid", "a reply to no request")
            method, then, may_fail = self._awaited.pop(frame["id"])
            if "error" in frame and may_fail:
                continue
            if "error" in frame:
                raise rejected_request(method, frame["error"])
            try:
                then(frame["result"])
            except (KeyError, TypeError, AttributeError):
                raise Fault("app-server-frame-invalid", f"the reply to {method}") from None
        return bool(chunk)
