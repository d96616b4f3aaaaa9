"""Running one admitted plan as tasks, once, and writing down what was observed."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from review_wave import files, records, store
from review_wave.digest import sha256
from review_wave.errors import BadInput, ReviewWaveError, Stopped, storage_failure
from review_wave.hosts.base import Batch, Budget, Host, Outcome, Task, Watch
from review_wave.plan.reading import Context, FrozenPlan
from review_wave.processes import Interruption
from review_wave.records.evidence import Delivery, Dispatch, Evidence, EvidenceNode, ToolLog
from review_wave.records.plan import Node, Plan
from review_wave.records.settings import UserConfig
from review_wave.wave.admission import require_listed
from review_wave.wave.answers import output_schema, parse_answer
from review_wave.wave.tasks import run_tasks

# Takes a role, its state, the number of files that it has read and the tokens that it has used.
RoleWatcher = Callable[[str, str, int, int], None]


class Conditions(NamedTuple):
    # This is given for a plan that was made by hand, whose models must be listed or configured.
    user: UserConfig | None
    timeout: float
    interruption: Interruption
    watch: RoleWatcher = lambda *_: None
    failures: tuple[Evidence, ...] = ()
    cause: str | None = None


def new_output(frozen: FrozenPlan, out: Path) -> Path:
    if os.path.lexists(out):
        raise BadInput("output-exists", f"{out} already exists.", "Name a new folder.")
    folder = files.real(out)
    if frozen.folder not in folder.parents:
        message = f"The output folder must be beneath the plan's, {frozen.folder}; {folder} is not."
        raise BadInput("path-escape", message)
    files.make_folder(folder.parent)
    folder.mkdir(mode=0o700)
    return folder


def check_host(frozen: FrozenPlan, host: Host, conditions: Conditions) -> None:
    """Check the host and its controls, and stop before anything is paid for."""
    if failure := _run(frozen, host, conditions, lambda _: None, is_paid=False).failure:
        raise failure


def dispatch(frozen: FrozenPlan, host: Host, out: Path, conditions: Conditions) -> Evidence:
    """Give the evidence, completed or failed. If it cannot be stored, this raises instead."""
    began, plan = time.time(), frozen.plan
    recorder = _Recorder(plan, out, conditions.watch)
    batch = _run(frozen, host, conditions, recorder.observe, is_paid=True)
    try:
        evidence = Evidence(
            schema_version=1,
            route=host.route,
            plan_sha256=frozen.sha256,
            consumer_id=plan.consumer_id,
            review_run_id=plan.review_run_id,
            parent_thread_id=plan.parent_thread_id,
            review_input_sha256=plan.review_input_sha256,
            cli_version=batch.version,
            status="completed",
            cleanup="completed" if batch.left_no_process else "unproven",
            capabilities=dict.fromkeys(batch.switched_off, False),
            nodes=tuple(map(partial(recorder.finish, batch), plan.nodes, batch.outcomes)),
            began_at_ms=int(began * 1000),
            duration_ms=int((time.time() - began) * 1000),
            retry_cause=conditions.cause,
        )
        evidence = _with_failure(evidence, batch, conditions.failures)
        files.write(out / store.EVIDENCE, records.dump(evidence))
    except OSError as error:
        raise storage_failure(error, "No evidence of this wave was written.") from None
    return evidence


def _run(
    frozen: FrozenPlan, host: Host, conditions: Conditions, watch: Watch, is_paid: bool
) -> Batch:
    def ready() -> bool:
        if conditions.user:
            require_listed(frozen, conditions.user, host)
        frozen.require_no_drift()
        return is_paid

    batch = run_tasks(
        host,
        [_task(frozen.plan, context) for context in frozen.contexts],
        frozen.trees,
        timeout=conditions.timeout,
        interruption=conditions.interruption,
        cleared=frozen.plan.cleared_secrets or (),
        watch=watch,
        ready=ready,
    )
    try:
        frozen.require_no_drift()
    except ReviewWaveError as drift:
        batch.failure = batch.failure or drift
    return batch


def _task(plan: Plan, context: Context) -> Task:
    node, receipt, tools = context.node, context.node.capacity_receipt, plan.tools
    return Task(
        name=node.role_id,
        context=context.data.decode(),
        schema=output_schema(plan.source_sha256, plan.diff_sha256),
        model=node.model,
        effort=node.reasoning_effort,
        # This is named even when it is the default, since the user's settings may hold a smaller.
        window=node.model_context_window or (receipt.default_context_window if receipt else None),
        look=Budget(calls=tools.max_calls, bytes=tools.max_bytes) if tools else None,
    )


def _with_failure(evidence: Evidence, batch: Batch, earlier: tuple[Evidence, ...]) -> Evidence:
    """Mark the evidence as failed if it is. A fault of the whole wave outranks one reviewer's."""
    failure, phase = batch.failure, batch.phase
    for outcome in batch.outcomes:
        if failure is None and (own := outcome.failure):
            who, rest = f"The {outcome.task.name} reviewer", own.message.removeprefix("The answer")
            message = f"{who} stopped. {rest}" if rest == own.message else f"{who}'s answer{rest}"
            failure, phase = Stopped(own.code, message, own.next_step), "turns"
    if failure is None:
        return evidence
    return evidence.replace(
        status="failed",
        failure_code=failure.code,
        failure_phase=phase,
        failure_message=failure.message,
        failure_next_step=failure.next_step,
        turn_dispatch=Dispatch(
            attempted=sum(outcome.was_sent for outcome in batch.outcomes),
            acknowledged=sum(outcome.turn_id is not None for outcome in batch.outcomes),
        ),
        failure_diagnostic=getattr(failure, "diagnostic", None),
        recurrence=1 + sum(attempt.failure_code == failure.code for attempt in earlier),
    )


class _Recorder:
    """Stores and checks each reviewer's answer as soon as it is there, and shows its progress."""

    def __init__(self, plan: Plan, out: Path, watch: RoleWatcher) -> None:
        self._plan, self._out, self._watch = plan, out, watch
        self._outputs: dict[str, str | None] = {}
        self._shown: dict[str, tuple[str, int, int]] = {}

    def observe(self, outcome: Outcome, is_over: bool = False) -> None:
        role, state = outcome.task.name, outcome.activity
        if outcome.status or is_over:
            if role not in self._outputs:
                self._keep(outcome)
            state = "done" if outcome.status and not outcome.failure else "failed"
        tokens = outcome.usage.total
        if self._shown.get(role) != (now := (state, len(outcome.files_read), tokens)):
            self._shown[role] = now
            self._watch(role, *now)

    def finish(self, batch: Batch, node: Node, outcome: Outcome) -> EvidenceNode:
        """Keep what a reviewer has left, even if it was cut short, and describe it."""
        self.observe(outcome, is_over=True)
        role, log_path, log_sha256 = node.role_id, None, None
        if calls := tuple(outcome.calls):
            log_path, log = f"tools/{role}.json", records.dump(ToolLog(calls=calls))
            files.write(self._out / log_path, log)
            log_sha256 = sha256(log)
        delivery = Delivery(
            method="thread/inject_items", context_sha256=node.context_sha256, acknowledged=True
        )
        return EvidenceNode(
            role_id=role,
            role_card_sha256=node.role_card_sha256,
            context_path=node.context_path,
            context_sha256=node.context_sha256,
            sent_path=node.sent_path,
            sent_sha256=node.sent_sha256,
            output_path=f"outputs/{role}.json" if self._outputs[role] else None,
            output_sha256=self._outputs[role],
            thread_id=outcome.session,
            turn_id=outcome.turn_id,
            observed_controls=outcome.controls,
            terminal_status=outcome.status,
            started_at_ms=outcome.started_at_ms,
            finished_at_ms=outcome.finished_at_ms,
            context_delivery=delivery if outcome.was_preloaded else None,
            usage=outcome.usage,
            tool_log_path=log_path,
            tool_log_sha256=log_sha256,
            instruction_sources=outcome.instruction_sources,
            controls_observed_late=batch.observed_late,
            controls_not_observed=batch.unobserved,
            failure_code=outcome.failure.code if outcome.failure else None,
        )

    def _keep(self, outcome: Outcome) -> None:
        role, raw = outcome.task.name, (outcome.answer or "").encode(errors="surrogatepass")
        if outcome.answer is not None:
            files.write(self._out / f"outputs/{role}.json", raw)
        self._outputs[role] = None if outcome.answer is None else sha256(raw)
        if outcome.status and not outcome.failure:
            try:
                parse_answer(raw, self._plan.source_sha256, self._plan.diff_sha256)
            except Stopped as failure:
                outcome.failure = failure
