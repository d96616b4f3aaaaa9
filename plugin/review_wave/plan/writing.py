"""Freezing a drafted wave into its folder."""

import os
from pathlib import Path

from review_wave import files, records
from review_wave.digest import measure, sha256
from review_wave.git.trees import Trees
from review_wave.hosts.base import Model
from review_wave.plan import capacity
from review_wave.plan.cards import retained_path
from review_wave.plan.draft import Draft, DraftSeat
from review_wave.records.plan import CapacityEvidence, Node, Plan, Receipt, ToolScope
from review_wave.records.run import PlannedReviewer, Wave

PLAN = "plan.json"
DIFF = "diff.patch"
SOURCE = "source.txt"


def write_wave(
    run: Path, number: int, draft: Draft, root: Path, trees: Trees, cleared: tuple[str, ...]
) -> Wave:
    """Without any model there is no plan, and the contexts serve the native route alone."""
    folder = run / "waves" / str(number)
    files.write(folder / DIFF, draft.diff.data)
    files.write(folder / SOURCE, draft.source.data)
    seats = [_write_seat(folder, seat) for seat in draft.seats]
    paid = [(seat, s, s.model) for seat, s in zip(seats, draft.seats, strict=True) if s.model]
    plan_sha256 = None
    if paid:
        budget = min(capacity.tool_bytes(model) for _, _, model in paid)
        objects = os.path.relpath(trees.objects, folder)
        plan = Plan(
            schema_version=2,
            consumer_id="code-review",
            task_sensitivity="non-sensitive",
            review_run_id=f"{run.name}/{number}",
            parent_thread_id=os.environ.get("CLAUDE_CODE_SESSION_ID") or run.name,
            review_input_sha256=draft.diff.sha256,
            cwd=str(root),
            nodes=tuple(_write_node(folder, draft, *entry) for entry in paid),
            source_rating_version=1,
            source_path=SOURCE,
            source_sha256=draft.source.sha256,
            diff_path=DIFF,
            diff_sha256=draft.diff.sha256,
            tools=ToolScope(
                git_dir=str(trees.git_dir),
                objects=objects,
                old_tree=trees.old,
                new_tree=trees.new,
                max_calls=capacity.TOOL_CALLS,
                max_bytes=budget,
            ),
            cleared_secrets=cleared or None,
        )
        plan_sha256 = _write_record(folder / PLAN, plan)
    return Wave(
        number=number,
        folder=f"waves/{number}",
        files=draft.paths,
        risk=draft.routing.risk,
        risk_reason=draft.routing.risk_reason,
        seats=tuple(seats),
        left_out=draft.routing.left_out,
        source_path=SOURCE,
        source_sha256=draft.source.sha256,
        diff_path=DIFF,
        diff_sha256=draft.diff.sha256,
        plan_path=PLAN if paid else None,
        plan_sha256=plan_sha256,
        assigned=draft.assigned,
    )


def _write_seat(folder: Path, draft: DraftSeat) -> PlannedReviewer:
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
    )


def _write_node(
    folder: Path, wave: Draft, seat: PlannedReviewer, draft: DraftSeat, model: Model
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
        context_sha256=seat.context_sha256,
        model=model.slug,
        tokenizer="utf8-byte-upper-bound",
        input_tokens=seat.context_bytes,
        instruction_reserve_tokens=instructions,
        output_reserve_tokens=output,
        supported_capacity_tokens=model.max_window,
        default_context_window=model.default_window,
        effective_window_percent=model.effective_percent,
        source_path=SOURCE,
        source_sha256=wave.source.sha256,
        capacity_evidence_path=observed_path,
        capacity_evidence_sha256=_write_record(folder / observed_path, observed),
    )
    return Node(
        role_id=seat.role,
        model=model.slug,
        reasoning_effort=draft.effort,
        role_card_sha256=seat.card_sha256,
        context_path=seat.context_path,
        context_sha256=seat.context_sha256,
        capacity_receipt=receipt,
        model_context_window=None if capacity.admits(receipt, None) else model.max_window,
        project_card=draft.card.project_path,
    )


def _write_record(path: Path, record: object) -> str:
    files.write(path, data := records.dump(record))
    return sha256(data)
