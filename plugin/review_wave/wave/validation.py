"""Checking stored evidence against its plan, with no host and no repository."""

from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple

from review_wave import files, hosts, limits, older, records
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.plan.reading import Context, FrozenPlan, read_bound
from review_wave.records.evidence import Evidence, EvidenceNode, ToolLog
from review_wave.wave.answers import parse_answer
from review_wave.wave.tasks import task_problem


class Attempt(NamedTuple):
    """Evidence whose files all match. A completed one has passed every rule of acceptance."""

    path: Path
    sha256: str
    evidence: Evidence
    # By role. A schema-1 reviewer's answer has no fixed shape, and is left out.
    answers: dict[str, Any]
    logs: dict[str, ToolLog]

    @property
    def instruction_sources(self) -> tuple[str, ...]:
        """The names of the user's own files that the host added to a thread."""
        paths = (path for node in self.evidence.nodes for path in node.instruction_sources or ())
        return tuple(sorted({path.rpartition("/")[2] for path in paths}))

    @property
    def mode(self) -> Literal["parallel", "independent-spawned"]:
        spans = [(n.started_at_ms or 0, n.finished_at_ms or 0) for n in self.evidence.nodes]
        overlap = any(max(a[0], b[0]) < min(a[1], b[1]) for a, b in combinations(spans, 2))
        return "parallel" if overlap else "independent-spawned"


def read_attempt(frozen: FrozenPlan, path: Path, may_have_failed: bool = False) -> Attempt:
    path = files.real(path)
    if frozen.folder not in path.parents:
        raise BadInput("path-escape", f"{path} is not beneath the plan's folder.")
    data = files.read(path, limits.METADATA)
    evidence = records.load(Evidence, data, str(path))
    if evidence.status == "failed" and not may_have_failed:
        message = f"{path} records a failed wave ({evidence.failure_code})."
        raise BadInput("evidence-failed", message)
    attempt = Attempt(path, sha256(data), evidence, {}, {})
    _require(attempt, evidence.plan_sha256 == frozen.sha256, "it is for another plan")
    for name in ("consumer_id", "review_run_id", "parent_thread_id", "review_input_sha256"):
        _require(attempt, getattr(evidence, name) == getattr(frozen.plan, name), f"{name} differs")
    _require(attempt, evidence.route == hosts.connect(frozen.host).route, "it is another host's")
    contexts = {context.node.role_id: context for context in frozen.contexts}
    roles = sorted(node.role_id for node in evidence.nodes)
    _require(attempt, roles == sorted(contexts), "its roles are not the plan's")
    if evidence.status == "completed":
        _require_completed(attempt, frozen)
    for node in evidence.nodes:
        _read_node(attempt, frozen, node, contexts[node.role_id])
    return attempt


def _require_completed(attempt: Attempt, frozen: FrozenPlan) -> None:
    evidence, nodes = attempt.evidence, attempt.evidence.nodes
    failures = [evidence.failure_code, evidence.failure_phase, evidence.failure_diagnostic]
    failures += [node.failure_code for node in nodes]
    _require(attempt, not any(failures), "it is marked completed and names a failure")
    _require(attempt, evidence.cleanup == "completed", "clean-up was not proven")
    all_off = set(map(repr, evidence.capabilities.values())) == {"False"}
    _require(attempt, all_off or frozen.is_historical, "not every capability was seen to be off")
    threads = {node.thread_id for node in nodes} - {None, evidence.parent_thread_id}
    _require(attempt, len(threads) == len(nodes), "each reviewer needs its own thread_id")
    outputs = {files.beneath(attempt.path.parent, n.output_path) for n in nodes if n.output_path}
    _require(attempt, len(outputs) == len(nodes), "each reviewer needs its own output_path")


def _read_node(attempt: Attempt, frozen: FrozenPlan, node: EvidenceNode, context: Context) -> None:
    planned, role, folder = context.node, node.role_id, attempt.path.parent
    for name in ("role_card_sha256", "context_path", "context_sha256", "sent_path", "sent_sha256"):
        _require(attempt, getattr(node, name) == getattr(planned, name), f"{role}: {name} differs")
    if attempt.evidence.status == "completed":
        host = hosts.connect(frozen.host)
        problem = task_problem(host, node, planned.model, planned.reasoning_effort, context.data)
        _require(attempt, problem is None, f"{role}: {problem}")
    if node.tool_log_path:
        digest = node.tool_log_sha256 or ""
        path, log, _ = read_bound(folder, node.tool_log_path, digest, limits.RUN_RECORD)
        attempt.logs[role] = older.load(ToolLog, log, str(path))
    if node.output_path is None:
        return
    is_answer = node.terminal_status == "completed" and node.failure_code is None
    limit = limits.ANSWER if is_answer else limits.FRAME
    _, raw, _ = read_bound(folder, node.output_path, node.output_sha256 or "", limit)
    if is_answer and frozen.plan.schema_version == 2:
        digests = frozen.plan.source_sha256, frozen.plan.diff_sha256
        attempt.answers[role] = parse_answer(raw, *digests, historical=frozen.is_historical)


def _require(attempt: Attempt, holds: bool, problem: str) -> None:
    if not holds:
        raise BadInput("evidence-invalid", f"{attempt.path}: {problem}.")
