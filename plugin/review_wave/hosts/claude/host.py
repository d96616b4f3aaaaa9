"""Claude Code as a Host: one process for each task."""

import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from typing import ClassVar

from review_wave.errors import ReviewWaveError, storage_failure
from review_wave.hosts.base import USUAL_PERCENT, Batch, Model, Offer, Outcome, Ready, Task, Watch
from review_wave.hosts.claude import lockdown
from review_wave.hosts.claude.conversation import Conversation, Process, strictly
from review_wave.hosts.claude.faults import Fault
from review_wave.processes import Interruption
from review_wave.records.evidence import Controls, TaskRecord

# Before this, Claude Code cannot list its hooks.
OLDEST = (2, 1, 269)
_ALIASES = {"sol": "opus", "luna": "sonnet"}
_ALIAS = r"(opus|sonnet|haiku|fable)(\[1m\])?|default"
_UNLISTED_WINDOW = 200_000
_START_SECONDS = 60


class Claude:
    route: ClassVar[str] = "claude-code"
    tables: ClassVar[tuple[str, ...]] = ("claude",)
    agent_variable: ClassVar[str] = "CLAUDECODE"
    sandbox_variable: ClassVar[str] = "SANDBOX_RUNTIME"
    leaving_sandbox: ClassVar[str] = lockdown.LEAVING_SANDBOX
    caveat: ClassVar[str] = (
        "Controls are as this program observed them in Claude Code, which has no sandbox. It "
        "lists its tools, skills and agents only after the first request has left, and never "
        "says whether `@path` is expanded. It adds the account's address and the OS to a request."
    )

    def __init__(self, program: str | None, provider: str | None) -> None:
        self._chosen = program

    def version(self) -> str:
        return self._version

    def offer(self) -> Offer:
        return self._offer

    def run(
        self,
        tasks: Sequence[Task],
        timeout: float,
        interruption: Interruption,
        watch: Watch,
        ready: Ready,
    ) -> Batch:
        outcomes = [Outcome(task) for task in tasks]
        batch, deadline = Batch(outcomes), time.monotonic() + timeout
        talks: list[Conversation] = []

        def show() -> None:
            for outcome in outcomes:
                watch(outcome)

        together = partial(_together, deadline, interruption, show)
        try:
            batch.version = self._version
            if any(task.keep_session or task.resume for task in tasks):
                raise Fault("session-not-resumed")
            for outcome in outcomes:
                talks.append(Conversation(Process(self._program, outcome.task), outcome))  # noqa: PERF401
            batch.phase = "controls"
            together([talk.open for talk in talks])
            if failure := next((o.failure for o in outcomes if o.failure), None):
                raise failure
            batch.switched_off = lockdown.SWITCHED_OFF
            batch.observed_late, batch.unobserved = lockdown.OBSERVED_LATE, lockdown.UNOBSERVED
            if ready(outcomes):
                interruption.check()
                batch.phase = "turns"
                together([talk.converse for talk in talks])
        except ReviewWaveError as error:
            batch.failure = error
        except OSError as error:
            batch.failure = storage_failure(error)
        finally:
            # A thread that is still waiting will take the end of its process for a failure.
            batch.outcomes = [copy(outcome) for outcome in outcomes]
            batch.left_no_process = sum(talk.process.close() for talk in talks) == len(talks)
        if not batch.left_no_process and not batch.failure:
            batch.failure, batch.phase = Fault("cleanup-unproven"), "cleanup"
        return batch

    def examine(self) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "claude", lambda: f"{self._version} at {self._program}"

    def controls(self, model: str, effort: str) -> list[Controls]:
        return [lockdown.controls(model, each) for each in (effort, lockdown.NO_EFFORT)]

    def evidence_problem(self, record: TaskRecord, context: str) -> str | None:
        stated = record.controls_observed_late, record.controls_not_observed
        if stated != (lockdown.OBSERVED_LATE, lockdown.UNOBSERVED):
            return "it does not say which controls could not be observed in time"
        return "Claude Code preloads no context" if record.context_delivery else None

    @cached_property
    def _program(self) -> str:
        if found := shutil.which(self._chosen or "claude"):
            return os.path.abspath(found)
        raise Fault("claude-missing")

    @cached_property
    def _version(self) -> str:
        try:
            banner = subprocess.run(
                [self._program, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                cwd="/",
                env=lockdown.environment(),
                timeout=_START_SECONDS,
            ).stdout.decode(errors="replace")
        except (OSError, subprocess.SubprocessError):
            raise Fault("claude-exited", "`claude --version` failed") from None
        # A wrapper may first print a banner, with a version of its own.
        found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})\S* \(Claude Code\)", banner)
        if not found or tuple(map(int, found.groups())) < OLDEST:
            raise Fault("claude-too-old", f"review-wave needs {'.'.join(map(str, OLDEST))}")
        return ".".join(found.groups())

    @cached_property
    def _offer(self) -> Offer:
        self.version()
        process, models = Process(self._program, None), []
        (timer := threading.Timer(_START_SECONDS, process.kill)).start()
        try:
            with strictly():
                payer = lockdown.payer(hello := process.ask("initialize"))
                # Claude Code tries out any name but its own aliases with a paid request.
                for entry in (e for e in hello["models"] if re.fullmatch(_ALIAS, e["value"])):
                    process.ask("set_model", model=(alias := entry["value"]))
                    slug = str(process.ask("get_settings")["applied"]["model"])
                    window = int(process.context()["rawMaxTokens"])
                    efforts = tuple(entry.get("supportedEffortLevels") or ())
                    models.append(Model(slug, window, window, USUAL_PERCENT, efforts, alias))
                usual = {}
                for family, alias in _ALIASES.items():
                    model = next((m for m in models if m.alias.startswith(alias)), models[0])
                    usual[family] = model.slug, f"its `{model.alias}`"
        finally:
            timer.cancel()
            process.close()
        # An account may list `opus` only with its larger window.
        models += [model._replace(alias=model.alias.removesuffix("[1m]")) for model in models]
        served = tuple(dict.fromkeys(model.slug for model in models))
        return Offer(tuple(models), usual, _UNLISTED_WINDOW, served, payer)


def _together(
    deadline: float,
    interruption: Interruption,
    show: Callable[[], None],
    steps: Sequence[Callable[[], None]],
) -> None:
    """Run the steps side by side until all have ended. Raises Stopped if it cannot wait."""
    threads = [threading.Thread(target=step, daemon=True) for step in steps]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            interruption.check()
            if time.monotonic() > deadline:
                raise Fault("deadline-exceeded")
            show()
            thread.join(0.05)
    show()
