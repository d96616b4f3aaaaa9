"""Showing what the reviewers are doing: live lines on a terminal, a few plain ones elsewhere."""

import io
import logging
import os
import threading
import time
from contextlib import suppress
from typing import NamedTuple, Self, TextIO

from review_wave.text import count, one_line

_FRAME_SECONDS = 0.25
_HEARTBEAT_SECONDS = 30.0


class _Row(NamedTuple):
    name: str
    is_gate: bool
    state: str
    files_read: int
    tokens: int
    started: float
    updated: float

    @property
    def ended(self) -> bool:
        return self.state in ("done", "failed")

    def figures(self, now: float) -> str:
        clock = _clock((self.updated if self.ended else now) - self.started)
        read = f"  {count(self.files_read, 'more file')} read" * bool(self.files_read)
        return clock + ("" if self.is_gate else f"{read}  {count(self.tokens, 'token')} in+out")


class Progress:
    """One thread does all the writing, so a slow or closed stream never holds up a review."""

    def __init__(self, stream: TextIO, waves: int = 1) -> None:
        self._stream, self._waves = stream, waves
        self._lock = threading.Lock()
        self._active: dict[tuple[int, str], _Row] = {}
        # Rows as they started or ended, not yet written.
        self._events: list[_Row] = []
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write, daemon=True)
        # A warning waits for the end, since live lines would be drawn over it.
        self._held = logging.StreamHandler(io.StringIO())

    def __enter__(self) -> Self:
        logging.root.addHandler(self._held)
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        logging.root.removeHandler(self._held)
        self._closing.set()
        self._writer.join(timeout=2)

    def update(self, wave: int, role: str, state: str, files_read: int, tokens: int) -> None:
        """Note the state of a reviewer, or with wave 0 of a gate or a script."""
        now = time.monotonic()
        where = f"wave {wave} of {self._waves} " if wave and self._waves > 1 else ""
        with self._lock:
            before = self._active.get((wave, role))
            started = before.started if before else now
            row = _Row(where + one_line(role), not wave, state, files_read, tokens, started, now)
            if before and before.ended and row.ended:
                return
            if before is None or before.ended or row.ended:
                self._events.append(row)
            self._active[wave, role] = row

    def _write(self) -> None:
        # AttributeError: sys.stderr is None in a process that was started without one.
        with suppress(OSError, ValueError, AttributeError):
            live = self._stream.isatty() and os.environ.get("TERM") != "dumb"
            began = last_beat = time.monotonic()
            drawn, closing = 0, False
            while not closing:
                closing, now = self._closing.wait(_FRAME_SECONDS), time.monotonic()
                with self._lock:
                    events, self._events = self._events, []
                    active = [row for row in self._active.values() if not row.ended]
                if live:
                    output, drawn = self._frame(events, active, drawn, now)
                else:
                    output = "".join(_event(row, now) for row in events)
                    if active and now - last_beat >= _HEARTBEAT_SECONDS:
                        output += _heartbeat(active, now - began)
                    last_beat = now if output else last_beat
                if output := output + self._held.stream.getvalue() * closing:
                    self._stream.write(output)
                    self._stream.flush()

    def _frame(
        self, events: list[_Row], active: list[_Row], drawn: int, now: float
    ) -> tuple[str, int]:
        """Ended rows scroll away above the live ones, which are drawn over each time."""
        columns, height = os.get_terminal_size(self._stream.fileno())
        active = active[: max((height or 24) - 2, 1)]
        lines = [
            # A line that wrapped would throw off the count of lines to go back over.
            f"{row.name:<{29 if self._waves > 1 else 20}} {row.state:<9} {row.figures(now)}"[
                : (columns or 80) - 1
            ]
            + "\n"
            for row in [*(row for row in events if row.ended), *active]
        ]
        return (f"\r\x1b[{drawn}A\x1b[J" if drawn else "") + "".join(lines), len(active)


def _event(row: _Row, now: float) -> str:
    return f"{row.name}: {f'{row.state}  {row.figures(now)}' if row.ended else 'started'}\n"


def _heartbeat(active: list[_Row], seconds: float) -> str:
    states = [row.state for row in active]
    counts = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    return f"{_clock(seconds)} {counts}; {count(sum(row.tokens for row in active), 'token')}\n"


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
