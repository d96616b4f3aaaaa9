"""A run as it stands now: its verified result, what is left to approve, and the next step."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from review_wave import store
from review_wave.digest import sha256
from review_wave.errors import ReviewWaveError
from review_wave.findings.showing import ranked
from review_wave.records.result import Report, Result, Status, Step
from review_wave.records.run import Run
from review_wave.report.wording import ABOUT_A_FINDING, run_name, to_type
from review_wave.result.assemble import assemble
from review_wave.result.checks import unchecked
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredRun, read_stored_run
from review_wave.result.sweeps import sweeps_due
from review_wave.result.verdict import PASSING, exit_code
from review_wave.wave.admission import admit
from review_wave.workflow.conclude import with_citations
from review_wave.workflow.frozen_code import has_moved_on, is_work_tree

_IN_THE_SKILL = "The skill /review-wave:code-review can go on with the agent's subagents."


def approval_digest(stored: StoredRun, result: Result | None = None) -> str | None:
    """Covers the run record, the plans still owed and the attempt, so it can be spent only once."""
    owed = [wave.wave.plan_sha256 for wave in stored.waves if wave.is_owed]
    is_due = owed or (stored.run.only_checks and not stored.approvals)
    if not is_due and stored.run.allotted("sweep"):  # A sweep has no plan until its turn comes.
        result = result or assemble(with_citations(stored))
        is_due = any(sweeps_due(stored.run, result.reviewers, result.findings))
    if not is_due or store.RUN not in stored.bindings:
        return None
    return sha256(f"{stored.bindings[store.RUN]} {stored.approvals} {owed}".encode())


def report_of(folder: Path) -> Report:
    is_busy = store.is_busy(folder)
    stored, result = (read_stored_run(folder), None) if is_busy else verify(folder)
    if result is None:
        result = assemble(with_citations(stored))
        if is_busy:
            result = _unfinished(result, "The run is still going.").replace(status="running")
        elif result.status != "prepared":
            cause = (
                "was interrupted before it had a result" if stored.approvals else "has no result"
            )
            result = _unfinished(result, f"The run {cause}.")
    return present(stored, result, not is_busy and has_moved_on(folder, stored.run))


def present(
    stored: StoredRun, result: Result, moved_on: bool, options: Sequence[str] = ()
) -> Report:
    """`options` are those of this command that a later `run` needs as well."""
    run, folder = stored.run, stored.folder
    digest = None if result.status == "running" else approval_digest(stored, result)
    paying = (
        to_type("run", run_name(stored.run, stored.folder), "--approve", digest, *options)
        if digest
        else None
    )
    plans = tuple(
        str(folder / wave.folder / wave.plan_path) for wave in run.waves if wave.plan_path
    )
    return Report(
        run_dir=str(folder),
        run=run,
        result=result,
        approval_digest=digest,
        run_command=paying,
        plans=plans,
        steps=tuple(_steps(stored, result, paying)),
        moved_on=moved_on,
        fail_on=run.fail_on,
    )


def _unfinished(result: Result, why: str) -> Result:
    status: Status = "failed" if result.status == "failed" else "incomplete"
    readiness = "incomplete" if result.readiness == "complete" else result.readiness
    verdict = None if result.verdict in PASSING else result.verdict
    return result.replace(
        status=status, verdict=verdict, readiness=readiness, gaps=(why, *result.gaps)
    )


def _steps(stored: StoredRun, result: Result, paying: str | None) -> Iterator[Step]:
    run = stored.run

    def step(text: str, command: str) -> Step:
        return Step(text=text, commands=(to_type(command, run_name(stored.run, stored.folder)),))

    if result.status == "running":
        yield step("To wait for it:", "wait")
    elif result.status == "prepared" and paying:
        yield Step(text="To approve and run it:", commands=(paying,))
    elif result.status == "prepared":
        yield Step(text=_IN_THE_SKILL)
    elif not paying and not (stored.folder / store.RESULT).exists():
        yield step("To finish it, at no cost:", "conclude")
    elif result.status == "failed":
        yield from _after_failure(stored, result, paying)
    elif result.status != "incomplete":
        yield from _after_review(stored, result)
    elif paying:
        yield Step(text="To approve and run what is left:", commands=(paying,))
    elif run.gates_requested and stored.gates is None:
        yield step("To run the gates that were asked for:", "gates")
    elif any(reviewer.state == "not-run" for reviewer in result.reviewers):
        yield Step(text="Hand in each missing answer with `review-wave submit`.")
    elif not run.files and not run.unreviewed:
        yield Step(text="Review skipped files with --include, or accept this with --allow-skipped.")
    else:
        yield Step(text="Put right what keeps it from being complete, then review again.")


def _after_review(stored: StoredRun, result: Result) -> Iterator[Step]:
    failure = next((done.failure for done in stored.checker_runs if done.failure), None)
    if failure and unchecked(stored.run, result):
        yield Step(text=f"The checker failed. {failure} A new review pays only for the check.")
    if still_open := [finding for finding in ranked(result.findings) if finding.is_open]:
        which = (
            *([] if _is_default(stored.folder) else [run_name(stored.run, stored.folder)]),
            still_open[0].id,
        )
        if exit_code(result, stored.run.fail_on):
            yield Step(text="Fix what fails, then review again.")
        yield Step(
            text=ABOUT_A_FINDING,
            commands=(
                to_type("show", *which),
                f'{to_type("ask", *which)} "TEXT"',
                f'{to_type("resolve", *which)} --reject --why "TEXT"',
            ),
        )
    elif exit_code(result, stored.run.fail_on):
        yield Step(text="Address what is reported above, then review again.")
    elif result.status == "empty" and result.target.kind == "staged" and not stored.run.skipped:
        paths = result.target.paths
        if is_work_tree(stored.folder, stored.run, paths) is False:
            text = "Nothing is staged, but there are unstaged edits. Stage them, or review them:"
            narrowing = ("--", *(os.path.relpath(Path(stored.run.repository, p)) for p in paths))
            command = to_type("review", "--uncommitted", *(narrowing if paths else ()))
            yield Step(text=text, commands=(command,))


def _after_failure(stored: StoredRun, result: Result, paying: str | None) -> Iterator[Step]:
    run = stored.run
    stop = next((stop for stop in result.stops if not stop.superseded), None)
    if stop and stop.code == "provider-unknown-model" and run.offered:
        yield _another_model(run, stop.wave)
        return
    if stop and stop.next_step:
        yield Step(text=stop.next_step)
    if stop and stop.recurrence > 1:
        rule = "After two paid failures, add --cause TEXT. After three, wait a day."
        yield Step(text=rule)
    try:
        for wave in stored.waves:
            if wave.is_owed and wave.frozen:
                admit(wave.frozen, None)
    except ReviewWaveError as error:  # An earlier release may have planned it with other cards.
        yield Step(text=f"This run cannot be tried again. {error}")
        return
    if paying:
        rest = ", paying only for the waves that did not finish" if result.coverage.reviewed else ""
        yield Step(text=f"To try again{rest}:", commands=(paying,))
    yield Step(text=_IN_THE_SKILL)


def _another_model(run: Run, number: int) -> Step:
    """Propose the next model on offer, and one of another family if there is any."""
    refused = [each for each in run.waves[number - 1].reviewers if each.model]
    host, tried = refused[0].host, [each.model or "" for each in refused]
    offered = run.offered.get(host, ())
    start = offered.index(tried[0]) if tried[0] in offered else 0
    others = [name for name in (*offered[start:], *offered[:start]) if name not in tried]
    families = {name.rpartition("-")[2] for name in tried}
    best = min(others, key=lambda name: name.rpartition("-")[2] in families, default="NAME")
    text = f"{host.title()} also offers {', '.join(others)}. To review with one of them:"
    if not others:
        text = "To review with a model or deployment that your provider serves, put in its name:"
    words = list(run.arguments)
    options = words[: words.index("--")] if "--" in words else words[:]
    paths, is_second = words[len(options) :], host != run.waves[0].reviewers[0].host
    earlier = rf"--model={host}=.*" + "|--model=[^=]*" * (not is_second)
    options = [word for word in options if not re.fullmatch(earlier, word)]
    if run.target.kind == "range" and not paths and not run.pull_request:
        options.append(f"{run.target.base_commit}..{run.target.head_commit}")  # It was a push.
    options.append(f"--model={host}={best}" if is_second else f"--model={best}")
    return Step(text=text, commands=(to_type("review", *options, *paths),))


def _is_default(folder: Path) -> bool:
    """Whether a command that names no run would take this one."""
    with suppress(ReviewWaveError):
        return store.find_run(None, None) == folder
    return False
