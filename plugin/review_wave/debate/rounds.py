"""A debate: the user's allowance, the rounds held so far, and its status."""

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from review_wave import files, limits, older, records
from review_wave.debate.inputs import Project, Sidecars, current_digest, read_plan, read_sidecar
from review_wave.debate.log import log_folder, log_path, new_log_id
from review_wave.debate.review import Options, PlanReview
from review_wave.digest import sha256
from review_wave.errors import BadInput, Stopped
from review_wave.processes import interruptible
from review_wave.records.debate import Debate, Round
from review_wave.text import count, one_line

# A debate stops when this many calls have reached the provider and brought no verdict.
RETRIES = 3
DebateStatus = Literal["open", "approved", "void", "stalled", "out-of-rounds", "out-of-retries"]

_MORE = "`review-wave debate start` allows more rounds."
_ROW = "{:>5}  {:12}  {:13}  {:>8}  {:>10}  {}"


def load(plan: Path) -> Debate:
    if not _record(plan).exists():
        message = f"There is no debate on {plan}."
        raise BadInput("debate-missing", message, "Begin one with `review-wave debate start`.")
    return older.load(Debate, files.read(_record(plan), limits.RUN_RECORD), str(_record(plan)))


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
    """Refuse a round on an unchanged plan, unless it comes with rebuttals."""
    revisions = Sidecars.of(plan).revisions
    is_same = debate.rounds and debate.rounds[-1].plan_sha256 == current_digest(plan)
    if is_same and not read_sidecar(revisions):
        raise Stopped(
            "debate-stalled",
            f"The plan is unchanged since round {len(debate.rounds)}, so nothing was sent.",
            f"Revise it, or rebut the findings in {revisions}.",
        )


def _record(plan: Path) -> Path:
    """Give a debate's file. Outside the project, no checkout can plant an approval."""
    return log_folder() / "debates" / f"{sha256(bytes(plan))[:32]}.json"


def _save(plan: Path, debate: Debate) -> None:
    files.write(_record(plan), records.dump(debate))


def _remove(*paths: Path) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _locked(plan: Path) -> AbstractContextManager[None]:
    busy = Stopped("debate-busy", f"A round on {plan} is running.", "Wait for it to end.")
    return files.locked(_record(plan).with_suffix(".lock"), busy)


def status_of(plan: Path, debate: Debate) -> DebateStatus:
    last = debate.rounds[-1] if debate.rounds else None
    if last and last.verdict == "APPROVED":
        return "approved" if last.plan_sha256 == current_digest(plan) else "void"
    if len(debate.rounds) > debate.granted_at and _stall(debate.rounds):
        return "stalled"
    if len(debate.rounds) >= debate.max_rounds:
        return "out-of-rounds"
    return "open" if debate.retries else "out-of-retries"


def summary(plan: Path, debate: Debate, status: DebateStatus) -> str:
    sidecars = Sidecars.of(plan)
    lines = [f"Plan: {plan}", *_table(debate), f"Status: {status}. {_reason(debate, status)}"]
    if status == "open" and not debate.rounds:
        root = Project.around(Path(debate.folder)).root
        lines.append(f"Codex is sent the plan and its sidecars, and may read {root or 'no code'}.")
    if debate.rounds and debate.rounds[-1].verdict != "APPROVED":
        lines += [f"Open finding: {title}" for title in debate.rounds[-1].findings]
        lines += [f"Feedback: {sidecars.feedback}", f"Revisions go in: {sidecars.revisions}"]
    lines.append(f"Log: {log_path(debate.log_id)}")
    return "\n".join(map(one_line, lines))


def _table(debate: Debate) -> list[str]:
    if not debate.rounds:
        return []
    rows = [
        (n, held.plan_sha256[:12], held.verdict, len(held.findings), f"{held.tokens:,}", held.model)
        for n, held in enumerate(debate.rounds, 1)
    ]
    heading = ("Round", "Plan", "Verdict", "Findings", "Tokens", "Model")
    total = ("Total", "", "", "", f"{sum(held.tokens for held in debate.rounds):,}", "")
    return ["", *(_ROW.format(*row).rstrip() for row in (heading, *rows, total)), ""]


def _reason(debate: Debate, status: DebateStatus) -> str:
    match status:
        case "open":
            left = count(debate.max_rounds - len(debate.rounds), "paid round")
            step = "Revise the plan, then run" if debate.rounds else "Run"
            return f"Up to {left} left. {step} `review-wave debate round`."
        case "approved":
            return f"This holds while the plan's SHA-256 is {debate.rounds[-1].plan_sha256}."
        case "void":
            return "The plan changed after its approval. `review-wave debate start` begins anew."
        case "stalled":
            return f"Not approved: {_stall(debate.rounds)}. {_MORE}"
        case "out-of-rounds":
            return f"Not approved after {count(len(debate.rounds), 'round')}. {_MORE}"
        case "out-of-retries":
            return f"Not approved: too many calls ended without a verdict. {_MORE}"


def _stall(rounds: tuple[Round, ...]) -> str | None:
    """Say why the latest round shows that more of them would not help."""
    *earlier, last = rounds
    if any(other.plan_sha256 == last.plan_sha256 for other in earlier):
        return "Codex has twice asked for changes to the same plan"
    if last.findings and any(_gist(other) == _gist(last) for other in earlier):
        return "the same findings came back"
    return None


def _gist(held: Round) -> set[tuple[str, ...]]:
    return {tuple(re.findall(r"\w+", title.casefold())) for title in held.findings}
