"""The state of a batch's turns, advanced one frame at a time. Pure.

Each notification that we know is used, discarded or rejected. Codex is asked not to send the others
in its generated schema, and one that still arrives is rejected.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from review_wave.hosts.base import Frame, Outcome, Tool
from review_wave.hosts.codex.faults import Fault, failed_turn, rejected_event
from review_wave.hosts.codex.lockdown import require_controls
from review_wave.records.evidence import Usage

Treatment = Literal["used", "discarded", "rejected"]

_TABLE: dict[Treatment, str] = {
    "used": """
        error turn/started turn/completed item/started item/completed item/agentMessage/delta
        item/reasoning/summaryTextDelta item/reasoning/summaryPartAdded item/reasoning/textDelta
        turn/plan/updated item/plan/delta
        thread/started thread/settings/updated thread/tokenUsage/updated
        model/rerouted thread/compacted
    """,
    # These change no control. The second group comes only from the hosted backend.
    "discarded": """
        warning configWarning deprecationNotice account/updated account/rateLimits/updated
        remoteControl/status/changed serverRequest/resolved skills/changed project/changed
        thread/status/changed thread/closed thread/name/updated thread/readState/changed
        thread/goal/cleared

        model/verification model/safetyBuffering/updated turn/moderationMetadata
        modelProvider/authRecoveryStarted modelProvider/authRecoveryCompleted
        account/gatewayOAuth/changed
    """,
    # Each shows a capability that is switched off, or answers a request that we never make.
    "rejected": """
        hook/started hook/completed turn/diff/updated guardianWarning
        item/autoApprovalReview/started item/autoApprovalReview/completed
        autoApprovalReview/strictReviewRequired
        item/commandExecution/outputDelta item/commandExecution/terminalInteraction
        item/fileChange/outputDelta item/fileChange/patchUpdated item/mcpToolCall/progress
        command/exec/outputDelta process/outputDelta process/exited fs/changed app/list/updated
        mcpServer/oauthLogin/completed mcpServer/startupStatus/updated
        mcpServer/event/stream/notification
        thread/archived thread/unarchived thread/deleted thread/reverted thread/section/changed
        thread/attachment/updated thread/goal/updated thread/queue/changed
        thread/prediction/updated thread/project/updated thread/sample/textDelta
        thread/search/partial thread/environment/connected thread/environment/disconnected
        thread/realtime/started thread/realtime/itemAdded thread/realtime/item/started
        thread/realtime/item/transcript/delta thread/realtime/item/completed
        thread/realtime/transcript/delta thread/realtime/transcript/done
        thread/realtime/outputAudio/delta thread/realtime/sdp thread/realtime/error
        thread/realtime/closed
        externalAgentConfig/import/progress externalAgentConfig/import/completed
        fuzzyFileSearch/sessionUpdated fuzzyFileSearch/sessionCompleted account/login/completed
        windows/worldWritableWarning windowsSandbox/setupCompleted
    """,
}
TREATMENTS = {method: how for how, methods in _TABLE.items() for method in methods.split()}

# The string fields that a tolerated notification or item must have.
STRINGS = {
    "warning": ("message",),
    "configWarning": ("summary",),
    "item/plan/delta": ("itemId", "delta"),
    "item/agentMessage/delta": ("itemId", "delta"),
}
SAFE_ITEMS = {
    "userMessage": (),
    "reasoning": (),
    "agentMessage": ("text",),
    "plan": ("id", "text"),
    "dynamicToolCall": ("tool",),
}
PLAN_STEP_STATES = ("pending", "inProgress", "completed")
_ITEM_EVENTS = ("item/started", "item/completed")


@dataclass
class Turn(Outcome):
    """A task's outcome, with what must be remembered between two frames."""

    # The text of the turn, once it has been sent.
    sent: str | None = None
    tool_calls: int = 0
    # The last message is "final" if the model marked it as its answer, "unlabelled" if it has no
    # mark, "last" if it has none and its response has ended, and "aside" if it is not the answer.
    message_kind: str = "aside"
    # Our tools' answers by call, and what a resumed session had used before this turn.
    replies: dict[str, str] = field(default_factory=dict)
    used_before: Sequence[int] = (0, 0, 0)


class ToolRequest(NamedTuple):
    id: object
    turn: Turn
    call_id: str
    tool: Tool
    arguments: object


class _Refused(Exception):
    """Carries the fixed reason for which a frame is rejected."""


class Turns:
    def __init__(self, turns: list[Turn]) -> None:
        self.all = turns
        self.stage = "thread-start"
        # A thread may be announced before the reply that tells us it is ours.
        self._announced: set[str] = set()

    def threads_are_open(self) -> None:
        ours = {turn.session for turn in self.all}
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
        known = isinstance(method, str) and method in TREATMENTS
        category = str(method) if known else "unrecognized"
        try:
            if "id" in frame:
                return self._tool_request(frame)
            if TREATMENTS.get(category, "rejected") == "rejected":
                raise _Refused("method-not-allowlisted")
            _require_strings(params, STRINGS.get(category, ()))
            self._notify(category, frame["params"], now_ms)
        except _Refused as refusal:
            raise rejected_event(self.stage, str(refusal), category) from None
        except (KeyError, TypeError, AttributeError):
            raise rejected_event(self.stage, "shape-invalid", category) from None
        return None

    def _tool_request(self, frame: Frame) -> ToolRequest | None:
        if frame.get("method") != "item/tool/call":
            raise _Refused("server-request")
        params = frame["params"]
        turn = self._turn(params)
        _require_strings(params, ("tool", "callId"))
        tool = next((tool for tool in turn.task.tools if tool.name == params["tool"]), None)
        if tool is None:
            raise _Refused("server-request")
        if turn.status:
            return None  # Nobody would read the answer.
        turn.tool_calls += 1
        return ToolRequest(frame["id"], turn, params["callId"], tool, params["arguments"])

    def _notify(self, method: str, params: Frame, now_ms: int) -> None:
        if method == "account/rateLimits/updated":
            _note_quotas(self.all[0], params.get("rateLimits") or {})
        if method == "thread/started" or TREATMENTS[method] == "discarded":
            named = params["thread"]["id"] if method == "thread/started" else params.get("threadId")
            if named is not None and self.stage == "thread-start":
                self._announced.add(named)
            elif named is not None:
                self._thread(named)
            return
        if method == "thread/settings/updated":
            turn, now = self._thread(params["threadId"]), params["threadSettings"]
            seen = now["sandboxPolicy"], now["approvalPolicy"], now["model"], now.get("effort")
            require_controls(*seen, wanted=(turn.task.model, turn.task.effort))
            if now.get("environments"):
                raise Fault("control-not-applied", "no environment")
            return
        turn = self._thread(params["threadId"])
        if method == "thread/tokenUsage/updated" and turn.task.resume and turn.turn_id is None:
            turn.used_before = _totals(params)  # Codex replays this when it resumes a session.
            return
        if method == "turn/started" and turn.was_sent:
            self.acknowledge(turn, params["turn"]["id"])
        turn = self._turn(params)
        if method == "model/rerouted":
            raise Fault("model-rerouted")
        if method == "thread/compacted":
            raise Fault("context-compacted")
        if method == "thread/tokenUsage/updated":
            _count(turn, _totals(params))
        elif turn.status is None:
            self._advance(turn, method, params, now_ms)
        elif method in _ITEM_EVENTS and params["item"]["type"] == "dynamicToolCall":
            _require_safe(turn, params["item"])  # A tool call may outlive its turn.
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
            turn.activity, turn.message_kind = "reconnecting", "aside"
        elif method == "error":
            turn.failure = turn.failure or failed_turn(params["error"])
        elif method == "turn/completed":
            for item in params["turn"].get("items", ()):
                _require_safe(turn, item)
            _finish(turn, params["turn"], now_ms)

    def _item(self, turn: Turn, item: Frame, is_complete: bool, now_ms: int) -> None:
        _require_safe(turn, item)
        if item["type"] == "userMessage":
            if [part["text"] for part in item["content"]] != [turn.sent]:
                raise _Refused("input-echo-differs")
            return
        turn.started_at_ms = turn.started_at_ms or now_ms
        turn.activity = "thinking"
        if item["type"] == "dynamicToolCall" and not is_complete:
            turn.activity = "reading"
            turn.message_kind = "final" if turn.message_kind == "final" else "aside"
        elif item["type"] == "dynamicToolCall":
            passed_on = [part["text"] for part in item["contentItems"] or ()]
            if passed_on != [turn.replies.pop(item["id"], None)]:
                turn.failure = turn.failure or Fault("tool-answer-lost")
        elif item["type"] == "agentMessage":
            # An empty message can follow the answer, and does not take its place.
            kind = _kind_of(item)
            if is_complete and turn.message_kind != "aside" and not item["text"].strip():
                return
            if kind != "aside":
                turn.activity = "answering"
            if is_complete and (kind != "aside" or turn.message_kind != "final"):
                turn.answer, turn.message_kind = item["text"], kind

    def _thread(self, thread_id: object) -> Turn:
        for turn in self.all:
            if thread_id is not None and turn.session == thread_id:
                return turn
        raise _Refused("foreign-thread")

    def _turn(self, params: Frame) -> Turn:
        turn = self._thread(params["threadId"])
        named = {params["turnId"]} if "turnId" in params else set()
        named |= {params["turn"]["id"]} if "turn" in params else set()
        if turn.turn_id is None or named != {turn.turn_id}:
            raise _Refused("foreign-turn")
        return turn


def _require_safe(turn: Turn, item: Frame) -> None:
    kind = item["type"]
    if kind == "contextCompaction":
        raise Fault("context-compacted")
    if kind not in SAFE_ITEMS or (kind == "dynamicToolCall" and not turn.task.tools):
        raise _Refused("unsafe-item")
    _require_strings(item, SAFE_ITEMS[kind])


def _note_quotas(turn: Turn, limits: Frame) -> None:
    for name in ("primary", "secondary"):
        seen, key = limits.get(name) or {}, f"{limits.get('limitId')} {name}"
        turn.note_quota(key, seen.get("usedPercent"), seen.get("resetsAt"), 100)


def _totals(params: Frame) -> list[int]:
    total = params["tokenUsage"]["total"]
    counts = [total[name] for name in ("inputTokens", "cachedInputTokens", "outputTokens")]
    if any(type(count) is not int or count < 0 for count in counts):
        raise _Refused("shape-invalid")
    return counts


def _count(turn: Turn, totals: list[int]) -> None:
    sent, cached, output = (now - then for now, then in zip(totals, turn.used_before, strict=True))
    usage = Usage(input_tokens=sent, cached_input_tokens=cached, output_tokens=output)
    if usage != turn.usage and turn.message_kind != "final":
        # One more response has ended. A refusal shows in no other way.
        turn.message_kind = "last" if turn.message_kind == "unlabelled" else "aside"
    turn.usage = usage


def _kind_of(message: Frame) -> str:
    if message.get("delivery") == "async":
        return "aside"
    return {"final_answer": "final", None: "unlabelled"}.get(message.get("phase"), "aside")


def _finish(turn: Turn, ending: Frame, now_ms: int) -> None:
    if ending["status"] not in ("completed", "failed", "interrupted"):
        raise _Refused("shape-invalid")
    turn.status, turn.finished_at_ms = ending["status"], now_ms
    if turn.status != "completed" or ending.get("error"):
        turn.failure = turn.failure or failed_turn(ending.get("error"))
    elif turn.message_kind == "aside":
        turn.failure = turn.failure or Fault("answer-missing")


def _require_strings(value: Any, names: tuple[str, ...]) -> None:
    if not isinstance(value, dict) or not all(isinstance(value.get(n), str) for n in names):
        raise _Refused("shape-invalid")


def _require_plan(params: Frame) -> None:
    steps, explanation = params["plan"], params.get("explanation")
    if not isinstance(steps, list) or not isinstance(explanation, str | None):
        raise _Refused("shape-invalid")
    for step in steps:
        _require_strings(step, ("step",))
        if step["status"] not in PLAN_STEP_STATES:
            raise _Refused("shape-invalid")
