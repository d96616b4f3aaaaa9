"""Who sat in each seat of a wave, by which route, and what they said. Pure."""

from collections.abc import Iterator
from typing import NamedTuple

from review_wave import hosts
from review_wave.records.answer import Answer, RawFinding
from review_wave.records.evidence import Usage
from review_wave.records.review import Reviewer
from review_wave.result.stored_run import StoredWave
from review_wave.wave.validation import Attempt


class Opinion(NamedTuple):
    reviewer: Reviewer
    findings: tuple[RawFinding, ...] = ()


def opinions(stored: StoredWave) -> Iterator[Opinion]:
    """Every answer of every attempt, and one line for a seat that nobody has filled."""
    for seat in stored.wave.seats:
        vacant = Reviewer(
            role=seat.role,
            wave=stored.wave.number,
            route=hosts.connect(seat.host).route if seat.model else "subagent",
            state="not-run",
            card_sha256=seat.card_sha256,
            model=seat.model,
            effort=seat.effort if seat.model else None,
            rating=None,
            readiness=None,
            rationale=None,
            host=seat.host if seat.model else None,
        )
        attempts = stored.attempts if seat.model else ()
        for attempt in attempts:
            yield _from_codex(vacant, attempt, attempt is stored.accepted)
        for route, answer in stored.native.get(seat.role, ()):
            native = vacant.replace(
                route=route, state="accepted", model=None, effort=None, host=None
            )
            yield _opinion(native, answer)
        if not attempts and seat.role not in stored.native:
            yield Opinion(vacant)


def _from_codex(vacant: Reviewer, attempt: Attempt, is_accepted: bool) -> Opinion:
    node = next(node for node in attempt.evidence.nodes if node.role_id == vacant.role)
    calls = attempt.logs[vacant.role].calls if vacant.role in attempt.logs else ()
    reviewer = vacant.replace(
        files_read=tuple(dict.fromkeys(path for call in calls for path in call.files)),
        tool_calls=len(calls),
        usage=node.usage or Usage(),
    )
    if answer := attempt.answers.get(vacant.role):
        reviewer = reviewer.replace(state="accepted" if is_accepted else "not-accepted")
        return _opinion(reviewer, answer)
    code = node.failure_code or attempt.evidence.failure_code
    return Opinion(reviewer.replace(state="failed", failure_code=code))


def _opinion(reviewer: Reviewer, answer: Answer) -> Opinion:
    said = answer.assessment
    stated = reviewer.replace(
        rating=said.rating, readiness=said.verification_readiness, rationale=said.rationale
    )
    return Opinion(stated, answer.findings)
