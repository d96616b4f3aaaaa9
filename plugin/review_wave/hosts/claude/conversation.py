"""One task's `claude -p` process: check its controls, send, serve its tools, and finish."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, cast

from review_wave import limits, processes
from review_wave.errors import Stopped
from review_wave.hosts.base import REFUSALS, Frame, Outcome, Task
from review_wave.hosts.claude import lockdown
from review_wave.hosts.claude.faults import BY_STOP_REASON, Fault, failed_result
from review_wave.hosts.claude.reply import meaning
from review_wave.records.evidence import Usage

_HARMLESS = {
    *("system/ui_invalidate", "system/status", "system/informational", "system/thinking_tokens"),
    *("system/session_state_changed", "system/notification", "keep_alive"),
}
# If we are killed, Claude Code would go on paying for responses. So a shell waits beside it for
# the end of a pipe that only we hold, and then ends their group. The pipe comes in as stderr.
_GUARDED = ("/bin/sh", "-c", '{ read _ <&2; kill -9 0; } >/dev/null & exec "$@" 2>/dev/null', "sh")
# How a turn ends after a whole response. Claude Code takes one of another shape for an error.
_ENDINGS = (("completed", False), ("max_turns", True))
# These repeat what the stream and the result say.
_ECHOES = ("user", "system/model_refusal_no_fallback")


class Process:
    """`claude -p` in an empty folder. Another thread can end a blocked read with `close`."""

    _has_begun = False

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
            self._has_begun |= line.startswith(b"{")
            if not self._has_begun:
                continue  # A wrapper's banner.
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


@dataclass
class _Response:
    """A response as it is streamed. Claude Code's own account drops repeated keys and calls."""

    before: Usage
    used: Frame | None = None  # Its tokens, once it has begun.
    pieces: dict[int, tuple[Frame, list[str]]] = field(default_factory=dict)
    is_whole: bool = False

    def blocks(self) -> list[tuple[str, str]]:
        """Give each call's name and input, and each text that is not blank with an empty name."""
        joined = ((start, "".join(rest)) for start, rest in self.pieces.values())
        return [
            (start.get("name", ""), text or json.dumps(start["input"]))
            for start, text in joined
            if text.strip() or start["type"] == "tool_use"
        ]


class Conversation:
    """One task's exchange. Its steps block, so each task has a thread of its own."""

    def __init__(self, process: Process, outcome: Outcome) -> None:
        self.process, self.outcome = process, outcome
        self._response, self._is_repaired = _Response(Usage()), False

    def open(self) -> None:
        """Observe the controls. No model is called."""
        process = self.process
        try:
            with strictly():
                lockdown.payer(hello := process.ask("initialize"))  # It fails without a login.
                self.outcome.controls = lockdown.require_before(
                    self.outcome.task,
                    hello,
                    process.ask("get_settings"),
                    process.context(),
                    process.ask("get_hooks_listing"),
                    process.ask("mcp_status"),
                )
        except Stopped as failure:
            self.outcome.failure = failure

    def converse(self) -> None:
        outcome = self.outcome
        outcome.was_sent = True
        try:
            with strictly():
                outcome.answer = self._answer()
        except Stopped as failure:
            # Left alone, Claude Code pays for more responses to mend a bad one.
            self.process.kill()
            outcome.failure = failure
        outcome.finished_at_ms = _now()
        outcome.status = "failed" if outcome.failure else "completed"

    def _answer(self) -> str:
        outcome, task = self.outcome, self.outcome.task
        text = task.context
        for _ in range(sum(tool.max_calls for tool in task.tools) + REFUSALS + 1):
            blocks, meant = self._exchange(text), None
            try:
                if isinstance(meant := meaning(task, blocks), str):
                    task.read(meant.encode(errors="surrogatepass"))
                    return meant
            except Stopped as failure:
                if self._is_repaired and isinstance(meant, str):
                    return meant  # It is kept, and whoever reads it finds the same fault.
                self._allow_repair(failure)
                text = f"{failure.message} Give your whole answer once, as you were told to."
                continue
            outcome.activity, text = "reading", ""
            for tool, arguments in meant:
                outcome.calls.append(call := tool.answer(arguments))
                text += f"The result of `{tool.name}`:\n{call.answer}\n"
        raise Fault("tool-budget-ignored")

    def _allow_repair(self, failure: Stopped) -> None:
        """Pay for one more response to mend a bad one, but only once in a task."""
        if self._is_repaired:
            raise failure
        self._is_repaired = True

    def _exchange(self, text: str) -> list[tuple[str, str]]:
        """Send one message, and give the blocks of the response that it pays for."""
        outcome, has_init, error, reset = self.outcome, False, "", None
        self._response = _Response(outcome.usage)
        message = {"role": "user", "content": text}
        # Without `client_composed`, `@path` in the text would send that file.
        frame: Frame = {"type": "user", "client_composed": True, "parent_tool_use_id": None}
        self.process.send(frame | {"message": message})
        outcome.activity = "thinking"
        while (received := self.process.receive())[0] != "result":
            kind, frame = received
            if kind == "system/init":
                lockdown.require_init(outcome.task, frame)
                has_init, outcome.session = True, str(frame["session_id"])
                outcome.turn_id = outcome.turn_id or str(frame["uuid"])
            elif kind == "stream_event":
                self._follow(frame["event"], self._response)
            elif kind == "assistant":
                error = str(frame.get("error") or "")
            elif kind == "rate_limit_event":
                reset = (said := frame["rate_limit_info"]).get("resetsAt")
                for name, seen in ({"": said} | (said.get("unifiedWindows") or {})).items():
                    outcome.note_quota(name, seen.get("utilization"), seen.get("resetsAt"), 1)
            elif kind == "system/api_retry" and self._response.used is not None:
                raise Fault("provider-stream-cut")
            elif kind == "system/api_retry":
                outcome.activity = "reconnecting"
            elif kind not in _ECHOES:
                raise rejected(kind)
        result, response = received[1], self._response
        if result["modelUsage"].keys() - {outcome.task.model}:
            raise Fault("model-rerouted")
        ending = result["terminal_reason"], result["is_error"]
        if ending not in _ENDINGS or not response.is_whole or result["permission_denials"]:
            raise failed_result(result, error, response.used is not None, reset)
        if not has_init:
            raise Fault("control-not-applied", "built-in tools")
        return response.blocks()

    def _follow(self, event: Frame, response: _Response) -> None:
        """Gather a response and count its tokens. Stop as soon as it is known to be cut short."""
        outcome, reason = self.outcome, None
        if event["type"] == "message_start":
            if response.used is not None:
                raise Fault("provider-stream-cut")
            response.used, outcome.activity = dict(event["message"]["usage"]), "thinking"
            outcome.started_at_ms = outcome.started_at_ms or _now()
        elif event["type"] == "content_block_start":
            response.pieces[event["index"]] = event["content_block"], []
            if event["content_block"]["type"] == "tool_use":
                outcome.activity = "answering"
        elif event["type"] == "content_block_delta":
            piece = event["delta"].get("partial_json") or event["delta"].get("text", "")
            response.pieces[event["index"]][1].append(piece)
        elif event["type"] == "message_delta":
            response.used = (response.used or {}) | {k: n for k, n in event["usage"].items() if n}
            reason = event["delta"].get("stop_reason")
        outcome.usage = response.before + _usage(response.used or {})
        if reason not in (None, "tool_use", "end_turn"):
            raise Fault(BY_STOP_REASON.get(reason, "answer-missing"))
        response.is_whole |= bool(reason)
        if reason and not response.blocks():  # Claude Code now asks again by itself.
            self._allow_repair(Fault("answer-missing"))
            self._response = _Response(outcome.usage)


def _usage(used: Frame) -> Usage:
    def tokens(name: str) -> int:
        return int(used.get(f"{name}_tokens") or 0)

    cached = tokens("cache_read_input")
    return Usage(
        input_tokens=tokens("input") + tokens("cache_creation_input") + cached,
        cached_input_tokens=cached,
        output_tokens=tokens("output"),
    )


def _now() -> int:
    return int(time.time() * 1000)
