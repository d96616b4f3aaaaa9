"""`review-wave agent`: the free commands in a form that a skill can pre-approve.

A host's permission rule fixes only the start of a command, and the agent that writes the rest has
read untrusted code. So no argument here names a program, a host, or a place to read or write.
"""

import re
from pathlib import Path
from typing import Any

import click

from review_wave import files, limits, records
from review_wave.cli import decisions, options, review, runs
from review_wave.cli.scripts import find
from review_wave.records.notes import Notes
from review_wave.records.review import Route
from review_wave.store import find_run, is_run_id
from review_wave.text import count, one_line
from review_wave.workflow import agent_files
from review_wave.workflow import decisions as work
from review_wave.workflow.agent_files import Reading


def _run_id(text: str) -> str:

    if not is_run_id(text):
        raise ValueError("give the run's id, as `prepare` printed it")
    return text


def _role(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]*", text):
        raise ValueError("give a role's name, as `seats` printed it")
    return text


def _run(reference: str) -> Path:

    return find_run(reference, None)


def _only(command: click.Command, *names: str) -> list[click.Parameter]:
    """By name, so that an option added to the full command is not pre-approved by accident."""
    return [parameter for parameter in command.params if parameter.name in names]


_run_argument = click.argument("reference", metavar="RUN", type=_run_id)


@click.group()
def agent() -> None:
    """The free commands of the code-review skill. None runs a program that you name."""


@agent.command(
    params=_only(
        review.prepare,
        *("paths", "uncommitted", "staged", "base", "commit", "roles", "quick", "focus", "full"),
        *("thorough", "whole_files", "no_check"),
        *("include", "exclude", "gates", "require_independent", "allow_skipped"),
    )
)
@click.option("--pr", type=click.IntRange(1), metavar="N", help="A pull request of this project.")
@click.pass_context
def prepare(context: click.Context, /, pr: int | None, **given: Any) -> Any:
    """Freeze a change and preview its review."""
    return context.invoke(review.prepare, **given, pull_request=pr and str(pr), brief=True)


@agent.command()
@_run_argument
@click.option("--wave", "number", type=click.IntRange(1), help="Only this wave.")
def seats(reference: str, number: int | None) -> None:
    """Say where to read the frozen change, which seats are open, and where to write."""

    def where(reading: Reading) -> str:
        return f"{reading.first_page} ({count(reading.pages, 'page')})"

    waves = agent_files.lay_out(folder := _run(reference))
    if number and number > len(waves):
        raise click.UsageError(f"--wave: this run has {count(len(waves), 'wave')}.")
    text = one_line(f"Notes file: {agent_files.inbox(folder) / agent_files.NOTES}")
    for shown, wave in enumerate(waves[number - 1 : number] if number else waves):
        rows = [f"Wave {wave.number}", f"  Diff: {where(wave.diff)}"]
        rows.append(f"  Changed files: {where(wave.source)}")
        for seat in wave.seats:
            who = "Codex or the native route" if seat.model else "the native route only"
            who = "a subagent; you have answered it" if seat.has_stand_in else who
            rows.append(f"  Open seat {seat.role}, for {who}")
            rows += [f"    Context: {where(seat.context)}", f"    Answer file: {seat.answer}"]
        rows += [] if wave.seats else ["  No seat is open."]
        more = "".join(f"\n{one_line(row)}" for row in rows)
        if shown and len(text + more) > options.AGENT_CHARACTERS - 100:
            text += f"\nWaves {wave.number} to {len(waves)} are not shown: add --wave N for each."
            break
        text += more
    click.echo(text)


@agent.command()
@_run_argument
def record(reference: str) -> None:
    """Take in the notes file: a primary review, findings and decisions. All of it, or none."""

    path = agent_files.inbox(folder := _run(reference)) / agent_files.NOTES
    notes = records.read(Notes, path)
    added, result = work.record(folder, notes, "agent")
    path.unlink()
    decisions.acknowledge_notes(notes, added, result)


@agent.command(params=_only(decisions.submit, "route"))
@_run_argument
@click.option("--wave", required=True, type=click.IntRange(1))
@click.option("--role", required=True, type=_role, metavar="R")
def submit(reference: str, wave: int, role: str, route: Route) -> None:
    """Take in a seat's answer file."""

    path = agent_files.answer_path(folder := _run(reference), wave, role)
    result = work.submit(folder, wave, role, route, files.read(path, limits.ANSWER))
    path.unlink()
    decisions.acknowledge(f"The answer of {role} is recorded", result)


@agent.command(params=_only(runs.wait, "timeout"))
@_run_argument
@click.pass_context
def wait(context: click.Context, /, **given: Any) -> Any:
    """Wait for a detached run, then print its report. Repeat while it is running."""
    return context.invoke(runs.wait, **given, brief=True)


@agent.command()
@_run_argument
@click.pass_context
def cancel(context: click.Context, /, reference: str) -> Any:
    """Stop a run that is going. Finished answers are kept."""
    return context.invoke(runs.cancel, reference=reference)


@agent.command()
@_run_argument
@click.pass_context
def handoff(context: click.Context, /, reference: str) -> Any:
    """Verify a run and print its handoff: this is `find-review-report.py --complete-run`."""

    return context.invoke(find, run=reference)


COMMANDS = [agent]
