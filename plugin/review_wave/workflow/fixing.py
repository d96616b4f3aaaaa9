"""Bounds an agent that fixes findings and has them reviewed again, on one approval.

- `run --rounds N` allows N further reviews of one work tree, for an hour. Any later `run` replaces
  the allowance, since the user approved that too.
- A round must review the whole of the same change, with the approved options, hosts and
  models, within a size, and must be handed every finding that failed the round before.
- Rounds stop when one passes, is not complete or clears nothing that failed the one before.
- Until a round passes or the hour is over, the agent may not reject a finding, answer for a
  reviewer, or take a pass from a review with other settings.
"""

import os
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from review_wave import files, records, store
from review_wave.digest import sha256
from review_wave.errors import BadInput, Stopped
from review_wave.findings.claims import SCREEN
from review_wave.findings.showing import shown
from review_wave.git.process import to_system
from review_wave.records import Record
from review_wave.records.answer import Notes
from review_wave.records.fields import Tier
from review_wave.records.result import Report, Result
from review_wave.records.review import Finding
from review_wave.records.run import Run
from review_wave.result.stored_run import last_result, read_run
from review_wave.result.verdict import exit_code, failing, failing_ratings
from review_wave.text import count, size
from review_wave.workflow.stages import Terms

MOST_ROUNDS = 10
MINUTES = 60
# Fixes bring tests, and earlier findings are sent too, so even a tiny change needs this much room.
_ROOM_BYTES = 50_000

State = Literal["open", "running", "passed", "incomplete", "no-gain", "used", "expired"]
_STOPS: dict[State, str] = {
    "running": "a review is still running",
    "passed": "the review passes",
    "incomplete": "the last review is not complete",
    "no-gain": "the last round cleared nothing that failed the one before",
    "used": "no approved round is left",
    "expired": "the approval has expired",
}


class Allowance(Record):
    """What the user approved. `runs` holds the approved run, and then one for each round."""

    runs: tuple[str, ...]
    rounds: int
    expires_at: float
    terms: Terms


def require_fixable(folder: Path, run: Run) -> None:
    """Refuse a review that edits cannot change, or that the rounds could not complete."""
    if run.target.kind not in ("base", "uncommitted"):
        message = f"Fixes go to the work tree, which a review of {run.target.label} does not see."
        raise BadInput("not-fixable", message, "Give no target, --base or --uncommitted.")
    if not run.git_dir or folder.parent != store.default_runs(Path(run.git_dir)):
        raise BadInput("not-fixable", "--rounds needs a run in the usual folder.")
    if absent := [each.role for each in run.reviewers if not each.model]:
        message = f"--rounds needs a model for every reviewer, and {absent[0]} has none."
        raise BadInput("not-fixable", message, "Review without it.")


def describe(run: Run, rounds: int) -> str:
    """Say what approving `--rounds` adds to a preview."""
    return (
        f"Approving also allows {count(rounds, 'further review')} of this branch in the next "
        f"{MINUTES} minutes, with no prompt: the same settings, hosts, checks and gates, and at "
        f"most {size(_most_bytes(run))} for the reviewers each time."
    )


def allow(folder: Path, rounds: int, terms: Terms) -> None:
    """Replace the work tree's allowance, once the user has approved a run. 0 rounds ends it."""
    run = read_run(folder)
    if rounds:
        with _locked(run):
            _begin(run, rounds, terms._replace(cause=None))
    elif path := _path(run):
        path.unlink(missing_ok=True)


def begin_unapproved(run: Run) -> None:
    """Restrict an agent that sets out to fix earlier findings, before any round is approved."""
    with _locked(run):
        if failing(shown(run.inherited, run.id), run.fail_on) and not _in_force(run):
            _begin(run, 0, Terms(timeout=0))


def spend(folder: Path, run: Run) -> Terms:
    """Count a prepared run as the next round, and give the terms on which it may be paid for."""
    with _locked(run):
        allowance, why = _load(run), refusal(folder, run)
        if why or not allowance:
            raise Stopped("round-refused", f"Nothing was sent: {why}.", "Tell the user.")
        # It is counted before it is paid for, so that being killed cannot make a round free.
        _save(run, allowance.replace(runs=(*allowance.runs, run.id)))
    return allowance.terms


def is_under_way(run: Run) -> bool:
    """Whether the user has approved rounds that have neither passed nor expired."""
    return bool((allowance := _in_force(run)) and allowance.rounds)


def refusal(folder: Path, run: Run) -> str | None:
    """Say why a prepared run cannot be the next round. None if it can."""
    allowance = _load(run)
    return _obstacle(allowance, folder, run) if allowance else "the user has approved no rounds"


def progress(folder: Path, run: Run) -> tuple[State, str, Tier | None] | None:
    """Give the state, what to do and the threshold, if this run is the latest of the rounds."""
    allowance = _load(run)
    if not allowance or not allowance.rounds or allowance.runs[-1] != run.id:
        return None
    state, held = _state(allowance, folder.parent), len(allowance.runs) - 1
    used = f"{held} of {count(allowance.rounds, 'round')} used"
    if state == "open":
        advice = f"Go on fixing ({used}): fix what fails, then prepare again."
    else:
        advice = f"Stop fixing ({used}): {_STOPS[state]}."
    return state, advice, allowance.terms.fail_on


def check_notes(run: Run, notes: Notes) -> None:
    """Refuse an agent's rejections while it fixes, and findings that would reopen the rounds."""
    if any(ruling.action == "reject" for ruling in notes.decisions):
        forbid(run, "reject a finding")
    allowance = _load(run) if notes.findings else None
    if allowance and allowance.rounds and run.id in allowance.runs and _is_live(allowance):
        message = "A round's findings are the reviewers' own, so the agent cannot add to them."
        raise Stopped("fixing", message, "Tell the user what you found.")


def check_verdict(report: Report) -> None:
    """Refuse, while fixing, a pass that a run takes unpaid from some other review."""
    allowance, runs = _in_force(report.run), Path(report.run_dir).parent
    if not allowance or exit_code(report.result, allowance.terms.fail_on or report.fail_on):
        return
    is_same_work = report.run.checked_out == read_run(runs / allowance.runs[0]).checked_out
    if is_same_work and (why := _departure(allowance, runs, report.run)):
        forbid(report.run, f"take a pass from this review, because {why}")


def forbid(run: Run, what: str) -> None:
    """Refuse something while the agent is fixing."""
    if allowance := _in_force(run):
        minutes = count(int(allowance.expires_at - time.time()) // 60 + 1, "minute")
        raise Stopped(
            "fixing",
            f"While it is fixing, the agent cannot {what}.",
            f"Tell the user, who can. This ends with a pass, with the next approved run, or in "
            f"{minutes}.",
        )


def _state(allowance: Allowance, runs: Path) -> State:
    if store.is_busy(runs / allowance.runs[-1]):
        return "running"
    causes = [_causes(allowance, runs / id_) for id_ in allowance.runs[-2:]]
    if causes[-1] is None:
        return "incomplete"
    if not causes[-1]:
        return "passed"
    if len(causes) > 1 and causes[0] and causes[0] <= causes[-1]:
        return "no-gain"
    if len(allowance.runs) > allowance.rounds:
        return "used"
    return "open" if _is_live(allowance) else "expired"


def _causes(allowance: Allowance, folder: Path) -> set[str] | None:
    """Name what fails a run: its findings and gates, or else its ratings. None if incomplete."""
    result = _result(folder)
    if not result or result.status != "complete":
        return None
    fail_on = allowance.terms.fail_on or read_run(folder).fail_on
    causes = {f"finding {finding.id}" for finding in failing(result.findings, fail_on)}
    causes |= {f"gate {gate.name}" for gate in result.gates if gate.state == "failed"}
    return causes or {f"rating {each.role}" for each in failing_ratings(result.reviewers, fail_on)}


def _obstacle(allowance: Allowance, folder: Path, run: Run) -> str | None:
    """Say why a prepared run cannot be the next round."""
    runs = folder.parent
    if (state := _state(allowance, runs)) != "open":
        return _STOPS[state]
    first, last = read_run(runs / allowance.runs[0]), read_run(runs / allowance.runs[-1])
    if run.id <= last.id or store.approvals(folder) or not run.waves:
        return "this is not a new preview"
    if why := _departure(allowance, runs, run):
        return why
    if run.target.new_tree == last.target.new_tree:
        return "nothing was edited since the last review"
    # The edits may call for other roles, but a role keeps its model.
    approved, models = _models(first), _models(run)
    if not _hosts(run) <= _hosts(first) or (approved | models) != (models | approved):
        return "its hosts or models are not those that were approved"
    handed = {f.id for f in shown(run.inherited, run.id) if f.is_open}
    if missing := [f.id for f in _owed(allowance, runs / last.id) if f.id not in handed]:
        return f"it would not return to finding {missing[0]}"
    if _bytes(run) > _most_bytes(first):
        return f"it would send {size(_bytes(run))}, and {size(_most_bytes(first))} were approved"
    return None


def _departure(allowance: Allowance, runs: Path, run: Run) -> str | None:
    """Say how a run reviews something else, or less, than the approved one."""
    first, last = read_run(runs / allowance.runs[0]), read_run(runs / allowance.runs[-1])
    ours, theirs = (
        (r.target.kind, r.target.branch, r.target.old_tree, r.target.paths) for r in (run, first)
    )
    if ours != theirs:
        return "its branch, base or paths are not those that were approved"
    if run.basis != first.basis or set(run.arguments) != set(first.arguments) - {"--full"}:
        return "its settings are not those that were approved"
    kept = {file.path for file in run.files}
    omitted = {item.path for item in (*run.skipped, *run.unreviewed)}
    for file in (file for file in last.files if file.path not in kept):
        # A new file that is still there has left the change only by being ignored.
        is_ignored = not file.old and os.path.lexists(Path(run.repository, to_system(file.path)))
        if is_ignored or file.path in omitted:
            return f"it leaves out {file.path}"
    return None


def _owed(allowance: Allowance, folder: Path) -> list[Finding]:
    """The failing findings that a reviewer must answer for. Secrets are screened for anew."""
    result, fail_on = _result(folder), allowance.terms.fail_on or read_run(folder).fail_on
    return [f for f in failing(result.findings if result else (), fail_on) if SCREEN not in f.roles]


def _hosts(run: Run) -> set[str | None]:
    reviewers = {each.model and each.host for each in run.reviewers}
    return reviewers | {checker.host for checker in run.allotments}


def _models(run: Run) -> dict[tuple[str, str], tuple[str | None, str]]:
    return {(each.role, each.host): (each.model, each.effort) for each in run.reviewers}


def _bytes(run: Run) -> int:
    return sum(each.context_bytes for each in run.reviewers)


def _most_bytes(first: Run) -> int:
    return 2 * _bytes(first) + _ROOM_BYTES


def _is_live(allowance: Allowance) -> bool:
    return time.time() < allowance.expires_at


def _in_force(run: Run) -> Allowance | None:
    """The allowance of the run's work tree, while it restricts the agent."""
    allowance = _load(run)
    if not allowance or not _is_live(allowance):
        return None
    runs = store.default_runs(Path(run.git_dir or ""))
    return None if _state(allowance, runs) == "passed" else allowance


def _begin(run: Run, rounds: int, terms: Terms) -> None:
    expires_at = time.time() + MINUTES * 60
    _save(run, Allowance(runs=(run.id,), rounds=rounds, expires_at=expires_at, terms=terms))


def _result(folder: Path) -> Result | None:
    return last_result(folder) if (folder / store.RESULT).exists() else None


def _path(run: Run) -> Path | None:
    """Give the allowance's file. In the git directory, no checkout can plant one."""
    name = sha256(os.fsencode(run.repository))[:32]
    return Path(run.git_dir, "review-wave", "fixing", f"{name}.json") if run.git_dir else None


def _load(run: Run) -> Allowance | None:
    """Read the allowance, which is void once one of its runs has been pruned."""
    if not (path := _path(run)) or not path.exists():
        return None
    allowance, runs = records.read(Allowance, path), store.default_runs(Path(run.git_dir or ""))
    return allowance if all((runs / id_ / store.RUN).exists() for id_ in allowance.runs) else None


def _save(run: Run, allowance: Allowance) -> None:
    if path := _path(run):
        files.write(path, records.dump(allowance))


def _locked(run: Run) -> AbstractContextManager[None]:
    return files.locked(Path(run.git_dir or "", "review-wave", "fixing", "lock"))
