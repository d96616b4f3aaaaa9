"""What the parent observed during one wave, and the manifest that binds it to a review."""

from typing import Annotated, Any, Literal, NamedTuple

from review_wave.records.fields import NOT_EMPTY, Count, RoleId, Sha256, Text


class Usage(NamedTuple):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class Sandbox(NamedTuple):
    type: str
    networkAccess: bool  # noqa: N815 (Codex's own spelling)


class Controls(NamedTuple):
    sandbox: Sandbox
    approval_policy: str
    model: str
    reasoning_effort: str


class Delivery(NamedTuple):
    method: Literal["thread/inject_items"]
    context_sha256: Sha256
    acknowledged: Literal[True]


class ToolCall(NamedTuple):
    tool: str
    arguments: str
    success: bool
    path: str | None
    answer: str


class ToolLog(NamedTuple):
    """Every tool call of one reviewer, with the answer that was sent."""

    calls: tuple[ToolCall, ...]


class EvidenceNode(NamedTuple):
    role_id: RoleId
    role_card_sha256: Sha256
    context_path: Text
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
    tool_log_path: Text | None = None
    tool_log_sha256: Sha256 | None = None
    # Files whose text Codex adds to every thread, with no switch to prevent it.
    instruction_sources: tuple[str, ...] | None = None
    failure_code: str | None = None


class Dispatch(NamedTuple):
    attempted: int
    acknowledged: int


class Evidence(NamedTuple):
    """The parent's observations of one attempt at a wave."""

    schema_version: Literal[1]
    route: Literal["app-server"]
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


class Execution(NamedTuple):
    plan_path: Text
    evidence_path: Text
    evidence_sha256: Sha256


class Pass(NamedTuple):
    role: RoleId
    axis: Text
    trigger: Text
    mode: Literal["app-server", "substituted"]
    confidence: float | None
    blocking_findings: Count
    # A substitute may have neither.
    role_card_sha256: Sha256 | None = None
    output_path: Text | None = None


class SpecialistManifest(NamedTuple):
    """The passes of one wave, bound to its accepted evidence."""

    schema_version: Literal[4]
    review_run_id: Text
    parent_thread_id: Text
    review_input_sha256: Sha256
    app_server_execution: Execution
    passes: Annotated[tuple[Pass, ...], NOT_EMPTY]
