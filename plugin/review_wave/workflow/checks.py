"""The check and ask stages, in which a fresh checker tries to refute or reproduce findings."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from review_wave import files, records, store
from review_wave.change.read import read_again
from review_wave.change.text import decode
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.findings.claims import SCREEN
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Trees
from review_wave.hosts.base import Budget, Task
from review_wave.plan.checker import checker_context, checker_on, checker_schema
from review_wave.records.checks import CheckAnswer, Checked, CheckerRun
from review_wave.records.evidence import Usage
from review_wave.records.result import Result
from review_wave.records.review import Check, Finding, Reviewer
from review_wave.records.run import Allotment, PlannedReviewer, Run
from review_wave.result.assemble import assemble
from review_wave.result.checks import is_contestable, to_rerun, unchecked
from review_wave.result.stored_run import CHECKER_RUN, StoredRun, checker_folders
from review_wave.secrets import masked
from review_wave.wave.answers import parse_as
from review_wave.wave.tasks import Keeping, progress, run_tasks
from review_wave.workflow.frozen_code import read_lines, require_trees
from review_wave.workflow.stages import Job, Stage, Work


class Share(NamedTuple):
    """One checker's work."""

    wave: int
    checker: Allotment
    findings: Sequence[Finding]
    # The other open findings, which one of its own may turn out to repeat.
    others: Sequence[Finding] = ()
    question: str | None = None


def question_for(run: Run, result: Result, finding: Finding, question: str) -> Share:
    """Put a question to the run's checker, or to one with the model of a reviewer."""
    checkers = run.allotted("check") or _checkers_like(result.reviewers)
    if SCREEN in finding.roles or not checkers:
        message = f"No model reviewed finding {finding.id}, so there is no checker to ask."
        raise BadInput("no-checker", message, "Decide it with `review-wave resolve`.")
    asked = masked(question, run.cleared_secrets, errors="replace")
    return Share(1, _checker_for(checkers, finding), [finding], question=asked)


def asking(share: Share) -> Stage:
    return Stage(lambda work: iter([_jobs(work, [share])]))


def _allot(run: Run) -> list[Allotment]:
    """Plan a checker for each host. A reused review needs one only for what is due."""
    if not run.wants_check:
        return []
    if run.waves:
        return _checkers_like(run.reviewers)
    result = assemble(StoredRun(Path(), run, (), {}))
    due = unchecked(run, result)
    is_due = (due or any(to_rerun(run))) if run.prove else any(map(is_contestable, due))
    return _checkers_like(result.reviewers) if is_due else []


def _checking(work: Work) -> Iterator[list[Job]]:
    """Share out the findings that fail the review: a checker for each wave, and for each host."""
    checkers = [] if work.terms.no_check else work.stored.run.allotted("check")
    if not checkers or (result := work.result).status == "failed":
        return
    waves = {i: r.wave for r in result.reviewers if not r.carried_from for i in r.findings}
    groups = defaultdict(list)
    for finding in unchecked(work.stored.run, result):
        groups[waves.get(finding.id, 1), _checker_for(checkers, finding)].append(finding)
    shares = []
    for (wave, checker), own in groups.items():
        others = [f for f in result.findings if f.is_open and waves.get(f.id) == wave]
        shares.append(Share(wave, checker, own, [f for f in others if f not in own]))
    yield _jobs(work, shares)


CHECK = Stage(_checking, _allot)


def _checkers_like(reviewers: Iterable[Reviewer | PlannedReviewer]) -> list[Allotment]:
    """Give a checker for each host that reviews, with the model of its first reviewer."""
    found: dict[str, Allotment] = {}
    for r in reviewers:
        if r.host and r.model and r.effort:
            found.setdefault(r.host, checker_on(r.host, r.model, r.effort, r.window))
    return list(found.values())


def _checker_for(checkers: Sequence[Allotment], finding: Finding) -> Allotment:
    """If there is a choice, take the checker of a host that did not raise the finding."""
    return min(checkers, key=lambda checker: any(c.host == checker.host for c in finding.claims))


def _jobs(work: Work, shares: Sequence[Share]) -> list[Job]:
    folder = work.stored.folder
    last = max((int(path.name) for path in checker_folders(folder)), default=0)
    return [
        partial(_check, work, share, folder / store.CHECKS / f"{number:03}")
        for number, share in enumerate(shares, last + 1)
    ]


def _check(work: Work, share: Share, out: Path) -> dict[Path, bytes]:
    run, checker = work.stored.run, share.checker
    done = CheckerRun(
        host=checker.host,
        model=checker.model,
        effort=checker.effort,
        controls=None,
        usage=Usage(),
        began_at_ms=int(time.time() * 1000),
        duration_ms=0,
        checked=(),
    )
    try:
        trees = require_trees(work.stored.folder, run)
        task, given = _task(work, share, trees)
        files.write(out / "context.md", task.context.encode())
        batch = run_tasks(
            work.access.host(checker.host),
            [task],
            trees,
            timeout=work.terms.timeout,
            interruption=work.interruption,
            cleared=run.cleared_secrets,
            keeping=Keeping(out, "answer.json", "looks.json"),
            watch=progress(work.watch, share.wave),
        )
        (record,), (outcome,) = batch.records, batch.outcomes
        done = done.replace(task=record, controls=outcome.controls, usage=outcome.usage)
        done = done.replace(checked=_checked(work, share._replace(findings=given), batch.answer()))
    except ReviewWaveError as error:
        done = done.replace(failure=error.message)
    lasted = int(time.time() * 1000) - done.began_at_ms
    return {out / CHECKER_RUN: records.dump(done.replace(duration_ms=lasted))}


def _task(work: Work, share: Share, trees: Trees) -> tuple[Task, list[Finding]]:
    """Give the checker's task, and the findings that fit into it."""
    folder, run, checker, prover = work.stored.folder, work.stored.run, share.checker, work.prover
    places = [at for finding in share.findings for at in finding.locations]
    paths = {at.path for at in places if at.path}
    code: dict[tuple[str, str], list[str]] = {
        (side, path): lines
        for side in {at.side for at in places}
        for path, lines in read_lines(folder, run, side, paths).items()
    }
    patches = {file.path: decode(file.patch) for file in read_again(Frozen(trees), run)}
    toolchain = prover.toolchain if prover else None
    text, given = checker_context(
        share.findings, share.others, code, patches, checker, share.question, toolchain
    )
    task = Task(
        name="checker",
        context=masked(text, run.cleared_secrets, errors="replace"),
        schema=checker_schema(given, share.others),
        read=partial(parse_as, CheckAnswer),
        model=checker.model,
        effort=checker.effort,
        window=checker.window,
        look=Budget(calls=checker.look_calls, bytes=checker.look_bytes),
        tools=(prover.tool(),) if prover else (),
    )
    return task, given


def _checked(work: Work, share: Share, answer: CheckAnswer) -> tuple[Checked, ...]:
    """Of two checks of one finding, the one that does not refute it counts."""
    said = {c.finding: c for c in sorted(answer.checks, key=lambda c: c.outcome != "refuted")}
    checked, prover = [], work.prover
    for finding in share.findings:
        if given := said.get(finding.id):
            script = (given.script or "").strip()
            lacks_script = bool(prover) and not script and given.outcome != "refuted"
            check = Check(
                outcome=given.outcome,
                why=given.why + " (It gave no script to run.)" * lacks_script,
                citation=given.citation,
                host=share.checker.host,
                model=share.checker.model,
                question=share.question,
            )
            checked.append(
                Checked(
                    finding=finding.id,
                    claims=tuple(claim.id for claim in finding.claims),
                    check=check,
                    same_as=given.same_as,
                    proof=prover.prove(finding, script, given.patch) if prover and script else None,
                )
            )
    if not checked:
        raise Stopped("answer-invalid", "Its answer has no check of these findings.")
    return tuple(checked)
