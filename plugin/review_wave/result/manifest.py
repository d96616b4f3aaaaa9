"""The manifest that binds a wave's accepted evidence to its review, and its preflight."""

import os
from contextlib import suppress
from pathlib import Path

from review_wave import files, limits
from review_wave.errors import BadInput
from review_wave.plan.cards import parse_card
from review_wave.plan.reading import FrozenPlan, read_bound
from review_wave.records.evidence import Execution, Pass, SpecialistManifest
from review_wave.records.fields import reaches
from review_wave.records.run import Wave
from review_wave.result.verdict import BLOCKING
from review_wave.wave.validation import Attempt, read_attempt

MANIFEST = "specialist-manifest.json"


def manifest_for(wave: Wave, frozen: FrozenPlan, attempt: Attempt) -> SpecialistManifest:
    def relative(path: Path) -> str:
        return path.relative_to(frozen.folder).as_posix()

    reasons = {planned.role: planned.reason for planned in wave.reviewers}
    cards = {context.node.role_id: context.card for context in frozen.contexts}
    passes = tuple(
        Pass(
            role=node.role_id,
            axis=parse_card(node.role_id, cards[node.role_id]).header.axis,
            trigger=reasons[node.role_id],
            mode=attempt.evidence.route,
            role_card_sha256=node.role_card_sha256,
            confidence=None,  # Reviewers state theirs in words, finding by finding.
            blocking_findings=sum(
                finding.is_open and reaches(finding.tier, BLOCKING)
                for finding in attempt.answers[node.role_id].findings
            ),
            output_path=relative(attempt.path.parent / (node.output_path or "")),
        )
        for node in attempt.evidence.nodes
    )
    plan = frozen.plan
    execution = Execution(
        plan_path=frozen.path.name,
        evidence_path=relative(attempt.path),
        evidence_sha256=attempt.sha256,
    )
    return SpecialistManifest(
        schema_version=4,
        review_run_id=plan.review_run_id,
        parent_thread_id=plan.parent_thread_id,
        review_input_sha256=plan.review_input_sha256,
        app_server_execution=execution,
        passes=passes,
    )


def preflight(manifest: SpecialistManifest, frozen: FrozenPlan) -> Attempt:
    """Check a manifest against its plan and evidence, and give that evidence."""
    folder, execution = frozen.folder, manifest.app_server_execution

    def require(holds: bool, problem: str) -> None:
        if not holds:
            raise BadInput("manifest-invalid", f"{folder / MANIFEST}: {problem}.")

    require(named_path(folder, execution.plan_path) == frozen.path, "it names another plan")
    for name in ("review_run_id", "parent_thread_id", "review_input_sha256"):
        require(getattr(manifest, name) == getattr(frozen.plan, name), f"{name} is not the plan's")
    path = named_path(folder, execution.evidence_path)
    read_bound(folder, os.path.relpath(path, folder), execution.evidence_sha256, limits.METADATA)
    attempt = read_attempt(frozen, path)
    roles = [entry.role for entry in manifest.passes]
    require(len(set(roles)) == len(roles), "a role has two passes")
    route = attempt.evidence.route
    passes = {entry.role: entry for entry in manifest.passes if entry.mode == route}
    modes = {entry.mode for entry in manifest.passes}
    require(modes <= {route, "substituted"}, f"a pass's mode is neither {route} nor substituted")
    nodes = attempt.evidence.nodes
    are_same = passes.keys() == {node.role_id for node in nodes}
    require(are_same, f"its {route} passes are not the evidence's reviewers")
    for node in nodes:
        entry, output = passes[node.role_id], files.beneath(path.parent, node.output_path or "")
        require(entry.role_card_sha256 == node.role_card_sha256, f"{entry.role} names another card")
        # Either as the evidence spells it, or from the wave's folder.
        named = entry.output_path
        is_own = named == node.output_path or (named and named_path(folder, named) == output)
        require(bool(is_own), f"{entry.role} names another output")
    return attempt


def named_path(folder: Path, name: str) -> Path:
    """Resolve a path from a manifest. Even an absolute one must lead beneath the folder."""
    with suppress(ValueError):
        name = os.path.relpath(files.real(Path(name)), folder) if os.path.isabs(name) else name
    return files.beneath(folder, name)
