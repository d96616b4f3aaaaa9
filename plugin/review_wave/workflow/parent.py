"""Recording the parent's part: its own findings, its decisions, and answers by the native route."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from review_wave import files, records, store
from review_wave.errors import BadInput, Stopped
from review_wave.plan.cards import installed_card
from review_wave.records.answer import RawFinding
from review_wave.records.result import Result
from review_wave.records.review import Decision, Finding, Route
from review_wave.records.run import Addition, Decisions
from review_wave.result.assemble import assemble
from review_wave.result.chain import verify
from review_wave.result.papers import Papers, native_path
from review_wave.secrets import screen
from review_wave.wave.answers import parse_answer
from review_wave.workflow.conclude import conclude, with_citations, withdraw


def resolve(folder: Path, decision: Decision) -> tuple[Finding, Result]:
    with _editing(folder) as papers:
        known = [finding.id for finding in assemble(with_citations(papers)).findings]
        if decision.finding not in known:
            listed = ", ".join(known[:20]) or "none"
            message = f"There is no finding {decision.finding!r} (findings: {listed})."
            raise BadInput("no-such-finding", message)
        decision = decision._replace(why=_masked(papers, decision.why))
        result = _amend(papers, lambda d: d._replace(decisions=(*d.decisions, decision)))
    return next(finding for finding in result.findings if finding.id == decision.finding), result


def add(folder: Path, role: str, by: str, raw: RawFinding) -> tuple[Finding, Result]:
    with _editing(folder) as papers:
        if all(seat.role != role for wave in papers.run.waves for seat in wave.seats):
            installed_card(role)
        raw = raw._replace(evidence=tuple(_masked(papers, text) for text in raw.evidence))
        addition = Addition(role, by, raw)
        result = _amend(papers, lambda d: d._replace(additions=(*d.additions, addition)))
    return next(f for f in result.findings if set(raw.evidence) <= set(f.evidence)), result


def note_primary(folder: Path, summary: str) -> Result:
    with _editing(folder) as papers:
        return _amend(papers, lambda d: d._replace(primary_review=_masked(papers, summary)))


def submit(folder: Path, number: int | None, role: str, route: Route, raw: bytes) -> Result:
    with _editing(folder) as papers:
        seats = [(w, s) for w in papers.waves for s in w.wave.seats]
        chosen = [(w, s) for w, s in seats if s.role == role and number in (None, w.wave.number)]
        if len(chosen) != 1:
            listed = ", ".join(f"--wave {w.wave.number} --role {s.role}" for w, s in seats[:20])
            raise BadInput("no-such-seat", f"Name one of this run's seats: {listed or 'none'}.")
        wave, seat = chosen[0]
        # An independent answer may follow the parent's own; none may replace another.
        had = {had_route for had_route, _ in wave.native.get(role, ())}
        if (wave.accepted and seat.model) or had & {route, "subagent"}:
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


def _amend(papers: Papers, edit: Callable[[Decisions], Decisions]) -> Result:
    data = records.dump(edit(papers.decisions))
    records.load(Decisions, data, "What was given")
    withdraw(papers.folder)
    files.write(papers.folder / store.DECISIONS, data)
    return conclude(papers.folder, papers.run)[1]


def _masked(papers: Papers, text: str) -> str:
    """The parent reads unmasked code, and its words go into reports and later contexts."""
    return screen(text.encode(errors="replace"), papers.run.cleared_secrets).data.decode()
