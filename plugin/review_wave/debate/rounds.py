"""A debate on disk: the user's allowance, the rounds held so far, and the plan's sidecars."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from review_wave import files, limits, records
from review_wave.debate.documents import current_digest, read_plan, read_sidecar
from review_wave.debate.log import log_folder, new_log_id
from review_wave.debate.review import Order, Review
from review_wave.debate.standing import Standing, standing
from review_wave.digest import sha256
from review_wave.errors import BadInput, Stopped
from review_wave.processes import interruptible
from review_wave.records.debate import Debate

# A debate stops when this many calls have reached the provider and brought no verdict.
RETRIES = 3


class Sidecars(NamedTuple):
    request: Path
    feedback: Path
    revisions: Path

    @classmethod
    def of(cls, plan: Path) -> "Sidecars":
        sidecars = cls(*(Path(f"{plan}.codex-{kind}") for kind in cls._fields))
        # Nobody names these files, so a checkout must not be able to point them elsewhere.
        for link in filter(Path.is_symlink, sidecars):
            raise BadInput("sidecar-link", f"{link} is a symbolic link.", "Remove it.")
        return sidecars


def load(plan: Path) -> Debate:
    if not _record(plan).exists():
        message = f"There is no debate on {plan}."
        raise BadInput("debate-missing", message, "Begin one with `review-wave debate start`.")
    return records.read(Debate, _record(plan), limits.RUN_RECORD)


def standing_of(plan: Path, debate: Debate) -> Standing:
    return standing(debate, current_digest(plan))


def start(
    plan: Path, rounds: int, model: str | None, timeout: int, request: str | None, restart: bool
) -> Debate:
    """Allow `rounds` more rounds. A debate that has not been approved goes on where it was."""
    folder, sidecars = Path.cwd(), Sidecars.of(plan)
    read_plan(plan, folder)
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
        if earlier and standing_of(plan, earlier) == "approved":
            return earlier
        if earlier and standing_of(plan, earlier) != "void":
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


def hold_round(plan: Path, say: Callable[[str], None]) -> Debate:
    """Hold the next round if the debate is open; otherwise spend nothing."""
    load(plan)
    with _locked(plan), interruptible() as interruption:
        debate, sidecars = load(plan), Sidecars.of(plan)
        if standing_of(plan, debate) != "open":
            return debate
        _require_progress(plan, debate)
        order = Order(
            folder=Path(debate.folder),
            plan=plan,
            **sidecars._asdict(),
            number=len(debate.rounds) + 1,
            model=debate.model,
            session=debate.rounds[-1].session if debate.rounds else None,
            log_id=debate.log_id,
            timeout=debate.timeout,
        )
        review = Review(order, say)
        # Charged first and refunded after, so that being killed cannot make a call free.
        _save(plan, debate.replace(retries=debate.retries - 1))
        try:
            held = review.run(interruption)
        except BaseException:
            if not review.was_paid:
                _save(plan, debate)
            raise
        debate = debate.replace(rounds=(*debate.rounds, held))
        _save(plan, debate)
        _remove(*(sidecars if held.verdict == "APPROVED" else [sidecars.revisions]))
        return debate


def _require_progress(plan: Path, debate: Debate) -> None:
    """An unchanged plan is worth a round only if it comes with rebuttals."""
    revisions = Sidecars.of(plan).revisions
    is_same = debate.rounds and debate.rounds[-1].plan_sha256 == current_digest(plan)
    if is_same and not read_sidecar(revisions, Path(debate.folder)):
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


@contextmanager
def _locked(plan: Path) -> Iterator[None]:
    path = _record(plan).with_suffix(".lock")
    files.make_folder(path.parent)
    with open(path, "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            message = f"A round on {plan} is running."
            raise Stopped("debate-busy", message, "Wait for it to end.") from None
        yield
