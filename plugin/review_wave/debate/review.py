"""One round: free checks, at most one paid turn, and the feedback file."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from review_wave import files, records
from review_wave.config import user_config
from review_wave.debate.documents import current_digest, read_plan, read_sidecar
from review_wave.debate.log import Log
from review_wave.debate.prompt import Documents, prompt
from review_wave.debate.verdict import read_answer
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.hosts.base import in_family
from review_wave.hosts.codex.exec import Reviewer, Survey, command_line, run_turn
from review_wave.hosts.codex.exec_events import Transcript
from review_wave.hosts.codex.exec_process import Deadline
from review_wave.hosts.codex.program import find_codex
from review_wave.hosts.codex.sandbox import Sandbox
from review_wave.hosts.codex.workspace import private_paths, workspace_of
from review_wave.processes import Interruption
from review_wave.records.debate import Round
from review_wave.records.settings import UserConfig
from review_wave.secrets import masked
from review_wave.text import inert, one_line

CONTRACT_MODEL = "gpt-5.3-codex"
_UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"


class Order(NamedTuple):
    folder: Path  # where the user works
    plan: Path
    feedback: Path
    request: Path | None
    revisions: Path | None
    number: int
    model: str | None
    session: str | None
    log_id: str
    timeout: int


class Review:
    """After `run` has returned or raised, `session` and `was_paid` say how far it got."""

    def __init__(self, order: Order, say: Callable[[str], None]) -> None:
        self._order, self._say = order, say
        self._log = Log(order.log_id)
        self._transcript = Transcript()

    @property
    def session(self) -> str | None:
        return self._transcript.session or self._order.session

    @property
    def was_paid(self) -> bool:
        return self._transcript.has_started

    def run(self, interruption: Interruption) -> Round:
        order = self._order
        try:
            held = self._hold(Deadline(time.monotonic() + order.timeout, interruption))
        except ReviewWaveError as error:
            self._log.note("failure", round=order.number, code=error.code, cause=cause(error))
            raise
        self._log.note("verdict", round=order.number, **records.plain(held))
        return held

    def _hold(self, patience: Deadline) -> Round:
        order = self._order
        codex, workspace = find_codex(None), workspace_of(order.folder)
        if not workspace:
            self._say("This folder holds your home folder, so Codex sees the plan and no code.")
        with Survey(codex, workspace) as survey:
            documents = self._documents()
            # The shell must not read what the prompt withholds.
            private = [os.path.realpath(each.path) for each in documents if each and each.masked]
            private += private_paths(workspace, patience.check) if workspace else ()
            sandbox = Sandbox.around(codex, workspace, private)
            for folder in sorted(set(sandbox.hidden).difference(private)):
                self._say(f"Codex cannot read {folder}: it has too many keys to hide one by one.")
            with sandbox.start_proof() as proof:
                settings = user_config()
                survey.finish(patience)
                sandbox = sandbox.proven(proof, patience)
            reviewer = self._reviewer(settings, survey.models)
            self._log.note(
                "round",
                round=order.number,
                started_at=int(time.time()),
                plan_file=str(order.plan),
                plan_sha256=documents.plan.sha256,
                codex_version=survey.version,
                workspace=workspace and str(workspace),
                hidden=sandbox.hidden,
                **reviewer._asdict(),
            )
            message = self._ask(
                sandbox, command_line(sandbox, survey, reviewer), documents, patience
            )
        return self._conclude(message, documents.plan.sha256, reviewer.model)

    def _documents(self) -> Documents:
        order = self._order
        is_later = order.number > 1
        plan = read_plan(order.plan, order.folder)
        _require_replaceable(order)
        documents = Documents(
            plan,
            read_sidecar(order.request, order.folder),
            read_sidecar(order.revisions if is_later else None, order.folder),
            read_sidecar(order.feedback if is_later or order.session else None, order.folder),
        )
        for document in filter(None, documents):
            for rule, line, fingerprint in document.masked:
                self._say(f"Masked a secret at {document.path}:{line} ({rule}, {fingerprint}).")
        return documents

    def _reviewer(self, settings: UserConfig, listed: list[str]) -> Reviewer:
        model = self._order.model or settings.sol.model
        if not model and CONTRACT_MODEL in listed:
            model = CONTRACT_MODEL
        if not model:
            model = next((slug for slug in listed if in_family(slug, "sol")), None)
            if not model:
                raise Stopped(
                    "model-not-listed", "Codex lists no Sol model.", "Pass --codex-model."
                )
            self._say(f"Using {model}: this Codex does not list {CONTRACT_MODEL}.")
        window = settings.sol.window if settings.sol.model in (None, model) else None
        return Reviewer(model, settings.sol.effort or "high", window, settings.provider)

    def _ask(
        self, sandbox: Sandbox, options: list[str], documents: Documents, patience: Deadline
    ) -> str:
        def turn(resumed: str | None, given: Documents) -> str:
            text = prompt(self._order.number, given, sandbox.workspace)
            self._log.note("prompt", round=self._order.number, resumed=resumed, text=text)
            self._transcript = transcript = Transcript()
            return run_turn(sandbox, options, resumed, text, transcript, self._log.add, patience)

        if session := self._order.session:
            # Codex takes anything else for a name, and an unknown name for a new session.
            if re.fullmatch(_UUID, session):
                try:
                    return turn(session, documents._replace(feedback=None))
                except Stopped as error:
                    if self.was_paid or error.code != "codex-failed":
                        raise
            self._say("That session cannot be resumed, so a fresh one is given the last feedback.")
        return turn(None, documents)

    def _conclude(self, message: str, digest: str, model: str) -> Round:
        if not message.strip():
            raise Stopped("answer-empty", "Codex ended its turn without an answer.")
        feedback = masked(message.replace("\r\n", "\n"), errors="replace")
        verdict, findings = read_answer(feedback)
        if verdict is None:
            where = f"Its text is in {self._log.path}."
            raise Stopped("verdict-missing", "Codex's answer has no verdict and no finding.", where)
        if verdict == "APPROVED" and current_digest(self._order.plan) != digest:
            message = "The plan was edited during its review, so the approval is void."
            raise Stopped("plan-changed", message, "Review it again.")
        files.write(self._order.feedback, inert(feedback).rstrip("\n").encode(), b"\n")
        return Round(
            plan_sha256=digest,
            verdict=verdict,
            findings=findings,
            model=model,
            session=self.session,
            session_tokens=self._transcript.tokens or 0,
        )


def cause(error: ReviewWaveError) -> str:
    """A failure on one short line. A provider's words can quote a key."""
    said = masked(error.message, errors="replace")[:600]
    return one_line(f"{error.code}: {said} {error.next_step}".strip())


def _require_replaceable(order: Order) -> None:
    """Learn before paying that the feedback can be saved, and that it will destroy no input."""
    path, problem = order.feedback, None
    inputs = filter(None, (order.plan, order.request, order.revisions))
    folder = next(parent for parent in path.parents if os.path.lexists(parent))
    if path.exists() and not path.is_file():
        problem = "is not a regular file"
    elif path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        problem = "is also an input, which the feedback would overwrite"
    elif not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        problem = "is not in a folder that can be written"
    if problem:
        raise BadInput("feedback-unwritable", f"The feedback file {path} {problem}.")
