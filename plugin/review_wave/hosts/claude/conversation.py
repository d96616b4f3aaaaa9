"""One task's exchange with Claude Code: check the controls, send, serve its tools, and finish."""

import json
import time

from review_wave.errors import Stopped
from review_wave.hosts.base import REFUSALS, Frame, Outcome
from review_wave.hosts.claude import lockdown
from review_wave.hosts.claude.faults import BY_STOP_REASON, Fault, failed_result
from review_wave.hosts.claude.lockdown import ANSWER
from review_wave.hosts.claude.process import Process, rejected, strictly
from review_wave.records.evidence import Usage

# These repeat what the stream and the result say.
_ECHOES = ("user", "system/model_refusal_no_fallback")


class Conversation:
    """Its steps block, so each task has a thread of its own."""

    def __init__(self, process: Process, outcome: Outcome) -> None:
        self.process, self.outcome = process, outcome
        self.login = ""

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
                outcome.activity = "answering"
        elif event["type"] == "message_delta":
            used = (used or {}) | {key: n for key, n in event["usage"].items() if n}
            reason = event["delta"].get("stop_reason")
        outcome.usage = before + _usage(used or {})
        if reason not in (None, "tool_use"):
            raise Fault(BY_STOP_REASON.get(reason, "answer-missing"))
        return used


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
