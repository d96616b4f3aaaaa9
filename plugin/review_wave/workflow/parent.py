"""Recording the parent's part: its own findings, its decisions, and answers by the native route."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from review_wave import files, records, store
from review_wave.errors import BadInput, Stopped
from review_wave.plan.cards import installed_card
from review_wave.records.answer import RawFinding
from review_wave.records.fields import Tier
from review_wave.records.notes import Notes, OwnFinding
from review_wave.records.result import Result
from review_wave.records.review import Decision, Finding, Route
from review_wave.records.run import Addition, Decisions, Seat
from review_wave.result.assemble import assemble
from review_wave.result.chain import verify
from review_wave.result.papers import Papers, WavePapers, native_path
from review_wave.secrets import masked
from review_wave.wave.answers import parse_answer
from review_wave.workflow.conclude import conclude, with_citations, withdraw


def record(folder: Path, notes: Notes, by: str) -> tuple[list[Finding], Result]:
    """Store all of the notes or none. Returns the findings that they added, as checked."""
    with _editing(folder) as papers:
        ids = [ruling.finding for ruling in notes.decisions]
        tiers = _tiers_of(papers, ids) if ids else {}
        decisions = [
            Decision(id_, act, _masked(papers, why), by, tiers[id_], store.stamp(time.time()))
            for id_, act, why in notes.decisions
        ]
        additions = [Addition(own.role, by, _raw(papers, own)) for own in notes.findings]
        had = papers.decisions
        primary = _masked(papers, notes.primary) if notes.primary else had.primary_review
        data = records.dump(
            Decisions(primary, (*had.additions, *additions), (*had.decisions, *decisions))
        )
        records.load(Decisions, data, "What was given")
        withdraw(folder)
        files.write(folder / store.DECISIONS, data)
        result = conclude(folder, papers.run)[1]
    added = [set(addition.finding.evidence) for addition in additions]
    return [f for f in result.findings if any(own.issubset(f.evidence) for own in added)], result


def is_open(wave: WavePapers, seat: Seat, route: Route) -> bool:
    """An independent answer may follow the parent's own; none may replace another."""
    had = {had_route for had_route, _ in wave.native.get(seat.role, ())}
    return not ((wave.accepted and seat.model) or had & {route, "subagent"})


def submit(folder: Path, number: int | None, role: str, route: Route, raw: bytes) -> Result:
    with _editing(folder) as papers:
        seats = [(w, s) for w in papers.waves for s in w.wave.seats]
        chosen = [(w, s) for w, s in seats if s.role == role and number in (None, w.wave.number)]
        if len(chosen) != 1:
            listed = ", ".join(f"--wave {w.wave.number} --role {s.role}" for w, s in seats[:20])
            raise BadInput("no-such-seat", f"Name one of this run's seats: {listed or 'none'}.")
        wave, seat = chosen[0]
        if not is_open(wave, seat, route):
            raise BadInput("seat-filled", f"{role} has already answered, and answers never change.")
        try:
            parse_answer(raw, wave.wave.source_sha256, wave.wave.diff_sha256)
        except Stopped as error:
            raise BadInput(error.code, error.message, "Nothing was recorded.") from None
        withdraw(folder)
        files.write(folder / wave.wave.folder / native_path(role, route), raw)
        return conclude(folder, papers.run)[1]


def conclude_now(folder: Path) -> tuple[Papers, Result]:
    """Take in what has no result yet: an interrupted run, or the adapter script's evidence."""
    with store.locked(folder):
        papers, _ = verify(folder, may_be_behind=True)
        return conclude(folder, papers.run)


@contextmanager
def _editing(folder: Path) -> Iterator[Papers]:
    with store.locked(folder):
        yield verify(folder)[0]


def _tiers_of(papers: Papers, ids: list[str]) -> dict[str, Tier]:
    known = {finding.id: finding.tier for finding in assemble(with_citations(papers)).findings}
    if unknown := sorted(set(ids).difference(known)):
        listed = ", ".join(list(known)[:20]) or "none"
        message = f"There is no finding {unknown[0]!r} (findings: {listed})."
        raise BadInput("no-such-finding", message)
    return known


def _raw(papers: Papers, own: OwnFinding) -> RawFinding:
    if all(seat.role != own.role for wave in papers.run.waves for seat in wave.seats):
        installed_card(own.role)
    texts = (own.cite, f"Why: {own.why}", *([f"Fix: {own.fix}"] if own.fix else []))
    evidence = tuple(_masked(papers, text) for text in texts)
    signature = re.sub(r"\s+", "-", _masked(papers, own.title).strip())
    return RawFinding(signature, own.tier, own.structural, "open", evidence)


def _masked(papers: Papers, text: str) -> str:
    """The parent reads unmasked code, and its words go into reports and later contexts."""
    return masked(text, papers.run.cleared_secrets, errors="replace")
