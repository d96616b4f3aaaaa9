"""Options that several commands share, and the printing of a report."""

import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from review_wave.records.fields import TIERS, Tier
from review_wave.records.result import Report
from review_wave.report import FORMATS, render
from review_wave.result.verdict import exit_code

Decorator = Callable[[Any], Any]
AGENT_CHARACTERS = 10_000
_WAVE_SECONDS = 20 * 60


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _seconds(text: str) -> float:
    if not 0 < (value := float(text)) <= 24 * 60 * 60:
        raise ValueError("give more than 0 seconds, and at most a day")
    return value


def byte_count(text: str) -> int:
    if not (found := re.fullmatch(r"(?i)([1-9]\d{0,11}) ?([km]?)b?", text)):
        raise ValueError("give a whole number of bytes, KB or MB, such as 8MB")
    return int(found[1]) * {"": 1, "k": 1_000, "m": 1_000_000}[found[2].lower()]


run_argument = click.argument("reference", metavar="[RUN]", required=False)
named_run_argument = click.argument("reference", metavar="RUN")
runs_dir_option = click.option(
    "--runs-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where runs are kept.  [default: review-wave/runs in the git directory]",
)
codex_option = click.option("--codex", metavar="PATH", help="The Codex program.  [default: codex]")
cause_option = click.option("--cause", help="What you fixed, after the same failure twice.")
output_options = together(
    click.option("--format", "form", type=click.Choice(FORMATS), default="text", help="Of stdout."),
    click.option("--brief", is_flag=True, help="Keep text under 10,000 characters, for an agent."),
)
verdict_options = together(
    output_options,
    click.option(
        "--fail-on",
        type=click.Choice(TIERS),
        help="Exit 1 for an open finding of this tier or worse.  [default: high]",
    ),
)


def timeout_option(
    flag: str, meaning: str, default: int = _WAVE_SECONDS, metavar: str = "SECONDS"
) -> Decorator:
    return click.option(
        flag,
        "timeout",
        type=_seconds,
        default=str(default),
        metavar=metavar,
        help=f"{meaning}  [default: {default}]",
    )


def print_report(report: Report, form: str, brief: bool, to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    is_terminal = stream.isatty()
    colour = is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = min(shutil.get_terminal_size().columns, 100) if is_terminal else 80
    limit = AGENT_CHARACTERS if brief else None
    text = render(report, form, width=width, colour=colour, limit=limit)
    # A page that says it is UTF-8 must be, whatever the locale.
    click.echo(text if form == "text" else text.encode(), nl=False, err=to_stderr, color=colour)


def finish(report: Report, form: str, brief: bool, fail_on: Tier | None) -> int:
    """Print a report, and give the exit code that goes with it."""

    report = report.replace(fail_on=fail_on or report.run.fail_on)
    print_report(report, form, brief)
    return exit_code(report.result, report.fail_on)
