"""Where each earlier finding stands for the present change, going by every run that spoke of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from review_wave.records.review import Finding
from review_wave.records.run import Run
from review_wave.result.citations import excerpt_at
from review_wave.result.findings import SCREEN, secret_findings
from review_wave.workflow.frozen_code import read_lines
from review_wave.workflow.history import Past, Version, versions_of


class Inheritance(NamedTuple):
    findings: tuple[Finding, ...]
    # These and the closed ones. Any other is out of this change's scope, and waits in its own run.
    accounted_for: frozenset[str]


class _Word(NamedTuple):
    """What one run said of a finding. A copy only repeats what that run inherited."""

    past: Past
    finding: Finding
    is_copy: bool
    # The changed files that it is about: its own, or else all that its reviewer was given.
    about: frozenset[str]


def inherit(folder: Path, run: Run, history: Sequence[Past]) -> Inheritance:
    now, secrets = versions_of(run), {finding.id for finding in secret_findings(run.secrets)}
    said = defaultdict(list)
    for past in history:
        for word in _words(past):
            said[word.finding.id].append(word)
    kept: list[Finding] = []
    doubtful: list[Finding] = []
    accounted_for = set()
    for id_, words in said.items():
        about = frozenset().union(*(word.about for word in words))
        if (last := _last_word(words, about, history, now)) is None:
            continue
        accounted_for.add(id_)
        past, finding = last.past, last.finding
        successor = past.successors.get(finding.path or "")
        finding = finding._replace(
            path=successor.path if successor else finding.path, since=finding.since or past.run.id
        )
        if SCREEN in finding.roles:  # The screen finds its own again; only a decision is inherited.
            kept += [finding] if finding.decision and id_ in secrets else []
        elif finding.is_open or past.versions == now:
            kept.append(finding)
        elif finding.disposition == "rejected":
            (kept if _is_alike(past, about, now) else doubtful).append(finding)
    return Inheritance((*kept, *_still_there(folder, run, doubtful)), frozenset(accounted_for))


def _words(past: Past) -> Iterator[_Word]:
    run, result = past.run, past.result
    if result is None:
        return
    inherited = {finding.id: finding for finding in run.earlier.findings} if run.earlier else {}
    seated = (r for r in result.reviewers if r.state == "accepted" and not r.carried_from)
    given = {id_: run.waves[r.wave - 1].files for r in seated for id_ in r.findings}
    for finding in result.findings:
        is_copy = finding.id not in given and finding == inherited.get(finding.id)
        about = given.get(finding.id, tuple(past.versions))
        if finding.path and finding.path in past.versions:
            about = (finding.path,)
        yield _Word(past, finding, is_copy, frozenset(about))


def _last_word(
    words: list[_Word], about: frozenset[str], history: Sequence[Past], now: dict[str, Version]
) -> _Word | None:
    def bears(past: Past) -> bool:
        return not about.isdisjoint(past.continued) or _is_alike(past, about, now)

    words = [word for word in words if bears(word.past)]
    words = [word for word in words if not word.is_copy] or words
    if not words:
        return None
    last = words[0]
    for past in history:
        if past is last.past:
            break
        is_restart = past.run.starts_over and past.result and past.result.status == "complete"
        if (
            is_restart
            and bears(past)
            and about & last.past.successors.keys() <= past.versions.keys()
        ):
            return None
    opened = next((word for word in words if word.finding.is_open), None)
    if opened and last.finding.disposition == "verified-fixed":
        before, after = opened.past.versions, last.past.versions
        # If any edit that came with the fix has been taken back, the finding is in doubt again.
        if any(now.get(path) == before.get(path) != after.get(path) for path in before | after):
            return opened
    return last


def _is_alike(past: Past, about: frozenset[str], now: dict[str, Version]) -> bool:
    return not about.isdisjoint(now) and all(past.versions.get(p) == now.get(p) for p in about)


def _still_there(folder: Path, run: Run, rejected: Sequence[Finding]) -> Iterator[Finding]:
    """Those whose line and the lines around it are unchanged, each at its present place."""
    for side in sorted({finding.side for finding in rejected}):
        quoting = [f for f in rejected if f.side == side and f.excerpt]
        code = read_lines(folder, run, side, {finding.path or "" for finding in quoting})
        for finding in quoting:
            lines, quoted = code.get(finding.path or "", []), [row.text for row in finding.excerpt]
            own = next(row.text for row in finding.excerpt if row.number == finding.line)
            for number in (n for n, text in enumerate(lines, 1) if text.startswith(own)):
                if [row.text for row in excerpt_at(lines, number)] == quoted:
                    yield finding._replace(line=number, excerpt=excerpt_at(lines, number))
                    break
