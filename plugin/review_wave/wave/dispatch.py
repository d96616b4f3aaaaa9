"""Running one admitted plan through Codex, once, and writing down what was observed."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from review_wave import files, records
from review_wave.errors import BadInput, ReviewWaveError, Stopped, storage_failure
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.host import Host
from review_wave.hosts.codex.lockdown import WAVE_FEATURES_OFF
from review_wave.hosts.codex.session import Session
from review_wave.plan.reading import FrozenPlan
from review_wave.processes import Interruption
from review_wave.records.evidence import Dispatch, Evidence
from review_wave.records.settings import UserConfig
from review_wave.wave.admission import require_listed
from review_wave.wave.answers import output_schema
from review_wave.wave.recorder import EvidenceRecorder, Watcher
from review_wave.wave.recurrence import EVIDENCE

_OFF = dict.fromkeys((*WAVE_FEATURES_OFF, "mcp_servers", "agents", "web_search", "notify"), False)


class Conditions(NamedTuple):
    user: UserConfig
    timeout: float
    interruption: Interruption
    watch: Watcher = lambda *_: None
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
    """Everything up to the first turn, which is never started."""
    attempt = _Attempt(frozen, host, frozen.folder, conditions)
    attempt.run(with_turns=False)
    if attempt.failure:
        raise attempt.failure


def dispatch(frozen: FrozenPlan, host: Host, out: Path, conditions: Conditions) -> Evidence:
    """The evidence, completed or failed. If it cannot be stored, this raises instead."""
    began, attempt = time.time(), _Attempt(frozen, host, out, conditions)
    attempt.run(with_turns=True)
    plan, recorder = frozen.plan, attempt.recorder
    try:
        evidence = Evidence(
            schema_version=1,
            route="app-server",
            plan_sha256=frozen.sha256,
            consumer_id=plan.consumer_id,
            review_run_id=plan.review_run_id,
            parent_thread_id=plan.parent_thread_id,
            review_input_sha256=plan.review_input_sha256,
            cli_version=host.version,
            status="completed",
            cleanup="completed" if attempt.is_clean else "unproven",
            capabilities=_OFF if attempt.controls_were_seen else {},
            nodes=recorder.finish(),
            began_at_ms=int(began * 1000),
            duration_ms=int((time.time() - began) * 1000),
            retry_cause=conditions.cause,
        )
        evidence = attempt.with_failure(evidence)
        files.write(out / EVIDENCE, records.dump(evidence))
    except OSError as error:
        raise storage_failure(error, "No evidence of this wave was written.") from None
    return evidence


class _Attempt:
    def __init__(self, frozen: FrozenPlan, host: Host, out: Path, conditions: Conditions) -> None:
        self._frozen, self._host, self._conditions = frozen, host, conditions
        self.recorder = EvidenceRecorder(frozen, out, conditions.watch)
        self.phase = "initialize"
        self.failure: ReviewWaveError | None = None
        self.controls_were_seen = self.is_clean = False

    def run(self, with_turns: bool) -> None:
        frozen, conditions, recorder = self._frozen, self._conditions, self.recorder
        deadline = time.monotonic() + conditions.timeout
        tools = recorder.toolbox()
        session = Session(self._host, recorder.turns, tools, deadline, conditions.interruption)
        try:
            recorder.observe()
            session.greet()
            require_listed(frozen, conditions.user, self._host.models)
            self.phase = "controls"
            session.open_threads()
            self.controls_were_seen = True
            self.phase = "preload"
            session.preload()
            frozen.require_no_drift()
            if with_turns:
                self.phase = "turns"
                plan = frozen.plan
                session.review(
                    output_schema(plan.source_sha256, plan.diff_sha256), recorder.observe
                )
            self.phase = "cleanup"
            if not session.close(check_last_frames=True):
                raise Fault("cleanup-unproven")
            frozen.require_no_drift()
        except ReviewWaveError as failure:
            self.failure = failure
        except OSError as error:
            self.failure = storage_failure(error)
        finally:
            self.is_clean = session.close()

    def with_failure(self, evidence: Evidence) -> Evidence:
        """A fault of the whole wave outranks one reviewer's bad answer."""
        failure, phase, turns = self.failure, self.phase, self.recorder.turns
        if failure is None and self.recorder.failures:
            role, first = next(iter(self.recorder.failures.items()))
            failure = Stopped(first.code, f"{role}: {first.message}", first.next_step)
            phase = "turns"
        if failure is None:
            return evidence
        same = [e for e in self._conditions.failures if e.failure_code == failure.code]
        attempted = sum(turn.sent is not None for turn in turns)
        return evidence.replace(
            status="failed",
            failure_code=failure.code,
            failure_phase=phase,
            failure_message=failure.message,
            failure_next_step=failure.next_step,
            turn_dispatch=Dispatch(
                attempted=attempted, acknowledged=sum(turn.turn_id is not None for turn in turns)
            ),
            failure_diagnostic=failure.diagnostic if isinstance(failure, Fault) else None,
            recurrence=len(same) + 1,
        )
