"""Findings and reviewers as a result states them, and as a later run inherits them."""

from typing import Literal, NamedTuple

from review_wave.records.evidence import Usage
from review_wave.records.fields import (
    OPEN,
    Disposition,
    Rating,
    Readiness,
    RoleId,
    Sha256,
    Side,
    Text,
    Tier,
)

Route = Literal["app-server", "subagent", "parent"]
CitationState = Literal["exact", "moved", "unverified"]


class CodeLine(NamedTuple):
    number: int
    text: str


class Citation(NamedTuple):
    """Where a finding's quoted line really is. Side "old" means that the change removed it."""

    state: CitationState
    path: str | None
    line: int | None
    side: Side = "new"
    excerpt: tuple[CodeLine, ...] = ()


class Decision(NamedTuple):
    finding: Text
    action: Literal["confirm", "reject"]
    why: Text
    by: Text
    # The tier that was judged. A rejection does not cover a graver claim that comes later.
    tier: Tier | None = None
    # When, in the form that starts a run's id.
    at: str = ""


class Finding(NamedTuple):
    id: str
    signature: str
    tier: Tier
    structural: bool
    disposition: Disposition
    path: str | None
    line: int | None
    citation: CitationState
    side: Side
    excerpt: tuple[CodeLine, ...]
    roles: tuple[str, ...]
    # The citation first, then each reviewer's reasoning and the action that it asks for.
    evidence: tuple[str, ...]
    # The earlier run that first raised it; None for a new finding.
    since: str | None = None
    decision: Decision | None = None
    # The reviewers who returned it as fixed or rejected.
    closed_by: tuple[str, ...] = ()
    # For an earlier finding, whether the change in which it was handed back still added its line.
    line_was_added: bool | None = None

    @property
    def is_open(self) -> bool:
        return self.disposition in OPEN


class Reviewer(NamedTuple):
    role: RoleId
    wave: int
    route: Route
    # "not-accepted": a valid answer from a wave that failed. It counts for nothing.
    state: Literal["accepted", "not-accepted", "failed", "not-run"]
    card_sha256: Sha256
    model: str | None
    effort: str | None
    rating: Rating | None
    readiness: Readiness | None
    rationale: str | None
    findings: tuple[str, ...] = ()
    files_read: tuple[str, ...] = ()
    tool_calls: int = 0
    usage: Usage = Usage()
    failure_code: str | None = None
    # Why the rating no longer counts, and through whom.
    lapsed: str | None = None
    # The earlier run in which this review took place.
    carried_from: str | None = None
