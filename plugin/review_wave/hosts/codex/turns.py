"""The state of a wave's turns, advanced one frame at a time. No input or output happens here."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from review_wave.hosts.codex import events
from review_wave.hosts.codex.faults import Fault, failed_turn, rejected_event
from review_wave.hosts.codex.frames import Frame
from review_wave.hosts.codex.lockdown import require_controls
from review_wave.records.evidence import Controls, Usage

_ITEM_EVENTS = ("item/started", "item/completed")


@dataclass
class Turn:
    """One reviewer's thread, and its only turn."""

    role: str
    model: str
    effort: str
    window: int | None
    context: bytes
    needs_preload: bool
    thread_id: str | None = None
    controls: Controls | None = None
    instruction_sources: tuple[str, ...] = ()
    preloaded: bool = False
    # The text of the turn, once it has been sent.
    sent: str | None = None
    turn_id: str | None = None
    activity: str = "starting"
    tool_calls: int = 0
    # The last message, and what is known of it: "final" by the model's word, "unlabelled",
    # "last" (unlabelled, and its response has ended), or "aside" once it cannot be the answer.
    message: str | None = None
    standing: str = "aside"
    usage: Usage = field(default_factory=Usage)
    started_at_ms: int | None = None
    finished_at_ms: int | None = None
    status: str | None = None
    fault: Fault | None = None


class ToolRequest(NamedTuple):
    id: object
    turn: Turn
    tool: str
    arguments: object


class _Refused(Exception):
    """Carries the fixed reason for which a frame is rejected."""


class Turns:
    def __init__(self, turns: list[Turn], has_tools: bool) -> None:
        self.all = turns
        self.stage = "thread-start"
        self._has_tools = has_tools
        # A thread may be announced before the reply that tells us it is ours.
        self._announced: set[str] = set()

    def threads_are_open(self) -> None:
        ours = {turn.thread_id for turn in self.all}
        if len(ours) < len(self.all):
            raise Fault("control-not-applied", "reviewers share a thread")
        if self._announced - ours:
            raise rejected_event(self.stage, "foreign-thread", "thread/started")
        self.stage = "turn-events"

    def acknowledge(self, turn: Turn, turn_id: object) -> None:
        """Learn a turn's id from the reply or from `turn/started`, whichever comes first."""
        if not isinstance(turn_id, str) or not turn_id or turn.turn_id not in (None, turn_id):
            raise rejected_event(self.stage, "foreign-turn", "turn/started")
        turn.turn_id = turn_id

    def receive(self, frame: Frame, now_ms: int) -> ToolRequest | None:
        """Apply a notification or a request from Codex. Raises a Fault that stops every turn."""
        method, params = frame.get("method"), frame.get("params")
        known = isinstance(method, str) and method in events.TREATMENTS
        category = str(method) if known else "unrecognized"
        try:
            if "id" in frame:
                return self._tool_request(frame)
            if events.TREATMENTS.get(category, "rejected") == "rejected":
                raise _Refused("method-not-allowlisted")
            _require_strings(params, events.STRINGS.get(category, ()))
            self._notify(category, frame["params"], now_ms)
        except _Refused as refusal:
            raise rejected_event(self.stage, str(refusal), category) from None
        except (KeyError, TypeError, AttributeError):
            raise rejected_event(self.stage, "shape-invalid", category) from None
        return None

    def _tool_request(self, frame: Frame) -> ToolRequest | None:
        if frame.get("method") != "item/tool/call" or not self._has_tools:
            raise _Refused("server-request")
        params = frame["params"]
        turn = self._turn(params)
        _require_strings(params, ("tool",))
        if turn.status:
            return None  # A script that the model left running. Nobody would read the answer.
        turn.tool_calls += 1
        return ToolRequest(frame["id"], turn, params["tool"], params["arguments"])

    def _notify(self, method: str, params: Frame, now_ms: int) -> None:
        if method == "thread/started" or events.TREATMENTS[method] == "discarded":
            named = params["thread"]["id"] if method == "thread/started" else params.get("threadId")
            if named is not None and self.stage == "thread-start":
                self._announced.add(named)
            elif named is not None:
                self._thread(named)
            return
        if method == "thread/settings/updated":
            turn, now = self._thread(params["threadId"]), params["threadSettings"]
            seen = now["sandboxPolicy"], now["approvalPolicy"], now["model"], now.get("effort")
            require_controls(*seen, wanted=(turn.model, turn.effort))
            if now.get("environments"):
                raise Fault("control-not-applied", "no environment")
            return
        if method == "turn/started" and (turn := self._thread(params["threadId"])).sent:
            self.acknowledge(turn, params["turn"]["id"])
        turn = self._turn(params)
        if method == "model/rerouted":
            raise Fault("model-rerouted")
        if method == "thread/compacted":
            raise Fault("context-compacted")
        if method == "thread/tokenUsage/updated":
            total = params["tokenUsage"]["total"]
            counts = [total[name] for name in ("inputTokens", "cachedInputTokens", "outputTokens")]
            if any(type(count) is not int or count < 0 for count in counts):
                raise _Refused("shape-invalid")
            usage = Usage(
                input_tokens=counts[0], cached_input_tokens=counts[1], output_tokens=counts[2]
            )
            if usage != turn.usage and turn.standing != "final":
                # One more response has ended. A refusal shows in no other way.
                turn.standing = "last" if turn.standing == "unlabelled" else "aside"
            turn.usage = usage
        elif turn.status is None:
            self._advance(turn, method, params, now_ms)
        elif method in _ITEM_EVENTS and params["item"]["type"] in events.TOOL_ITEMS:
            self._require_safe(params["item"])  # A tool call may outlive its turn.
        else:
            raise _Refused("turn-not-active")

    def _advance(self, turn: Turn, method: str, params: Frame, now_ms: int) -> None:
        if method == "turn/started":
            turn.activity = "thinking"
        elif method in _ITEM_EVENTS:
            self._item(turn, params["item"], method == "item/completed", now_ms)
        elif method == "turn/plan/updated":
            _require_plan(params)
        elif method == "error" and params["willRetry"] is True:
            turn.activity, turn.standing = "reconnecting", "aside"
        elif method == "error":
            turn.fault = turn.fault or failed_turn(params["error"])
        elif method == "turn/completed":
            for item in params["turn"].get("items", ()):
                self._require_safe(item)
            _finish(turn, params["turn"], now_ms)

    def _item(self, turn: Turn, item: Frame, is_complete: bool, now_ms: int) -> None:
        self._require_safe(item)
        if item["type"] == "userMessage":
            if [part["text"] for part in item["content"]] != [turn.sent]:
                raise _Refused("input-echo-differs")
            return
        turn.started_at_ms = turn.started_at_ms or now_ms
        turn.activity = "thinking"
        if item["type"] == "dynamicToolCall" and not is_complete:
            turn.activity = "reading"
            turn.standing = "final" if turn.standing == "final" else "aside"
        if item["type"] == "agentMessage":
            standing = _standing(item)
            if standing != "aside":
                turn.activity = "answering"
            if is_complete and (standing != "aside" or turn.standing != "final"):
                turn.message, turn.standing = item["text"], standing

    def _require_safe(self, item: Frame) -> None:
        kind = item["type"]
        if kind == "contextCompaction":
            raise Fault("context-compacted")
        if kind == "mcpToolCall" and (item["server"], item["tool"]) in events.EMPTY_LISTINGS:
            return
        if kind not in events.SAFE_ITEMS or (kind == "dynamicToolCall" and not self._has_tools):
            raise _Refused("unsafe-item")
        _require_strings(item, events.SAFE_ITEMS[kind])

    def _thread(self, thread_id: object) -> Turn:
        for turn in self.all:
            if thread_id is not None and turn.thread_id == thread_id:
                return turn
        raise _Refused("foreign-thread")

    def _turn(self, params: Frame) -> Turn:
        turn = self._thread(params["threadId"])
        named = {params["turnId"]} if "turnId" in params else set()
        named |= {params["turn"]["id"]} if "turn" in params else set()
        if turn.turn_id is None or named != {turn.turn_id}:
            raise _Refused("foreign-turn")
        return turn


def _standing(message: Frame) -> str:
    if message.get("delivery") == "async":
        return "aside"
    return {"final_answer": "final", None: "unlabelled"}.get(message.get("phase"), "aside")


def _finish(turn: Turn, ending: Frame, now_ms: int) -> None:
    if ending["status"] not in ("completed", "failed", "interrupted"):
        raise _Refused("shape-invalid")
    turn.status, turn.finished_at_ms = ending["status"], now_ms
    if turn.status != "completed" or ending.get("error"):
        turn.fault = turn.fault or failed_turn(ending.get("error"))
    elif turn.standing == "aside":
        turn.fault = turn.fault or Fault("answer-missing")


def _require_strings(value: Any, names: tuple[str, ...]) -> None:
    if not isinstance(value, dict) or not all(isinstance(value.get(n), str) for n in names):
        raise _Refused("shape-invalid")


def _require_plan(params: Frame) -> None:
    steps, explanation = params["plan"], params.get("explanation")
    if not isinstance(steps, list) or not isinstance(explanation, str | None):
        raise _Refused("shape-invalid")
    for step in steps:
        _require_strings(step, ("step",))
        if step["status"] not in events.PLAN_STEP_STATES:
            raise _Refused("shape-invalid")
