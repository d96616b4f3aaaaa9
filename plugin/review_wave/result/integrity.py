"""Checking a run's whole chain of digests, and that its result follows from its papers."""

from pathlib import Path

from review_wave import files, records, store
from review_wave.digest import measure_file
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.records.result import Result
from review_wave.result.assemble import assemble, cited
from review_wave.result.stored_run import StoredRun, read_stored_run

_DISTRUST = "Do not rely on this run; restore the file, or review again."


def verify(folder: Path, may_be_behind: bool = False) -> tuple[StoredRun, Result | None]:
    """The papers, and the promoted result if there is one. Raises at the first broken link."""
    try:
        path = folder / store.RESULT
        result = read_result(folder, store.read_sealed(path)) if path.exists() else None
        stored = read_stored_run(folder)
        if result and not may_be_behind:
            require_follows(result, stored)
        for wave in stored.run.carried:
            # A run that was moved alone keeps its own copy of what it carried over.
            if (source := folder.parent / wave.run).is_dir():
                _require_bound(source, wave.evidence_path, wave.evidence_sha256, store.RUN)
    except ReviewWaveError as error:
        if error.code in ("not-a-run", "plan-historical"):
            raise
        raise Stopped("chain-broken", f"Broken link: {error.message}", _DISTRUST) from None
    return stored, result


def read_result(folder: Path, data: bytes) -> Result:
    result = records.load(Result, data, str(folder / store.RESULT))
    for name, digest in result.bindings.items():
        _require_bound(folder, name, digest, store.RESULT)
    return result


def require_follows(result: Result, stored: StoredRun) -> None:
    """Wording may differ between releases; what was decided may not."""
    if unbound := sorted(stored.bindings.keys() - result.bindings.keys()):
        raise Stopped(
            "result-behind",
            f"{stored.folder / unbound[0]} is newer than the result "
            "(`review-wave conclude` takes it in).",
        )
    if store.NOTES not in result.bindings or cited(stored) - stored.citations.checked.keys():
        raise Stopped("result-invalid", "The result lacks its notes or its citation checks.")
    stated, derived = _substance(result), _substance(assemble(stored))
    for name in stated:
        if stated[name] != derived[name]:
            raise Stopped("result-invalid", f"The result's {name} is not what the evidence gives.")


def _substance(result: Result) -> dict[str, object]:
    return {
        "status": result.status,
        "verdict": result.verdict,
        "readiness": result.readiness,
        "target": (result.run_id, result.target, result.pull_request),
        "coverage": (
            result.coverage.reviewed,
            [item.path for item in result.coverage.skipped],
            [item.path for item in result.coverage.unreviewed],
        ),
        "stops": [(stop.code, stop.evidence_path) for stop in result.stops],
        "findings": [(f.id, f.tier, f.disposition, f.path, f.line) for f in result.findings],
        "reviewers": [reviewer.replace(lapsed=None) for reviewer in result.reviewers],
        "gates": [(gate.name, gate.state) for gate in result.gates],
        "metadata": result.metadata,
    }


def _require_bound(folder: Path, name: str, digest: str, binder: str) -> None:
    path = files.beneath(folder, name)
    if not path.is_file() or measure_file(path).sha256 != digest:
        raise Stopped("digest-mismatch", f"{path} is missing, or not what {binder} binds.")
