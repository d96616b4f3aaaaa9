"""Codex's JSON lines, decoded within a size limit."""

import json
from collections.abc import Iterator
from typing import Any

from review_wave import limits
from review_wave.hosts.codex.faults import Fault

Frame = dict[str, Any]


def encode(frame: Frame) -> bytes:
    text = json.dumps(frame, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace") + b"\n"


class Decoder:
    def __init__(self, limit: int = limits.FRAME) -> None:
        self._limit = limit
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> Iterator[Frame]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._keep(end)
            line, self._pending = self._pending, bytearray()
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
