"""What the program remembers of a plan debate between its rounds."""

from typing import Literal

from review_wave.records import Record
from review_wave.records.fields import Count, Positive, Sha256, Text

PlanVerdict = Literal["APPROVED", "NEEDS_CHANGES"]


class Round(Record):
    plan_sha256: Sha256
    verdict: PlanVerdict
    findings: tuple[str, ...]  # their titles
    model: Text
    session: str | None
    session_tokens: Count  # Codex counts from the start of the session.


class Debate(Record):
    """One plan's rounds so far, and how many more the user has allowed."""

    schema_version: Literal[1]
    folder: Text
    log_id: Text
    model: Text | None
    timeout: Positive
    max_rounds: Positive
    retries: Count  # calls that may still fail after reaching the provider
    rounds: tuple[Round, ...] = ()
    granted_at: Count = 0  # the number of rounds held when the user last allowed more
