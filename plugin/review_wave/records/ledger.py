"""What is kept of a finding from run to run: each of its places, with all that was said of it."""

from typing import Literal

from review_wave.records import Record
from review_wave.records.fields import OPEN, Disposition, Tier
from review_wave.records.review import Author, Check, Citation, Claim, Decision, Proof


class Code(Record):
    """A pair of trees, and what they hold at one place."""

    old_tree: str | None = None
    new_tree: str | None = None
    # A digest of the place's line and the two on each side.
    around: str = ""
    # Those of the lines that were quoted as faulty which are in the change.
    lines: tuple[str, ...] = ()
    # Unless those lines are gone: the versions in `Place.edited` that the new tree holds.
    files: tuple[tuple[str, str], ...] = ()

    @property
    def trees(self) -> tuple[str | None, str | None]:
        return self.old_tree, self.new_tree


class Event(Record):
    """One thing that was said or seen of a place. It holds a claim, check, proof or decision."""

    author: Author
    says: Disposition | Literal["unsure"]
    run: str
    # When, in the form that starts a run's id.
    at: str
    code: Code = Code()
    reason: str = ""
    # How grave a claim says that it is, or how grave it was when it was decided on.
    tier: Tier | None = None
    claim: Claim | None = None
    # The claim's strings as they were written, the citation first.
    evidence: tuple[str, ...] = ()
    check: Check | None = None
    # Whether the line that the check cites was found in the new tree.
    cites_new_tree: bool = False
    proof: Proof | None = None
    decision: Decision | None = None
    # The ids of the claims that the check or the decision was about.
    judged: tuple[str, ...] = ()

    @classmethod
    def of_decision(cls, decision: Decision, run: str) -> "Event":
        return cls(
            author=Author.named(decision.by),
            says="open" if decision.action == "confirm" else "rejected",
            run=run,
            at=decision.at or run,
            reason=decision.why,
            tier=decision.tier,
            decision=decision,
            judged=decision.claims,
        )

    @property
    def is_open(self) -> bool:
        return self.says in OPEN


class Place(Record):
    """One defect at one line. Places with the same `finding` are shown together."""

    id: str
    finding: str
    signature: str
    title: str
    # Where it is in this run's trees.
    at: Citation
    code: Code
    # The code that claims have quoted as faulty, the latest first.
    quoted: tuple[Citation, ...] = ()
    # Each file that was edited while it was open, as it was before. A fix lies in one of them.
    edited: tuple[tuple[str, str], ...] = ()
    # Oldest first.
    events: tuple[Event, ...] = ()

    @property
    def claims(self) -> list[Claim]:
        return [event.claim for event in self.events if event.claim]

    @property
    def is_secret(self) -> bool:
        return any(event.author.kind == "screen" for event in self.events)
