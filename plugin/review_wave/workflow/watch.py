"""What a trigger does while watching is on: the default review, within the day's budget."""

import time
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path

from review_wave import files, hosts, records, store
from review_wave.errors import ReviewWaveError, Stopped, storage_failure
from review_wave.git.branches import current_branch
from review_wave.git.process import from_git, to_git
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from review_wave.plan.cost import cost_of
from review_wave.prompt_line import work_lock
from review_wave.records.result import Report
from review_wave.records.watching import Pause, Told, Watching
from review_wave.report import render
from review_wave.result.stored_run import read_stored_run
from review_wave.result.verdict import failing
from review_wave.workflow import approval, runs
from review_wave.workflow.access import Access
from review_wave.workflow.branch_status import Checkout, has_changes
from review_wave.workflow.prepare import Request
from review_wave.workflow.review import Reviewing
from review_wave.workflow.stages import Terms

QUOTA_PERCENT = 80
MOST_WAKINGS = 3
_QUIET_SECONDS = 2.0
_PAUSE_SECONDS = 15 * 60
# No host bounds a model's output, so this much is set aside for each task.
_OUTPUT_TOKENS = 8_000
_UNDER_WAY = ("rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "BISECT_START")
_WAKING = (
    "review-wave reviewed the work tree in the background, and these findings fail it. Fix each "
    "one that is real, or tell the user why not. Your edits will be reviewed when you finish.\n"
)


def trigger(repository: Repository, timeout: float, waits: bool, commit: str | None) -> None:
    """Review the work tree once it is quiet and its last review is over.

    One process works and one queues. That one will see the latest code, so others leave, unless
    they must wait for the outcome. `commit` is the one whose hook this is.
    """
    git, queue = repository.git(), repository.own_folder / "queue.lock"
    if commit:  # Whoever works next must know of it, in case it has been pushed by then.
        files.write(_new_commits(repository) / commit, to_git(current_branch(repository) or ""))

    def is_under_way() -> bool:
        return any((repository.git_dir / name).exists() for name in _UNDER_WAY)

    with suppress(BlockingIOError), ExitStack() as work:
        with files.locked(queue, None if waits else BlockingIOError()):
            work.enter_context(files.locked(work_lock(repository)))
            head, deadline = None, time.monotonic() + timeout
            # A rebase that stops for an edit may end with no further commit.
            while not waits and approval.load(repository) and time.monotonic() < deadline:
                if head == (head := git.line("rev-parse", "HEAD")) and not is_under_way():
                    break
                time.sleep(_QUIET_SECONDS)
        watching = approval.load(repository)
        if watching and not is_under_way():
            try:
                _review(repository, watching, timeout)
            except (ReviewWaveError, OSError) as error:  # Nothing was paid, or it stays reserved.
                why = storage_failure(error) if isinstance(error, OSError) else error
                _pause(repository, Pause(why=str(why), at=time.time(), until=0))


def _new_commits(repository: Repository) -> Path:
    return repository.watch_folder / f"commits in {repository.git_dir.name}"


def _review(repository: Repository, watching: Watching, timeout: float) -> None:
    folder = _new_commits(repository)
    noted = {note.name: from_git(note.read_bytes()) for note in folder.glob("[0-9a-f]*")}
    with Checkout(repository).report() as now:
        assert now.standing
    if now.standing.running:  # The user's own review may cover it.
        runs.wait(store.default_runs(repository.common_dir) / now.standing.running, timeout)
        return _review(repository, approval.load(repository) or watching, timeout)
    for commit in noted:
        (folder / commit).unlink()
    if now.standing.paused and watching.pause and watching.pause.until > time.time():
        return None
    git, base = repository.git(), now.run.target.base_commit
    if pushed := [commit for commit in noted if base and git.merge_base(commit, base) == commit]:
        rows = git.line("rev-list", "--no-walk", "--parents", *pushed, "--").split("\n")
        parents = {row[0]: row[1:2] for row in map(str.split, rows)}
        for last in sorted(parents.keys() - {p for each in parents.values() for p in each}):
            first = last
            while parents.keys() & parents[first]:
                (first,) = parents[first]
            _spend(repository, watching, timeout, Target("commits", first, last, noted[last]))
        return _review(repository, approval.load(repository) or watching, timeout)
    if has_changes(now.run) and not now.standing.reviewed_by:
        _spend(repository, watching, timeout, Target("default"))
    return None


def _spend(repository: Repository, watching: Watching, timeout: float, target: Target) -> None:
    hosts.require_unconfined()
    (access := Access(None, tuple(watching.payers))).require_payers(watching.payers)
    reviewing = Reviewing(access, lambda _: nullcontext(lambda *_: None))
    report = reviewing.prepare(Request(target), None)
    folder = Path(report.run_dir)
    if report.result.status == "prepared":
        try:
            if not approval.update(repository, lambda watching: _reserve(watching, report)):
                return runs.remove(folder)
        except (ReviewWaveError, OSError):
            runs.remove(folder)
            raise
        _settle(repository, reviewing.run(folder, report.approval_digest or "", Terms(timeout)))
    return _forget_old(repository)


def _reserve(watching: Watching, report: Report) -> Watching:
    """Count a run's greatest cost before it begins, so that no race or kill makes it free."""
    run, left = report.run, watching.budget - approval.spent_today(watching)
    if not all(reviewer.model for reviewer in run.reviewers):
        raise Stopped("watch-refused", run.without_default or "A reviewer has no model.")
    cost = cost_of(run)
    most = cost.greatest + approval.OUTPUT * _OUTPUT_TOKENS * cost.tasks
    if most > left:
        message = f"The review could cost {most:,} tokens, and {max(left, 0):,} are left today."
        raise Stopped("watch-refused", message, "Review by hand, or raise `watch on --budget`.")
    return watching.replace(spent=watching.spent | {run.id: most})


def _settle(repository: Repository, report: Report) -> None:
    """Count what a run did cost, and pause after a failure or when the quota runs low."""
    result, now, pause = report.result, time.time(), None
    stored = read_stored_run(Path(report.run_dir))
    attempts = [attempt.evidence for wave in stored.waves for attempt in wave.attempts]
    nodes = [node for evidence in attempts for node in evidence.nodes]
    for stop in result.stops:
        seconds = _PAUSE_SECONDS * (4 if "limit" in stop.code else 1)
        pause = Pause(why=f"{stop.cause} {stop.next_step}".strip(), at=now, until=now + seconds)
    low = [q for node in nodes for q in node.quotas or () if q.percent_used >= QUOTA_PERCENT]
    for quota in sorted(low, key=lambda quota: quota.resets_at or 0):
        why = f"Your subscription's quota is {quota.percent_used:.0f}% used."
        until = max(quota.resets_at or now + 4 * _PAUSE_SECONDS, pause.until if pause else 0)
        pause = Pause(why=why, at=now, until=until, is_for_quota=True)
    # A turn that was cut short may have cost more than was reported.
    is_cut = any(n.turn_id and n.terminal_status in (None, "interrupted") for n in nodes)
    cost = {} if is_cut else {result.run_id: approval.billed(result.usage)}
    approval.update(repository, lambda watching: watching.replace(spent=watching.spent | cost))
    _pause(repository, pause)


def _pause(repository: Repository, pause: Pause | None) -> None:
    """Note how a trigger ended, without cutting short a pause that another work tree began."""

    def noted(watching: Watching) -> Watching:
        held = watching.pause
        stays = held and held.is_for_quota and held.until > time.time()
        return watching if stays else watching.replace(pause=pause)

    approval.update(repository, noted)


def _forget_old(repository: Repository) -> None:
    """Remove the runs that watching began over a week ago, unless something rests on them."""
    since = store.stamp(time.time() - approval.WEEK)
    folder = store.default_runs(repository.common_dir)

    def pruned(watching: Watching) -> Watching:
        old = {run for run in watching.spent if run < since}
        for run in runs.prunable(folder, runs.KEPT, repository) if old else ():
            if run.name in old:
                runs.remove(run)
        gone = {run for run in old if not (folder / run).exists()}
        return watching.replace(spent={r: n for r, n in watching.spent.items() if r not in gone})

    approval.update(repository, pruned)


def news(repository: Repository, prompt: str, limit: int) -> str:
    """Give the failing findings that the agent has not been told of, if it may be woken."""
    path = repository.own_folder / "told.json"
    with files.locked(path.with_suffix(".lock")), Checkout(repository).report() as report:
        if not (report.standing and report.standing.reviewed_by and report.standing.budget):
            return ""
        told = records.read(Told, path) if path.exists() else Told()
        wakings = told.wakings if prompt in ("", told.prompt) else 0
        places = {f.id: {at.id for at in f.locations} for f in report.result.findings}
        grave = failing(report.result.findings, report.fail_on)
        new = [f for f in grave if not places[f.id] <= {*told.findings} and wakings < MOST_WAKINGS]
        known = {id_ for f in grave for id_ in places[f.id] if f in new or id_ in told.findings}
        wakings += bool(new)
        told = Told(findings=tuple(known), prompt=prompt or told.prompt, wakings=wakings)
        files.write(path, records.dump(told))
        report = report.replace(result=report.result.replace(findings=tuple(new)), steps=())
        return _WAKING + render(report, "agent", limit=limit - len(_WAKING)) if new else ""
