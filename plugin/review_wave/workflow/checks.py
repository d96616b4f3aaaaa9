"""Has a fresh checker try to refute findings, or with `--prove` reproduce them, and stores it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from review_wave import files, hosts, limits, records, store
from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.change.text import decode
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Trees
from review_wave.hosts.base import Budget, Host, Outcome, Task
from review_wave.plan.checker import checker_context, checker_on, checker_schema
from review_wave.processes import Interruption
from review_wave.prove.prover import Prover
from review_wave.prove.toolchain import toolchain_for
from review_wave.records.checks import CheckAnswer, Checked, CheckerRun, Reruns
from review_wave.records.evidence import ToolLog, Usage
from review_wave.records.fields import Side, Tier
from review_wave.records.result import Result
from review_wave.records.review import Check, Finding, Reviewer
from review_wave.records.run import Checker, Run, Toolchain
from review_wave.records.settings import UserConfig
from review_wave.result import citations
from review_wave.result.checks import (
    is_contestable,
    lacks_proof,
    outcome_of,
    strongest,
    to_rerun,
    unchecked,
)
from review_wave.result.claims import SCREEN
from review_wave.result.stored_run import CHECKER_RUN, checker_folders
from review_wave.secrets import masked
from review_wave.wave.tasks import Watcher, run_tasks
from review_wave.workflow.conclude import withdraw
from review_wave.workflow.frozen_code import read_lines, require_trees
from review_wave.workflow.run import WAVES_AT_ONCE


class CheckerJob(NamedTuple):
    """One checker's work."""

    wave: int
    checker: Checker
    findings: Sequence[Finding]
    # The other open findings, which one of its own may turn out to repeat.
    others: Sequence[Finding] = ()
    question: str | None = None
    # With --prove, this runs the checker's scripts.
    prover: Prover | None = None


def jobs_for(
    run: Run, result: Result, fail_on: Tier | None, prover: Prover | None
) -> list[CheckerJob]:
    """Share out the findings that fail the review: a checker for each wave, and for each host."""
    waves = {i: r.wave for r in result.reviewers if not r.carried_from for i in r.findings}
    if not run.checkers or result.status == "failed":
        return []
    shares = defaultdict(list)
    for finding in unchecked(run, result.findings, result.reviewers, fail_on):
        shares[waves.get(finding.id, 1), checker_for(run.checkers, finding)].append(finding)
    still_open = [finding for finding in result.findings if finding.is_open]
    return [
        CheckerJob(
            wave,
            checker,
            own,
            [f for f in still_open if f not in own and waves.get(f.id) == wave],
            prover=prover,
        )
        for (wave, checker), own in shares.items()
    ]


def with_owed_checks(run: Run) -> Run:
    """Give checkers to a run that reuses a whole review, if that fails on an unchecked finding."""
    if run.waves or not run.earlier:
        return run
    reviewers = [reviewer for wave in run.carried for reviewer in wave.reviewers]
    due = unchecked(run, run.earlier.findings, reviewers, run.fail_on)
    return run.replace(checkers=lent_checkers(reviewers)) if any(map(is_contestable, due)) else run


def question_for(run: Run, result: Result, finding: Finding, question: str) -> CheckerJob:
    """A run that planned no checker lends it the model of a reviewer."""
    if SCREEN in finding.roles or not (checkers := run.checkers or lent_checkers(result.reviewers)):
        message = f"No model reviewed finding {finding.id}, so there is no checker to ask."
        raise BadInput("no-checker", message, "Decide it with `review-wave resolve`.")
    asked = masked(question, run.cleared_secrets, errors="replace")
    return CheckerJob(1, checker_for(checkers, finding), [finding], question=asked)


def lent_checkers(reviewers: Iterable[Reviewer]) -> tuple[Checker, ...]:
    """Give a checker for each host that reviewed, with the model of its first reviewer."""
    lent: dict[str, Checker] = {}
    for r in reviewers:
        if r.model and r.effort:
            host = r.host or "codex"
            lent.setdefault(host, checker_on(host, r.model, r.effort, None))
    return tuple(lent.values())


def checker_for(checkers: Sequence[Checker], finding: Finding) -> Checker:
    """If there is a choice, the checker of a host that did not raise the finding."""
    return min(checkers, key=lambda checker: any(c.host == checker.host for c in finding.claims))


def run_checkers(
    folder: Path,
    run: Run,
    jobs: Sequence[CheckerJob],
    host_named: Callable[[str], Host],
    timeout: float,
    interruption: Interruption,
    watch: Watcher,
) -> list[CheckerRun]:
    """Run and store the jobs. The caller holds the run's lock, and concludes it afterwards."""

    def work(job: CheckerJob, out: Path) -> CheckerRun:
        def show(outcome: Outcome) -> None:
            ended = "failed" if outcome.failure else "done"
            tokens = outcome.usage.total
            state = ended if outcome.status else outcome.activity
            watch(job.wave, "checker", state, len(outcome.files_read), tokens)

        began, checker = time.time(), job.checker
        outcome, failure = None, None
        checked: tuple[Checked, ...] = ()
        try:
            task, given, trees = _task(folder, run, job)
            files.write(out / "context.md", task.context.encode())
            batch = run_tasks(
                host_named(checker.host),
                [task],
                trees,
                timeout=timeout,
                interruption=interruption,
                cleared=run.cleared_secrets,
                watch=show,
            )
            outcome = batch.outcomes[0]
            raw = (outcome.answer or "").encode(errors="replace")
            files.write(out / "answer.json", raw)
            files.write(out / "looks.json", records.dump(ToolLog(calls=tuple(outcome.calls))))
            batch.answer()
            checked = _read_answer(folder, run, job._replace(findings=given), raw)
        except ReviewWaveError as error:
            failure = error.message
        return CheckerRun(
            host=checker.host,
            model=checker.model,
            effort=checker.effort,
            controls=outcome.controls if outcome else None,
            usage=outcome.usage if outcome else Usage(),
            began_at_ms=int(began * 1000),
            duration_ms=int((time.time() - began) * 1000),
            checked=checked,
            failure=failure,
        )

    first = max((int(path.name) for path in checker_folders(folder)), default=0) + 1
    outs = [folder / store.CHECKS / f"{number:03}" for number in range(first, first + len(jobs))]
    with ThreadPoolExecutor(WAVES_AT_ONCE) as pool:
        finished = list(pool.map(work, jobs, outs))
    # Until now the result has stood, so that being killed during a check loses no review.
    withdraw(folder)
    for out, done in zip(outs, finished, strict=True):
        files.write(out / CHECKER_RUN, records.dump(done))
    return finished


def _task(folder: Path, run: Run, job: CheckerJob) -> tuple[Task, list[Finding], Trees]:
    trees = require_trees(folder, run)
    paths = {finding.path for finding in job.findings if finding.path}
    sides: set[Side] = {finding.side for finding in job.findings}
    code: dict[tuple[str, str], list[str]] = {
        (side, path): lines
        for side in sides
        for path, lines in read_lines(folder, run, side, paths).items()
    }
    names = {n for f in run.files if f.path in paths for n in (f.path, f.renamed_from) if n}
    rules = Rules(cleared=frozenset(run.cleared_secrets), reviewed=frozenset(names))
    patches = {file.path: decode(file.patch) for file in read_change(Frozen(trees), rules).files}
    checker = job.checker
    text, given = checker_context(
        job.findings,
        job.others,
        code,
        patches,
        checker,
        job.question,
        job.prover.toolchain if job.prover else None,
    )
    task = Task(
        name="checker",
        context=masked(text, run.cleared_secrets, errors="replace"),
        schema=checker_schema(given, job.others),
        model=checker.model,
        effort=checker.effort,
        window=checker.window,
        look=Budget(calls=checker.look_calls, bytes=checker.look_bytes),
        tools=(job.prover.tool(),) if job.prover else (),
    )
    return task, given, trees


def _read_answer(folder: Path, run: Run, job: CheckerJob, raw: bytes) -> tuple[Checked, ...]:
    """Of two checks of one finding, the one that does not refute it counts."""
    if len(raw) > limits.ANSWER:
        raise Stopped("answer-too-large", f"Its answer has more than {limits.ANSWER:,} bytes.")
    answer = records.load(CheckAnswer, raw, "Its answer")
    said = {c.finding: c for c in sorted(answer.checks, key=lambda c: c.outcome != "refuted")}
    places = citations.check([c.citation for c in said.values()], partial(read_lines, folder, run))
    checked = []
    for finding in job.findings:
        if given := said.get(finding.id):
            script = (given.script or "").strip()
            proof = job.prover.prove(finding, script) if job.prover and script else None
            proved = finding.replace(proof=strongest(proof, finding.proof))
            outcome, why = outcome_of(given, proved, places[given.citation])
            if job.prover and not script and outcome != "refuted":
                why += " (It gave no script to run.)"
            check = Check(
                outcome=outcome,
                why=why,
                citation=given.citation,
                host=job.checker.host,
                model=job.checker.model,
                question=job.question,
            )
            claims = tuple(claim.id for claim in finding.claims)
            checked.append(
                Checked(
                    finding=finding.id,
                    claims=claims,
                    check=check,
                    same_as=given.same_as,
                    proof=proof,
                )
            )
    if not checked:
        raise Stopped("answer-invalid", "Its answer has no check of these findings.")
    return tuple(checked)


def require_checked(prove: bool, no_check: bool) -> None:
    if prove and no_check:
        message = "--prove needs the checker, which --no-check turns off."
        raise BadInput("prove-needs-check", message, "Give only one of them.")


def with_proving(folder: Path, run: Run, user: UserConfig, codex: str | None) -> Run:
    """Add to a planned run what its scripts may use. Raises Stopped if they could not run."""
    if not run.waves and (any(to_rerun(run)) or any(lacks_proof(f, run) for f in run.inherited)):
        run = run.replace(checkers=lent_checkers(r for w in run.carried for r in w.reviewers))
    if not run.waves and not run.checkers:
        return run
    toolchain = toolchain_of(folder, run, user)
    prover_for(folder, run, toolchain, codex)
    return run.replace(prove=True, toolchain=toolchain)


def toolchain_of(folder: Path, run: Run, user: UserConfig) -> Toolchain:
    return toolchain_for(Path(run.repository), require_trees(folder, run), user)


def prover_for(
    folder: Path, run: Run, toolchain: Toolchain | None, codex: str | None
) -> Prover | None:
    """Test the sandbox, which is free. Raises Stopped unless it holds."""
    if toolchain is None:
        return None
    return Prover(hosts.sandbox(codex), run, require_trees(folder, run), toolchain)


def working(prover: Prover | None, interruption: Interruption) -> AbstractContextManager[None]:
    return prover.working(interruption) if prover else nullcontext()


def rerun_scripts(folder: Path, run: Run, prover: Prover, watch: Watcher) -> None:
    """Run the stored scripts of earlier findings on the new tree. The caller holds the lock."""
    proofs = {}
    for id_, proof in to_rerun(run):
        watch(0, f"script {id_}", "running", 0, 0)
        proofs[id_] = prover.rerun(proof)
        watch(0, f"script {id_}", "done" if proofs[id_].state == "passes" else "failed", 0, 0)
    if proofs:
        files.write(folder / store.RERUNS, records.dump(Reruns(proofs=proofs)))
