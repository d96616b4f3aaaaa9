"""Where each earlier finding stands for the present change, going by every run that spoke of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from review_wave.records.review import Finding
from review_wave.records.run import Run
from review_wave.result.findings import SCREEN, secret_findings
from review_wave.workflow.history import Past, Version, versions_of
from review_wave.workflow.relocation import brought_in, unchanged


class Inheritance(NamedTuple):
    findings: tuple[Finding, ...]
    # These and the closed ones. Any other is out of this change's scope, and waits in its own run.
    accounted_for: frozenset[str]
    # Whether a fixed finding is in doubt again, so that reviewers must be asked.
    has_reopened: bool


class _Word(NamedTuple):
    """What one run said of a finding. A copy only repeats what that run inherited."""

    past: Past
    at: str
    finding: Finding
    is_copy: bool
    # The changed files that it is about: its own, or else all that its reviewer was given.
    about: frozenset[str]


def inherit(folder: Path, run: Run, history: Sequence[Past]) -> Inheritance:
    now, secrets = versions_of(run), {finding.id for finding in secret_findings(run.secrets)}
    said = defaultdict(list)
    spoken = (word for past in history for word in _words(past))
    for word in sorted(spoken, key=lambda word: word.at, reverse=True):
        said[word.finding.id].append(word)
    present = brought_in(folder, run, [words[0].finding for words in said.values()])
    kept: list[Finding] = []
    doubtful: list[Finding] = []
    accounted_for, has_reopened = set(), False
    for id_, every in said.items():
        about = frozenset().union(*(word.about for word in every))
        words = [word for word in every if id_ in present or _bears(word.past, about, now)]
        words = [word for word in words if not word.is_copy] or words
        if not words or _was_cleared(words[0], about, history, now):
            continue
        accounted_for.add(id_)
        past, finding = words[0].past, words[0].finding
        if finding.disposition == "verified-fixed" and _is_undone(words, id_ in present, now):
            finding, has_reopened = finding.replace(disposition="open", closed_by=()), True
        if SCREEN in finding.roles:  # The screen finds its own again; only a decision is inherited.
            kept += [finding] if finding.decision and id_ in secrets else []
        elif finding.is_open:
            place = present.get(id_, finding)
            moved = finding.replace(path=place.path, line=place.line, excerpt=place.excerpt)
            kept.append(moved.replace(line_was_added=id_ in present))
        elif past.versions == now:
            kept.append(finding)
        elif finding.disposition == "rejected":
            (kept if _is_alike(past, about, now) else doubtful).append(finding)
    findings = (*kept, *unchanged(folder, run, doubtful))
    return Inheritance(findings, frozenset(accounted_for), has_reopened)


def _words(past: Past) -> Iterator[_Word]:
    run, result = past.run, past.result
    if result is None:
        return
    inherited = {finding.id: finding for finding in run.earlier.findings} if run.earlier else {}
    seated = (r for r in result.reviewers if r.state == "accepted" and not r.carried_from)
    everything, waves = frozenset(past.versions), [frozenset(wave.files) for wave in run.waves]
    given = {id_: waves[r.wave - 1] for r in seated for id_ in r.findings}
    for finding in result.findings:
        is_copy = finding.id not in given and finding == inherited.get(finding.id)
        about = given.get(finding.id, everything)
        if finding.path and finding.path in past.versions:
            about = frozenset([finding.path])
        successor = past.successors.get(finding.path or "")
        path, since = successor.path if successor else finding.path, finding.since or run.id
        at = max(past.reviewed_at, finding.decision.at if finding.decision else "")
        yield _Word(past, at, finding.replace(path=path, since=since), is_copy, about)


def _bears(past: Past, about: frozenset[str], now: dict[str, Version]) -> bool:
    return not about.isdisjoint(past.continued) or _is_alike(past, about, now)


def _is_alike(past: Past, about: frozenset[str], now: dict[str, Version]) -> bool:
    return not about.isdisjoint(now) and all(past.versions.get(p) == now.get(p) for p in about)


def _was_cleared(
    last: _Word, about: frozenset[str], history: Sequence[Past], now: dict[str, Version]
) -> bool:
    """By a later, complete `--full` run of the same files."""
    return any(
        past.result and past.result.status == "complete" and _bears(past, about, now)
        for past in history
        if past.run.starts_over and past.reviewed_at > last.at
        if about & last.past.successors.keys() <= past.versions.keys()
    )


def _is_undone(words: list[_Word], is_present: bool, now: dict[str, Version]) -> bool:
    """Whether the faulty line is back, or a file that the fix edited is as it was before."""
    if is_present and words[0].finding.line_was_added is False:
        return True
    after = words[0].past.versions
    before = next((word.past.versions for word in words if word.finding.is_open), after)
    reverted = (now.get(path) == before[path] != after[path] for path in before.keys() & after)
    return now == before != after or any(reverted)
