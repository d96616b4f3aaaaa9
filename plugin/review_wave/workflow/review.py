"""What `prepare`, `run` and `review` do, from the first step to the report."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from review_wave import files, store
from review_wave.errors import Stopped
from review_wave.processes import interruptible
from review_wave.prove.prover import Prover
from review_wave.records.result import Report
from review_wave.records.run import Toolchain
from review_wave.result.assemble import assemble
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredRun, just_prepared
from review_wave.wave.tasks import Watcher
from review_wave.workflow.access import Access
from review_wave.workflow.checks import (
    CheckerJob,
    jobs_for,
    prover_for,
    require_checked,
    rerun_scripts,
    run_checkers,
    working,
)
from review_wave.workflow.conclude import conclude, withdraw
from review_wave.workflow.frozen_code import has_moved_on
from review_wave.workflow.gates import require_gates, run_gates
from review_wave.workflow.prepare import Request, prepare
from review_wave.workflow.run import Approval, Terms, approve, pay
from review_wave.workflow.status import present

# Takes the number of waves.
Display = Callable[[int], AbstractContextManager[Watcher]]


class Reviewing:
    def __init__(self, access: Access, display: Display) -> None:
        self._access, self._display, self._host = access, display, access.host
        self._options = ("--codex", access.codex) if access.codex else ()
        self.was_interrupted = False

    def prepare(self, request: Request, runs_dir: Path | None) -> Report:
        folder, run = prepare(request, runs_dir, self._access)
        if not run.waves and not run.only_checks:
            with store.locked(folder):
                return present(*conclude(folder, run), moved_on=False)
        stored = just_prepared(folder, run)
        return present(stored, assemble(stored), False, self._options)

    def run(self, folder: Path, digest: str, terms: Terms) -> Report:
        with store.locked(folder):
            return self._pay(*self._approve(folder, digest, terms))

    def detach(self, folder: Path, digest: str, terms: Terms) -> bool:
        """Spend the approval here, so that refusals are seen, and go on in a daemon.

        Returns True in the caller once the daemon is at work, and False in the daemon at its end.
        """

        with store.locked(folder):
            spent = self._approve(folder, digest, terms)
            with _daemon(folder) as is_caller:
                if not is_caller:
                    self._pay(*spent)
        return is_caller

    def gates(self, folder: Path) -> Report:
        with store.locked(folder), interruptible() as interruption:
            stored, _ = verify(folder)
            require_gates(stored.run.gates)
            withdraw(folder)
            with self._display(0) as watch:
                run_gates(stored.folder, stored.run, interruption, watch)
            self.was_interrupted = interruption.signal == signal.SIGINT
            return self._report(stored)

    def ask(
        self, folder: Path, job: CheckerJob, timeout: float, toolchain: Toolchain | None
    ) -> Report:
        """Have a checker reply to a question. Raises Stopped if it fails."""
        with store.locked(folder), interruptible() as interruption:
            stored, _ = verify(folder)
            prover = prover_for(folder, stored.run, toolchain, self._access.codex)
            job = job._replace(prover=prover)
            with self._display(1) as watch, working(prover, interruption):
                (done,) = run_checkers(
                    stored.folder, stored.run, [job], self._host, timeout, interruption, watch
                )
            report = self._report(stored)
        if interruption.signal == signal.SIGINT:
            raise KeyboardInterrupt
        if done.failure:
            raise Stopped("check-failed", f"The checker gave no reply. {done.failure}")
        return report

    def _approve(self, folder: Path, digest: str, terms: Terms) -> tuple[Approval, Prover | None]:
        stored, _ = verify(folder)
        for wave in stored.waves:
            if wave.is_owed and wave.frozen:
                self._host(wave.frozen.host).version()
        require_checked(stored.run.prove, terms.no_check)
        prover = prover_for(folder, stored.run, stored.run.toolchain, self._access.codex)
        return approve(stored, digest, terms), prover

    def _pay(self, spent: Approval, prover: Prover | None) -> Report:
        folder, run, terms = spent.stored.folder, spent.stored.run, spent.terms
        with interruptible() as interruption:
            with self._display(len(run.waves)) as watch, working(prover, interruption):
                if prover:
                    rerun_scripts(folder, run, prover, watch)
                pay(spent, self._host, interruption, watch)
                concluded = conclude(folder, run)
                jobs = jobs_for(run, concluded[1], terms.fail_on or run.fail_on, prover)
                if jobs and not terms.no_check and interruption.signal is None:
                    run_checkers(folder, run, jobs, self._host, terms.timeout, interruption, watch)
                    concluded = conclude(folder, run)
            self.was_interrupted = interruption.signal == signal.SIGINT
            is_stale = interruption.signal is None and has_moved_on(folder, run)
            return present(*concluded, is_stale, self._options)

    def _report(self, stored: StoredRun) -> Report:
        concluded = conclude(stored.folder, stored.run)
        is_stale = has_moved_on(stored.folder, stored.run)
        return present(*concluded, is_stale, self._options)


@contextmanager
def _daemon(folder: Path) -> Iterator[bool]:
    """Fork twice, since Claude Code ends a command's whole tree. The daemon inherits the lock."""
    files.write(log := folder / "detached.log")
    ready, is_ready = os.pipe()
    if child := os.fork():
        os.close(is_ready)
        os.read(ready, 1)
        os.close(ready)
        os.waitpid(child, 0)
        yield True
        return
    os.setsid()
    if os.fork():
        os._exit(0)
    with open(os.devnull) as nothing, log.open("a") as output:
        for source, descriptor in ((nothing, 0), (output, 1), (output, 2)):
            os.dup2(source.fileno(), descriptor)
    store.sign_lock(folder)
    os.close(is_ready)
    yield False
