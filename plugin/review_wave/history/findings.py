"""Works out which earlier findings a review owes an answer to, and where their code is now."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from review_wave.history import EarlierRun
from review_wave.records.review import Finding
from review_wave.records.run import Earlier, Run
from review_wave.result.citations import LINE_CHARACTERS, Files, excerpt_at, squeeze
from review_wave.result.claims import SCREEN, secret_findings
from review_wave.result.findings import decided
from review_wave.result.verdict import reaches

_FIXED_LISTED = 20


class Entry(NamedTuple):
    finding: Finding
    # The run that last spoke of it, and the one that holds a later decision.
    run: Run
    decided_in: str | None = None


def ledger(runs: Sequence[EarlierRun]) -> dict[str, Entry]:
    """Where each finding of one branch stands, by its id."""
    entries: dict[str, Entry] = {}
    for earlier in sorted(runs, key=lambda earlier: earlier.reviewed_at):
        if earlier.run.starts_over and earlier.is_complete:
            for id_, entry in entries.items():
                if _is_under_review(entry, earlier.run):
                    dropped = entry.finding.replace(disposition="rejected", decision=None)
                    entries[id_] = Entry(dropped, earlier.run)
        entries |= _entries(earlier)
    return _with_later_decisions(entries, runs)


def owed(
    run: Run, branch: str, runs: Sequence[EarlierRun], base: EarlierRun | None, read: Files
) -> tuple[Earlier | None, tuple[Finding, ...] | None]:
    """Gather the findings that go with a review, which may build on the run `base`.

    Also returns the base's own findings with later decisions, if it has judged all that are open.
    """
    ours = [earlier for earlier in runs if earlier.branch in (branch, base and base.branch)]
    entries = ledger([earlier for earlier in ours if earlier.branch == branch])
    due = {id_: entry for id_, entry in entries.items() if _is_under_review(entry, run)}
    judged = _with_later_decisions(_entries(base), ours) if base else {}
    unjudged = [e for id_, e in due.items() if not _was_judged(e, judged.get(id_), run)]
    due |= {
        id_: entry
        for id_, entry in judged.items()
        if id_ not in due or (entry.finding.is_open and not due[id_].finding.is_open)
    }
    secrets = {finding.id for finding in secret_findings(run.secrets)}

    def applies(finding: Finding) -> bool:
        """The screen finds its secrets again by itself, so only a decision on one is kept."""
        is_screened = SCREEN in finding.roles
        return bool(finding.decision) and finding.id in secrets if is_screened else bool(run.files)

    code = _Code(run, read)
    present = [f for entry in due.values() if (f := _as_of_now(entry, run, code)) and applies(f)]
    known = entries | judged
    adopted = {f.id: f for f in _adopted(run, branch, runs, code) if f.id not in known}
    fixed = [f for f in present if f.disposition == "verified-fixed"]
    findings = (*(f for f in present if f not in fixed), *adopted.values(), *fixed[-_FIXED_LISTED:])
    waiting = [e.finding for id_, e in entries.items() if id_ not in due and e.finding.is_open]
    if not (base or findings or waiting):
        return None, None
    latest = base or max(ours or runs, key=lambda earlier: earlier.reviewed_at)
    earlier = Earlier(run=latest.run.id, carried=(), findings=findings, waiting=len(waiting))
    if adopted or any(applies(entry.finding) for entry in unjudged):
        return earlier, None
    return earlier, tuple(entry.finding for entry in judged.values() if applies(entry.finding))


def needed_runs(runs: Sequence[EarlierRun], kept: Collection[str]) -> set[str]:
    """The runs of a branch that must stay beside `kept`, for its findings to stand as they do."""
    entries, needed = ledger(runs), set(kept)
    wanted = {id_ for id_, e in entries.items() if e.finding.is_open or e.finding.decision}
    wanted -= {id_ for id_, e in entries.items() if e.finding.disposition == "verified-fixed"}
    for earlier in sorted(runs, key=lambda earlier: earlier.reviewed_at):
        for id_ in wanted:
            needed |= {entries[id_].run.id, entries[id_].decided_in or entries[id_].run.id}
        # Without the run that closed it, a finding that a kept run shows as open would reopen.
        shown = _entries(earlier) if earlier.run.id in needed else {}
        wanted = {id_ for id_, entry in shown.items() if entry.finding.is_open}
    return needed


def _entries(earlier: EarlierRun) -> dict[str, Entry]:
    run, findings = earlier.run, earlier.result.findings if earlier.result else ()
    return {f.id: Entry(f.replace(since=f.since or run.id), run) for f in findings}


def _with_later_decisions(
    entries: dict[str, Entry], runs: Iterable[EarlierRun]
) -> dict[str, Entry]:
    made = [
        (finding.decision, finding.id, earlier.run.id)
        for earlier in runs
        for finding in (earlier.result.findings if earlier.result else ())
        if finding.decision
    ]
    for decision, id_, run_id in sorted(made, key=lambda row: (row[0].at, row[2])):
        if (entry := entries.get(id_)) and decision.at > entry.run.id:
            finding = decided(entry.finding, decision)
            if finding.is_open and not entry.finding.is_open:
                finding = finding.replace(unanswered=True)  # A reviewer must look at it again.
            entries[id_] = Entry(finding, entry.run, run_id)
    return entries


def _is_under_review(entry: Entry, run: Run) -> bool:
    """Whether a review takes in all that the finding's last one did, or a file that it is about."""
    path, ours, theirs = entry.finding.path, run.target, entry.run.target
    if SCREEN not in entry.finding.roles and any(item.path == path for item in run.skipped):
        return False
    if ours.kind == "base" or run.pull_request:
        is_wide = theirs.kind != "commit"
    else:
        is_wide = (ours.kind, ours.old_tree) == (theirs.kind, theirs.old_tree)
    changed = {file.path for file in entry.run.files}
    about = {path} if path in changed else changed
    touched = any(file.path in about or file.renamed_from in about for file in run.files)
    return touched or (is_wide and ours.paths in ((), theirs.paths))


def _was_judged(latest: Entry, judged: Entry | None, run: Run) -> bool:
    """Whether the run of the same trees has had its say on a finding, if it is open."""
    if not latest.finding.is_open:
        return True
    if judged is None or judged.finding.unanswered:
        return False
    if judged.finding.is_open:
        return reaches(judged.finding.tier, latest.finding.tier)
    return latest.run.target.new_tree != run.target.new_tree


def _as_of_now(entry: Entry, run: Run, code: "_Code") -> Finding | None:
    finding, has_line, is_intact = code.follow(entry.finding)
    is_back = has_line and finding.line_was_added is False
    if finding.is_open or (finding.disposition == "verified-fixed" and is_back):
        fresh = finding.replace(closed_by=(), unanswered=False, line_was_added=has_line)
        return fresh.replace(disposition="open")
    if finding.disposition == "verified-fixed":
        return finding
    before, now = ([f for f in each.files if f.path == finding.path] for each in (entry.run, run))
    is_rejected = finding.decision and finding.decision.action == "reject"
    is_same = is_intact if finding.excerpt else [f.new for f in before] == [f.new for f in now]
    return finding if is_rejected and (is_same or SCREEN in finding.roles) else None


def _adopted(run: Run, branch: str, runs: Sequence[EarlierRun], code: "_Code") -> Iterator[Finding]:
    paths, others = {file.path for file in run.files}, defaultdict(list)
    for earlier in runs:
        if earlier.branch != branch:
            others[earlier.branch].append(earlier)
    for entry in (entry for each in others.values() for entry in ledger(each).values()):
        if entry.finding.is_open and entry.finding.side == "new" and entry.finding.path in paths:
            finding, _, is_intact = code.follow(entry.finding)
            if is_intact and not code.follow(entry.finding.replace(side="old"), far=False)[1]:
                yield finding


class _Code:
    """The change's two trees, in which an excerpt is looked for."""

    def __init__(self, run: Run, read: Files) -> None:
        self._run, self._read = run, read
        self._lines: dict[tuple[str, str], Sequence[str]] = {}
        self._numbers: dict[tuple[str, str], dict[str, list[int]]] = {}

    def follow(self, finding: Finding, far: bool = True) -> tuple[Finding, bool, bool]:
        """The finding at its present place, and whether its line and its whole excerpt are there.

        If its file is gone, it goes to the changed file that has the most of its excerpt.
        """
        side, line, paths = finding.side, finding.line or 0, [finding.path or ""]
        if not (
            rows := {r.number - line: text for r in finding.excerpt if (text := squeeze(r.text))}
        ):
            return finding, False, False
        self._load(finding, paths)
        if far and not self._lines[side, paths[0]]:
            renamed = [f.path for f in self._run.files if f.renamed_from == finding.path]
            finding = finding.replace(path=renamed[0]) if renamed else finding
            self._load(finding, paths := renamed or [f.path for f in self._run.files if not f.old])
        votes = Counter(
            (path, number - offset)
            for path in paths
            for offset, text in rows.items()
            for number in self._numbers[side, path].get(text, ())
        )
        own = {(p, n) for p in paths for n in self._numbers[side, p].get(rows.get(0, ""), ())}
        near = own or [place for place, count in votes.items() if count * 2 >= len(rows)]
        if not near:
            return finding, False, False
        path, number = max(sorted(near), key=lambda place: (votes[place], -abs(place[1] - line)))
        if own:
            finding = finding.replace(
                line=number, excerpt=excerpt_at(self._lines[side, path], number)
            )
        return finding.replace(path=path), bool(own), votes[path, number] == len(rows)

    def _load(self, finding: Finding, paths: Iterable[str]) -> None:
        side = finding.side
        wanted = {path for path in paths if (side, path) not in self._lines}
        found = self._read(side, wanted) if wanted else {}
        for path in wanted:
            self._lines[side, path] = found.get(path, ())
            numbers = self._numbers[side, path] = defaultdict(list)
            for number, text in enumerate(self._lines[side, path], 1):
                numbers[squeeze(text[:LINE_CHARACTERS])].append(number)
