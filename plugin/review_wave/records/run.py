"""A run as it is frozen before approval, and what is added to it afterwards."""

from typing import Literal

from msgspec import field

from review_wave.records import Record
from review_wave.records.answer import RawFinding
from review_wave.records.fields import Positive, Risk, RoleId, Sha256, Text, Tier
from review_wave.records.ledger import Place
from review_wave.records.review import Citation, Decision, Reviewer

EXCLUDED = "matches --exclude"


class Subject(Record):
    """The change under review. A wave planned by hand has no trees and no commits."""

    kind: str
    label: str
    base_commit: str | None
    head_commit: str | None
    branch: str | None
    old_tree: str | None
    new_tree: str | None
    paths: tuple[str, ...] = ()


class PullRequest(Record):
    url: str
    host: str
    repository: str  # owner/name
    number: int
    title: str
    base_sha: str
    head_sha: str


class Omission(Record):
    path: str
    reason: str

    @property
    def is_excluded(self) -> bool:
        return self.reason == EXCLUDED


class MaskedSecret(Record, order=True):
    path: str
    line: int  # on the new side, unless only the old side has the value
    rule: str
    fingerprint: str
    added: bool
    # The unpushed commit that brings it in. If the new tree lacks it, `line` is of that commit.
    commit: str = ""


class FileVersion(Record):
    path: str
    # Each side's mode and blob; empty where there is no file.
    old: str
    new: str
    size: int
    renamed_from: str | None = None


class PlannedReviewer(Record):
    """A planned reviewer. Without a model, only a subagent or the calling agent can answer."""

    role: RoleId
    reason: str
    model: str | None
    effort: str
    card_sha256: Sha256
    context_path: str
    context_sha256: Sha256
    context_bytes: int
    host: str
    model_reason: str = ""
    window: int | None = None


class Wave(Record):
    number: Positive
    folder: str
    files: tuple[str, ...]
    risk: Risk
    risk_reason: str
    reviewers: tuple[PlannedReviewer, ...] = field(name="seats")
    # Roles that the change called for and that did not fit.
    left_out: tuple[str, ...]
    source_path: str
    source_sha256: Sha256
    diff_path: str
    diff_sha256: Sha256
    plan_path: str | None
    plan_sha256: Sha256 | None
    # The ids of the earlier places that its reviewers must answer for.
    assigned: tuple[str, ...] = ()
    look_bytes: int = 128_000
    # The roles whose cards follow the first reviewer's own, each with its reason.
    cards: dict[str, str] = {}
    # The roles that may sweep it in turn. Each is sent the first context from this byte on.
    sweeps: tuple[str, ...] = ()
    shared_from: int = 0
    # The first sweep follows only if this many new findings are `medium` or worse.
    sweep_after: int = 0
    # For a sweep, the wave that it follows. A sweep is stored in its own folder, not in the run.
    sweep_of: int | None = None


class Allotment(Record):
    """The model and the budget of a stage whose tasks depend on what the reviewers find."""

    stage: str = "check"
    # When it is paid for and what it does, for the preview.
    purpose: str = ""
    # The wave that it is for, if not for each.
    wave: int | None = None
    host: str
    model: str
    effort: str
    window: int | None
    # For each wave: the most that its context holds, and what it may look at.
    context_bytes: int
    look_calls: int
    look_bytes: int


class Toolchain(Record):
    """What `--prove` lets a script use beside its copy of a frozen tree."""

    # Folders of the work tree, relative to its root.
    dependencies: tuple[str, ...]
    # Interpreters, and the folders that the user names.
    readable: tuple[str, ...]
    path: tuple[str, ...]
    seconds: int
    # How many scripts of its own each checker may try.
    commands: int = 4
    # The main checkout, which lends a linked worktree the folders that it lacks.
    lender: str = ""
    # The languages' programs that are on `path`, and the variables that lead them to their caches.
    programs: tuple[str, ...] = ()
    variables: dict[str, str] = {}


class CarriedWave(Record):
    """Files that an earlier run's accepted wave reviewed, unchanged since."""

    run: str
    wave: int
    evidence_path: str  # Relative to that run.
    evidence_sha256: Sha256
    files: tuple[str, ...]
    reviewers: tuple[Reviewer, ...]
    left_out: tuple[str, ...] = ()
    instruction_sources: tuple[str, ...] = ()


class Earlier(Record):
    """What a second look inherits."""

    run: str
    carried: tuple[CarriedWave, ...]
    places: tuple[Place, ...] = ()
    # How many of the branch's open findings a narrowed review leaves out.
    waiting: int = 0


class Run(Record):
    """Everything that `prepare` decided. The approval digest covers this record."""

    format_version: Literal[1]
    id: str
    created_at: str
    repository: str
    target: Subject
    files: tuple[FileVersion, ...]
    waves: tuple[Wave, ...]
    git_dir: str | None = None
    pull_request: PullRequest | None = None
    skipped: tuple[Omission, ...] = ()
    unreviewed: tuple[Omission, ...] = ()
    # By file, how many changed lines reviewers see masked, in part or whole.
    hidden: dict[str, int] = {}
    secrets: tuple[MaskedSecret, ...] = ()
    cleared_secrets: tuple[str, ...] = ()
    # A digest of the rules, focus and options; evidence carries over only under the same one.
    basis: str = ""
    earlier: Earlier | None = None
    # With --full, no earlier review is reused.
    starts_over: bool = False
    # Whether the user named less than the whole of a branch's work.
    is_narrowed: bool = False
    fail_on: Tier | None = None
    gates: dict[str, str] = {}
    gate_timeout: Positive = 600
    gates_requested: bool = False
    require_independent: bool = False
    allow_skipped: bool = False
    # Why the default host could not be asked for its models. Any plans are for a proposed one.
    without_default: str | None = field(name="without_codex", default=None)
    # The branch that was checked out, which need not be the target's.
    checked_out: str | None = None
    # The files that each reader answers for, in this run or in those that it builds on. A reader
    # is a role with its card, model and effort.
    readers: dict[str, tuple[str, ...]] = {}
    # The files of rules and configuration that were read.
    loaded: tuple[str, ...] = ()
    # The changed files that hold bytes which are not UTF-8.
    unreadable: tuple[str, ...] = ()
    allotments: tuple[Allotment, ...] = field(name="checkers", default=())
    # Whether failing findings are to be checked, and whether by scripts too.
    wants_check: bool = False
    prove: bool = False
    # For the command to print if a model is refused: this review's arguments, and by host, the
    # models that it offered.
    arguments: tuple[str, ...] = ()
    offered: dict[str, tuple[str, ...]] = {}
    # By host, the kind of account that pays.
    payers: dict[str, str] = {}
    toolchain: Toolchain | None = None

    @property
    def carried(self) -> tuple[CarriedWave, ...]:
        return self.earlier.carried if self.earlier else ()

    @property
    def changed_names(self) -> frozenset[str]:
        """The paths of its files, and those that they were renamed from."""
        return frozenset(name for f in self.files for name in (f.path, f.renamed_from) if name)

    @property
    def inherited(self) -> tuple[Place, ...]:
        return self.earlier.places if self.earlier else ()

    def allotted(self, stage: str) -> list[Allotment]:
        return [each for each in self.allotments if each.stage == stage]

    @property
    def reviewers(self) -> list[PlannedReviewer]:
        return [reviewer for wave in self.waves for reviewer in wave.reviewers]

    @property
    def only_checks(self) -> bool:
        """Whether an earlier review is reused whole, and its findings have yet to be checked."""
        return bool(self.allotments) and not self.waves


class Addition(Record):
    role: RoleId
    by: Text
    finding: RawFinding
    # When, in the form that starts a run's id.
    at: str = ""


class Decisions(Record):
    """What a person or the calling agent adds to a review. Reviewers' output is never edited."""

    primary_review: Text | None = None
    additions: tuple[Addition, ...] = ()
    decisions: tuple[Decision, ...] = ()


class Citations(Record):
    """Each citation as it was looked up in the frozen trees, so that they are needed only once."""

    checked: dict[str, Citation]


class Gate(Record):
    name: str
    command: str
    state: Literal["passed", "failed", "could-not-run", "not-run"]
    detail: str
    log_path: str | None = None


class Gates(Record):
    """The project's own checks, as they were run."""

    gates: tuple[Gate, ...]
