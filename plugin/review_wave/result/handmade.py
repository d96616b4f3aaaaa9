"""Treating a wave that was planned by hand as a run of one wave."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from review_wave import files, limits, records, store
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.git.diff import new_names
from review_wave.git.process import spelled
from review_wave.plan.reading import read_plan
from review_wave.plan.writing import PLAN
from review_wave.records.evidence import Evidence, SpecialistManifest
from review_wave.records.run import FileVersion, Omission, PlannedReviewer, Run, Subject, Wave
from review_wave.result.manifest import MANIFEST, named_path

_BY_HAND = "planned by hand"


def run_of_wave(folder: Path) -> Run:
    frozen = read_plan(_plan_in(folder))
    plan, listed = frozen.plan, frozen.require_current().records
    if frozen.folder != files.real(folder):
        raise BadInput("not-a-run", f"{frozen.path} is not directly in {folder}.")
    # Of a binary file, reviewers get the digest alone.
    paths = tuple(record.path for record in listed if record.kind != "binary")
    skipped = tuple(
        Omission(path=r.path, reason="a binary file") for r in listed if r.kind == "binary"
    )
    skipped += tuple(_only_in_diff(frozen.diff, [record.path for record in listed]))
    reviewers = tuple(
        PlannedReviewer(
            role=node.role_id,
            reason=_BY_HAND,
            model=node.model,
            effort=node.reasoning_effort,
            card_sha256=node.role_card_sha256,
            context_path=node.context_path,
            context_sha256=node.context_sha256,
            context_bytes=len(context.data),
            host=frozen.host,
            window=node.capacity_receipt.default_context_window if node.capacity_receipt else None,
        )
        for node, context in zip(plan.nodes, frozen.contexts, strict=True)
    )
    wave = Wave(
        number=1,
        folder=".",
        files=paths,
        risk="local",
        risk_reason=_BY_HAND,
        reviewers=reviewers,
        left_out=(),
        source_path=plan.source_path or "",
        source_sha256=plan.source_sha256 or "",
        diff_path=plan.diff_path or "",
        diff_sha256=plan.review_input_sha256,
        plan_path=frozen.path.name,
        plan_sha256=frozen.sha256,
    )
    target = Subject(
        kind="wave",
        label=f"a wave {_BY_HAND}",
        base_commit=None,
        head_commit=None,
        branch=None,
        old_tree=None,
        new_tree=None,
    )
    versions = tuple(FileVersion(path=path, old="", new="", size=0) for path in paths)
    return Run(
        format_version=1,
        id=plan.review_run_id,
        created_at="",
        repository=plan.cwd,
        target=target,
        files=versions,
        waves=(wave,),
        skipped=skipped,
    )


def evidence_for(folder: Path, plan_sha256: str) -> list[Path]:
    """Find one plan's evidence, since a folder made by hand may also hold that of others."""
    return _holding(plan_sha256, folder.rglob(store.EVIDENCE))


def _only_in_diff(diff: bytes, paths: list[str]) -> Iterator[Omission]:
    """The changed files that the snapshot leaves out, so that the coverage does not hide them."""
    names = {spelled(f"b/{path}") for path in paths}
    for header in re.findall(r"(?m)^diff --git (.*)", diff.decode(errors="backslashreplace")):
        endings = new_names(header)
        if names.isdisjoint(endings):
            name = endings[-1].replace("b/", "", 1) if endings else header
            yield Omission(path=name, reason="not in the plan's snapshot; only its diff was sent")


def _plan_in(folder: Path) -> Path:
    """The plan that the manifest names, the only one, or the only one that was run to its end."""
    if (folder / MANIFEST).exists():
        manifest = records.read(SpecialistManifest, folder / MANIFEST)
        return named_path(folder, manifest.app_server_execution.plan_path)
    plans = _holding('"task_sensitivity"', folder.glob("*.json"))
    if not plans:
        if (folder / PLAN).exists():
            return folder / PLAN  # Reading it will say what is wrong.
        raise BadInput("not-a-run", f"{folder} holds no run.json and no plan.")
    if len(plans) > 1:
        plans = [plan for plan in plans if _was_completed(plan)]
    if len(plans) != 1:
        step = f"Name the one that counts in {MANIFEST}, or give each its own folder."
        raise BadInput("not-a-run", f"{folder} holds several plans.", step)
    return plans[0]


def _was_completed(plan: Path) -> bool:
    paths = evidence_for(plan.parent, sha256(files.read(plan, limits.METADATA)))
    return any(records.read(Evidence, path).status == "completed" for path in paths)


def _holding(text: str, paths: Iterable[Path]) -> list[Path]:
    small = (path for path in paths if path.is_file() and path.stat().st_size <= limits.METADATA)
    return [path for path in small if text.encode() in files.read(path, limits.METADATA)]
