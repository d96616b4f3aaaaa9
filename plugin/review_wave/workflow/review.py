"""What `prepare`, `run` and `review` do, from the first step to the report."""

import signal
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from pathlib import Path

from review_wave import store
from review_wave.codex.binary import find_codex
from review_wave.processes import interruptible
from review_wave.records.result import Report
from review_wave.result.assemble import assemble
from review_wave.result.chain import verify
from review_wave.result.papers import Papers, just_prepared
from review_wave.workflow.access import Access
from review_wave.workflow.background import begin
from review_wave.workflow.conclude import conclude, withdraw
from review_wave.workflow.frozen_code import has_moved_on
from review_wave.workflow.gates import require_gates
from review_wave.workflow.paying import Claim, Terms, Watcher, check_gates, claim, pay
from review_wave.workflow.prepare import Request, prepare
from review_wave.workflow.view import present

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
        papers = just_prepared(folder, run)
        return present(papers, assemble(papers), False, self._options)

    def run(
        self, folder: Path, digest: str, timeout: float, gates: bool, cause: str | None
    ) -> Report:
        with store.locked(folder):
            return self._pay(self._claim(folder, digest, Terms(self._user, timeout, gates, cause)))

    def detach(
        self, folder: Path, digest: str, timeout: float, gates: bool, cause: str | None
    ) -> bool:
        """Spend the approval here, so that refusals are seen, and go on in a daemon.

        Returns True in the caller once the daemon is at work, and False in the daemon at its end.
        """
        from review_wave.workflow.daemon import daemon

        with store.locked(folder):
            spent = self._claim(folder, digest, Terms(self._user, timeout, gates, cause))
            with daemon(folder) as is_caller:
                if not is_caller:
                    self._pay(spent)
        return is_caller

    def gates(self, folder: Path) -> Report:
        with store.locked(folder), interruptible() as interruption:
            papers, _ = verify(folder)
            require_gates(papers.run.gates)
            withdraw(folder)
            with self._display() as watch:
                check_gates(papers, interruption, watch)
            self.was_interrupted = interruption.signal == signal.SIGINT
            return self._report(papers)

    def _claim(self, folder: Path, digest: str, terms: Terms) -> Claim:
        papers, _ = verify(folder)
        find_codex(self._access.chosen)
        return claim(papers, digest, terms)

    def _pay(self, spent: Claim) -> Report:
        begin(partial(import_module, "review_wave.report.markdown"))  # While Codex is at work.
        with interruptible() as interruption:
            with self._display() as watch:
                pay(spent, self._access.host, interruption, watch)
            self.was_interrupted = interruption.signal == signal.SIGINT
            return self._report(spent.papers, look=interruption.signal is None)

    def _report(self, papers: Papers, look: bool = True) -> Report:
        moved_on = begin(lambda: look and has_moved_on(papers.folder, papers.run))
        try:
            concluded = conclude(papers.folder, papers.run)
        finally:
            is_stale = moved_on()  # Left running, it would race with its own clean-up at exit.
        return present(*concluded, is_stale, self._options)
