"""The commands by which a person or an agent adds to a run. All are free."""

import os
from pathlib import Path
from typing import IO, Any

import click

from review_wave import limits
from review_wave.cli import options
from review_wave.records.fields import TIERS
from review_wave.records.notes import Notes, OwnFinding
from review_wave.records.result import Result
from review_wave.records.review import Finding, Route
from review_wave.store import find_run
from review_wave.text import count, one_line
from review_wave.workflow import decisions, status
from review_wave.workflow.frozen_code import has_moved_on


def _caller() -> str:
    """Claude Code and Codex set these variables for the commands that they run."""
    return "agent" if os.environ.keys() & {"CLAUDECODE", "CODEX_THREAD_ID"} else "user"


_run_options = options.together(options.named_run_argument, options.runs_dir_option)
by_option = click.option(
    "--by",
    default=_caller,
    type=options.words,
    metavar="NAME",
    help="Who says so.  [default: user, or agent inside Claude Code and Codex]",
)


@click.command()
@_run_options
@click.option("--role", required=True, metavar="R", help="The speciality that it falls under.")
@click.option("--tier", required=True, type=click.Choice(TIERS))
@click.option("--title", required=True, type=options.words, metavar="TEXT", help="A few words.")
@click.option(
    "--cite", required=True, type=options.words, metavar="'PATH:LINE: CODE'", help="The line."
)
@click.option("--why", required=True, type=options.words, metavar="TEXT", help="The evidence.")
@click.option("--fix", type=options.words, metavar="TEXT", help="What to do about it.")
@click.option("--structural", is_flag=True, help="The design must change.")
@by_option
def add(reference: str, runs_dir: Path | None, by: str, **finding: Any) -> None:
    """Add a finding of your own. Its citation is checked like any other."""

    _record(reference, runs_dir, Notes(findings=(OwnFinding(**finding),)), by)


@click.command()
@_run_options
@click.option(
    "--summary", required=True, type=options.words, metavar="TEXT", help="What you checked."
)
def primary(reference: str, runs_dir: Path | None, summary: str) -> None:
    """Record that you reviewed the change yourself."""

    _record(reference, runs_dir, Notes(primary=summary), _caller())


@click.command()
@_run_options
@click.option("--role", required=True, metavar="R", help="The role that was answered.")
@click.option("--wave", type=int, help="Its wave, if the role is in several.")
@click.option(
    "--as",
    "route",
    required=True,
    type=click.Choice(["subagent", "parent"]),
    help="Who answered: a subagent, or the calling agent, which is never independent.",
)
@click.option("--file", type=click.File("rb"), default="-", help="The answer.  [default: stdin]")
def submit(
    reference: str,
    runs_dir: Path | None,
    role: str,
    wave: int | None,
    route: Route,
    file: IO[bytes],
) -> None:
    """Hand in the answer to a frozen context, from a reviewer that is not Codex."""

    folder = find_run(reference, runs_dir)
    result = decisions.submit(folder, wave, role, route, file.read(limits.ANSWER + 1))
    acknowledge(f"The answer of {role} is recorded", result)


@click.command()
@_run_options
@options.verdict_options
def conclude(reference: str, runs_dir: Path | None, **output: Any) -> int:
    """Write the manifest, notes and result of an interrupted run or a wave planned by hand."""

    stored, result = decisions.conclude_now(find_run(reference, runs_dir))
    return options.finish(
        status.present(stored, result, has_moved_on(stored.folder, stored.run)), **output
    )


COMMANDS = [add, primary, submit, conclude]


def _record(reference: str, runs_dir: Path | None, notes: Notes, by: str) -> None:

    acknowledge_notes(notes, *decisions.record(find_run(reference, runs_dir), notes, by))


def acknowledge_notes(notes: Notes, added: list[Finding], result: Result) -> None:
    for finding in added:
        click.echo(one_line(f"Finding {finding.id} is recorded, citation {finding.citation}."))
    parts = ["the primary review"] if notes.primary else []
    parts += [count(len(notes.findings), "finding")] if notes.findings else []
    parts += [count(len(notes.decisions), "decision")] if notes.decisions else []
    acknowledge(f"Recorded {', '.join(parts) or 'nothing'}", result)


def acknowledge(what: str, result: Result) -> None:
    click.echo(one_line(f"{what}. The run is {result.status}, verdict {result.verdict or 'none'}."))
