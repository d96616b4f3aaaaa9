"""Runs tasks on a host, records what was observed of each, and checks such a record.

Every model call goes through `run_tasks`: a reviewer, a checker, and a round of plan review.
"""

import logging
import os
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from review_wave import files, limits, records
from review_wave.digest import sha256
from review_wave.errors import BadInput, Stopped
from review_wave.files import decode_prose
from review_wave.git.objects import Trees
from review_wave.hosts.base import Batch, Host, Outcome, Task, Tool, Watch
from review_wave.hosts.faults import HostFault
from review_wave.processes import Interruption
from review_wave.records.evidence import Delivery, TaskRecord, ToolCall, ToolLog
from review_wave.secrets import masked, screen
from review_wave.text import one_line
from review_wave.wave.look import Look
from review_wave.wave.view import View

# Takes a wave's number (0 for gates), a role or gate, its state, files read and tokens used.
Watcher = Callable[[int, str, str, int, int], None]
PROVIDER_SAID = "The provider said: "


class Keeping(NamedTuple):
    """Where each task's answer and tool calls are stored. `{}` stands for the task's name."""

    folder: Path
    answer: str = "outputs/{}.json"
    calls: str = "tools/{}.json"


def run_tasks(
    host: Host,
    tasks: Sequence[Task],
    trees: Trees | None,
    *,
    timeout: float,
    interruption: Interruption,
    cleared: Collection[str] = (),
    keeping: Keeping | None = None,
    watch: Watch = lambda _: None,
    ready: Callable[[], bool] = lambda: True,
) -> Batch:
    """Run the tasks side by side. An expected failure is in the batch, and is never raised.

    The caller masks each context; what the tools answer is masked here. Nothing is paid for unless
    `ready` returns True. `watch` is called often with each outcome. An answer is stored and read
    as soon as it is there, and counts only if its task's record shows the host's controls.
    """
    view = View(trees, cleared) if trees else None
    looks = {task.name: Look(view, task.look) for task in tasks if view and task.look}
    ended: set[str] = set()

    def equipped(task: Task) -> Task:
        own = (looks[task.name].tool,) if task.name in looks else ()
        return task.replace(tools=(*own, *(_masking(tool, cleared) for tool in task.tools)))

    def is_ready(outcomes: Sequence[Outcome]) -> bool:
        for path in {path for outcome in outcomes for path in outcome.instruction_sources}:
            _require_no_secret(Path(path), cleared)
        return ready()

    def follow(outcome: Outcome) -> None:
        if (outcome.status or outcome.is_over) and (name := outcome.task.name) not in ended:
            ended.add(name)
            if keeping and outcome.answer is not None:
                files.write(keeping.folder / keeping.answer.format(name), outcome.raw)
            if outcome.status and not outcome.failure:
                _read(outcome, looks.get(name))
        watch(outcome)

    try:
        batch = host.run(
            [equipped(task) for task in tasks], timeout, interruption, follow, is_ready
        )
    finally:
        if view:
            view.close()
    for outcome in batch.outcomes:
        outcome.is_over, task = True, outcome.task
        follow(outcome)
        record = _record(outcome, batch, keeping)
        if outcome.status and not outcome.failure and not batch.failure:
            context = task.context.encode()
            if problem := task_problem(host, record, task.model, task.effort, context):
                outcome.failure = Stopped("control-not-applied", f"It does not count: {problem}.")
        batch.records.append(record.replace(failure_code=outcome.failure and outcome.failure.code))
    for said in {o.failure.said for o in batch.outcomes if isinstance(o.failure, HostFault)} - {""}:
        _show_words(said)
    return batch


def _show_words(said: str) -> None:
    """Put a provider's error on the terminal. A gateway may quote the key that it was given."""
    for name, value in os.environ.items():
        if re.search("KEY|TOKEN|SECRET", name) and len(value) >= 8:
            said = said.replace(value, f"[masked {name}]")
    logging.getLogger(__name__).warning(
        PROVIDER_SAID + one_line(masked(said, errors="replace")[:600])
    )


def task_problem(
    host: Host, record: TaskRecord, model: str, effort: str, context: bytes
) -> str | None:
    """Say why a record does not show that this context was answered under the host's controls."""
    start, end = record.started_at_ms, record.finished_at_ms
    problems = {
        "it was sent another context": record.context_sha256 != sha256(context),
        "its controls are not the required ones": record.observed_controls
        not in host.controls(model, effort),
        "its turn did not complete": record.terminal_status != "completed" or not record.turn_id,
        "its times are missing or reversed": start is None or end is None or start > end,
    }
    found = next((text for text, applies in problems.items() if applies), None)
    return found or host.evidence_problem(record, context.decode())


def progress(watch: Watcher, wave: int) -> Watch:
    """Show each task's state under its name."""

    def show(outcome: Outcome) -> None:
        state = outcome.activity
        if outcome.status or outcome.is_over:
            state = "done" if outcome.status and not outcome.failure else "failed"
        watch(wave, outcome.task.name, state, len(outcome.files_read), outcome.usage.total)

    return show


def _read(outcome: Outcome, look: Look | None) -> None:
    try:
        if look and look.breakdown:
            message = f"Every look at the repository failed: {look.breakdown}"
            step = "Check that git can read the repository, and prepare the review again."
            raise Stopped("tool-failed", message, step)
        outcome.parsed = outcome.task.read(outcome.raw)
    except Stopped as failure:
        outcome.failure = failure


def _record(outcome: Outcome, batch: Batch, keeping: Keeping | None) -> TaskRecord:
    """Describe a task, even one that was cut short."""
    name, digest = outcome.task.name, sha256(outcome.task.context.encode())
    delivery = Delivery(method="thread/inject_items", context_sha256=digest, acknowledged=True)
    record = TaskRecord(
        context_sha256=digest,
        thread_id=outcome.session,
        turn_id=outcome.turn_id,
        observed_controls=outcome.controls,
        terminal_status=outcome.status,
        started_at_ms=outcome.started_at_ms,
        finished_at_ms=outcome.finished_at_ms,
        context_delivery=delivery if outcome.was_preloaded else None,
        usage=outcome.usage,
        quotas=tuple(outcome.quotas.values()) or None,
        instruction_sources=outcome.instruction_sources,
        controls_observed_late=batch.observed_late,
        controls_not_observed=batch.unobserved,
    )
    if keeping and outcome.answer is not None:
        path = keeping.answer.format(name)
        record = record.replace(output_path=path, output_sha256=sha256(outcome.raw))
    if keeping and (calls := tuple(outcome.calls)):
        path, log = keeping.calls.format(name), records.dump(ToolLog(calls=calls))
        files.write(keeping.folder / path, log)
        record = record.replace(tool_log_path=path, tool_log_sha256=sha256(log))
    return record


def _masking(tool: Tool, cleared: Collection[str]) -> Tool:
    def answer(arguments: object) -> ToolCall:
        call = tool.answer(arguments)
        return call.replace(answer=masked(call.answer, cleared, errors="replace"))

    return tool.replace(answer=answer)


def _require_no_secret(path: Path, cleared: Collection[str]) -> None:
    """Stop if a file that the host sends by itself, unmasked, is unreadable or holds a secret."""
    try:
        text = decode_prose(files.read(path, limits.CONTEXT), str(path))
    except BadInput as error:
        raise Stopped(error.code, f"{error.message} Nothing was sent.", error.next_step) from None
    for secret in screen(text.encode(), cleared).secrets:
        raise Stopped(
            "instructions-hold-secret",
            f"{path}, line {secret.line}, holds a secret ({secret.rule}, fingerprint "
            f"{secret.fingerprint}), and that file goes to the model unmasked. Nothing was sent.",
            "Remove it, or clear it with `review-wave allow-secret` if it is a false alarm.",
        )
