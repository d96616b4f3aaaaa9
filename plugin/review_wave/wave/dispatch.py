"""Running one admitted plan as tasks, once, and writing down what was observed."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict

from review_wave import files, records, store
from review_wave.errors import BadInput, ReviewWaveError, Stopped, storage_failure
from review_wave.hosts.base import Batch, Budget, Host, Task, Watch
from review_wave.plan.reading import Context, FrozenPlan
from review_wave.processes import Interruption
from review_wave.records.evidence import Dispatch, Evidence, EvidenceNode, TaskRecord
from review_wave.records.plan import Node, Plan
from review_wave.records.settings import UserConfig
from review_wave.wave.admission import require_listed
from review_wave.wave.answers import output_schema, parse_answer
from review_wave.wave.tasks import Keeping, run_tasks


class Conditions(NamedTuple):
    # This is given for a plan that was made by hand, whose models must be listed or configured.
    user: UserConfig | None
    timeout: float
    interruption: Interruption
    watch: Watch = lambda _: None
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
    if failure := _run(frozen, host, conditions, None).failure:
        raise failure


def dispatch(frozen: FrozenPlan, host: Host, out: Path, conditions: Conditions) -> Evidence:
    """Give the evidence, completed or failed. If it cannot be stored, this raises instead."""
    began, plan = time.time(), frozen.plan
    try:
        batch = _run(frozen, host, conditions, out)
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
            nodes=tuple(map(_node, plan.nodes, batch.records)),
            began_at_ms=int(began * 1000),
            duration_ms=int((time.time() - began) * 1000),
            retry_cause=conditions.cause,
        )
        evidence = _with_failure(evidence, batch, conditions.failures)
        files.write(out / store.EVIDENCE, records.dump(evidence))
    except OSError as error:
        raise storage_failure(error, "No evidence of this wave was written.") from None
    return evidence


def _run(frozen: FrozenPlan, host: Host, conditions: Conditions, out: Path | None) -> Batch:
    """Run the plan's tasks into `out`. Without it, stop before anything is sent."""

    def ready() -> bool:
        if conditions.user:
            require_listed(frozen, conditions.user, host)
        frozen.require_no_drift()
        return out is not None

    batch = run_tasks(
        host,
        [_task(frozen.plan, context) for context in frozen.contexts],
        frozen.trees,
        timeout=conditions.timeout,
        interruption=conditions.interruption,
        cleared=frozen.plan.cleared_secrets or (),
        keeping=Keeping(out) if out else None,
        watch=conditions.watch,
        ready=ready,
    )
    try:
        frozen.require_no_drift()
    except ReviewWaveError as drift:
        batch.failure = batch.failure or drift
    return batch


def _task(plan: Plan, context: Context) -> Task:
    node, receipt, tools = context.node, context.node.capacity_receipt, plan.tools
    held = context.sent.files if context.sent else {}
    return Task(
        name=node.role_id,
        context=context.data.decode(),
        schema=output_schema(plan.source_sha256, plan.diff_sha256),
        read=lambda raw: parse_answer(raw, plan.source_sha256, plan.diff_sha256),
        model=node.model,
        effort=node.reasoning_effort,
        # This is named even when it is the default, since the user's settings may hold a smaller.
        window=node.model_context_window or (receipt.default_context_window if receipt else None),
        look=Budget(calls=tools.max_calls, bytes=tools.max_bytes, held=held) if tools else None,
    )


def _node(node: Node, record: TaskRecord) -> EvidenceNode:
    planned = ("role_id", "role_card_sha256", "context_path", "sent_path", "sent_sha256")
    return EvidenceNode(**{name: getattr(node, name) for name in planned}, **asdict(record))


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
