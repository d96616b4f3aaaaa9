"""Records a person's or an agent's own findings and decisions, and the answers of subagents."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from review_wave import files, limits, records, store
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.findings import objection, state
from review_wave.findings.showing import find_finding
from review_wave.git.process import to_system
from review_wave.git.repository import Repository
from review_wave.plan.cards import installed_card
from review_wave.records.answer import Notes, OwnFinding, RawFinding
from review_wave.records.ledger import Place
from review_wave.records.result import Result
from review_wave.records.review import Decision, Finding, Route
from review_wave.records.run import Addition, Decisions, PlannedReviewer
from review_wave.result.assemble import assemble
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredRun, StoredWave, native_path, read_run
from review_wave.secrets import masked
from review_wave.text import one_line
from review_wave.wave.answers import parse_answer
from review_wave.workflow import fixing
from review_wave.workflow.branch_status import Checkout
from review_wave.workflow.conclude import conclude, with_citations, withdraw
from review_wave.workflow.frozen_code import has_moved_on

_RULES = "REVIEW.md"
_TELL = "Nothing was recorded. Tell the user, who can run `review-wave resolve`."


def record(folder: Path, notes: Notes, by: str) -> tuple[list[Finding], Result]:
    """Store all of the notes or none. Returns the findings that they added, as checked."""
    if by == "agent":
        if any(ruling.action == "accept" for ruling in notes.decisions):
            raise BadInput("decision-refused", "Only the user can accept a finding.", _TELL)
        fixing.check_notes(read_run(folder), notes)
    present = _present_places(folder) if notes.decisions and by != "agent" else ()
    with _editing(folder) as stored:
        now = store.stamp(time.time())
        known = assemble(with_citations(stored)).findings if notes.decisions else ()
        decisions = [
            Decision(
                finding=(found := find_finding(known, ruling.finding)).id,
                action=ruling.action,
                why=_masked(stored, ruling.why),
                by=by,
                tier=found.tier,
                claims=tuple(claim.id for claim in found.claims),
                at=now,
                around=tuple(p.code.around for p in present if p.finding == found.id) or None,
            )
            for ruling in notes.decisions
        ]
        additions = [
            Addition(role=own.role, by=by, finding=_raw(stored, own), at=now)
            for own in notes.findings
        ]
        had = stored.decisions
        primary = _masked(stored, notes.primary) if notes.primary else had.primary_review
        data = records.dump(
            Decisions(
                primary_review=primary,
                additions=(*had.additions, *additions),
                decisions=(*had.decisions, *decisions),
            )
        )
        every = records.load(Decisions, data, "What was given")
        if by == "agent" and decisions:
            _require_effect(assemble(with_citations(stored._replace(decisions=every))), decisions)
        withdraw(folder)
        files.write(folder / store.DECISIONS, data)
        result = conclude(folder, stored.run)[1]
    added = [set(addition.finding.evidence) for addition in additions]
    return [f for f in result.findings if any(own.issubset(f.evidence) for own in added)], result


def _present_places(folder: Path) -> Sequence[Place]:
    """Give the places as they are in the work tree, since that is the code that the user judges."""
    with suppress(ReviewWaveError):
        if has_moved_on(folder, run := read_run(folder)):
            with Checkout(Repository.discover(Path(run.repository)), folder.parent).report() as now:
                return now.result.ledger
    return ()


def _require_effect(result: Result, decisions: Sequence[Decision]) -> None:
    """Refuse an agent's decision that the ledger would not count, so that it does not think so."""
    for place in result.ledger:
        for event in (event for event in place.events if event.decision in decisions):
            if state(place.events, place.code).is_open != event.is_open:
                why = (
                    "the user has rejected it" if event.is_open else objection(event, place.events)
                )
                message = f"The agent cannot decide on finding {place.finding}: {why}."
                raise BadInput("decision-refused", message, _TELL)


def remember(root: Path, finding: Finding, why: str) -> Path:
    """Add a rejection as a line to the REVIEW.md nearest to its finding, and give that file."""
    folders = PurePosixPath(finding.path if finding.excerpt and finding.path else ".").parents
    names = (to_system(f"{folder}/{_RULES}") for folder in folders)
    path = files.beneath(root, next((name for name in names if (root / name).exists()), _RULES))
    if ".git" in path.relative_to(root).parts:
        raise BadInput("path-escape", f"{_RULES} is a link to {path}.")
    data = files.read_prose(path, limits.METADATA)[0] if path.exists() else b""
    where = f" in {finding.path}" if finding.path else ""
    rule = f'- Do not report "{finding.title or finding.signature}"{where}: {why}'
    line = one_line(" ".join(masked(rule, errors="replace").split())).encode()
    end = b"\r\n" if b"\r\n" in data else b"\n"
    if line not in data.splitlines():
        with path.open("ab") as file:
            file.write(end * bool(data and not data.endswith(b"\n")) + line + end)
    return path


def is_open(wave: StoredWave, reviewer: PlannedReviewer, route: Route) -> bool:
    """Whether a reviewer's answer is still wanted. A subagent's may follow the agent's own."""
    had = {had_route for had_route, _ in wave.native.get(reviewer.role, ())}
    return not ((wave.accepted and reviewer.model) or had & {route, "subagent"})


def submit(folder: Path, number: int | None, role: str, route: Route, raw: bytes) -> Result:
    with _editing(folder) as stored:
        every = [(w, s) for w in stored.waves for s in w.wave.reviewers]
        chosen = [(w, s) for w, s in every if s.role == role and number in (None, w.wave.number)]
        if len(chosen) != 1:
            listed = ", ".join(f"--wave {w.wave.number} --role {s.role}" for w, s in every[:20])
            raise BadInput("no-such-seat", f"Name one of this run's reviewers: {listed or 'none'}.")
        wave, reviewer = chosen[0]
        if not is_open(wave, reviewer, route):
            raise BadInput("seat-filled", f"{role} has already answered, and answers never change.")
        try:
            parse_answer(raw, wave.wave.source_sha256, wave.wave.diff_sha256)
        except Stopped as error:
            raise BadInput(error.code, error.message, "Nothing was recorded.") from None
        withdraw(folder)
        files.write(folder / wave.wave.folder / native_path(role, route), raw)
        return conclude(folder, stored.run)[1]


def conclude_now(folder: Path) -> tuple[StoredRun, Result]:
    """Take in what has no result yet: an interrupted run, or the adapter script's evidence."""
    with store.locked(folder):
        stored, _ = verify(folder, may_be_behind=True)
        return conclude(folder, stored.run)


@contextmanager
def _editing(folder: Path) -> Iterator[StoredRun]:
    with store.locked(folder):
        yield verify(folder)[0]


def _raw(stored: StoredRun, own: OwnFinding) -> RawFinding:
    if all(reviewer.role != own.role for reviewer in stored.run.reviewers):
        installed_card(own.role)
    texts = (
        own.cite,
        f"Title: {own.title}",
        f"Why: {own.why}",
        *([f"Fix: {own.fix}"] if own.fix else []),
    )
    evidence = tuple(_masked(stored, text) for text in texts)
    signature = re.sub(r"\s+", "-", _masked(stored, own.title).strip())
    return RawFinding(
        signature=signature,
        tier=own.tier,
        structural=own.structural,
        disposition="open",
        evidence=evidence,
    )


def _masked(stored: StoredRun, text: str) -> str:
    """Mask the words of someone who reads unmasked code, since they go into later contexts."""
    return masked(text, stored.run.cleared_secrets, errors="replace")
