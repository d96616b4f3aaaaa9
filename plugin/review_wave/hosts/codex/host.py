"""Codex as a Host: one `codex app-server` process for each batch of tasks."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from review_wave.errors import ReviewWaveError, Stopped, storage_failure
from review_wave.hosts.base import Batch, Offer, Ready, Task, Watch
from review_wave.hosts.codex import lockdown, program
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.session import Session, needs_preload
from review_wave.hosts.codex.turns import TREATMENTS, Turn
from review_wave.processes import Interruption
from review_wave.records.evidence import Controls, TaskRecord


class Codex:
    route: ClassVar[str] = "app-server"
    tables: ClassVar[tuple[str, ...]] = ("codex", "sol", "luna")
    agent_variable: ClassVar[str] = "CODEX_THREAD_ID"
    sandbox_variable: ClassVar[str] = "CODEX_SANDBOX_NETWORK_DISABLED"
    leaving_sandbox: ClassVar[str] = "Ask to run this command outside Codex's sandbox."
    caveat: ClassVar[str] = (
        "Controls are as this program observed them in Codex; that is neither an attestation "
        "nor isolation from a hostile Codex."
    )

    def __init__(self, program: str | None, provider: str | None) -> None:
        self._chosen, self._provider = program, provider

    def version(self) -> str:
        return self._version

    def offer(self) -> Offer:
        try:
            offer = program.offer(self._catalogue, own := program.own_settings(), self._provider)
        except (ValueError, LookupError, TypeError):
            raise program.no_catalogue() from None
        return offer._replace(payer=program.payer(self._program, own, self._provider))

    def run(
        self,
        tasks: Sequence[Task],
        timeout: float,
        interruption: Interruption,
        watch: Watch,
        ready: Ready,
    ) -> Batch:
        turns = [Turn(task) for task in tasks]
        batch = Batch(turns)
        session = Session(turns, time.monotonic() + timeout, interruption, watch)
        with ExitStack() as cleanup:
            try:
                batch.version = self._version
                session.greet(self._program, self._settings(cleanup), self._unknown_notifications())
                batch.phase = "controls"
                session.open_threads([entry.get("slug", "") for entry in self._catalogue])
                batch.switched_off = lockdown.SWITCHED_OFF
                batch.phase = "preload"
                session.preload()
                if ready(turns):
                    batch.phase = "turns"
                    session.ask()
                batch.phase = "cleanup"
                if not session.close(check_last_frames=True):
                    raise Fault("cleanup-unproven")
            except ReviewWaveError as failure:
                batch.failure = failure
            except OSError as error:
                batch.failure = storage_failure(error)
            finally:
                batch.left_no_process = session.close()
        return batch

    def examine(self) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "codex", lambda: f"{self._version} at {self._program}"
        yield "notifications", self._describe_notifications

    def controls(self, model: str, effort: str) -> list[Controls]:
        sandbox = lockdown.READ_ONLY
        return [
            Controls(sandbox=sandbox, approval_policy="never", model=model, reasoning_effort=effort)
        ]

    def evidence_problem(self, record: TaskRecord, context: str) -> str | None:
        delivered = record.context_delivery.context_sha256 if record.context_delivery else None
        if delivered != (record.context_sha256 if needs_preload(context) else None):
            return "context_delivery must record the preload of a large context, and only that"
        return None

    @cached_property
    def _program(self) -> str:
        return program.find_codex(self._chosen)

    @cached_property
    def _version(self) -> str:
        return program.installed_version(self._program)

    @cached_property
    def _catalogue(self) -> list[dict[str, Any]]:
        self.version()  # An old Codex would fail here in a way that hides the cause.
        return program.catalogue(self._program, self._provider)

    def _settings(self, cleanup: ExitStack) -> dict[str, Any]:
        """Give the process's own settings, which name a catalogue that lasts until `cleanup`."""
        entries = [entry | lockdown.DIRECT_TOOLS for entry in self._catalogue]
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="review-wave-"))
        (path := Path(folder, "models.json")).write_text(json.dumps({"models": entries}))
        chosen = {"model_provider": self._provider} if self._provider else {}
        return {"model_catalog_json": str(path)} | chosen

    def _unknown_notifications(self) -> set[str]:
        # Without a readable schema, an unknown notification is still rejected when it arrives.
        with suppress(Stopped):
            return program.notifications(self._program, self._version) - TREATMENTS.keys()
        return set()

    def _describe_notifications(self) -> str:
        methods = program.notifications(self._program, self._version)
        if unknown := ", ".join(sorted(methods - TREATMENTS.keys())):
            return f"this Codex adds {unknown}, which it will be asked not to send"
        return f"all {len(methods)} are classified"
