"""What a plan's reviewer returns, and what is kept of a debate between its rounds."""

from typing import Literal

from review_wave.records import Exchanged, Record
from review_wave.records.fields import Count, Positive, Sha256, Text

PlanVerdict = Literal["APPROVED", "NEEDS_CHANGES"]


class PlanFinding(Record):
    severity: Literal["blocker", "major", "minor"]
    title: str
    section: str
    problem: str
    fix: str


class PlanAnswer(Exchanged):
    findings: tuple[PlanFinding, ...]
    summary: str
    verdict: PlanVerdict


class Round(Record):
    plan_sha256: Sha256
    verdict: PlanVerdict
    findings: tuple[str, ...]  # These are their titles.
    model: Text
    session: str | None
    tokens: Count = 0


class Debate(Record):
    """One plan's rounds so far, and how many more the user has allowed."""

    schema_version: Literal[1]
    folder: Text
    log_id: Text
    model: Text | None
    timeout: Positive
    max_rounds: Positive
    retries: Count  # This many calls may still fail after reaching the provider.
    rounds: tuple[Round, ...] = ()
    granted_at: Count = 0  # This many rounds had been held when the user last allowed more.
