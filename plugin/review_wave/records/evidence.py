"""What was observed during one wave, and the manifest that binds it to a review."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from review_wave.records import Exchanged, Record
from review_wave.records.fields import NOT_EMPTY, Count, RoleId, Sha256, Text

# These would claim the lineage of a native subagent, which a host's reviewer does not have.
_EMPTY = Meta(max_length=0)
NeverFilled = Annotated[tuple[Any, ...], _EMPTY] | Annotated[dict[str, Any], _EMPTY] | None
# Providers bill input that is sent again, and that they have cached, at this share of its price.
RESENT = 0.1


class Usage(Record):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def price(self) -> int:
        """The input as it is billed."""
        return self.input_tokens - int(self.cached_input_tokens * (1 - RESENT))

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            cached_input_tokens=self.cached_input_tokens + other.cached_input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
        )


class Quota(Record):
    """One window of a subscription, as its host reported it."""

    percent_used: float
    resets_at: float | None = None


class SandboxPolicy(Record, forbid_unknown_fields=False):
    type: str
    networkAccess: bool  # noqa: N815 (the spec's spelling)


class Controls(Record, forbid_unknown_fields=False):
    sandbox: SandboxPolicy
    approval_policy: str
    model: str
    reasoning_effort: str


class Delivery(Record):
    method: Literal["thread/inject_items"]
    context_sha256: Sha256
    acknowledged: Literal[True]


class ToolCall(Record):
    tool: str
    arguments: str
    success: bool
    answer: str
    # The files that were read.
    paths: tuple[str, ...] = ()


class ToolLog(Record):
    """Every tool call of one reviewer, with the answer that was sent."""

    calls: tuple[ToolCall, ...]


class TaskRecord(Record, forbid_unknown_fields=False):
    """What was observed of one task: a reviewer, a checker or a round of plan review."""

    context_sha256: Sha256
    output_path: Text | None = None
    output_sha256: Sha256 | None = None
    thread_id: Text | None = None
    turn_id: Text | None = None
    observed_controls: Controls | None = None
    terminal_status: str | None = None
    # From the first model output to the end of the turn.
    started_at_ms: int | None = None
    finished_at_ms: int | None = None
    context_delivery: Delivery | None = None
    usage: Usage | None = None
    quotas: tuple[Quota, ...] | None = None
    tool_log_path: Text | None = None
    tool_log_sha256: Sha256 | None = None
    # Files whose text the host adds to every thread, with no switch to prevent it.
    instruction_sources: tuple[str, ...] | None = None
    # What the host reports only after the first request has left, and what it never reports.
    controls_observed_late: tuple[str, ...] | None = None
    controls_not_observed: tuple[str, ...] | None = None
    failure_code: str | None = None


class EvidenceNode(TaskRecord, forbid_unknown_fields=False):
    role_id: RoleId
    role_card_sha256: Sha256
    context_path: Text
    # Which lines the context holds, unless it holds the whole source.
    sent_path: Text | None = None
    sent_sha256: Sha256 | None = None


class Dispatch(Record, forbid_unknown_fields=False):
    attempted: int
    acknowledged: int


class Evidence(Exchanged, forbid_unknown_fields=False):
    """What was observed in one attempt at a wave."""

    schema_version: Literal[1]
    route: Text
    plan_sha256: Sha256
    consumer_id: Text
    review_run_id: Text
    parent_thread_id: Text
    review_input_sha256: Sha256
    cli_version: str | None
    status: Literal["completed", "failed"]
    cleanup: str
    capabilities: dict[str, Any]
    nodes: tuple[EvidenceNode, ...]
    began_at_ms: int | None = None
    duration_ms: int | None = None
    failure_code: str | None = None
    failure_phase: str | None = None
    failure_message: str | None = None
    failure_next_step: str | None = None
    turn_dispatch: Dispatch | None = None
    failure_diagnostic: dict[str, Any] | None = None
    # How many waves have failed with this input and code, this one included.
    recurrence: int | None = None
    # What the user said had changed, where repeated failures called for it.
    retry_cause: str | None = None


class Execution(Record):
    plan_path: Text
    evidence_path: Text
    evidence_sha256: Sha256


class Pass(Record, forbid_unknown_fields=False):
    role: RoleId
    axis: Text
    trigger: Text
    mode: Text  # The host's route, or "substituted".
    confidence: float | None
    blocking_findings: Count
    # A substitute may have neither.
    role_card_sha256: Sha256 | None = None
    output_path: Text | None = None
    attempts: NeverFilled = None
    selected_attempt: NeverFilled = None
    runtime_execution: NeverFilled = None


class SpecialistManifest(Exchanged, forbid_unknown_fields=False):
    """The passes of one wave, bound to its accepted evidence."""

    schema_version: Literal[4]
    review_run_id: Text
    parent_thread_id: Text
    review_input_sha256: Sha256
    app_server_execution: Execution
    passes: Annotated[tuple[Pass, ...], NOT_EMPTY]
    attempts: NeverFilled = None
    selected_attempt: NeverFilled = None
    runtime_execution: NeverFilled = None
