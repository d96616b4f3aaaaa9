"""Says who answered for each planned reviewer, by which route, and with what. Pure."""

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
    """Give every answer of every attempt, and an empty one for a reviewer who has not run."""
    for planned in stored.wave.reviewers:
        blank = Reviewer(
            role=planned.role,
            wave=stored.wave.number,
            route=hosts.connect(planned.host).route if planned.model else "subagent",
            state="not-run",
            card_sha256=planned.card_sha256,
            model=planned.model,
            effort=planned.effort if planned.model else None,
            rating=None,
            readiness=None,
            rationale=None,
            host=planned.host if planned.model else None,
        )
        attempts = stored.attempts if planned.model else ()
        for attempt in attempts:
            yield _from_host(blank, attempt, attempt is stored.accepted)
        for route, answer in stored.native.get(planned.role, ()):
            native = blank.replace(
                route=route, state="accepted", model=None, effort=None, host=None
            )
            yield _opinion(native, answer)
        if not attempts and planned.role not in stored.native:
            yield Opinion(blank)


def _from_host(blank: Reviewer, attempt: Attempt, is_accepted: bool) -> Opinion:
    node = next(node for node in attempt.evidence.nodes if node.role_id == blank.role)
    calls = attempt.logs[blank.role].calls if blank.role in attempt.logs else ()
    reviewer = blank.replace(
        files_read=tuple(dict.fromkeys(path for call in calls for path in call.files)),
        tool_calls=len(calls),
        usage=node.usage or Usage(),
    )
    if answer := attempt.answers.get(blank.role):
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
