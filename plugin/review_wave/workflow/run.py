"""Spending an approval: the waves that are owed, side by side with the gates."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from review_wave import hosts, store
from review_wave.errors import BadInput, Stopped
from review_wave.hosts.base import Host
from review_wave.plan.reading import FrozenPlan
from review_wave.processes import Interruption
from review_wave.records.evidence import Evidence
from review_wave.records.fields import Tier
from review_wave.result.stored_run import StoredRun
from review_wave.wave.admission import admit, earlier_failures, require_may_retry
from review_wave.wave.dispatch import Conditions, dispatch, new_output
from review_wave.wave.tasks import Watcher
from review_wave.workflow.conclude import withdraw
from review_wave.workflow.gates import require_gates, run_gates
from review_wave.workflow.status import approval_digest

WAVES_AT_ONCE = 2


class Terms(NamedTuple):
    """The options of a paid run."""

    timeout: float
    cause: str | None
    fail_on: Tier | None
    gates: bool = False
    no_check: bool = False


class Approval(NamedTuple):
    """An approval that has been spent, and what it pays for."""

    stored: StoredRun
    terms: Terms
    attempt: int
    owed: tuple[tuple[int, FrozenPlan, tuple[Evidence, ...]], ...]


def approve(stored: StoredRun, digest: str, terms: Terms) -> Approval:
    """Check all that can be checked for free, then spend the approval. Needs the run's lock."""
    folder = stored.folder
    if digest != approval_digest(stored):
        if any(path.read_text() == digest for path in store.approvals(folder)):
            message = "That approval has already been spent."
            raise Stopped("approval-spent", message, "See `review-wave show` for what is left.")
        message = "That digest does not approve anything that this run still has to send."
        raise BadInput("approval-mismatch", message, "See `review-wave show` for the right one.")
    if terms.gates:
        require_gates(stored.run.gates)
    failed = earlier_failures(folder)
    owed = []
    for wave in stored.waves:
        if wave.is_owed and wave.frozen:
            admit(wave.frozen, None)
            route = hosts.connect(wave.frozen.host).route
            failures = [f for f in failed.get(wave.wave.diff_sha256, ()) if f.route == route]
            require_may_retry(failures, terms.cause)
            owed.append((wave.wave.number, wave.frozen, tuple(failures)))
    withdraw(folder)
    return Approval(stored, terms, store.spend(folder, digest), tuple(owed))


def pay(
    approval: Approval, host: Callable[[str], Host], interruption: Interruption, watch: Watcher
) -> None:
    stored, terms, queue = approval.stored, approval.terms, deque(approval.owed)

    def work() -> None:
        while queue and interruption.signal is None:
            try:
                number, frozen, failures = queue.popleft()
            except IndexError:
                return
            is_local = False
            try:
                out = new_output(frozen, frozen.folder / f"attempt-{approval.attempt}")
                conditions = Conditions(
                    user=None,
                    timeout=terms.timeout,
                    interruption=interruption,
                    watch=partial(watch, number),
                    failures=failures,
                    cause=terms.cause,
                )
                code = dispatch(frozen, host(frozen.host), out, conditions).failure_code
                is_local = code is None or code.startswith(("answer-", "tool-"))
            finally:
                # Any failure but a reviewer's own would be paid for again by each later wave.
                if not is_local:
                    queue.clear()

    with ThreadPoolExecutor(WAVES_AT_ONCE + 1) as pool:
        jobs = [pool.submit(work) for _ in range(WAVES_AT_ONCE)]
        if terms.gates or stored.run.gates_requested:
            jobs.append(pool.submit(run_gates, stored.folder, stored.run, interruption, watch))
    for job in jobs:
        job.result()
