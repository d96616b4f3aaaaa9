"""The commands that read, post and look after stored runs, and `doctor`. All are free."""

from pathlib import Path
from typing import Any

import click

from review_wave.cli import options
from review_wave.cli.review import can_ask
from review_wave.config import clear_secret
from review_wave.git.repository import Repository
from review_wave.records.fields import TIERS, Tier
from review_wave.result import integrity
from review_wave.store import find_run, is_busy, runs_folder
from review_wave.text import count, one_line
from review_wave.workflow import post as posting
from review_wave.workflow import runs
from review_wave.workflow.doctor import examine
from review_wave.workflow.runs import entries
from review_wave.workflow.status import report_of

_WAIT_SECONDS = 100  # Inside the 120 s that Claude Code gives a command.


@click.command("list")
@options.runs_dir_option
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text")
def list_runs(runs_dir: Path | None, form: str) -> None:
    """List this repository's runs, newest first."""

    found = list(entries(runs_folder(runs_dir)))
    if form == "json":
        options.print_json({"runs": [entry._asdict() for entry in found]})
        return
    rows = [
        f"{e.id}  {e.status:<11}  {e.verdict or '-':<14}  {e.open_findings:>2} open  {e.target}"
        for e in found
    ]
    click.echo("\n".join(map(one_line, rows)) or "No runs yet.")


@click.command()
@options.run_argument
@options.runs_dir_option
def verify(reference: str | None, runs_dir: Path | None) -> None:
    """Recompute a run's chain of digests, offline, and name the first broken link."""

    stored, result = integrity.verify(folder := find_run(reference, runs_dir))
    state = f"is {result.status}, verdict {result.verdict or 'none'}" if result else "has no result"
    click.echo(one_line(f"Every link holds. Run {stored.run.id} {state}."))
    carried = stored.run.carried
    for name in sorted({wave.run for wave in carried if not (folder.parent / wave.run).is_dir()}):
        click.echo(
            one_line(f"Not checked: what it carried from run {name}, which is not beside it.")
        )


@click.command()
@options.run_argument
@options.timeout_option("--timeout", "Report it as still running after this long.", _WAIT_SECONDS)
@options.runs_dir_option
@options.verdict_options
def wait(reference: str | None, timeout: float, runs_dir: Path | None, **output: Any) -> int:
    """Wait for a detached run, then print its report. Repeat while it is running."""

    runs.wait(folder := find_run(reference, runs_dir), timeout)
    return options.finish(report_of(folder), **output)


@click.command()
@options.run_argument
@options.runs_dir_option
def cancel(reference: str | None, runs_dir: Path | None) -> int:
    """Stop a run that is going. Finished answers are kept."""

    was_running = runs.cancel(folder := find_run(reference, runs_dir))
    is_stuck = is_busy(folder)
    state = (
        "has not stopped yet" if is_stuck else "is cancelled" if was_running else "is not running"
    )
    click.echo(one_line(f"Run {folder.name} {state}."))
    return 3 if is_stuck else 0


@click.command()
@click.option(
    "--keep", type=click.IntRange(0), default=runs.KEPT, show_default=True, help="Newest runs."
)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@options.runs_dir_option
def prune(keep: int, dry_run: bool, runs_dir: Path | None) -> None:
    """Remove old runs, except those that a kept run or an open finding needs."""

    folders = runs.prunable(
        runs_folder(runs_dir), keep, None if runs_dir else Repository.discover(Path.cwd())
    )
    verb = "Would remove" if dry_run else "Removed"
    for folder in folders:
        if not dry_run:
            runs.remove(folder)
        click.echo(f"{verb} {folder.name}")
    click.echo(f"{verb} {count(len(folders), 'run')}.")


@click.command("allow-secret")
@click.argument("fingerprint")
def allow_secret(fingerprint: str) -> None:
    """Clear a false alarm in this repository: its value is sent unmasked from now on."""

    path = clear_secret(Repository.discover(Path.cwd()).common_dir, fingerprint)
    click.echo(one_line(f"Cleared for later reviews. To undo, delete {path}"))


@click.command()
@options.codex_option
@click.option("--live", is_flag=True, help="Also try one tiny review on each host (paid).")
@click.option("--yes", is_flag=True, help="Approve --live without being asked.")
def doctor(codex: str | None, live: bool, yes: bool) -> int:
    """Check the installation, and each host with its login, models and controls."""

    def may_pay(terms: str) -> bool:
        click.echo(one_line(terms), err=True)
        return yes or (can_ask() and click.confirm("Send it?", err=True))

    code = 0
    for name, passed, seen in examine(codex, may_pay if live else None):
        mark = {True: "ok  ", False: "FAIL", None: "-   "}[passed]
        click.echo(one_line(f"{mark}  {name}: {seen}"))
        code = 3 if passed is False else code
    return code


@click.command()
@options.run_argument
@click.option("--dry-run", is_flag=True, help="Print the review, and write nothing to GitHub.")
@click.option("--fail-on", type=click.Choice(TIERS), help="The threshold that the review states.")
@options.runs_dir_option
def post(reference: str | None, dry_run: bool, fail_on: Tier | None, runs_dir: Path | None) -> None:
    """Post a run to its pull request, as one review with inline comments."""
    report = report_of(find_run(reference, runs_dir))
    url, draft = posting.post(report.replace(fail_on=fail_on or report.fail_on), dry_run=dry_run)
    if draft is None:
        click.echo(f"Already posted: nothing was added to {url}")
        return
    body, comments = draft.review.body, draft.review.comments
    contents = f"{count(len(comments), 'inline comment')} and {count(draft.in_body, 'finding')}"
    if dry_run:
        click.echo(f"Would post a review with {contents} in its body to {url}\n\n{body}")
        for path, side, line, text in comments:
            click.echo(f"\n=== {one_line(path)}:{line} ({side.lower()} side)\n\n{text}")
    else:
        click.echo(f"Posted a review with {contents} in its body: {one_line(url)}")
    if draft.left_over:
        more = count(draft.left_over, "more finding")
        click.echo(f"GitHub's limits left no room for {more}: posting again adds them.", err=True)


COMMANDS = [list_runs, verify, wait, cancel, prune, allow_secret, doctor, post]
