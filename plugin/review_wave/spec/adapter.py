"""One plan on its own: checking the host, running the wave, and validating its evidence."""

from pathlib import Path
from typing import Any

from review_wave import hosts, store
from review_wave.config import user_config
from review_wave.errors import BadInput, ReviewWaveError
from review_wave.plan.reading import FrozenPlan, read_plan
from review_wave.processes import interruptible
from review_wave.result.stored_run import read_run
from review_wave.wave.admission import admit, earlier_failures, require_may_retry
from review_wave.wave.dispatch import Conditions, check_host, dispatch, new_output
from review_wave.wave.validation import read_attempt

_CONTINUES = (
    "Reading the source continues, by Claude subagents or a disclosed review by the agent. "
    "No wave starts by itself: to resume with Codex, the operator takes the next step, and the "
    "user approves a wave into a new --out folder."
)


def launch(
    plan: Path, out: Path | None, chosen: str | None, timeout: float, cause: str | None
) -> dict[str, Any]:
    """Run the wave into `out`, or without it stop before the first turn. Says what to print."""
    try:
        return _launch(plan, out, chosen, timeout, cause)
    except ReviewWaveError as error:
        return failed(error) | {"continues": _CONTINUES}


def validate(plan: Path, evidence: Path) -> dict[str, Any]:
    return _summary(read_plan(plan), evidence)


def failed(error: ReviewWaveError) -> dict[str, Any]:
    """A failure that left no evidence."""
    return {
        "status": "failed",
        "code": error.code,
        "message": error.message,
        "next_step": error.next_step,
        "failure_diagnostic": getattr(error, "diagnostic", None),
        "evidence_path": None,
    }


def _launch(
    plan: Path, out: Path | None, chosen: str | None, timeout: float, cause: str | None
) -> dict[str, Any]:
    user = user_config()
    try:
        frozen = read_plan(plan)
        if frozen.host != hosts.DEFAULT:
            message = (
                f"This script runs only {hosts.DEFAULT.title()}, and the plan is for {frozen.host}."
            )
            raise BadInput("plan-invalid", message, "Use `review-wave run`.")
        admit(frozen, rules := None if _is_prepared(frozen) else user)
    except BadInput as error:
        step = error.next_step or "Correct it and freeze a new plan; nothing was sent."
        raise BadInput(error.code, error.message, step) from None
    host = hosts.connect(hosts.DEFAULT, chosen, user.provider)
    version = host.version()
    with interruptible() as interruption:
        conditions = Conditions(rules, timeout, interruption)
        if out is None:
            check_host(frozen, host, conditions)
            note = "No model was called, and this is not a review."
            return {"status": "host-checked", "cli_version": version, "note": note}
        run = store.find_run(str(frozen.folder), None)
        failures = earlier_failures(run).get(frozen.plan.review_input_sha256, [])
        require_may_retry(failures, cause)
        folder = new_output(frozen, out)
        conditions = conditions._replace(failures=tuple(failures), cause=cause)
        evidence = dispatch(frozen, host, folder, conditions)
    if evidence.status == "completed":
        step = "This is not yet a review: run `review-wave conclude` on the plan's folder."
        return _summary(frozen, folder / store.EVIDENCE) | {
            "status": "completed",
            "next_step": step,
        }
    return {
        "status": "failed",
        "code": evidence.failure_code,
        "message": evidence.failure_message,
        "next_step": evidence.failure_next_step,
        "failure_diagnostic": evidence.failure_diagnostic,
        "evidence_path": str(folder / store.EVIDENCE),
        "recurrence": evidence.recurrence,
        "continues": _CONTINUES,
    }


def _is_prepared(frozen: FrozenPlan) -> bool:
    """Whether `prepare` wrote these very bytes, in which case the user chose the models."""
    folder = frozen.folder.parent.parent
    waves = read_run(folder).waves if (folder / store.RUN).exists() else ()
    return any(wave.plan_sha256 == frozen.sha256 for wave in waves)


def _summary(frozen: FrozenPlan, path: Path) -> dict[str, Any]:
    attempt = read_attempt(frozen, path)
    assessments = {role: answer.assessment for role, answer in attempt.answers.items()}
    return {
        "status": "valid",
        "historical": frozen.is_historical,
        "evidence_path": str(attempt.path),
        "evidence_sha256": attempt.sha256,
        "execution_mode": attempt.mode,
        "execution_evidence_level": f"{attempt.evidence.route}-parent-observed",
        # Bare numbers: a historical rating is on another scale.
        "ratings": {role: given and given.rating for role, given in assessments.items()},
        "readiness": {
            role: getattr(given, "verification_readiness", None)
            for role, given in assessments.items()
        },
    }
