"""A branch as it stands now: the ledger of all its reviews, followed into its present code."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from review_wave import store
from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.change.redactor import inherit_key
from review_wave.config import cleared_secrets, project_config
from review_wave.findings.showing import alone
from review_wave.git.base import BaseFinder
from review_wave.git.branches import HEADS, current_branch, local_branches
from review_wave.git.freeze import Frozen, freeze
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from review_wave.history import EarlierRun, edits_of
from review_wave.history.owed import Owed, ledgers
from review_wave.prompt_line import is_triggered
from review_wave.records.result import Coverage, Report, Result, Step
from review_wave.records.run import Earlier, Gate, Omission, Run
from review_wave.records.watching import Standing, Week
from review_wave.report.wording import to_type
from review_wave.result.assemble import assemble
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredRun
from review_wave.result.verdict import exit_code, failing, lapsed, verdict_of
from review_wave.text import count
from review_wave.workflow import approval
from review_wave.workflow.earlier_runs import branch_of, of_repository, read_runs
from review_wave.workflow.frozen_code import lookups
from review_wave.workflow.prepare import describe


class Checkout:
    """A work tree, and the runs of its repository as they were when this was made."""

    def __init__(self, repository: Repository, runs_dir: Path | None = None, every: bool = False):
        self.repository, self._runs = repository, store.runs_folder(runs_dir, repository)
        self._current = current_branch(repository)
        self.branches = sorted(local_branches(repository) if every else [self._current or ""])
        found = read_runs(self._runs, repository, self.branches)
        self._earlier = of_repository(self._runs, found, repository)
        self._week = _week(self._earlier)

    def raised(self) -> set[str]:
        return {place.finding for each in self._earlier for place in each.ledger}

    @contextmanager
    def report(self, branch: str | None = None) -> Iterator[Report]:
        """Report on the work tree, or on another branch's commits. Its trees last for the block."""
        with tempfile.TemporaryDirectory(prefix="review-wave-") as scratch:
            folder = Path(scratch, store.new_id())
            frozen = freeze(self.repository, self._target(branch), (), folder / store.OBJECTS)
            inherit_key(frozen.trees.objects, self._runs)
            yield self._report(folder, frozen)

    def _target(self, branch: str | None) -> Target:
        if branch is None or branch == self._current:
            return Target("default")
        finder = BaseFinder(self.repository, self.repository.git(), [HEADS + branch], branch)
        bases = finder.with_local(finder.default_branch() or branch)
        return Target("range", (bases or [HEADS + branch])[0], HEADS + branch)

    def _report(self, folder: Path, frozen: Frozen) -> Report:
        run = self._describe(folder, frozen)
        branch = branch_of(run)
        working = [e for e in self._earlier if store.is_busy(self._runs / e.run.id)]
        ended = [each for each in self._earlier if each.result and each not in working]
        # Only the latest attempt counts, so that no pass is taken from behind a failure.
        covering = [each for each in reversed(ended) if _covers(each, run)]
        review = next(iter(covering), None)
        stated = None
        if review and review.result and review.result.status != "failed":
            stored, stated = verify(self._runs / review.run.id)
        if stated:
            folder, run = stored.folder, stored.run.replace(fail_on=run.fail_on)
            stated = stated.replace(gates=_last_gates(covering))
        code = lookups(folder, run, self._runs)
        owed = Owed(run, branch, self._earlier, code, of_whole_branch=True)
        inherited = Earlier(run="", carried=(), places=owed.places(review if stated else None))
        now = assemble(StoredRun(folder, run.replace(earlier=inherited, waves=()), (), {}))
        own = [each for each in self._earlier if each.branch == branch and each.was_attempted]
        watching = approval.load(self.repository)
        standing = Standing(
            reviewed_by=stated.run_id if stated else None,
            running=next((each.run.id for each in working if each in own), None),
            budget=watching.budget if watching else None,
            spent_today=approval.spent_today(watching) if watching else 0,
            paused=approval.why_paused(watching, self._earlier) if watching else None,
            week=self._week,
        )
        is_due = watching and has_changes(run) and not (stated or working or standing.paused)
        if is_due and run.target.kind != "range" and is_triggered(self.repository):
            standing = standing.replace(queued=True)
        result = _with_findings(stated, now) if stated else _unreviewed(now, run, own)
        return Report(
            run_dir=str(folder),
            run=run.replace(earlier=run.earlier and run.earlier.replace(waiting=0)),
            result=result,
            steps=tuple(_steps(standing, result)),
            fail_on=run.fail_on,
            standing=standing,
        )

    def _describe(self, folder: Path, frozen: Frozen) -> Run:
        project = project_config(frozen.trees)
        cleared = cleared_secrets(self.repository.common_dir).union(project.allow_secrets)
        change = read_change(frozen, Rules((), (), project.skip, cleared))
        return describe(folder, self.repository, frozen, change).replace(
            secrets=change.secrets, cleared_secrets=tuple(sorted(cleared)), fail_on=project.fail_on
        )


def status_code(report: Report) -> int:
    """An open finding fails the branch, even if its latest edits have not been reviewed."""
    is_failing = failing(report.result.findings, report.fail_on)
    return 1 if is_failing else exit_code(report.result, report.fail_on)


def summary(report: Report) -> str:
    """Say in a few words, with a comma after the first part, how a branch stands."""
    assert report.standing
    state = {0: "passes", 1: "fails", 3: "incomplete"}[exit_code(report.result, report.fail_on)]
    if not report.standing.reviewed_by:
        state = "not reviewed" if has_changes(report.run) else "no changes"
    state = "reviewing" if report.standing.running or report.standing.queued else state
    grave = len(failing(report.result.findings, report.fail_on))
    lesser = sum(finding.is_open for finding in report.result.findings) - grave
    parts = [state, grave and f"{grave} failing", lesser and f"{lesser} lesser"]
    return ", ".join(part for part in (*parts, report.standing.paused and "paused") if part)


def has_changes(run: Run) -> bool:
    return bool(run.files or run.skipped or run.unreviewed)


def _covers(each: EarlierRun, run: Run) -> bool:
    """Whether a run was of this very code, and left out none of the change."""
    theirs = each.run.target
    if theirs.new_tree != run.target.new_tree or theirs.paths or not each.was_attempted:
        return False
    left = {item.path for item in (*each.run.skipped, *each.run.unreviewed)}
    # An edit that is too large or too secret to store leaves the tree as it was.
    if not left.issuperset(item.path for item in run.unreviewed):
        return False
    if any(item.is_excluded for item in each.run.skipped):
        return False
    if set(run.secrets) - set(each.run.secrets) or run.cleared_secrets != each.run.cleared_secrets:
        return False
    # A base that has moved may have taken in some of the edits, but may not call for any other.
    return edits_of(run) <= edits_of(each.run)


def _with_findings(stated: Result, now: Result) -> Result:
    """Give a review's result, with all that the branch's other runs have said since."""
    reviewers = lapsed(stated.reviewers, now.findings)
    accepted = [reviewer for reviewer in reviewers if reviewer.state == "accepted"]
    verdict = verdict_of(accepted, now.findings, stated.gates, stated.status == "complete")
    return stated.replace(
        findings=now.findings, ledger=now.ledger, reviewers=reviewers, verdict=verdict
    )


def _last_gates(covering: list[EarlierRun]) -> tuple[Gate, ...]:
    """Give the gates as they last ran on this code, which a review without them does not undo."""
    latest, *earlier = (each.result for each in covering if each.result)
    ran = (r for r in (latest, *earlier) if any(gate.state != "not-run" for gate in r.gates))
    if (last := next(ran, latest)) is latest:
        return latest.gates
    return tuple(
        gate.replace(log_path=gate.log_path and f"../{last.run_id}/{gate.log_path}")
        for gate in last.gates
    )


def _unreviewed(now: Result, run: Run, own: list[EarlierRun]) -> Result:
    gaps = ["No review covers the code as it is now."] * has_changes(run)
    for last in (each for each in own[-1:] if not each.is_complete):
        state = last.result.status if last.result else "unfinished"
        gaps.append(f"The last review, {last.run.id}, is {state}.")
    reason, same = "awaits a review", {}
    for last in [each for each in own if each.is_complete and not each.run.is_narrowed][-1:]:
        # Some file must always be left, so that this never reads as fully reviewed.
        if edits_of(run) - (seen := edits_of(last.run)):
            reason = "edited since the last review"
            same = {path: last.run.id for path, _, _ in sorted(edits_of(run) & seen)}
    files = (Omission(path=f.path, reason=reason) for f in run.files if f.path not in same)
    left = (*run.unreviewed, *files)
    return now.replace(
        run_id="",
        status="incomplete",
        gaps=tuple(gaps),
        coverage=Coverage(reviewed=tuple(same), skipped=run.skipped, unreviewed=left, carried=same),
    )


def _week(runs: list[EarlierRun]) -> Week:
    since = store.stamp(time.time() - approval.WEEK)
    used = [each.result.usage for each in runs if each.result and each.reviewed_at > since]
    entries = [entry for ledger in ledgers(runs).values() for entry in ledger.values()]
    places = {e.place.id: e.place for e in sorted(entries, key=lambda entry: entry.run.id)}
    new = (place for place in places.values() if place.events[0].at > since)
    found = [alone(place, "") for place in new if place.id == place.finding]
    ends = Counter("accepted" if f.is_accepted else f.disposition for f in found)
    return Week(
        reviews=sum(bool(usage.total) for usage in used),
        tokens=sum(map(approval.billed, used)),
        raised=len(found),
        fixed=ends["verified-fixed"],
        rejected=ends["rejected"],
        accepted=ends["accepted"],
    )


def _steps(standing: Standing, result: Result) -> Iterator[Step]:
    week = standing.week
    yield Step(
        text=f"This week: {count(week.reviews, 'review')} for {count(week.tokens, 'token')} "
        f"(output counts {approval.OUTPUT} times); {count(week.raised, 'finding')} raised, "
        f"{week.fixed} fixed, {week.rejected} rejected and {week.accepted} accepted."
    )
    if standing.budget:
        spent = f"{standing.spent_today:,} of today's {count(standing.budget, 'token')}"
        yield Step(text=f"Watching has spent {spent}. {standing.paused or ''}".strip())
    if run := standing.running:
        yield Step(text="A review is running. To wait for it:", commands=(to_type("wait", run),))
    elif not (standing.reviewed_by or standing.queued) and result.coverage.unreviewed:
        yield Step(text="To review it:", commands=(to_type("review"),))
    if any(finding.is_open for finding in result.findings):
        yield Step(text="To go through the findings:", commands=(to_type("resolve"),))
