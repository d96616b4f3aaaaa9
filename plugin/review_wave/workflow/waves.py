"""The review stage: the waves that are owed, side by side with the gates."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from review_wave import hosts, store
from review_wave.errors import BadInput, Stopped
from review_wave.plan.reading import FrozenPlan
from review_wave.records.evidence import Evidence
from review_wave.result.stored_run import StoredRun
from review_wave.wave.admission import admit, earlier_failures, require_may_retry
from review_wave.wave.dispatch import Conditions, dispatch, new_output
from review_wave.wave.tasks import progress
from review_wave.workflow.conclude import withdraw
from review_wave.workflow.earlier_runs import require_current
from review_wave.workflow.gates import require_gates, run_gates
from review_wave.workflow.stages import Job, Stage, Terms, Work
from review_wave.workflow.status import approval_digest

WAVES_AT_ONCE = 2


def approve(stored: StoredRun, digest: str, terms: Terms) -> None:
    """Check all that can be checked for free, then spend the approval. Needs the run's lock."""
    folder = stored.folder
    if digest != approval_digest(stored):
        if any(store.read_approval(path)[0] == digest for path in store.approvals(folder)):
            message = "That approval has already been spent."
            raise Stopped("approval-spent", message, "See `review-wave show` for what is left.")
        message = "That digest does not approve anything that this run still has to send."
        raise BadInput("approval-mismatch", message, "See `review-wave show` for the right one.")
    require_current(folder, stored.run)
    if terms.gates:
        require_gates(stored.run.gates)
    for _, frozen, failures in _owed(stored):
        admit(frozen, None)
        require_may_retry(failures, terms.cause)
    withdraw(folder)
    store.spend(folder, digest, terms.fail_on)


def paying(work: Work) -> list[Job]:
    """Give the jobs that send every wave that is owed."""
    queue, attempt = deque(_owed(work.stored)), len(store.approvals(work.stored.folder))

    def send(number: int, frozen: FrozenPlan, failures: tuple[Evidence, ...]) -> None:
        is_local = False
        try:
            conditions = Conditions(
                user=None,
                timeout=work.terms.timeout,
                interruption=work.interruption,
                watch=progress(work.watch, number),
                failures=failures,
                cause=work.terms.cause,
            )
            out = new_output(frozen, frozen.folder / f"attempt-{attempt}")
            code = dispatch(frozen, work.access.host(frozen.host), out, conditions).failure_code
            is_local = code is None or code.startswith(("answer-", "tool-"))
        finally:
            # Any failure but a reviewer's own would be paid for again by each later wave.
            if not is_local:
                queue.clear()

    def job() -> dict[Path, bytes]:
        while work.interruption.signal is None and (wave := _next(queue)):
            send(*wave)
        return {}

    return [job] * min(len(queue), WAVES_AT_ONCE)


def gating(work: Work) -> list[Job]:
    def job() -> dict[Path, bytes]:
        withdraw(work.stored.folder)
        run_gates(work.stored.folder, work.stored.run, work.interruption, work.watch)
        return {}

    return [job] if work.terms.gates or work.stored.run.gates_requested else []


REVIEW = Stage(lambda work: iter([paying(work) + gating(work)]))
GATES = Stage(lambda work: iter([gating(work)]))
_Owed = tuple[int, FrozenPlan, tuple[Evidence, ...]]


def _owed(stored: StoredRun) -> Iterator[_Owed]:
    """Give each wave that has yet to be reviewed, with its host's recent failures on that input."""
    failed = earlier_failures(stored.folder)
    for wave in stored.waves:
        if wave.is_owed and wave.frozen:
            route = hosts.connect(wave.frozen.host).route
            failures = (f for f in failed.get(wave.wave.diff_sha256, ()) if f.route == route)
            yield wave.wave.number, wave.frozen, tuple(failures)


def _next(queue: deque[_Owed]) -> _Owed | None:
    with suppress(IndexError):
        return queue.popleft()
    return None
