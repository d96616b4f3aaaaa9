"""A run as it stands now: its verified result, what is left to approve, and the next step."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from review_wave import store
from review_wave.digest import sha256
from review_wave.records.result import Report, Result, Status
from review_wave.result.assemble import assemble
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredRun, read_stored_run
from review_wave.result.verdict import PASSING, exit_code
from review_wave.workflow.conclude import with_citations
from review_wave.workflow.frozen_code import has_moved_on

_NATIVE = "/review-wave:code-review can go on with Claude subagents on the same frozen contexts."


def approval_digest(stored: StoredRun) -> str | None:
    """Covers the run record, the plans still owed and the attempt, so it can be spent only once."""
    owed = [wave.wave.plan_sha256 for wave in stored.waves if wave.is_owed]
    if not owed or store.RUN not in stored.bindings:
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
    is_usual = run.git_dir and folder == store.default_runs(Path(run.git_dir)) / run.id
    program = os.environ.get("REVIEW_WAVE_COMMAND", "review-wave")

    def command(name: str, *rest: str) -> str:
        return shlex.join([program, name, run.id if is_usual else str(folder), *rest])

    digest = None if result.status == "running" else approval_digest(stored)
    paying = command("run", "--approve", digest, *options) if digest else None
    if result.status == "running":
        step = f"Wait for it:\n{command('wait')}"
    elif result.status != "prepared" and not paying and not (folder / store.RESULT).exists():
        step = f"Finish it, at no cost:\n{command('conclude')}"
    elif result.status == "incomplete" and run.gates_requested and stored.gates is None:
        step = f"Run the gates that were asked for:\n{command('gates')}"
    else:
        step = _next_step(stored, result, paying)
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
        next_step=step,
        moved_on=moved_on,
    )


def _unfinished(result: Result, why: str) -> Result:
    status: Status = "failed" if result.status == "failed" else "incomplete"
    readiness = "incomplete" if result.readiness == "complete" else result.readiness
    verdict = None if result.verdict in PASSING else result.verdict
    return result.replace(
        status=status, verdict=verdict, readiness=readiness, gaps=(why, *result.gaps)
    )


def _next_step(stored: StoredRun, result: Result, paying: str | None) -> str:
    if result.status == "prepared":
        return f"To approve and run it:\n{paying}" if paying else _NATIVE
    if result.status == "failed":
        return _after_failure(result, paying)
    if result.status == "incomplete":
        if any(reviewer.state == "not-run" for reviewer in result.reviewers):
            return "Hand in each missing answer with `review-wave submit`."
        if not stored.run.files and not stored.run.unreviewed:
            return "Review skipped files with --include, or accept this with --allow-skipped."
        return "Close the gaps above and review again."
    if any(finding.is_open for finding in result.findings):
        saving = "; only what changed is sent" if stored.run.git_dir else ""
        return f"Fix the open findings and review again{saving}."
    return "Address what is reported above, and review again." if exit_code(result, None) else ""


def _after_failure(result: Result, paying: str | None) -> str:
    stop = next((stop for stop in result.stops if not stop.superseded), None)
    lines = [f"The Codex wave stopped, and nothing is retried without your approval. {_NATIVE}"]
    if stop:
        lines.append(f"Yours to do before Codex can resume: {stop.next_step}")
        if stop.recurrence > 1:
            lines.append(
                f"It has failed this way {stop.recurrence} times. After two paid failures an "
                "attempt needs --cause TEXT; after three, Codex is not asked again for a day."
            )
    if paying:
        lines.append(f"This approves only the waves that did not complete:\n{paying}")
    return "\n".join(lines)
