"""The commands that prepare a review and pay for it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from review_wave.cli import options
from review_wave.cli.help import ManyOptions
from review_wave.cli.progress import Progress
from review_wave.errors import BadInput, Stopped
from review_wave.git.repository import Repository
from review_wave.git.target import Target, split_ranges
from review_wave.records.fields import EFFORTS, Tier
from review_wave.records.result import Report
from review_wave.result.stored_run import read_run
from review_wave.store import find_run
from review_wave.wave.tasks import Watcher
from review_wave.workflow import fixing
from review_wave.workflow.access import Access
from review_wave.workflow.prepare import Request
from review_wave.workflow.push import pushed_targets
from review_wave.workflow.review import Reviewing
from review_wave.workflow.stages import Terms
from review_wave.workflow.status import report_of

_gates_option = click.option(
    "--gates", is_flag=True, help="Run the project's checks too. They execute the change's code."
)
_no_check_option = click.option(
    "--no-check", is_flag=True, help="Check nothing, whatever is configured."
)
_detach_option = click.option(
    "--detach", is_flag=True, help="Go on in the background; follow it with `wait`."
)
rounds_option = click.option(
    "--rounds",
    type=click.IntRange(1, fixing.MOST_ROUNDS),
    metavar="N",
    help="Let an agent that fixes the findings have N further reviews, within an hour.",
)
_request_options = options.together(
    click.argument("paths", metavar="[A..B] [PATH]...", nargs=-1),
    click.option("--uncommitted", is_flag=True, help="Staged, unstaged and untracked changes."),
    click.option("--staged", is_flag=True, help="What is in the index."),
    click.option("--base", metavar="REF", help="From the merge base with REF to the work tree."),
    click.option("--commit", metavar="REV", help="One commit, or the commits A..B."),
    click.option(
        "--pr", "pull_request", metavar="N|URL", help="A GitHub pull request, through gh."
    ),
    click.option("--pushed", is_flag=True, help="In a pre-push hook, the pushed commits."),
    click.option("--role", "roles", metavar="R", multiple=True, help="Choose a reviewer."),
    click.option("--quick", is_flag=True, help="Never add a sweep."),
    click.option("--thorough", is_flag=True, help="Sweep until no more defects are found."),
    click.option("--whole-files", is_flag=True, help="Send each changed file whole."),
    click.option("--focus", default="", help="What reviewers should look at most."),
    click.option(
        "--plan", type=click.Path(path_type=Path), help="A plan to check the code against."
    ),
    click.option("--include", metavar="GLOB", multiple=True, help="Review what a rule would skip."),
    click.option("--exclude", metavar="GLOB", multiple=True, help="Skip these files."),
    click.option("--full", is_flag=True, help="Send the whole change again."),
    click.option(
        "--ceiling",
        type=options.byte_count,
        metavar="SIZE",
        help="The most to send, over all reviewers.  [default: 4MB]",
    ),
    _gates_option,
    click.option("--check", is_flag=True, help="Have a fresh model check failing findings."),
    _no_check_option,
    options.prove_option,
    click.option("--require-independent", is_flag=True, help="The calling agent may not review."),
    click.option("--allow-skipped", is_flag=True, help="Exit 0 if every file is skipped."),
    options.host_option,
    click.option(
        "--model",
        "models",
        metavar="[HOST=]NAME",
        multiple=True,
        help="The model for every reviewer of the first host, or of HOST.",
    ),
    click.option("--effort", type=click.Choice(EFFORTS), help="How hard the models think."),
    options.codex_option,
    options.runs_dir_option,
)
_paying_options = options.together(
    options.timeout_option("--timeout", "The deadline of each wave."),
    options.cause_option,
    options.verdict_options,
)


@click.command(cls=ManyOptions)
@_request_options
@click.option("--yes", "-y", is_flag=True, help="Approve the paid run without being asked.")
@_detach_option
@_paying_options
def review(
    runs_dir: Path | None,
    yes: bool,
    detach: bool,
    timeout: float,
    cause: str | None,
    form: str,
    brief: bool,
    fail_on: Tier | None,
    **given: Any,
) -> int:
    """Review a change: prepare it, ask, then run its reviewers (paid).

    With no target, it is the branch against the default branch, with uncommitted changes; on the
    default branch itself, all that is not pushed. Each PATH narrows the change.
    """
    if detach and given["pushed"]:
        raise click.UsageError("A push needs its verdict, so --pushed cannot go with --detach.")
    reviewing = Reviewing(_access(given), display)

    def act(request: Request) -> int:
        report = reviewing.prepare(request._replace(fail_on=fail_on), runs_dir)
        folder = Path(report.run_dir)
        if report.result.status == "prepared":
            _require_models(report, form, brief)
            # Without Codex, the host is only proposed, so the user must see it before approving.
            if not ((yes and not report.run.without_default) or _approves(report)):
                if form != "text" or not can_ask():
                    options.print_report(report, form, brief)
                return 3
            terms = Terms(timeout=timeout, cause=cause, fail_on=fail_on)
            if detach:
                if reviewing.detach(folder, report.approval_digest or "", terms):
                    options.print_report(report_of(folder), form, brief)
                return 0
            report = reviewing.run(folder, report.approval_digest or "", terms)
        elif request.gates:
            report = reviewing.gates(folder)
        code = options.finish(report, form, brief, fail_on)
        return 130 if reviewing.was_interrupted else _unless_unnoticed(code, report, request)

    return _each_request(act, **given)


@click.command(cls=ManyOptions)
@_request_options
@options.output_options
def prepare(
    runs_dir: Path | None,
    form: str,
    brief: bool,
    finish: Callable[[Report], int] | None = None,
    **given: Any,
) -> int:
    """Freeze a change and preview its review (free)."""
    reviewing = Reviewing(_access(given), display)

    def act(request: Request) -> int:
        report = reviewing.prepare(request, runs_dir)
        code = finish(report) if finish else options.finish(report, form, brief, None)
        return 0 if report.result.status == "prepared" else _unless_unnoticed(code, report, request)

    return _each_request(act, **given)


@click.command()
@options.named_run_argument
@click.option("--approve", required=True, metavar="DIGEST", help="The digest from the preview.")
@_detach_option
@rounds_option
@_gates_option
@_no_check_option
@options.codex_option
@options.runs_dir_option
@_paying_options
def run(
    reference: str,
    approve: str,
    detach: bool,
    rounds: int | None,
    gates: bool,
    no_check: bool,
    codex: str | None,
    runs_dir: Path | None,
    timeout: float,
    cause: str | None,
    form: str,
    brief: bool,
    fail_on: Tier | None,
) -> int:
    """Run the review that was previewed (paid)."""
    reviewing = Reviewing(Access(codex), display)

    folder = find_run(reference, runs_dir)
    terms = Terms(timeout=timeout, cause=cause, fail_on=fail_on, gates=gates, no_check=no_check)
    if rounds and codex:
        raise click.UsageError("--rounds uses the Codex on PATH, so it cannot go with --codex.")
    if rounds:
        fixing.require_fixable(folder, read_run(folder))
    if detach:
        if reviewing.detach(folder, approve, terms):
            fixing.allow(folder, rounds or 0, terms)
            options.print_report(report_of(folder), form, brief)
        return 0
    report = reviewing.run(folder, approve, terms)
    fixing.allow(folder, rounds or 0, terms)
    code = options.finish(report, form, brief, fail_on)
    return 130 if reviewing.was_interrupted else code


@click.command()
@options.named_run_argument
@options.runs_dir_option
@options.verdict_options
def gates(reference: str, runs_dir: Path | None, **output: Any) -> int:
    """Run the project's checks for a run. They execute the change's code."""

    reviewing = Reviewing(Access(None), display)
    code = options.finish(reviewing.gates(find_run(reference, runs_dir)), **output)
    return 130 if reviewing.was_interrupted else code


COMMANDS = [review, prepare, run, gates]


@contextmanager
def display(waves: int) -> Iterator[Watcher]:

    with Progress(sys.stderr, waves) as progress:
        yield progress.update


def _access(given: dict[str, Any]) -> Access:
    names = given["host"].split(",") if given["host"] else ()
    return Access(given["codex"], names, given["models"] or (), given["effort"])


def _arguments(given: dict[str, Any]) -> Iterator[str]:
    """Spell out the options that were given, for a command that makes the same request."""
    for option in review.params:
        if isinstance(option, click.Option) and (value := given.get(option.name or "")):
            for each in value if isinstance(value, tuple) else [value]:
                yield option.opts[0] if option.is_flag else f"{option.opts[0]}={each}"


def _each_request(
    act: Callable[[Request], int],
    uncommitted: bool,
    staged: bool,
    base: str | None,
    commit: str | None,
    pushed: bool,
    paths: tuple[str, ...],
    **rest: Any,
) -> int:
    """Act on the target, or on each branch of a push until one does not pass."""
    targets, narrowing = split_ranges(paths)
    named = {
        Target("uncommitted"): uncommitted,
        Target("staged"): staged,
        Target("base", base): base is not None,
        Target("commit", commit): commit is not None,
        Target("range"): rest["pull_request"] is not None,
        Target("push"): pushed,
    }
    targets += [target for target, is_given in named.items() if is_given]
    if len(targets) > 1:
        raise click.UsageError(
            "Give only one of A..B, --uncommitted, --staged, --base, --commit, --pr and --pushed."
        )
    if pushed:
        stdin = sys.stdin.buffer if sys.stdin else None
        if not (targets := pushed_targets(Repository.discover(Path.cwd()), os.environ, stdin)):
            click.echo("Nothing to review: this push sends no new commits.", err=True)
            return 0
    flags = {"uncommitted": uncommitted, "staged": staged, "base": base, "commit": commit}
    words = (*_arguments(rest | flags), *(("--", *paths) if paths else ()))
    own = {name: value for name, value in rest.items() if name in Request._fields}
    for target in targets or [Target("default")]:
        if code := act(Request(target=target, paths=narrowing, arguments=words, **own)):
            return code
    return 0


def _require_models(report: Report, form: str, brief: bool) -> None:
    """Require a model for every reviewer, since no agent is here to stand in."""
    if report.run.without_default and not report.run_command:
        options.print_report(report, form, brief)
        raise Stopped("codex-unavailable", f"Nothing was reviewed. {report.run.without_default}")
    for advisor in (each for each in report.run.reviewers if not each.model):
        message = f"{advisor.role} is an advisor, and advisors run only in the plugin."
        raise BadInput("role-is-advisor", message, "Ask for it in /review-wave:code-review.")


def can_ask() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def _approves(report: Report) -> bool:
    if not can_ask():
        return False
    options.print_report(report, "text", False, to_stderr=True)
    return click.confirm("Run this review now?", err=True)


def _unless_unnoticed(code: int, report: Report, request: Request) -> int:
    """In a script, an empty default target more often means a wrong checkout than no work."""
    is_empty = report.result.status == "empty" and not report.run.skipped
    is_watched = sys.stdout.isatty() or can_ask()
    return code or (3 if is_empty and request.target.kind == "default" and not is_watched else 0)
