"""`plan-review`, which is one round in three tokens, and `debate`, which keeps the rounds."""

from pathlib import Path

import click

from review_wave import files
from review_wave.cli.boundary import say_error
from review_wave.cli.help import Commands
from review_wave.debate import rounds
from review_wave.debate.log import new_log_id
from review_wave.debate.review import RETIRED_MODEL, Options, PlanReview, cause
from review_wave.debate.rounds import status_of, summary
from review_wave.errors import BadInput, ReviewWaveError, Stopped, storage_failure
from review_wave.processes import interruptible
from review_wave.records.debate import Debate
from review_wave.text import one_line

_FILE = click.Path(path_type=Path, readable=False)
_plan = click.argument("plan", type=_FILE, callback=lambda _c, _p, v: files.real(v))
_DEFAULT = f"Default: {RETIRED_MODEL} while Codex lists it, or else its first Sol model."
_model = click.option("--codex-model", metavar="MODEL", help=_DEFAULT)
_timeout = click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=900,
    metavar="SECONDS",
    show_default=True,
    help="The deadline of one round.",
)


class _InTokens(click.Command):
    """The caller parses three tokens and nothing else, so a usage error is told that way too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.UsageError as error:
            ctx.resilient_parsing = ctx.ignore_unknown_options = ctx.allow_extra_args = True
            given = self.make_parser(ctx).parse_args(args)[0]
            session, log_id = (given.get(name) for name in ("session_id", "log_id"))
            _tokens(_failure(BadInput("usage", error.format_message())), session, log_id)
            ctx.exit(0)


@click.command("plan-review", cls=_InTokens)
@click.option("--plan-file", type=_FILE, required=True, help="The plan, as Markdown or JSON.")
@click.option("--feedback-file", type=_FILE, required=True, help="Replaced with the review.")
@click.option("--request-file", type=_FILE, help="What the user asked for.")
@click.option("--revisions-file", type=_FILE, help="The answers to the last round's findings.")
@click.option(
    "--round",
    "number",
    type=click.IntRange(1),
    default=1,
    help="1 is an audit, 2 to 4 review the revision, and later rounds report only blockers.",
)
@_model
@click.option("--session-id", metavar="ID", help="The CODEX_SESSION of the previous round.")
@click.option("--log-id", metavar="ID", help="The LOG_ID of the previous round.")
@_timeout
def plan_review(
    plan_file: Path,
    feedback_file: Path,
    request_file: Path | None,
    revisions_file: Path | None,
    number: int,
    codex_model: str | None,
    session_id: str | None,
    log_id: str | None,
    timeout: int,
) -> None:
    """Have Codex review a plan once (paid).

    Prints VERDICT:APPROVED, VERDICT:NEEDS_CHANGES, CODEX_EMPTY or CODEX_FAILED:reason, then
    CODEX_SESSION:id and LOG_ID:id, and exits 0.
    """
    log_id, review = log_id or new_log_id(), None
    with interruptible() as interruption:
        try:
            options = Options(
                folder=Path.cwd(),
                plan=plan_file.absolute(),
                feedback=feedback_file.absolute(),
                request=_sidecar(request_file),
                revisions=_sidecar(revisions_file),
                number=number,
                model=codex_model,
                session=None if session_id == "none" else session_id,
                log_id=log_id,
                timeout=timeout,
            )
            review = PlanReview(options, _say, interruption)
            outcome = f"VERDICT:{review.run().verdict}"
        except ReviewWaveError as error:
            outcome = "CODEX_EMPTY" if error.code == "answer-empty" else _failure(error)
        except OSError as error:
            outcome = _failure(storage_failure(error))
        _tokens(outcome, review.session if review else session_id, log_id)


@click.group("debate", cls=Commands)
def debate() -> None:
    """Revise a plan in rounds until Codex approves it.

    `round` and `status` exit 0 only while the plan as it stands is approved, and 1 otherwise.
    """


@debate.command("start")
@_plan
@click.option(
    "--max-rounds",
    type=click.IntRange(1, 50),
    default=5,
    show_default=True,
    help="How many paid rounds to allow from now.",
)
@click.option("--request", metavar="TEXT", help="What the plan is for; kept in PLAN.codex-request.")
@click.option("--restart", is_flag=True, help="Forget this plan's earlier rounds.")
@_model
@_timeout
def start(
    plan: Path,
    max_rounds: int,
    request: str | None,
    restart: bool,
    codex_model: str | None,
    timeout: int,
) -> None:
    """Allow paid rounds on a plan. No other command can."""
    _show(plan, rounds.start(plan, max_rounds, codex_model, timeout, request, restart))


@debate.command("round")
@_plan
def next_round(plan: Path) -> int:
    """Hold the next of the rounds that were allowed, and print its findings (paid)."""
    try:
        record, feedback = rounds.hold_round(plan, _say)
    except Stopped as error:
        if error.code != "interrupted":
            raise
        say_error(error)
        return 130
    if feedback:
        click.echo(feedback)
    return _show(plan, record)


@debate.command("status")
@_plan
def status(plan: Path) -> int:
    """Show the rounds so far, and whether an approval still holds (free)."""
    return _show(plan, rounds.load(plan))


def _show(plan: Path, record: Debate) -> int:
    now = status_of(plan, record)
    click.echo(summary(plan, record, now))
    return 0 if now == "approved" else 1


def _sidecar(path: Path | None) -> Path | None:
    """An empty argument, as an unset shell variable gives, names no file."""
    return path.absolute() if path and path.name else None


def _failure(error: ReviewWaveError) -> str:
    return f"CODEX_FAILED:{cause(error)}"


def _tokens(outcome: str, session: object, log_id: object) -> None:
    session, log_id = (_identifier(value) for value in (session, log_id))
    click.echo(f"{outcome}\nCODEX_SESSION:{session}\nLOG_ID:{log_id}")


def _identifier(value: object) -> str:
    return one_line(value) if value and isinstance(value, str) else "none"


def _say(notice: str) -> None:
    click.echo(one_line(f"review-wave: {notice}"), err=True)


COMMANDS = [plan_review, debate]
