"""One `claude -p` process in an empty folder, and its JSON lines."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from review_wave import limits, processes
from review_wave.hosts.base import Frame, Task
from review_wave.hosts.claude import lockdown
from review_wave.hosts.claude.faults import Fault

_HARMLESS = {
    *("system/ui_invalidate", "system/status", "system/informational", "system/thinking_tokens"),
    *("system/session_state_changed", "system/notification", "rate_limit_event", "keep_alive"),
}
# If we are killed, Claude Code would go on paying for responses. So a shell waits beside it for
# the end of a pipe that only we hold, and then ends their group. The pipe comes in as stderr.
_GUARDED = ("/bin/sh", "-c", '{ read _ <&2; kill -9 0; } >/dev/null & exec "$@" 2>/dev/null', "sh")


class Process:
    """Reading and writing block. Another thread ends the wait by calling `close`."""

    def __init__(self, claude: str, task: Task | None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="review-wave-")
        watched, self._lifeline = os.pipe()
        try:
            self._child = subprocess.Popen(
                [*_GUARDED, claude, *lockdown.options(task)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=watched,
                bufsize=0,
                cwd=self._folder.name,
                env=lockdown.environment(),
                start_new_session=True,
            )
        except OSError as error:
            self._release()
            raise Fault("claude-exited", error.strerror or "") from None
        finally:
            os.close(watched)
        self._input = cast(IO[bytes], self._child.stdin)
        self._output = open(cast(IO[bytes], self._child.stdout).fileno(), "rb", closefd=False)  # noqa: SIM115

    def send(self, frame: Frame) -> None:
        rest = memoryview(json.dumps(frame, ensure_ascii=False).encode(errors="replace") + b"\n")
        try:
            while rest:
                rest = rest[self._input.write(rest) :]
        except (OSError, ValueError):
            raise Fault("claude-exited") from None

    def receive(self) -> tuple[str, Frame]:
        """Give the next frame that matters, and its kind."""
        while line := self._output.readline(limits.FRAME):
            try:
                frame = json.loads(line)
                kind = f"system/{frame['subtype']}" if frame["type"] == "system" else frame["type"]
            except (ValueError, RecursionError, KeyError, TypeError):
                raise Fault("claude-frame-rejected", "not a protocol message") from None
            if str(kind) not in _HARMLESS:
                return str(kind), frame
        raise Fault("claude-exited")

    def ask(self, subtype: str, **fields: object) -> Frame:
        """Make a control request, which calls no model."""
        request = {"subtype": subtype, **fields}
        self.send({"type": "control_request", "request_id": subtype, "request": request})
        kind, frame = self.receive()
        if kind != "control_response":
            raise rejected(kind)
        if frame["response"]["subtype"] != "success":
            raise Fault("claude-frame-rejected", f"it refused {subtype}")
        return cast(Frame, frame["response"].get("response"))

    def context(self) -> Frame:
        # In full detail, this would ask the provider to count tokens.
        return self.ask("get_context_usage", detail="summary")

    def kill(self) -> None:
        with suppress(OSError):
            self._child.kill()

    def close(self) -> bool:
        """End the process, and say whether all its family is gone."""
        is_gone = processes.stop(self._child, grace=0.1)
        self._release()
        return is_gone

    def _release(self) -> None:
        os.close(self._lifeline)
        self._folder.cleanup()


def rejected(kind: str) -> Fault:
    if kind.startswith("system/hook_"):
        return Fault("control-not-applied", "hooks")
    if kind == "system/compact_boundary":
        return Fault("context-compacted")
    is_name = len(kind) < 60 and kind.replace("/", "_").isidentifier()
    return Fault("claude-frame-rejected", kind if is_name else "")


@contextmanager
def strictly() -> Iterator[None]:
    """Turn a frame that lacks what the protocol promises into a fault."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError, OSError):
        raise Fault("claude-frame-rejected", "a field is missing or wrong") from None
