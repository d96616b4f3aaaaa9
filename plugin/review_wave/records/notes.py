"""What a person or an agent says in their own words, before it is screened and stored."""

from typing import Annotated, Literal

from msgspec import Meta

from review_wave.records import Exchanged, Record
from review_wave.records.fields import Text, Tier

Words = Annotated[Text, Meta(max_length=10_000)]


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
    action: Literal["confirm", "reject"]
    why: Words


class Notes(Exchanged):
    """A primary review, its author's own findings, and decisions on any finding."""

    primary: Words | None = None
    findings: tuple[OwnFinding, ...] = ()
    decisions: tuple[Ruling, ...] = ()
