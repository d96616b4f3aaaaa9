"""Writes a run's manifests, citations and notes, and stores its result."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from review_wave import files, limits, records, store
from review_wave.digest import sha256
from review_wave.findings import citations
from review_wave.records.result import Report, Result
from review_wave.records.run import Citations, Run
from review_wave.report import render
from review_wave.result.assemble import assemble, cited
from review_wave.result.integrity import read_result, require_follows
from review_wave.result.manifest import MANIFEST, manifest_for, preflight
from review_wave.result.stored_run import StoredRun, StoredWave, read_stored_run
from review_wave.workflow.frozen_code import read_lines


def withdraw(folder: Path) -> None:
    """Set the result aside before the run's files change, so that a stale one is never shown."""
    with suppress(FileNotFoundError):
        (folder / store.RESULT).replace(folder / store.WITHDRAWN)


def conclude(folder: Path, run: Run | None = None) -> tuple[StoredRun, Result]:
    """Derive, verify and store a run's result. The caller holds the run's lock."""
    stored = read_stored_run(folder, run)
    withdraw(folder)
    _set_aside(folder)
    stored = stored._replace(waves=tuple(_with_manifest(stored, wave) for wave in stored.waves))
    stored = with_citations(stored)
    if stored.citations.checked:
        _keep(stored, folder / store.CITATIONS, records.dump(stored.citations))
    result = assemble(stored)
    report = Report(run_dir=str(folder), run=stored.run, result=result, fail_on=stored.run.fail_on)
    notes = render(report, "markdown", verbose=True)
    _keep(stored, folder / store.NOTES, notes.encode())

    candidate = folder / store.CANDIDATE
    files.write(candidate, records.dump(result.replace(bindings=stored.bindings)))
    result = read_result(folder, data := files.read(candidate, limits.RUN_RECORD), stored.run)
    require_follows(result, stored)
    store.seal(folder / store.RESULT, data)
    candidate.replace(folder / store.RESULT)
    (folder / store.WITHDRAWN).unlink(missing_ok=True)
    return stored, result


def with_citations(stored: StoredRun) -> StoredRun:
    known = stored.citations.checked
    read = partial(read_lines, stored.folder, stored.run)
    checked = known | citations.check(sorted(cited(stored) - known.keys()), read)
    return stored._replace(citations=Citations(checked=checked))


def _set_aside(folder: Path) -> None:
    """Rename any notes or candidate that precede the first result: they are the user's own."""
    if not (folder / store.RESULT).with_suffix(".sha256").exists():
        for path in (folder / store.NOTES, folder / store.CANDIDATE):
            if path.exists():
                digest = sha256(files.read(path, limits.RUN_RECORD))
                path.rename(path.with_suffix(f".{digest[:8]}{path.suffix}"))


def _with_manifest(stored: StoredRun, wave: StoredWave) -> StoredWave:
    completed = [attempt for attempt in wave.attempts if attempt.evidence.status == "completed"]
    if wave.manifest or not wave.frozen or not completed:
        return wave
    manifest = manifest_for(wave.wave, wave.frozen, completed[0])
    accepted = preflight(manifest, wave.frozen)
    _keep(stored, wave.frozen.folder / MANIFEST, records.dump(manifest))
    attempts = (*(attempt for attempt in wave.attempts if attempt is not completed[0]), accepted)
    return wave._replace(manifest=manifest, accepted=accepted, attempts=attempts)


def _keep(stored: StoredRun, path: Path, data: bytes) -> None:
    files.write(path, data)
    stored.bindings[path.relative_to(stored.folder).as_posix()] = sha256(data)
