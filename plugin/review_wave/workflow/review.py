"""What `prepare`, `run` and `review` do, from the first step to the report."""

import os
import shutil
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from review_wave import files, hosts, records, store
from review_wave.errors import Stopped
from review_wave.git.repository import Repository
from review_wave.processes import interruptible
from review_wave.prove.prover import Prover
from review_wave.records.result import Report
from review_wave.records.run import Toolchain
from review_wave.result.assemble import assemble
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredRun, just_prepared
from review_wave.wave.tasks import Watcher
from review_wave.workflow.access import Access
from review_wave.workflow.checks import CHECK, Share, asking
from review_wave.workflow.conclude import conclude
from review_wave.workflow.frozen_code import has_moved_on
from review_wave.workflow.gates import require_gates
from review_wave.workflow.prepare import Request, plan_run
from review_wave.workflow.proving import SCRIPTS, prover_for, require_checked, toolchain_of
from review_wave.workflow.stages import Stage, Terms, Work, lead
from review_wave.workflow.status import present
from review_wave.workflow.sweeps import SWEEPS
from review_wave.workflow.waves import GATES, REVIEW, approve

# The stages of a paid run, in their order.
STAGES = (SCRIPTS, REVIEW, SWEEPS, CHECK)
# Takes the number of waves.
Display = Callable[[int], AbstractContextManager[Watcher]]


class Reviewing:
    def __init__(self, access: Access, display: Display) -> None:
        self._access, self._display = access, display
        self.was_interrupted = False

    def prepare(self, request: Request, runs_dir: Path | None) -> Report:
        """Freeze and plan a review. A failure leaves no folder behind."""
        require_checked(request.prove, request.no_check)
        repository, access = Repository.discover(Path.cwd()), self._access
        folder = store.new_run(store.runs_folder(runs_dir, repository))
        try:
            run = plan_run(request, repository, folder, access)
            allotments = (each for stage in STAGES for each in stage.allot(run))
            run = run.replace(allotments=tuple(allotments))
            if run.prove and (run.waves or run.allotments):
                run = run.replace(toolchain=toolchain_of(folder, run, access))
                prover_for(folder, run, run.toolchain, access)
            store.seal(folder / store.RUN, data := records.dump(run))
            files.write(folder / store.RUN, data)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        if not run.waves and not run.only_checks:
            with store.locked(folder):
                return present(*conclude(folder, run), moved_on=False)
        stored = just_prepared(folder, run)
        return present(stored, assemble(stored), False, access.options)

    def run(self, folder: Path, digest: str, terms: Terms) -> Report:
        with store.locked(folder):
            return self._lead(STAGES, terms, *self._approve(folder, digest, terms))

    def detach(self, folder: Path, digest: str, terms: Terms) -> bool:
        """Spend the approval here, so that refusals are seen, and go on in a daemon.

        Returns True in the caller once the daemon is at work, and False in the daemon at its end.
        """
        hosts.require_unconfined()
        with store.locked(folder):
            approved = self._approve(folder, digest, terms)
            with _daemon(folder) as is_caller:
                if not is_caller:
                    self._lead(STAGES, terms, *approved)
        return is_caller

    def gates(self, folder: Path) -> Report:
        with store.locked(folder):
            stored, _ = verify(folder)
            require_gates(stored.run.gates)
            return self._lead([GATES], Terms(timeout=0, gates=True), stored, None)

    def ask(self, folder: Path, share: Share, timeout: float, tools: Toolchain | None) -> Report:
        """Have a checker reply to a question. Raises Stopped if it fails."""
        with store.locked(folder):
            stored, _ = verify(folder)
            prover = prover_for(folder, stored.run, tools, self._access)
            report = self._lead([asking(share)], Terms(timeout), stored, prover)
            replies = verify(folder)[0].checker_runs[len(stored.checker_runs) :]
        if self.was_interrupted:
            raise KeyboardInterrupt
        if failure := replies[0].failure if replies else "It was stopped.":
            raise Stopped("check-failed", f"The checker gave no reply. {failure}")
        return report

    def _approve(self, folder: Path, digest: str, terms: Terms) -> tuple[StoredRun, Prover | None]:
        stored, _ = verify(folder)
        for wave in stored.waves:
            if wave.is_owed and wave.frozen:
                self._access.host(wave.frozen.host).version()
        self._access.require_payers(stored.run.payers)
        require_checked(stored.run.prove, terms.no_check)
        prover = prover_for(folder, stored.run, stored.run.toolchain, self._access)
        approve(stored, digest, terms)
        (folder / store.DETACHED_LOG).unlink(missing_ok=True)
        return stored, prover

    def _lead(
        self, stages: Sequence[Stage], terms: Terms, stored: StoredRun, prover: Prover | None
    ) -> Report:
        with interruptible() as interruption:
            proving = prover.working(interruption) if prover else nullcontext()
            with self._display(len(stored.run.waves)) as watch, proving:
                work = Work(stored, terms, self._access, interruption, watch, prover)
                result = lead(work, stages)
            self.was_interrupted = interruption.signal == signal.SIGINT
            is_stale = interruption.signal is None and has_moved_on(stored.folder, stored.run)
            return present(work.stored, result, is_stale, self._access.options)


@contextmanager
def _daemon(folder: Path) -> Iterator[bool]:
    """Fork twice, since an agent's shell ends a command's whole tree. The lock is inherited."""
    files.write(log := folder / store.DETACHED_LOG)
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
