"""What is handed in: a reviewer's answer, and the notes of a person or an agent."""

from typing import Annotated, Literal

from msgspec import Meta

from review_wave.records import Exchanged, Record
from review_wave.records.fields import (
    NOT_EMPTY,
    OPEN,
    Action,
    Disposition,
    Rating,
    Readiness,
    Sha256,
    Text,
    Tier,
)

Words = Annotated[Text, Meta(max_length=10_000)]


class RawFinding(Record):
    signature: Text
    tier: Tier
    structural: bool
    disposition: Disposition
    evidence: Annotated[tuple[Text, ...], NOT_EMPTY]

    @property
    def is_open(self) -> bool:
        return self.disposition in OPEN


class Assessment(Record):
    source_rating_version: Literal[1]
    rating: Rating | None
    verification_readiness: Readiness
    rationale: Text


class Answer(Exchanged):
    """One reviewer's findings and rating, bound to the bytes that it was given."""

    source_sha256: Sha256
    diff_sha256: Sha256
    findings: tuple[RawFinding, ...]
    assessment: Assessment


class HistoricalAssessment(Record):
    rating: Rating
    rationale: Text


class HistoricalAnswer(Exchanged):
    """An answer to a plan without `source_rating_version`. Its rating is on another scale."""

    source_sha256: Sha256
    diff_sha256: Sha256
    findings: tuple[RawFinding, ...]
    assessment: HistoricalAssessment | None = None


class OwnFinding(Record):
    role: Words
    tier: Tier
    title: Words
    cite: Words
    why: Words
    fix: Words | None = None
    structural: bool = False


class Ruling(Record):
    finding: Words
    action: Action
    why: Words


class Notes(Exchanged):
    """A primary review, its author's own findings, and decisions on any finding."""

    primary: Words | None = None
    findings: tuple[OwnFinding, ...] = ()
    decisions: tuple[Ruling, ...] = ()
