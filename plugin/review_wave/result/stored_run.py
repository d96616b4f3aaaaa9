"""Reading everything in a run's folder that a result rests on, checking each digest on the way."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from review_wave import files, hosts, limits, older, records, store
from review_wave.digest import measure_file, sha256
from review_wave.errors import BadInput
from review_wave.plan.cards import retained_path
from review_wave.plan.reading import FrozenPlan, read_bound, read_plan
from review_wave.records.answer import Answer
from review_wave.records.checks import CheckerRun, Reruns
from review_wave.records.evidence import Pass, SpecialistManifest
from review_wave.records.result import Result
from review_wave.records.review import Route
from review_wave.records.run import Citations, Decisions, Gates, Run, Wave
from review_wave.result.handmade import evidence_for, run_of_wave
from review_wave.result.manifest import MANIFEST, named_path, preflight
from review_wave.wave.answers import parse_answer
from review_wave.wave.tasks import task_problem
from review_wave.wave.validation import Attempt, read_attempt

T = TypeVar("T", bound=records.Record)
CHECKER_RUN = "checker.json"
SWEEP = "sweep.json"
NATIVE_ROUTES: tuple[Route, ...] = ("subagent", "parent")


class StoredWave(NamedTuple):
    wave: Wave
    frozen: FrozenPlan | None = None
    # Oldest first, except that the accepted one is last.
    attempts: tuple[Attempt, ...] = ()
    manifest: SpecialistManifest | None = None
    accepted: Attempt | None = None
    # By role, the answers of subagents and of the calling agent.
    native: Mapping[str, list[tuple[Route, Answer]]] = {}

    @property
    def substitutes(self) -> list[Pass]:
        """The calling agent's own passes in a manifest. They count for no planned reviewer."""
        passes = self.manifest.passes if self.manifest else ()
        return [entry for entry in passes if entry.mode == "substituted"]

    @property
    def is_owed(self) -> bool:
        """Whether a host has yet to review it, and no subagent or agent has stood in."""
        paid = {planned.role for planned in self.wave.reviewers if planned.model}
        is_done = any(attempt.evidence.status == "completed" for attempt in self.attempts)
        return not is_done and not paid <= self.native.keys()


class StoredRun(NamedTuple):
    folder: Path
    run: Run
    waves: tuple[StoredWave, ...]
    # The SHA-256 of each file that was read, by its path in the run.
    bindings: dict[str, str]
    approvals: int = 0
    decisions: Decisions = Decisions()
    citations: Citations = Citations(checked={})
    gates: Gates | None = None
    # The result that it has, or had until its files began to change.
    last: Result | None = None
    checker_runs: tuple[CheckerRun, ...] = ()
    reruns: Reruns = Reruns()


def checker_folders(folder: Path) -> list[Path]:
    return sorted((folder / store.CHECKS).glob("[0-9][0-9][0-9]"))


def last_result(folder: Path, run: Run | None = None) -> Result | None:
    """Read a run's result, or the one that was withdrawn. It is sealed, but not verified."""
    for name in (store.RESULT, store.WITHDRAWN):
        with suppress(BadInput):
            return older.load_result(
                store.read_sealed(folder / name), name, run or read_run(folder)
            )
    return None


def native_path(role: str, route: Route) -> str:
    return f"native/{role}.{route}.json"


def read_run(folder: Path) -> Run:
    path = folder / store.RUN
    if not path.exists() and not path.with_suffix(".sha256").exists():
        return run_of_wave(folder)
    return older.load_run(store.read_sealed(path), str(path))


def just_prepared(folder: Path, run: Run) -> StoredRun:
    """Describe a new run for its preview, without reading it back. Paying verifies it."""
    waves = tuple(StoredWave(wave) for wave in run.waves)
    bindings = {store.RUN: measure_file(folder / store.RUN).sha256}
    return StoredRun(folder, run, waves, bindings)


def read_stored_run(folder: Path, run: Run | None = None, last: Result | None = None) -> StoredRun:
    """Read and check a run's folder. Give its run and result if they have been read already."""
    folder = folder.resolve()
    run = run or read_run(folder)
    reader = _Reader(folder)
    if (folder / store.RUN).exists():
        reader.bind(folder / store.RUN)
    approvals = store.approvals(folder)
    for path in approvals:
        reader.bind(path)
        run = run.replace(fail_on=store.read_approval(path)[1] or run.fail_on)
    planned = [wave for wave in run.waves if not wave.sweep_of]
    while sweep := reader.optional(Wave, folder / "waves" / str(len(planned) + 1) / SWEEP):
        planned.append(sweep)
    run = run.replace(waves=tuple(planned))
    waves = tuple(map(reader.wave, run.waves))
    gates = reader.optional(Gates, folder / store.GATES)
    for gate in gates.gates if gates else ():
        if gate.log_path:
            reader.bind(files.beneath(folder, gate.log_path))
    decisions = reader.optional(Decisions, folder / store.DECISIONS) or Decisions()
    citations = reader.optional(Citations, folder / store.CITATIONS) or Citations(checked={})
    checker_runs = []
    for out in checker_folders(folder):
        # A checker that was killed has left only its context, which counts for nothing.
        if done := reader.optional(CheckerRun, out / CHECKER_RUN):
            checker_runs.append(done)
            for path in sorted(out.glob("[!.]*")):
                reader.bind(path)
            _require_controlled(done, out)
    return StoredRun(
        folder=folder,
        run=run,
        waves=waves,
        approvals=len(approvals),
        decisions=decisions,
        citations=citations,
        gates=gates,
        bindings=reader.bindings,
        last=last or last_result(folder, run),
        checker_runs=tuple(checker_runs),
        reruns=reader.optional(Reruns, folder / store.RERUNS) or Reruns(),
    )


def _require_controlled(done: CheckerRun, out: Path) -> None:
    """A checker's word counts only if it ran under the controls that reviewers do."""
    host, problem = hosts.connect(done.host), None
    if done.checked and done.controls not in host.controls(done.model, done.effort):
        problem = "its controls are not the required ones"
    elif done.checked and done.task:
        context = files.read(out / "context.md", limits.CONTEXT)
        problem = task_problem(host, done.task, done.model, done.effort, context)
    if problem:
        raise BadInput("evidence-invalid", f"{out / CHECKER_RUN}: {problem}.")


class _Reader:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.bindings: dict[str, str] = {}

    def bind(self, path: Path, digest: str | None = None) -> None:
        if digest is None and not path.is_file():
            raise BadInput("file-unreadable", f"{path} is missing, or is not a regular file.")
        name = path.relative_to(self.folder).as_posix()
        self.bindings[name] = digest or measure_file(path).sha256

    def optional(self, kind: type[T], path: Path) -> T | None:
        if not path.exists():
            return None
        self.bind(path, sha256(data := files.read(path, limits.RUN_RECORD)))
        return records.load(kind, data, str(path))

    def wave(self, wave: Wave) -> StoredWave:
        folder = self.folder if wave.folder == "." else files.beneath(self.folder, wave.folder)
        frozen = None
        if wave.plan_path:
            path, _, _ = read_bound(folder, wave.plan_path, wave.plan_sha256 or "", limits.METADATA)
            frozen = read_plan(path)
            self.bind(path, frozen.sha256)
        frozen_files = {wave.source_path: wave.source_sha256, wave.diff_path: wave.diff_sha256}
        for planned in wave.reviewers:
            frozen_files[retained_path(planned.role)] = planned.card_sha256
            frozen_files[planned.context_path] = planned.context_sha256
        for name, digest in frozen_files.items():
            if not frozen or frozen.digests.get(folder / name) != digest:
                read_bound(folder, name, digest, limits.SNAPSHOT)
        manifest = self.optional(SpecialistManifest, folder / MANIFEST)
        if manifest and not frozen:
            raise BadInput("manifest-invalid", f"{folder / MANIFEST}: this wave has no plan.")
        accepted = preflight(manifest, frozen) if manifest and frozen else None
        attempts = self._attempts(frozen, accepted) if frozen else ()
        stored = StoredWave(wave, frozen, attempts, manifest, accepted, self._native(folder, wave))
        for substitute in stored.substitutes:
            if substitute.output_path:
                self.bind(named_path(folder, substitute.output_path))
        return stored

    def _attempts(self, frozen: FrozenPlan, accepted: Attempt | None) -> tuple[Attempt, ...]:
        folder = frozen.folder
        is_by_hand = folder == self.folder
        paths = evidence_for(folder, frozen.sha256) if is_by_hand else folder.rglob(store.EVIDENCE)
        others = {files.real(path) for path in paths} - {accepted.path if accepted else None}
        attempts = [read_attempt(frozen, path, may_have_failed=True) for path in sorted(others)]
        attempts.sort(key=lambda attempt: attempt.evidence.began_at_ms or 0)
        attempts += [accepted] if accepted else []
        for attempt in attempts:
            self.bind(attempt.path, attempt.sha256)
        return tuple(attempts)

    def _native(self, folder: Path, wave: Wave) -> dict[str, list[tuple[Route, Answer]]]:
        found: dict[str, list[tuple[Route, Answer]]] = {}
        for planned in wave.reviewers:
            for route in NATIVE_ROUTES:
                if (path := folder / native_path(planned.role, route)).exists():
                    self.bind(path, sha256(raw := files.read(path, limits.ANSWER)))
                    answer = parse_answer(raw, wave.source_sha256, wave.diff_sha256)
                    found.setdefault(planned.role, []).append((route, answer))
        return found
