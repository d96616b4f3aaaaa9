"""Freezing a drafted wave into its folder."""

import os
from pathlib import Path

from review_wave import files, hosts, records
from review_wave.digest import measure, sha256
from review_wave.git.objects import Trees
from review_wave.hosts.base import Model
from review_wave.plan import capacity
from review_wave.plan.cards import retained_path
from review_wave.plan.draft import Draft, DraftReviewer
from review_wave.records.plan import CapacityEvidence, Node, Plan, Receipt, ToolScope
from review_wave.records.run import PlannedReviewer, Wave

PLAN = "plan.json"
DIFF = "diff.patch"
SOURCE = "source.txt"


def write_wave(
    run: Path, number: int, draft: Draft, root: Path, trees: Trees, cleared: tuple[str, ...]
) -> Wave:
    """Write a wave's files. With no model there is no plan, only contexts for subagents."""
    folder = run / "waves" / str(number)
    files.write(folder / DIFF, draft.diff)
    files.write(folder / SOURCE, draft.source)
    source_sha256, diff_sha256 = sha256(draft.source), sha256(draft.diff)
    planned = [_write_context(folder, reviewer, draft.host) for reviewer in draft.reviewers]
    paid = [(p, r, r.model) for p, r in zip(planned, draft.reviewers, strict=True) if r.model]
    plan_sha256 = None
    if paid:
        objects = os.path.relpath(trees.objects, folder)
        plan = Plan(
            schema_version=2,
            consumer_id="code-review",
            task_sensitivity="non-sensitive",
            review_run_id=f"{run.name}/{number}",
            parent_thread_id=hosts.calling_session() or run.name,
            review_input_sha256=diff_sha256,
            cwd=str(root),
            nodes=tuple(_write_node(folder, source_sha256, *entry) for entry in paid),
            source_rating_version=1,
            source_path=SOURCE,
            source_sha256=source_sha256,
            diff_path=DIFF,
            diff_sha256=diff_sha256,
            tools=ToolScope(
                git_dir=str(trees.git_dir),
                objects=objects,
                old_tree=trees.old,
                new_tree=trees.new,
                max_calls=capacity.TOOL_CALLS,
                max_bytes=draft.look_bytes,
            ),
            cleared_secrets=cleared or None,
            host=None if draft.host == hosts.DEFAULT else draft.host,
        )
        plan_sha256 = _write_record(folder / PLAN, plan)
    return Wave(
        number=number,
        folder=f"waves/{number}",
        files=tuple(draft.files),
        risk=draft.routing.risk,
        risk_reason=draft.routing.risk_reason,
        reviewers=tuple(planned),
        left_out=draft.routing.left_out,
        source_path=SOURCE,
        source_sha256=source_sha256,
        diff_path=DIFF,
        diff_sha256=diff_sha256,
        plan_path=PLAN if paid else None,
        plan_sha256=plan_sha256,
        assigned=draft.assigned,
        look_bytes=draft.look_bytes,
        cards=dict(draft.routing.cards),
        sweeps=draft.routing.sweeps,
        sweep_after=draft.routing.sweep_after,
        shared_from=draft.reviewers[0].size - draft.shared_bytes,
    )


def _write_context(folder: Path, draft: DraftReviewer, host: str) -> PlannedReviewer:
    card, text = draft.card, measure(*draft.context)
    path, model = f"contexts/{card.role}.md", draft.model.slug if draft.model else None
    files.write(folder / retained_path(card.role), card.data)
    files.write(folder / path, *draft.context)
    return PlannedReviewer(
        role=card.role,
        reason=draft.reason,
        model=model,
        effort=draft.effort,
        card_sha256=card.sha256,
        context_path=path,
        context_sha256=text.sha256,
        context_bytes=text.size,
        host=host,
        model_reason=draft.model_reason,
        window=draft.model.default_window if draft.model else None,
    )


def _write_node(
    folder: Path, source_sha256: str, planned: PlannedReviewer, draft: DraftReviewer, model: Model
) -> Node:
    observed = CapacityEvidence(
        schema_version=1,
        model=model.slug,
        observed_supported_capacity_tokens=model.max_window,
        observed_default_context_window=model.default_window,
    )
    observed_path = f"capacity/{draft.card.header.family}.json"
    instructions, output = capacity.reserves(model)
    receipt = Receipt(
        context_sha256=planned.context_sha256,
        model=model.slug,
        tokenizer="utf8-byte-upper-bound",
        input_tokens=planned.context_bytes,
        instruction_reserve_tokens=instructions,
        output_reserve_tokens=output,
        supported_capacity_tokens=model.max_window,
        default_context_window=model.default_window,
        effective_window_percent=model.effective_percent,
        source_path=SOURCE,
        source_sha256=source_sha256,
        capacity_evidence_path=observed_path,
        capacity_evidence_sha256=_write_record(folder / observed_path, observed),
    )
    sent_path = f"sent/{planned.role}.json"
    return Node(
        role_id=planned.role,
        model=model.slug,
        reasoning_effort=draft.effort,
        role_card_sha256=planned.card_sha256,
        context_path=planned.context_path,
        context_sha256=planned.context_sha256,
        capacity_receipt=receipt,
        model_context_window=None if capacity.admits(receipt, None) else model.max_window,
        project_card=draft.card.project_path,
        sent_path=sent_path if draft.sent else None,
        sent_sha256=_write_record(folder / sent_path, draft.sent) if draft.sent else None,
    )


def _write_record(path: Path, record: object) -> str:
    files.write(path, data := records.dump(record))
    return sha256(data)
