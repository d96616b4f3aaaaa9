"""Finds the earlier findings that a review must answer, and their code. Runs come oldest first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from review_wave.history import EarlierRun, edits_of
from review_wave.records.fields import Side
from review_wave.records.review import Finding
from review_wave.records.run import Run
from review_wave.result.citations import LINE_CHARACTERS, Files, excerpt_at, squeeze
from review_wave.result.claims import SCREEN, secret_findings, with_claims
from review_wave.result.findings import decided
from review_wave.result.verdict import reaches

_FIXED_LISTED = 20


class Entry(NamedTuple):
    finding: Finding
    # The run that last spoke of it, and the one that holds a later decision.
    run: Run
    decided_in: str | None = None

    @property
    def lasts(self) -> bool:
        """Whether it is open, or a person has rejected it."""
        finding = self.finding
        return finding.is_open or (finding.disposition == "rejected" and bool(finding.decision))

    @property
    def edits(self) -> set[tuple[str, str, str]]:
        """The edit to its own file, or the whole change if it cites a file outside that."""
        own = {(f.path, f.old, f.new) for f in self.run.files if f.path == self.finding.path}
        return own or edits_of(self.run)


class Owed:
    """The findings that go with one review."""

    def __init__(self, run: Run, branch: str, runs: Sequence[EarlierRun], read: Files) -> None:
        self._run, self._branch, self._runs = run, branch, runs
        self._secrets = {finding.id for finding in secret_findings(run.secrets)}
        others = _ledgers(runs)
        own = others.pop(branch, {})
        due = {id_: entry for id_, entry in own.items() if _is_under_review(entry, run)}
        self.waiting = sum(e.finding.is_open for id_, e in own.items() if id_ not in due)
        theirs = [e for each in others.values() for e in each.values() if e.lasts]
        theirs.sort(
            key=lambda e: max(e.run.id, e.finding.decision.at if e.finding.decision else "")
        )
        self._edits = edits_of(run)
        near = {path for path, _, _ in self._edits} & {entry.finding.path for entry in theirs}
        self._code = Code(run, read, near | {entry.finding.path for entry in due.values()})
        adopted = {e.finding.id: e for e in theirs if e.finding.id not in own and self._shares(e)}
        self._due = adopted | due

    def findings(self, base: EarlierRun | None = None) -> tuple[Finding, ...]:
        """What reviewers are told, at its present place, if they build on the run `base`."""
        entries = dict(self._due)
        for id_, entry in self._judged_by(base).items():
            if id_ not in entries or (entry.finding.is_open and not entries[id_].finding.is_open):
                entries[id_] = entry
        present = [f for e in entries.values() if self._applies(e) and (f := self._as_of_now(e))]
        fixed = [f for f in present if f.disposition == "verified-fixed"][-_FIXED_LISTED:]
        rest = [f for f in present if f.disposition != "verified-fixed"]
        return tuple(map(with_claims, rest + fixed))

    def restated(self, same: EarlierRun) -> tuple[Finding, ...] | None:
        """The findings of a run of the same trees; None if it has not judged all that are open."""
        judged = self._judged_by(same)
        for id_, entry in self._due.items():
            if self._applies(entry) and not _was_judged(entry, judged.get(id_), self._run):
                return None
        return tuple(entry.finding for entry in judged.values() if self._applies(entry))

    def _judged_by(self, base: EarlierRun | None) -> dict[str, Entry]:
        if base is None:
            return {}
        ours = (each for each in self._runs if each.branch in (self._branch, base.branch))
        return _with_later_decisions(_entries(base), ours)

    def _applies(self, entry: Entry) -> bool:
        finding = entry.finding
        return finding.id in self._secrets if SCREEN in finding.roles else bool(self._run.files)

    def _shares(self, entry: Entry) -> bool:
        """Whether this change makes the edit that another branch's finding is about."""
        is_same = bool(edits := entry.edits) and edits <= self._edits
        return is_same or entry.finding.id in self._secrets or self._code.is_edited(entry.finding)

    def _as_of_now(self, entry: Entry) -> Finding | None:
        finding, has_line, is_intact = self._code.follow(entry.finding)
        is_fixed = finding.disposition == "verified-fixed"
        if finding.is_open or (is_fixed and has_line and finding.line_was_added is False):
            # A check was of the code as it stood, so an attempt at a fix calls for a new one.
            return finding.replace(
                disposition="open",
                closed_by=(),
                unanswered=False,
                line_was_added=has_line,
                check=finding.check if is_intact else None,
            )
        is_rejected = finding.decision and finding.decision.action == "reject"
        is_same = is_intact if finding.excerpt else entry.edits <= self._edits
        return (
            finding if is_fixed or (is_rejected and (is_same or SCREEN in finding.roles)) else None
        )


def needed_runs(
    runs: Sequence[EarlierRun], kept: Collection[str], is_live: Callable[[EarlierRun], bool]
) -> set[str]:
    """The runs that must stay beside `kept`, so that no finding or verdict changes.

    A run that stays keeps whatever superseded it: the runs that closed its findings, the later
    reviews of its trees, and the latest review of its branch.
    """
    ledgers, trees = _ledgers(runs), set()
    latest = {each.branch: each.run.id for each in runs if each.was_attempted}
    needed = {*kept, *(w.run for each in runs if each.run.id in kept for w in each.run.carried)}

    def keep(entries: Iterable[Entry]) -> None:
        needed.update(id_ for entry in entries for id_ in (entry.run.id, entry.decided_in) if id_)

    for branch in {each.branch for each in runs if is_live(each)}:
        keep(entry for entry in ledgers[branch].values() if entry.lasts)
    for each in runs:
        pair = each.run.target.old_tree, each.run.target.new_tree
        if each.run.id in needed or (pair in trees and each.run.waves):
            trees.add(pair)
            needed |= {each.run.id, latest.get(each.branch, each.run.id)}
            keep(ledgers[each.branch][i] for i, e in _entries(each).items() if e.finding.is_open)
    return needed


def _ledgers(runs: Sequence[EarlierRun]) -> dict[str, dict[str, Entry]]:
    """Give the latest state of each branch's findings, by their ids."""
    branches: dict[str, list[EarlierRun]] = defaultdict(list)
    for each in runs:
        branches[each.branch].append(each)
    return {branch: _ledger(own) for branch, own in branches.items()}


def _ledger(runs: Sequence[EarlierRun]) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for each in runs:
        for id_, entry in entries.items() if each.run.starts_over and each.is_complete else ():
            if _is_under_review(entry, each.run):
                dropped = entry.finding.replace(disposition="rejected", decision=None)
                entries[id_] = Entry(dropped, each.run)
        entries |= _entries(each)
    return _with_later_decisions(entries, runs)


def _entries(earlier: EarlierRun) -> dict[str, Entry]:
    """A run's findings. The screen finds a secret again by itself, so only its decision is kept."""
    run, findings = earlier.run, earlier.result.findings if earlier.result else ()
    kept = (f for f in findings if f.decision or SCREEN not in f.roles)
    return {f.id: Entry(f if f.since else f.replace(since=run.id), run) for f in kept}


def _with_later_decisions(
    entries: dict[str, Entry], runs: Iterable[EarlierRun]
) -> dict[str, Entry]:
    made = [
        (finding.decision, finding.id, each.run.id)
        for each in runs
        for finding in (each.result.findings if each.result else ())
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
    ours, theirs = run.target, entry.run.target
    if SCREEN in entry.finding.roles:
        return True
    if any(item.path == entry.finding.path for item in run.skipped):
        return False
    if ours.kind == "base" or run.pull_request:
        is_wide = theirs.kind != "commit"
    else:
        is_wide = (ours.kind, ours.old_tree) == (theirs.kind, theirs.old_tree)
    if is_wide and ours.paths in ((), theirs.paths):
        return True
    about = {path for path, _, _ in entry.edits}
    return any(file.path in about or file.renamed_from in about for file in run.files)


def _was_judged(latest: Entry, judged: Entry | None, run: Run) -> bool:
    """Whether a finding is closed, or the run of the same trees has judged it."""
    if not latest.finding.is_open:
        return True
    if judged is None or judged.finding.unanswered:
        return False
    if judged.finding.is_open:
        return reaches(judged.finding.tier, latest.finding.tier)
    return latest.run.target.new_tree != run.target.new_tree


class Code:
    """The change's two trees, in which an excerpt is looked for."""

    def __init__(self, run: Run, read: Files, cited: Iterable[str | None]) -> None:
        self._run, self._read = run, read
        self._changed = {file.path for file in run.files}
        # A read has a fixed cost, so the first takes all the files that findings cite.
        self._cited = set(filter(None, cited))
        self._lines: dict[tuple[Side, str], Sequence[str]] = {}
        self._numbers: dict[tuple[Side, str], dict[str, list[int]]] = {}

    def follow(self, finding: Finding) -> tuple[Finding, bool, bool]:
        """The finding at its present place, and whether its line and its whole excerpt are there.

        If its file is gone, it goes to the renamed or added file that has the most of its excerpt.
        """
        if not finding.excerpt:
            return finding, False, False
        self._load(finding.side, paths := [finding.path or ""])
        if not self._lines[finding.side, paths[0]]:
            renamed = [f.path for f in self._run.files if f.renamed_from == finding.path]
            finding = finding.replace(path=renamed[0]) if renamed else finding
            paths = renamed or [file.path for file in self._run.files if not file.old]
        return self._find(finding, finding.side, paths)

    def is_edited(self, finding: Finding) -> bool:
        """Whether the change adds or removes the very code that a finding quotes."""
        if finding.path not in self._changed or not finding.excerpt:
            return False
        other: Side = "old" if finding.side == "new" else "new"
        paths = [finding.path or ""]
        is_intact = self._find(finding, finding.side, paths)[2]
        return is_intact and not self._find(finding, other, paths)[1]

    def _find(self, finding: Finding, side: Side, paths: list[str]) -> tuple[Finding, bool, bool]:
        """Each line of the excerpt that is found votes for the place of the cited one."""
        self._load(side, paths)
        line = finding.line or 0
        rows = {row.number - line: text for row in finding.excerpt if (text := squeeze(row.text))}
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
            excerpt = excerpt_at(self._lines[side, path], number)
            finding = finding.replace(line=number, excerpt=excerpt)
        return finding.replace(path=path), bool(own), votes[path, number] == len(rows)

    def _load(self, side: Side, paths: list[str]) -> None:
        if all((side, path) in self._lines for path in paths):
            return
        wanted = {path for path in (*paths, *self._cited) if (side, path) not in self._lines}
        found = self._read(side, wanted)
        for path in wanted:
            self._lines[side, path] = found.get(path, ())
            numbers = self._numbers[side, path] = defaultdict(list)
            for number, text in enumerate(self._lines[side, path], 1):
                numbers[squeeze(text[:LINE_CHARACTERS])].append(number)
