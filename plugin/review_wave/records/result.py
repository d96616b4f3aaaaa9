"""The result of a run, and the report that presents it."""

from typing import Literal

from review_wave.records import Record
from review_wave.records.evidence import Pass, Usage
from review_wave.records.fields import Readiness, Sha256, Tier, Verdict
from review_wave.records.ledger import Place
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Gate, MaskedSecret, Omission, PullRequest, Run, Subject
from review_wave.records.watching import Standing

# "running" is only ever reported, never stored.
Status = Literal["prepared", "running", "complete", "incomplete", "failed", "empty"]
ExecutionMode = Literal["parallel", "independent-spawned", "parent-serial", "none"]


class Coverage(Record):
    """Each changed path is in one of the first three. Before a run, `reviewed` is the plan."""

    reviewed: tuple[str, ...]
    skipped: tuple[Omission, ...]
    unreviewed: tuple[Omission, ...]
    # The reviewed paths whose review took place in an earlier run, with that run's id.
    carried: dict[str, str]
    # By reviewed path, how many changed lines reviewers saw masked, in part or whole.
    hidden: dict[str, int] = {}


class Stop(Record):
    """A failed attempt at a wave. It stays on record after a later attempt succeeds."""

    wave: int
    code: str
    cause: str
    next_step: str
    recurrence: int
    evidence_path: str | None
    superseded: bool


class Metadata(Record):
    execution_mode: ExecutionMode
    # The weakest among the accepted reviewers: "parent-substituted", "native-instruction-bounded"
    # or a host's route with "-parent-observed". With no reviewer it is "none".
    execution_evidence_level: str
    write_parallel_eligible: Literal[False]
    passes: tuple[Pass, ...]
    codex_version: str | None
    claude_version: str | None = None
    # Each host's version, by its name.
    versions: dict[str, str] = {}


class Result(Record):
    """The conclusion of a run. A passing verdict is withheld unless the status is complete."""

    format_version: Literal[1]
    run_id: str
    status: Status
    verdict: Verdict | None
    readiness: Readiness | None
    # Why the review is not complete, a sentence each.
    gaps: tuple[str, ...]
    target: Subject
    coverage: Coverage
    findings: tuple[Finding, ...]
    # Findings from failed waves: worth reading, counted for nothing.
    not_accepted: tuple[Finding, ...]
    reviewers: tuple[Reviewer, ...]
    primary_review: str | None
    gates: tuple[Gate, ...]
    stops: tuple[Stop, ...]
    secrets: tuple[MaskedSecret, ...]
    # What this result does not show, a sentence each.
    limits: tuple[str, ...]
    usage: Usage
    duration_ms: int
    metadata: Metadata
    # The SHA-256 of each record that the result rests on, by its path in the run.
    bindings: dict[str, Sha256]
    pull_request: PullRequest | None = None
    # When the last attempt at a wave began. Runs may be paid for in any order.
    attempted_at_ms: int | None = None
    # When the last attempt ended. Runs may overlap.
    ended_at_ms: int | None = None
    # The places and events that the findings are derived from, and that later runs go on with.
    ledger: tuple[Place, ...] = ()


class Step(Record):
    """Something to do next, with the commands to type for it."""

    text: str
    commands: tuple[str, ...] = ()


class Report(Record):
    """A result with what is only true now and here. Every format is a function of this."""

    run_dir: str
    run: Run
    result: Result
    # The digest that approves the waves still to be paid for, and the command that spends it.
    approval_digest: str | None = None
    run_command: str | None = None
    plans: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    # Whether the work tree, or for a staged change the index, has changed since it was frozen.
    moved_on: bool = False
    # The threshold in force: --fail-on, or else the project's.
    fail_on: Tier | None = None
    # Only `status` has this. Its result is the branch's, which no one run holds.
    standing: Standing | None = None
