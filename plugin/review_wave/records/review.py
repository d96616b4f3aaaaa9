"""Findings and reviewers as a result states them, and as a later run inherits them."""

from typing import Literal

from msgspec import field

from review_wave.records import Record
from review_wave.records.evidence import Usage
from review_wave.records.fields import (
    OPEN,
    Action,
    Disposition,
    Rating,
    Readiness,
    RoleId,
    Sha256,
    Side,
    Text,
    Tier,
)

# A host's own route, "subagent" or "parent".
Route = str
CheckOutcome = Literal["upheld", "refuted", "unsure"]
CitationState = Literal["exact", "moved", "unverified"]


class Author(Record):
    """Who said something. A reviewer is a role in a wave, on a host or a route without one."""

    kind: Literal["reviewer", "checker", "user", "agent", "screen"]
    role: str | None = None
    host: str | None = None
    wave: int | None = None

    @classmethod
    def named(cls, by: str) -> "Author":
        """Give the author behind `--by`. Any name but "agent" is a person's."""
        return cls(kind="agent" if by == "agent" else "user")


class CodeLine(Record):
    number: int
    text: str


class Citation(Record):
    """Where a finding's quoted line really is. Side "old" means that the change removed it."""

    state: CitationState
    path: str | None
    line: int | None
    side: Side = "new"
    excerpt: tuple[CodeLine, ...] = ()

    @property
    def text(self) -> str:
        return next((row.text for row in self.excerpt if row.number == self.line), "")


class Claim(Record):
    """One finding as its author wrote it, parsed once."""

    # A digest of the role and the raw finding, so it means the same in every release.
    id: str
    role: str
    signature: str
    title: str
    tier: Tier
    structural: bool = False
    disposition: Disposition = "open"
    # The citation as it was written, and where its line was found.
    citation: str = ""
    path: str | None = None
    line: int | None = None
    side: Side = "new"
    why: str = ""
    fix: str = ""
    doubts: str = ""
    more: tuple[str, ...] = ()
    # The host whose model wrote it; None for a person, an agent or the secret screen.
    host: str | None = None


class Decision(Record):
    finding: Text
    action: Action
    why: Text
    by: Text
    # The tier that was judged. A rejection does not cover a graver claim that comes later.
    tier: Tier | None = None
    # When, in the form that starts a run's id.
    at: str = ""
    # The claims that were judged. The decision follows them if their finding gets another id.
    claims: tuple[str, ...] = ()
    # The `Code.around` of its places in the work tree, if that has changed since the review.
    around: tuple[str, ...] | None = None


class Check(Record):
    """What a fresh checker said. In a result, only a refutation that counts is "refuted"."""

    outcome: CheckOutcome
    why: str
    citation: str
    host: str
    model: str
    # What the user asked, if this is the reply to `ask`.
    question: str | None = None

    @property
    def says(self) -> Literal["open", "rejected", "unsure"]:
        if self.outcome == "unsure":
            return "unsure"
        return "open" if self.outcome == "upheld" else "rejected"


class Trial(Record):
    """One run of a script on one tree. There is no exit code if it was stopped."""

    exit_code: int | None
    output: str
    # Why it was stopped.
    stopped: str = ""


class Patch(Record):
    """Replaces text that a file holds exactly once."""

    old: str
    new: str


class Proof(Record):
    """A checker's script, and what happened when we ran it on each tree."""

    script: str
    # "reproduced": it fails on the new tree, and passes on the old one or with `patch`.
    # "passes": it does not fail on the new tree. "inconclusive": anything else; `detail` says what.
    state: Literal["reproduced", "passes", "inconclusive"]
    detail: str
    new: Trial
    old: Trial | None = None
    # The tree that `new` ran on, and whether the script reproduced its finding in an earlier run.
    tree: str = ""
    is_rerun: bool = False
    # The cited file, and the checker's edit of it.
    path: str = ""
    patch: Patch | None = None

    @property
    def says(self) -> Literal["open", "unsure"]:
        return "open" if self.state == "reproduced" else "unsure"


class Rejection(Record):
    """The latest reason that a reviewer or a checker gave against a finding."""

    by: Author
    why: str
    citation: str
    # Why it does not count. There is none if it does.
    objection: str | None = None


class Location(Record):
    """One of the places of a finding that has several."""

    id: str
    title: str
    tier: Tier
    disposition: Disposition
    path: str | None
    line: int | None
    side: Side
    code: str


class Finding(Record):
    """One defect, with everything that was said of it."""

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
    # Each claim's strings as they were written, the citation first.
    evidence: tuple[str, ...]
    title: str = ""
    # The claim to show comes first: the gravest of those from the latest review that spoke of it.
    claims: tuple[Claim, ...] = ()
    # The earlier run that first raised it; None for a new finding.
    since: str | None = None
    decision: Decision | None = None
    check: Check | None = None
    replies: tuple[Check, ...] = ()
    proof: Proof | None = None
    # Every check of its present code, oldest first. `check` is the one that counts.
    checks: tuple[Check, ...] = ()
    rejection: Rejection | None = None
    # The places of a joined finding. The first is the one that the fields above describe.
    places: tuple[Location, ...] = ()
    # The line as it was quoted, if it has been edited since.
    was: str | None = None
    # The roles that returned it as fixed or rejected.
    closed_by: tuple[str, ...] = ()
    # Whether an earlier finding's line is still in the change.
    has_line: bool | None = field(name="line_was_added", default=None)
    # Whether the reviewer who was handed it left it out of the answer.
    unanswered: bool = False

    @property
    def location(self) -> Location:
        code = next((row.text.strip() for row in self.excerpt if row.number == self.line), "")
        own = ("id", "title", "tier", "disposition", "path", "line", "side")
        return Location(code=code, **{name: getattr(self, name) for name in own})

    @property
    def locations(self) -> tuple[Location, ...]:
        return self.places or (self.location,)

    @property
    def is_open(self) -> bool:
        return self.disposition in OPEN

    @property
    def is_accepted(self) -> bool:
        action = self.decision and self.decision.action
        return self.disposition == "rejected" and action == "accept"


class Reviewer(Record):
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
    host: str | None = None
    window: int | None = None
    # The places behind its rating: those that it left open, and only blocking ones if any.
    rests_on: tuple[str, ...] = ()
