"""Keeping what each reviewer read and wrote, as soon as there is something to keep."""

import json
from collections.abc import Callable
from pathlib import Path

from review_wave import files, records
from review_wave.digest import sha256
from review_wave.errors import Stopped
from review_wave.hosts.codex.session import ToolBox
from review_wave.hosts.codex.turns import Turn
from review_wave.plan.reading import Context, FrozenPlan
from review_wave.records.evidence import Delivery, EvidenceNode, ToolCall, ToolLog
from review_wave.wave.answers import parse_answer
from review_wave.wave.tools import DEFINITIONS, Tools

# Takes a role, its state, the files that it has read and the tokens that it has used.
Watcher = Callable[[str, str, int, int], None]
_ARGUMENT_CHARACTERS = 2_000


class EvidenceRecorder:
    def __init__(self, frozen: FrozenPlan, out: Path, watch: Watcher) -> None:
        self._frozen, self._out, self._watch = frozen, out, watch
        self.turns = [_turn(context) for context in frozen.contexts]
        self.failures: dict[str, Stopped] = {}
        self._calls: dict[str, list[ToolCall]] = {turn.role: [] for turn in self.turns}
        self._outputs: dict[str, str] = {}
        self._finished: set[str] = set()
        self._shown: dict[str, tuple[str, int, int]] = {}
        self._tools: Tools | None = None

    def toolbox(self) -> ToolBox | None:
        plan, trees = self._frozen.plan, self._frozen.trees
        if plan.tools is None or trees is None:
            return None
        budget = plan.tools.max_calls, plan.tools.max_bytes
        tools = self._tools = Tools(trees, plan.cleared_secrets or (), *budget)

        def answer(role: str, tool: str, arguments: object) -> tuple[bool, str]:
            success, text, path = tools.answer(role, tool, arguments)
            asked = json.dumps(arguments)[:_ARGUMENT_CHARACTERS]
            self._calls[role].append(
                ToolCall(tool=tool[:100], arguments=asked, success=success, path=path, answer=text)
            )
            return success, text

        return ToolBox(DEFINITIONS, plan.tools.max_calls, answer)

    def observe(self) -> None:
        for turn in self.turns:
            if turn.status and turn.role not in self._finished:
                self._finished.add(turn.role)
                self._judge(turn)
            self._show(turn)

    def finish(self) -> tuple[EvidenceNode, ...]:
        """Keep the output of turns that were cut short too, and describe every reviewer."""
        if self._tools:
            self._tools.close()
        self.observe()
        for turn in self.turns:
            if turn.status is None:
                self._keep(turn)
                turn.activity = "failed"
                self._show(turn)
        return tuple(map(self._node, self._frozen.contexts, self.turns))

    def _judge(self, turn: Turn) -> None:
        raw, plan = self._keep(turn), self._frozen.plan
        try:
            if turn.fault:
                raise turn.fault
            parse_answer(raw, plan.source_sha256, plan.diff_sha256)
        except Stopped as failure:
            self.failures[turn.role] = failure
        turn.activity = "failed" if turn.role in self.failures else "done"

    def _keep(self, turn: Turn) -> bytes:
        raw = (turn.message or "").encode(errors="surrogatepass")
        if turn.message is not None:
            files.write(self._out / _output_path(turn), raw)
            self._outputs[turn.role] = sha256(raw)
        return raw

    def _show(self, turn: Turn) -> None:
        read = len({call.path for call in tuple(self._calls[turn.role]) if call.path})
        now = turn.activity, read, turn.usage.input_tokens + turn.usage.output_tokens
        if self._shown.get(turn.role) != now:
            self._shown[turn.role] = now
            self._watch(turn.role, *now)

    def _node(self, context: Context, turn: Turn) -> EvidenceNode:
        node, failure = context.node, self.failures.get(turn.role)
        log_path = log_sha256 = None
        if calls := tuple(self._calls[turn.role]):
            log_path, log = f"tools/{turn.role}.json", records.dump(ToolLog(calls=calls))
            files.write(self._out / log_path, log)
            log_sha256 = sha256(log)
        delivery = Delivery(
            method="thread/inject_items", context_sha256=node.context_sha256, acknowledged=True
        )
        return EvidenceNode(
            role_id=node.role_id,
            role_card_sha256=node.role_card_sha256,
            context_path=node.context_path,
            context_sha256=node.context_sha256,
            output_path=_output_path(turn) if turn.role in self._outputs else None,
            output_sha256=self._outputs.get(turn.role),
            thread_id=turn.thread_id,
            turn_id=turn.turn_id,
            observed_controls=turn.controls,
            terminal_status=turn.status,
            started_at_ms=turn.started_at_ms,
            finished_at_ms=turn.finished_at_ms,
            context_delivery=delivery if turn.preloaded else None,
            usage=turn.usage,
            tool_log_path=log_path,
            tool_log_sha256=log_sha256,
            instruction_sources=turn.instruction_sources,
            failure_code=failure.code if failure else None,
        )


def _turn(context: Context) -> Turn:
    node, receipt = context.node, context.node.capacity_receipt
    # Named even when it is the default, since the user's Codex settings may hold a smaller one.
    window = node.model_context_window or (receipt.default_context_window if receipt else None)
    effort = node.reasoning_effort
    return Turn(node.role_id, node.model, effort, window, context.data, context.needs_preload)


def _output_path(turn: Turn) -> str:
    return f"outputs/{turn.role}.json"
