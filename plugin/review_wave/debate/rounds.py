"""A debate on disk: the user's allowance, the rounds held so far, and the plan's sidecars."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from review_wave import files, limits, records
from review_wave.debate.documents import Sidecars, current_digest, read_plan, read_sidecar
from review_wave.debate.log import log_folder, new_log_id
from review_wave.debate.project import Project
from review_wave.debate.review import Options, PlanReview
from review_wave.debate.status import status_of
from review_wave.digest import sha256
from review_wave.errors import BadInput, Stopped
from review_wave.processes import interruptible
from review_wave.records.debate import Debate

# A debate stops when this many calls have reached the provider and brought no verdict.
RETRIES = 3


def load(plan: Path) -> Debate:
    if not _record(plan).exists():
        message = f"There is no debate on {plan}."
        raise BadInput("debate-missing", message, "Begin one with `review-wave debate start`.")
    return records.read(Debate, _record(plan), limits.RUN_RECORD)


def start(
    plan: Path, rounds: int, model: str | None, timeout: int, request: str | None, restart: bool
) -> Debate:
    """Allow `rounds` more rounds. A debate that has not been approved goes on where it was."""
    folder, sidecars = Path.cwd(), Sidecars.of(plan)
    read_plan(plan)
    Project.around(folder)  # A repository that git refuses is named before any round is allowed.
    with _locked(plan):
        debate = Debate(
            schema_version=1,
            folder=str(folder),
            log_id=new_log_id(),
            model=model,
            timeout=timeout,
            max_rounds=rounds,
            retries=RETRIES,
        )
        earlier = None if restart or not _record(plan).exists() else load(plan)
        if earlier and status_of(plan, earlier) == "approved":
            return earlier
        if earlier and status_of(plan, earlier) != "void":
            held = len(earlier.rounds)
            debate = debate.replace(
                folder=earlier.folder,
                log_id=earlier.log_id,
                model=model or earlier.model,
                max_rounds=held + rounds,
                rounds=earlier.rounds,
                granted_at=held,
            )
        else:
            _remove(sidecars.feedback, sidecars.revisions)
        if request is not None:
            files.write(sidecars.request, os.fsencode(request), b"\n")
        _save(plan, debate)
        return debate


def hold_round(plan: Path, say: Callable[[str], None]) -> tuple[Debate, str]:
    """Hold the next round, and give its feedback too. A debate that is not open spends nothing."""
    load(plan)
    with _locked(plan), interruptible() as interruption:
        debate, sidecars = load(plan), Sidecars.of(plan)
        if status_of(plan, debate) != "open":
            return debate, ""
        _require_progress(plan, debate)
        options = Options(
            folder=Path(debate.folder),
            plan=plan,
            **sidecars._asdict(),
            number=len(debate.rounds) + 1,
            model=debate.model,
            session=debate.rounds[-1].session if debate.rounds else None,
            log_id=debate.log_id,
            timeout=debate.timeout,
        )
        review = PlanReview(options, say, interruption)
        # Charged first and refunded after, so that being killed cannot make a call free.
        _save(plan, charged := debate.replace(retries=debate.retries - 1))
        try:
            held = review.run()
        except BaseException:
            if not review.was_paid:
                _save(plan, debate)
            elif debate.rounds and review.session is None:  # The session is full.
                *earlier, last = debate.rounds
                _save(plan, charged.replace(rounds=(*earlier, last.replace(session=None))))
            raise
        debate = debate.replace(rounds=(*debate.rounds, held))
        _save(plan, debate)
        _remove(*(sidecars if held.verdict == "APPROVED" else [sidecars.revisions]))
        return debate, review.feedback


def _require_progress(plan: Path, debate: Debate) -> None:
    """An unchanged plan is worth a round only if it comes with rebuttals."""
    revisions = Sidecars.of(plan).revisions
    is_same = debate.rounds and debate.rounds[-1].plan_sha256 == current_digest(plan)
    if is_same and not read_sidecar(revisions):
        raise Stopped(
            "debate-stalled",
            f"The plan is unchanged since round {len(debate.rounds)}, so nothing was sent.",
            f"Revise it, or rebut the findings in {revisions}.",
        )


def _record(plan: Path) -> Path:
    """Outside the project, where no checkout can bring an approval or an allowance with it."""
    return log_folder() / "debates" / f"{sha256(bytes(plan))[:32]}.json"


def _save(plan: Path, debate: Debate) -> None:
    files.write(_record(plan), records.dump(debate))


def _remove(*paths: Path) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _locked(plan: Path) -> AbstractContextManager[None]:
    busy = Stopped("debate-busy", f"A round on {plan} is running.", "Wait for it to end.")
    return files.locked(_record(plan).with_suffix(".lock"), busy)
