"""`status`, and the commands that have reviews happen while the user works."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from review_wave import files, limits, prompt_line, records
from review_wave.cli import options
from review_wave.cli.help import Commands
from review_wave.cli.review import can_ask
from review_wave.errors import ReviewWaveError
from review_wave.git.repository import Repository
from review_wave.report import wording
from review_wave.text import count, one_line
from review_wave.workflow import approval, hooks
from review_wave.workflow import watch as watching
from review_wave.workflow.access import Access
from review_wave.workflow.branch_status import Checkout, status_code, summary

_BUDGET = 1_000_000


def _here() -> Repository:
    return Repository.discover(Path.cwd())


@click.command()
@click.option("--line", is_flag=True, help="A few words, for a prompt or a status line.")
@click.option("--all", "every", is_flag=True, help="A line for each branch.")
@options.runs_dir_option
@options.output_options
def status(line: bool, every: bool, runs_dir: Path | None, form: str, brief: bool) -> int:
    """Say whether this branch's code is reviewed as it is now, and what is open (free).

    Exits 1 if the branch fails, 0 if a passing review covers this very code, and otherwise 3.
    """
    if (line and (every or form != "text")) or (every and form not in ("text", "json")):
        raise click.UsageError("--line is text about one branch, and --all is text or JSON.")
    repository = _here()
    key = line and not runs_dir and prompt_line.fingerprint(repository)
    checkout = Checkout(repository, runs_dir, every)
    if every:
        return _list_branches(checkout, form)
    with checkout.report() as report:
        if key:
            with suppress(OSError):
                kept = f"{key} {status_code(report)} {summary(report)}"
                files.write(prompt_line.kept_at(repository), kept.encode())
        if line:
            click.echo(summary(report))
        else:
            options.print_report(report, form, brief)
    return status_code(report)


def _list_branches(checkout: Checkout, form: str) -> int:
    said = {}
    for branch in checkout.branches:
        try:
            with checkout.report(branch) as report:
                said[branch] = summary(report)
        except ReviewWaveError as error:
            said[branch] = f"unknown: {error.message}"
    if form == "json":
        options.print_json({"branches": said})
    for branch, words in said.items() if form == "text" else ():
        click.echo(one_line(f"{branch:<{max(map(len, said))}}  {words}"))
    return 0


@click.group(cls=Commands)
def watch() -> None:
    """Review each commit and each turn of an agent in the background (paid)."""


@watch.command()
@click.option(
    "--budget",
    type=click.IntRange(1),
    metavar="TOKENS",
    help=f"For each day, as billed.  [default: as before, or {_BUDGET}]",
)
@options.host_option
@click.option("--yes", "-y", is_flag=True, help="Approve without being asked.")
@click.option("--preview", is_flag=True, help="Only show the terms, even with --yes.")
def on(budget: int | None, host: str | None, yes: bool, preview: bool) -> int:
    """Approve reviews of this repository within a daily budget, and install the hook."""
    before = approval.load(repository := _here())
    budget = budget or (before.budget if before else _BUDGET)
    access = Access(None, host.split(",") if host else tuple(before.payers) if before else ())
    payers = {name: access.host(name).offer().payer for name in access.names}
    names = " and ".join(f"{wording.host(n)}, {wording.paid_for(payers[n])}" for n in payers)
    options.print_terms(
        f"After each commit or turn of an agent in {one_line(str(repository.root))} and its "
        "worktrees, the branch's changes are reviewed with no further question.\n"
        f"- They go to {names}: uncommitted and untracked files "
        "too, and whatever else reviewers read. Secrets are masked. No gate or script is run.\n"
        f"- The budget is {count(budget, 'token')} a day, counting resent input at a tenth and "
        f"output {approval.OUTPUT} times.\n"
        f"- It pauses after a failure, and once a quota is {watching.QUOTA_PERCENT}% used."
    )
    if preview:
        return 0
    if not (yes or (can_ask() and click.confirm("Watch this repository?", err=True))):
        click.echo("Nothing was changed. To approve it, add --yes.", err=True)
        return 3
    unhooked = hooks.turn_on(repository, budget, payers)
    click.echo("Watching is on. See `review-wave status`, and end it with `review-wave watch off`.")
    if unhooked:
        click.echo(f"Commits are not reviewed until you add this line to {one_line(unhooked)}:")
        click.echo(f"  {hooks.LINE}")
    return 0


@watch.command()
def off() -> None:
    """Take back the approval, stop its reviews and remove the hook."""
    hooks.turn_off(_here())
    click.echo("Watching is off.")


@watch.command(hidden=True)
@click.option("--wait", is_flag=True)
@click.option("--commit")
@options.timeout_option("--timeout", "The deadline of each wave.")
def trigger(wait: bool, commit: str | None, timeout: float) -> None:
    """For hooks: review the work tree, if watching is on."""
    with suppress(PermissionError):  # Closing the terminal must not end it.
        os.setsid()
    watching.trigger(_here(), timeout, wait, commit)


@watch.command(hidden=True)
def tell() -> None:
    """For the hook at a turn's end, whose input it reads: print what should wake the agent."""
    event = records.parse(sys.stdin.buffer.read(limits.FRAME))
    # A turn that a hook caused belongs to the prompt before it.
    prompt = "" if event.get("stop_hook_active") else str(event.get("prompt_id") or os.getpid())
    click.echo(watching.news(_here(), prompt, options.AGENT_CHARACTERS), nl=False)


@watch.command(hidden=True)
def greet() -> None:
    """For the hook at a session's start: tell the user of a pause, or of what fails."""
    with Checkout(_here()).report() as report:
        paused = report.standing and report.standing.paused
        if paused or status_code(report) == 1:
            said = f"review-wave: {summary(report)}. {paused or 'See `review-wave status`.'}"
            click.echo(json.dumps({"systemMessage": one_line(said)}))


COMMANDS = [status, watch]
