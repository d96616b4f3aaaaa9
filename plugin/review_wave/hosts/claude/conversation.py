"""One task's `claude -p` process: check its controls, send, serve its tools, and finish."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

from review_wave import limits, processes, records
from review_wave.errors import Stopped
from review_wave.hosts.base import REFUSALS, Frame, Outcome, Task
from review_wave.hosts.claude import lockdown
from review_wave.hosts.claude.faults import BY_STOP_REASON, Fault, failed_result
from review_wave.hosts.claude.lockdown import ANSWER
from review_wave.records.evidence import Usage

_HARMLESS = {
    *("system/ui_invalidate", "system/status", "system/informational", "system/thinking_tokens"),
    *("system/session_state_changed", "system/notification", "rate_limit_event", "keep_alive"),
}
# If we are killed, Claude Code would go on paying for responses. So a shell waits beside it for
# the end of a pipe that only we hold, and then ends their group. The pipe comes in as stderr.
_GUARDED = ("/bin/sh", "-c", '{ read _ <&2; kill -9 0; } >/dev/null & exec "$@" 2>/dev/null', "sh")
# These repeat what the stream and the result say.
_ECHOES = ("user", "system/model_refusal_no_fallback")


class Process:
    """`claude -p` in an empty folder. Another thread can end a blocked read with `close`."""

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


class Conversation:
    """One task's exchange. Its steps block, so each task has a thread of its own."""

    def __init__(self, process: Process, outcome: Outcome) -> None:
        self.process, self.outcome = process, outcome
        self.login = ""
        # The pieces of the tool call that the model is writing.
        self._input: list[str] = []

    def open(self) -> None:
        """Observe the controls. No model is called."""
        process = self.process
        try:
            with strictly():
                self.login = lockdown.login(hello := process.ask("initialize"))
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
        outcome, text = self.outcome, self.outcome.task.context
        tools = outcome.task.tools
        for _ in range(sum(tool.max_calls for tool in tools) + REFUSALS + 1):
            output = self._exchange(text)
            # An answer that comes with a call was written without the call's result.
            if not (called := [tool for tool in tools if _has_any(output.get(tool.name))]):
                if ANSWER not in output:
                    raise Fault("answer-missing")
                return json.dumps(output[ANSWER], ensure_ascii=False)
            outcome.activity, text = "reading", ""
            for tool in called:
                outcome.calls.append(call := tool.answer(output[tool.name]))
                text += f"The result of `{tool.name}`:\n{call.answer}\n"
        raise Fault("tool-budget-ignored")

    def _exchange(self, text: str) -> Frame:
        """Send one message, and give the structured output of the one response that it pays for."""
        outcome, before = self.outcome, self.outcome.usage
        has_init, error = False, ""
        used: Frame | None = None  # The response's tokens, once it has begun.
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
                used = self._follow(frame["event"], used, before)
            elif kind == "assistant":
                error = str(frame.get("error") or "")
            elif kind == "system/api_retry" and used is not None:
                raise Fault("provider-stream-cut")
            elif kind == "system/api_retry":
                outcome.activity = "reconnecting"
            elif kind not in _ECHOES:
                raise rejected(kind)
        result = received[1]
        if result["modelUsage"].keys() - {outcome.task.model}:
            raise Fault("model-rerouted")
        outcome.usage = before + _usage(used or result["usage"])
        # The subtype is "success" for most failures too.
        is_done = result["is_error"] is False and result["terminal_reason"] == "completed"
        output = result.get("structured_output")
        if not is_done or result["permission_denials"] or not isinstance(output, dict):
            raise failed_result(result, error, has_begun=used is not None)
        if not has_init:
            raise Fault("control-not-applied", "built-in tools")
        outcome.started_at_ms = outcome.started_at_ms or _now()
        return output

    def _follow(self, event: Frame, used: Frame | None, before: Usage) -> Frame | None:
        """Count a response's tokens, and stop as soon as it is clear that it holds no answer."""
        outcome, reason = self.outcome, None
        if event["type"] == "message_start":
            if used is not None:
                raise Fault("provider-stream-cut")
            used, outcome.activity = dict(event["message"]["usage"]), "thinking"
            outcome.started_at_ms = outcome.started_at_ms or _now()
        elif event["type"] == "content_block_start":
            if event["content_block"]["type"] == "tool_use":
                outcome.activity, self._input = "answering", []
        elif event["type"] == "content_block_delta":
            self._input.append(event["delta"].get("partial_json", ""))
        elif event["type"] == "content_block_stop":
            _require_unique_keys("".join(self._input))
        elif event["type"] == "message_delta":
            used = (used or {}) | {key: n for key, n in event["usage"].items() if n}
            reason = event["delta"].get("stop_reason")
        outcome.usage = before + _usage(used or {})
        if reason not in (None, "tool_use"):
            raise Fault(BY_STOP_REASON.get(reason, "answer-missing"))
        return used


def _require_unique_keys(call: str) -> None:
    """Claude Code keeps only the last value of a repeated key, also in an answer given as text."""
    with suppress(ValueError, AttributeError):
        try:
            if isinstance(answer := records.parse(call).get(ANSWER), str):
                records.parse(answer)
        except records.RepeatedKey:
            raise Fault("answer-repeats-key") from None


def _has_any(arguments: object) -> bool:
    """Say whether a call asks for anything. A model may fill an unused key with empty lists."""
    return any(arguments.values()) if isinstance(arguments, dict) else bool(arguments)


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
