"""The frozen plan of one wave."""

from typing import Annotated, Literal

from msgspec import Meta

from review_wave import limits
from review_wave.records import Exchanged, Record
from review_wave.records.fields import NOT_EMPTY, Effort, ObjectId, Positive, RoleId, Sha256, Text


class CapacityEvidence(Exchanged):
    """A model's context windows, as they were observed."""

    schema_version: Literal[1]
    model: Text
    observed_supported_capacity_tokens: Positive
    observed_default_context_window: Positive


class Receipt(Record):
    context_sha256: Sha256
    model: Text
    tokenizer: Literal["utf8-byte-upper-bound"]
    input_tokens: Positive
    instruction_reserve_tokens: Positive
    output_reserve_tokens: Positive
    supported_capacity_tokens: Positive
    default_context_window: Positive
    effective_window_percent: Annotated[Positive, Meta(le=100)]
    source_path: Text
    source_sha256: Sha256
    capacity_evidence_path: Text
    capacity_evidence_sha256: Sha256


class SentLines(Record):
    """What a context holds in place of the whole snapshot: these files' diffs, and these lines."""

    # For each path, the first and last line of each span on the new side.
    files: dict[str, tuple[tuple[Positive, Positive], ...]]


class Node(Record, forbid_unknown_fields=False):
    role_id: RoleId
    model: Text
    reasoning_effort: Effort
    role_card_sha256: Sha256
    context_path: Text
    context_sha256: Sha256
    capacity_receipt: Receipt | None = None
    model_context_window: Positive | None = None
    # Where the card is in the old tree, when it is the project's and not an installed one.
    project_card: Text | None = None
    # Where its `SentLines` are. Without them, the context must hold the whole source and diff.
    sent_path: Text | None = None
    sent_sha256: Sha256 | None = None


class ToolScope(Record):
    git_dir: Text
    objects: Text  # Relative to the plan.
    old_tree: ObjectId
    new_tree: ObjectId
    max_calls: Positive
    max_bytes: Positive


class Plan(Exchanged, forbid_unknown_fields=False):
    """Who reviews which bytes. Only schema 2 with `source_rating_version` can be dispatched."""

    schema_version: Literal[1, 2]
    consumer_id: Literal["code-review"]
    task_sensitivity: Literal["non-sensitive"]
    review_run_id: Text
    parent_thread_id: Text
    review_input_sha256: Sha256
    cwd: Text
    nodes: Annotated[tuple[Node, ...], NOT_EMPTY, Meta(max_length=limits.REVIEWERS)]
    source_rating_version: Literal[1] | None = None
    source_path: Text | None = None
    source_sha256: Sha256 | None = None
    diff_path: Text | None = None
    diff_sha256: Sha256 | None = None
    tools: ToolScope | None = None
    cleared_secrets: tuple[str, ...] | None = None
    # Only a plan that `prepare` wrote can be for another host than the default.
    host: Text | None = None
