"""What `prepare`, `run` and `review` do, from the first step to the report."""

import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from review_wave import store
from review_wave.processes import interruptible
from review_wave.records.result import Report
from review_wave.result.assemble import assemble
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredRun, just_prepared
from review_wave.workflow.access import Access
from review_wave.workflow.conclude import conclude, withdraw
from review_wave.workflow.daemon import daemon
from review_wave.workflow.frozen_code import has_moved_on
from review_wave.workflow.gates import require_gates
from review_wave.workflow.prepare import Request, prepare
from review_wave.workflow.run import Approval, Terms, Watcher, approve, check_gates, pay
from review_wave.workflow.status import present

Display = Callable[[], AbstractContextManager[Watcher]]


class Reviewing:
    def __init__(self, access: Access, display: Display) -> None:
        self._access, self._display, self._user = access, display, access.user
        self._options = ("--codex", access.chosen) if access.chosen else ()
        self.was_interrupted = False

    def prepare(self, request: Request, runs_dir: Path | None) -> Report:
        folder, run = prepare(request, runs_dir, self._user, self._access.models)
        if not run.waves:
            with store.locked(folder):
                return present(*conclude(folder, run), moved_on=False)
        stored = just_prepared(folder, run)
        return present(stored, assemble(stored), False, self._options)

    def run(
        self, folder: Path, digest: str, timeout: float, gates: bool, cause: str | None
    ) -> Report:
        with store.locked(folder):
            return self._pay(
                self._approve(folder, digest, Terms(self._user, timeout, gates, cause))
            )

    def detach(
        self, folder: Path, digest: str, timeout: float, gates: bool, cause: str | None
    ) -> bool:
        """Spend the approval here, so that refusals are seen, and go on in a daemon.

        Returns True in the caller once the daemon is at work, and False in the daemon at its end.
        """

        with store.locked(folder):
            spent = self._approve(folder, digest, Terms(self._user, timeout, gates, cause))
            with daemon(folder) as is_caller:
                if not is_caller:
                    self._pay(spent)
        return is_caller

    def gates(self, folder: Path) -> Report:
        with store.locked(folder), interruptible() as interruption:
            stored, _ = verify(folder)
            require_gates(stored.run.gates)
            withdraw(folder)
            with self._display() as watch:
                check_gates(stored, interruption, watch)
            self.was_interrupted = interruption.signal == signal.SIGINT
            return self._report(stored)

    def _approve(self, folder: Path, digest: str, terms: Terms) -> Approval:
        stored, _ = verify(folder)
        self._access.host.version()
        return approve(stored, digest, terms)

    def _pay(self, spent: Approval) -> Report:
        with interruptible() as interruption:
            with self._display() as watch:
                pay(spent, self._access.host, interruption, watch)
            self.was_interrupted = interruption.signal == signal.SIGINT
            return self._report(spent.stored, look=interruption.signal is None)

    def _report(self, stored: StoredRun, look: bool = True) -> Report:
        concluded = conclude(stored.folder, stored.run)
        is_stale = look and has_moved_on(stored.folder, stored.run)
        return present(*concluded, is_stale, self._options)
