"""Deciding which files need no new review, because an earlier one still stands."""

from collections.abc import Iterator
from pathlib import Path

from review_wave.errors import ReviewWaveError
from review_wave.plan.roster import Roster
from review_wave.records.review import Reviewer
from review_wave.records.run import CarriedWave, Earlier, Run
from review_wave.result.completeness import reviewer_gaps
from review_wave.result.integrity import verify
from review_wave.result.verdict import left_open
from review_wave.workflow.history import Past, history_of, versions_of
from review_wave.workflow.inheritance import inherit


def look_back(folder: Path, run: Run, roster: Roster) -> Earlier | None:
    """`run` has its target, files and basis, and no waves yet."""
    history, now = history_of(folder.parent, run), versions_of(run)
    findings, accounted_for, has_reopened = inherit(folder, run, history)
    alike = (past for past in history if past.versions == now and not has_reopened)
    identical = {past.result.status for past in alike if past.result}
    undecided = set(now)
    if not identical:
        undecided -= {finding.path for finding in findings if finding.is_open}
    carried: list[CarriedWave] = []
    for past in history:
        # Only the latest attempt at these very bytes counts: nothing is carried from behind it.
        same = {path for path in _attempted(past) if past.versions[path] == now.get(path)}
        same &= undecided
        undecided -= same
        if same and past.run.basis == run.basis:
            carried += [
                wave.replace(files=files)
                for wave in _reviewed_waves(past)
                if (files := tuple(path for path in wave.files if path in same))
                if all(_would_review_alike(r, roster) for r in wave.reviewers)
                if all(accounted_for.issuperset(r.findings) for r in wave.reviewers)
                if past.versions == now or all(map(_is_about_its_findings, wave.reviewers))
            ]
    # Each file has been reviewed, but never this set of them: a helper may have gone, say.
    is_new_set = identical.isdisjoint(("complete", "incomplete"))
    if is_new_set and sum(len(wave.files) for wave in carried) == len(now):
        carried = []
    if not (carried or findings):
        return None
    latest = next((past for past in history if past.continued), history[0])
    return Earlier(run=latest.run.id, carried=tuple(carried), findings=findings)


def _attempted(past: Past) -> Iterator[str]:
    if past.result is None:
        yield from past.versions
    elif past.result.status != "prepared":
        yield from (path for wave in past.run.waves for path in wave.files)


def _reviewed_waves(past: Past) -> Iterator[CarriedWave]:
    """The waves of an intact run that Codex reviewed in full."""
    try:
        stored, result = verify(past.folder)
    except ReviewWaveError:
        return
    by_id = {finding.id: finding for finding in (result.findings if result else ())}
    for each in stored.waves:
        wave, accepted = each.wave, each.accepted
        reviewers = tuple(
            reviewer.replace(
                carried_from=past.run.id, lapsed=None, findings=left_open(reviewer, by_id)
            )
            for reviewer in (result.reviewers if result else ())
            if reviewer.wave == wave.number and not reviewer.carried_from
            if reviewer.state == "accepted" and not any(reviewer_gaps(reviewer, wave))
        )
        if accepted and not each.native and len(reviewers) == len(wave.seats):
            yield CarriedWave(
                run=past.run.id,
                wave=wave.number,
                evidence_path=accepted.path.relative_to(stored.folder).as_posix(),
                evidence_sha256=accepted.sha256,
                files=wave.files,
                reviewers=reviewers,
                left_out=wave.left_out,
                instruction_sources=accepted.instruction_sources,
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
