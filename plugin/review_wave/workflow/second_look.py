"""Deciding what an earlier run of the same branch has already reviewed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from review_wave import records, store
from review_wave.errors import ReviewWaveError
from review_wave.plan.roster import Roster
from review_wave.records.result import Result
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import CarriedWave, Earlier, Run
from review_wave.result.chain import verify
from review_wave.result.citations import excerpt_at
from review_wave.result.completeness import reviewer_gaps
from review_wave.result.findings import SCREEN
from review_wave.result.papers import Papers
from review_wave.workflow.frozen_code import read_lines
from review_wave.workflow.runs import peek

RUNS_SEARCHED = 200


def look_back(folder: Path, run: Run, roster: Roster) -> Earlier | None:
    """`run` has its target, files and basis, and no waves yet."""
    if (found := _predecessor(folder.parent, run)) is None:
        return None
    papers, result = found
    before = {file.path: file[:3] for file in papers.run.files}
    now = {file.path: file[:3] for file in run.files}
    same = {path for path in now if now[path] == before.get(path)}
    is_identical = before == now
    findings = tuple(
        finding._replace(since=finding.since or papers.run.id)
        for finding in _inherited(folder, run, result.findings, before.keys() - now, is_identical)
    )
    if not is_identical:
        same -= {finding.path for finding in findings if finding.is_open}
    carried = [
        wave._replace(files=files)
        for wave in _reviewed_waves(papers, result)
        if papers.run.basis == run.basis
        if (files := tuple(path for path in wave.files if path in same))
        if all(_would_review_alike(r, roster) for r in wave.reviewers)
        if is_identical or all(map(_is_about_its_findings, wave.reviewers))
    ]
    # A file has left the change and no other is to be sent: what remains needs a new look.
    if not is_identical and sum(len(wave.files) for wave in carried) == len(now):
        carried = []
    return Earlier(papers.run.id, is_identical, tuple(carried), findings)


def _predecessor(runs: Path, run: Run) -> tuple[Papers, Result] | None:
    """The newest intact result for this branch whose change shares a file with this one."""
    ours = records.plain(run)
    for folder in islice(store.all_runs(runs), RUNS_SEARCHED):
        with suppress(ReviewWaveError, OSError, ValueError, KeyError, TypeError):
            if not (folder / store.RESULT).exists():
                continue
            theirs = peek(folder / store.RUN)
            if _line(theirs) == _line(ours) and not _marks(theirs).isdisjoint(_marks(ours)):
                papers, result = verify(folder)
                if result:
                    return papers, result
    return None


def _line(run: Mapping[str, Any]) -> object:
    target, pull_request = run["target"], run.get("pull_request", {})
    place = pull_request.get("url") or target["branch"] or run["repository"]
    return place, target["kind"] == "commit", target["paths"]


def _marks(run: Mapping[str, Any]) -> set[object]:
    """A file's old side ties two changes together; on a branch, which may be rebased, its path."""
    marks: set[object] = {(file["path"], file["old"]) for file in run["files"]}
    if run["target"]["kind"] in ("base", "range"):
        marks |= {file["path"] for file in run["files"]}
    return marks


def _inherited(
    folder: Path, run: Run, findings: Sequence[Finding], departed: set[str], is_identical: bool
) -> Iterator[Finding]:
    # The secret screen finds its own again, unless the user has rejected one.
    kept = [f for f in findings if f.path not in departed]
    kept = [f for f in kept if SCREEN not in f.roles or (is_identical and not f.is_open)]
    if is_identical:
        yield from kept
        return
    yield from (finding for finding in kept if finding.is_open)
    rejected = [f for f in kept if f.disposition == "rejected"]
    for side in {finding.side for finding in rejected}:
        code = read_lines(folder, run, side, {f.path for f in rejected if f.path})
        for finding in rejected:
            lines = code.get(finding.path or "", [])
            if finding.side == side and (line := _still_at(finding, lines)):
                yield finding._replace(line=line, excerpt=excerpt_at(lines, line))


def _still_at(finding: Finding, lines: list[str]) -> int | None:
    """Where a finding's line is now, if it and the lines around it are unchanged."""
    quoted = [row.text for row in finding.excerpt]
    own = next((row.text for row in finding.excerpt if row.number == finding.line), None)
    for number, text in enumerate(lines, 1) if own is not None else ():
        if text.startswith(own or "") and [r.text for r in excerpt_at(lines, number)] == quoted:
            return number
    return None


def _reviewed_waves(papers: Papers, result: Result) -> Iterator[CarriedWave]:
    """The waves that Codex reviewed in full, in that run or before it."""
    yield from papers.run.earlier.carried if papers.run.earlier else ()
    for wave, _, _, _, accepted, native in papers.waves:
        reviewers = tuple(
            reviewer._replace(carried_from=papers.run.id)
            for reviewer in result.reviewers
            if reviewer.wave == wave.number and not reviewer.carried_from
            if reviewer.state == "accepted" and not any(reviewer_gaps(reviewer, wave))
        )
        if accepted and not native and len(reviewers) == len(wave.seats):
            path = accepted.path.relative_to(papers.folder).as_posix()
            yield CarriedWave(
                papers.run.id, wave.number, path, accepted.sha256, wave.files, reviewers
            )


def _would_review_alike(reviewer: Reviewer, roster: Roster) -> bool:
    try:
        card = roster.card(reviewer.role)
        model = roster.model(card)
    except ReviewWaveError:
        return False
    now = card.sha256, model and model.slug, roster.effort(card)
    return (reviewer.card_sha256, reviewer.model, reviewer.effort) == now


def _is_about_its_findings(reviewer: Reviewer) -> bool:
    """A 4, a 5, or a 3 that names no finding judges the whole wave, which is then sent again."""
    rating = reviewer.rating or 0
    return rating < 3 or (rating == 3 and bool(reviewer.findings))
