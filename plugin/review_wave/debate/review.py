"""One round: free checks, at most one paid task, and the feedback file."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from review_wave import files, hosts, records
from review_wave.config import user_config
from review_wave.debate.inputs import PLAN_BYTES, Project, current_digest, read_plan, read_sidecar
from review_wave.debate.log import Log
from review_wave.debate.prompt import Documents, feedback, prompt, read_answer
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.git.objects import Trees
from review_wave.hosts.base import Batch, Budget, Task
from review_wave.plan.roster import Chooser
from review_wave.processes import Interruption
from review_wave.records.debate import PlanAnswer, Round
from review_wave.records.settings import ModelChoice
from review_wave.secrets import masked
from review_wave.text import one_line
from review_wave.wave.tasks import run_tasks

# Codex itself assumes this window for a model that it does not list.
UNLISTED_WINDOW = 272_000
RETIRED_MODEL = "gpt-5.3-codex"
# With no diff to start from, a plan's reviewer must look more than a change's does.
LOOK_BUDGET = Budget(calls=20, bytes=300_000)
# Prose takes about this many bytes for each token, and the answer needs room too.
_BYTES_PER_TOKEN = 3
_SESSION_IS_FULL = ("context-compacted", "provider-context-overflow")


class Options(records.Record):
    folder: Path  # The user works here.
    plan: Path
    feedback: Path
    request: Path | None
    revisions: Path | None
    number: int
    model: str | None
    session: str | None
    log_id: str
    timeout: int


class PlanReview:
    """One round. After `run` has returned or raised, the public attributes say how far it got."""

    def __init__(
        self, options: Options, say: Callable[[str], None], interruption: Interruption
    ) -> None:
        self.session = options.session  # The next round should continue this one.
        self.was_paid = False
        self.feedback = ""
        self._options, self._say, self._interruption = options, say, interruption
        self._deadline = time.monotonic() + options.timeout
        self._log = Log(options.log_id)
        self._settings = user_config()
        self._host = hosts.connect(hosts.DEFAULT, None, self._settings.provider)

    def run(self) -> Round:
        number = self._options.number
        try:
            held = self._hold()
        except ReviewWaveError as error:
            self._log.add("review_wave.failure", round=number, code=error.code, cause=cause(error))
            raise
        self._log.add("review_wave.verdict", round=number, **records.plain(held))
        return held

    def _hold(self) -> Round:
        options, project = self._options, Project.around(self._options.folder)
        documents, task = self._documents(project), self._task()
        if not project.root:
            self._say("Codex sees the plan and no code. Run this from the project's folder.")
        self._log.add(
            "review_wave.round",
            round=options.number,
            started_at=int(time.time()),
            plan_file=str(options.plan),
            plan_sha256=documents.plan.sha256,
            codex_version=self._host.version(),
            workspace=project.root and str(project.root),
            model=task.model,
            effort=task.effort,
            window=task.window,
            provider=self._settings.provider,
        )
        with project.frozen() as (trees, gaps):
            if gaps:
                self._say(gaps)
            # Only a fresh session needs the last feedback.
            attempts = [(options.session, documents._replace(feedback=None)), (None, documents)]
            for session, given in attempts if options.session else attempts[1:]:
                context = prompt(options.number, given, project.root, gaps)
                batch = self._ask(task.replace(context=context, resume=session), project, trees)
                if self.was_paid:
                    break
        return self._conclude(batch, documents.plan.sha256)

    def _documents(self, project: Project) -> Documents:
        options, cleared = self._options, project.cleared
        is_later = options.number > 1
        plan = read_plan(options.plan, cleared)
        _require_replaceable(options)
        documents = Documents(
            plan=plan,
            request=read_sidecar(options.request, cleared),
            revisions=read_sidecar(options.revisions if is_later else None, cleared),
            feedback=read_sidecar(
                options.feedback if is_later or options.session else None, cleared, 2 * PLAN_BYTES
            ),
        )
        for document in filter(None, documents):
            for rule, line, fingerprint in document.masked:
                self._say(f"Masked a secret at {document.path}:{line} ({rule}, {fingerprint}).")
        return documents

    def _task(self) -> Task:
        """Choose the model, and give the task all but its context and session."""
        offer, named = self._host.offer(), self._options.model
        is_retired = all(model.slug != RETIRED_MODEL for model in offer.models)
        if not is_retired and not offer.unlisted_window:
            offer = offer._replace(usual={"sol": (RETIRED_MODEL, "the default")})
        # The script takes any name, so it is left to the provider to refuse one.
        offer = offer._replace(unlisted_window=offer.unlisted_window or UNLISTED_WINDOW)
        chooser = Chooser(hosts.DEFAULT, offer, self._settings, ModelChoice(model=named))
        model, effort, _ = chooser.choose("sol", "high")
        if model.slug == RETIRED_MODEL and is_retired:
            self._say(
                f"This Codex no longer lists {model.slug}. Name no model to get the current one."
            )
        is_sized = self._settings.choice(self._host.tables, "sol").window
        window = model.max_window if is_sized else model.default_window
        return Task(
            name="plan-reviewer",
            context="",
            schema=records.strict_schema(PlanAnswer),
            read=read_answer,
            model=model.slug,
            effort=effort,
            window=window,
            look=LOOK_BUDGET.replace(bytes=min(LOOK_BUDGET.bytes, window * 3 // 2)),
            keep_session=True,
        )

    def _ask(self, task: Task, project: Project, trees: Trees) -> Batch:
        def ready() -> bool:
            if self._options.session and not task.resume:
                self._say("That session cannot be resumed, so a fresh one gets the last feedback.")
            number = self._options.number
            self._log.add(
                "review_wave.prompt", round=number, resumed=task.resume, text=task.context
            )
            return True

        # A server may drop what does not fit without saying so, and then approve the rest.
        if task.window and len(task.context.encode()) > task.window * _BYTES_PER_TOKEN:
            raise BadInput(
                "plan-too-large",
                f"The plan and its notes do not fit the {task.window:,} tokens of {task.model}.",
                "Shorten them, or set codex.window if the model has more.",
            )
        self._interruption.check()
        batch = run_tasks(
            self._host,
            [task],
            trees,
            timeout=self._deadline - time.monotonic(),
            interruption=self._interruption,
            cleared=project.cleared,
            watch=self._log.follow,
            ready=ready,
        )
        (outcome,) = batch.outcomes
        if outcome.was_sent:
            self.was_paid, self.session = True, outcome.session
        self._log.follow(outcome)
        return batch

    def _conclude(self, batch: Batch, digest: str) -> Round:
        try:
            answer: PlanAnswer = batch.answer()
        except Stopped as error:
            if error.code == "answer-missing":
                raise Stopped("answer-empty", error.message) from None
            if error.code in _SESSION_IS_FULL:
                self.session = None
                step = "Repeat the round in a fresh session, or shorten the plan."
                raise Stopped(error.code, error.message, step) from None
            raise
        if answer.verdict == "APPROVED" and current_digest(self._options.plan) != digest:
            message = "The plan was edited during its review, so the approval is void."
            raise Stopped("plan-changed", message, "Review it again.")
        self.feedback, (outcome,) = feedback(answer), batch.outcomes
        files.write(self._options.feedback, self.feedback.encode())
        return Round(
            plan_sha256=digest,
            verdict=answer.verdict,
            findings=tuple(finding.title for finding in answer.findings),
            model=outcome.task.model,
            session=self.session,
            tokens=outcome.usage.total,
        )


def cause(error: ReviewWaveError) -> str:
    """Put a failure on one short line, with any secret in it masked."""
    said = masked(error.message, errors="replace")[:600]
    return one_line(f"{error.code}: {said} {error.next_step}".strip())


def _require_replaceable(options: Options) -> None:
    """Learn before paying that the feedback can be saved, and that it will destroy no input."""
    path, problem = options.feedback, None
    inputs = filter(None, (options.plan, options.request, options.revisions))
    folder = next((parent for parent in path.parents if os.path.lexists(parent)), path)
    if path.exists() and not path.is_file():
        problem = "is not a regular file"
    elif path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        problem = "is also an input, which the feedback would overwrite"
    elif not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        problem = "is not in a folder that can be written"
    if problem:
        raise BadInput("feedback-unwritable", f"The feedback file {path} {problem}.")
