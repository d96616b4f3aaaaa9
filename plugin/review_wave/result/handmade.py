"""Treating a wave that was planned by hand as a run of one wave."""

from pathlib import Path

from review_wave import files, limits
from review_wave.change import read_snapshot
from review_wave.errors import BadInput
from review_wave.plan.reading import read_plan
from review_wave.plan.writing import PLAN
from review_wave.records.run import FileVersion, Run, Seat, Subject, Wave

_BY_HAND = "planned by hand"


def run_of_wave(folder: Path) -> Run:
    frozen = read_plan(_plan_in(folder))
    frozen.require_current()
    plan, paths = frozen.plan, read_snapshot(frozen.source).scope_paths
    seats = tuple(
        Seat(
            node.role_id,
            _BY_HAND,
            node.model,
            node.reasoning_effort,
            node.role_card_sha256,
            node.context_path,
            node.context_sha256,
            len(context.data),
        )
        for node, context in zip(plan.nodes, frozen.contexts, strict=True)
    )
    source = plan.source_path or "", plan.source_sha256 or ""
    diff = plan.diff_path or "", plan.review_input_sha256
    bound = frozen.path.name, frozen.sha256
    wave = Wave(1, ".", paths, "local", _BY_HAND, seats, (), *source, *diff, *bound)
    target = Subject("wave", f"a wave {_BY_HAND}", None, None, None, None, None)
    versions = tuple(FileVersion(path, "", "", 0) for path in paths)
    return Run(1, plan.review_run_id, "", plan.cwd, target, versions, (wave,))


def _plan_in(folder: Path) -> Path:
    if (folder / PLAN).exists():
        return folder / PLAN
    small = (path for path in folder.glob("*.json") if path.stat().st_size <= limits.METADATA)
    plans = [path for path in small if b'"task_sensitivity"' in files.read(path, limits.METADATA)]
    if len(plans) != 1:
        raise BadInput("not-a-run", f"{folder} holds no run.json, and no single plan.")
    return plans[0]
