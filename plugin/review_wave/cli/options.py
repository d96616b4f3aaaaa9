"""Options that several commands share, and the printing of a report."""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

import click

from review_wave import hosts
from review_wave.cli.boundary import cleared_here
from review_wave.records.fields import TIERS, Tier
from review_wave.records.result import Report
from review_wave.records.review import Finding
from review_wave.report import FORMATS, render, render_finding
from review_wave.report.privacy import without_secrets
from review_wave.report.text import Page
from review_wave.result.verdict import exit_code

Decorator = Callable[[Any], Any]
AGENT_CHARACTERS = 10_000
WORDS_CHARACTERS = 10_000
# It stands for the user's own words in the commands that reports print.
PLACEHOLDER = "TEXT"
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


def words(text: str) -> str:
    if text == PLACEHOLDER:
        raise ValueError("put your own words in place of TEXT")
    if not text.strip() or len(text) > WORDS_CHARACTERS:
        raise ValueError(f"give between 1 and {WORDS_CHARACTERS:,} characters")
    return text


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
prove_option = click.option(
    "--prove", is_flag=True, help="Reproduce findings, by running the code in a sandbox."
)
host_option = click.option(
    "--host",
    type=click.Choice(hosts.choices()),
    metavar="HOST",
    help=f"{' or '.join(hosts.HOSTS)}, or two with a comma.  [default: {hosts.DEFAULT}]",
)
codex_option = click.option("--codex", metavar="PATH", help="The Codex program.  [default: codex]")
cause_option = click.option("--cause", help="What you fixed, after the same failure twice.")
format_option = click.option(
    "--format", "form", type=click.Choice(FORMATS), default="text", help="Of stdout."
)
output_options = together(
    format_option,
    click.option("--brief", is_flag=True, help="Keep text under 10,000 characters, for an agent."),
    click.option(
        "--verbose",
        is_flag=True,
        expose_value=False,
        callback=lambda context, _, value: context.meta.update(verbose=value),
        help="Give every finding in full, by author.",
    ),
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
    """A preview goes to stderr when a question follows it, and then no command needs typing."""
    stream = sys.stderr if to_stderr else sys.stdout
    context = click.get_current_context(silent=True)
    text = render(
        report.replace(steps=()) if to_stderr else report,
        form,
        limit=AGENT_CHARACTERS if brief else None,
        verbose=bool(context and context.meta.get("verbose")),
        **_terminal(stream),
    )
    _write(text, form, stream)


def print_finding(report: Report, finding: Finding, form: str) -> None:
    _write(render_finding(report, finding, form, **_terminal(sys.stdout)), form, sys.stdout)


def print_terms(text: str) -> None:
    page = Page(_terminal(sys.stderr).get("width", sys.maxsize), colour=False)
    for line in text.split("\n"):
        click.echo("\n".join(page.wrap(line, 0, 2)), err=True)


def print_json(value: object) -> None:
    _write(json.dumps(without_secrets(value, cleared_here()), indent=1) + "\n", "json", sys.stdout)


def finish(report: Report, form: str, brief: bool, fail_on: Tier | None) -> int:
    """Print a report, and give the exit code that goes with it."""
    report = report.replace(fail_on=fail_on or report.run.fail_on)
    print_report(report, form, brief)
    return exit_code(report.result, report.fail_on)


def _terminal(stream: TextIO) -> dict[str, Any]:
    if not stream.isatty():
        return {}
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return {"width": min(shutil.get_terminal_size().columns, 100), "colour": colour}


def _write(text: str, form: str, stream: TextIO) -> None:
    """Write what is already masked. It goes as bytes, so the stream does not mask its syntax."""
    is_long = text.count("\n") >= shutil.get_terminal_size().lines
    if form == "text" and is_long and stream is sys.stdout and stream.isatty() and os.isatty(0):
        os.environ.setdefault("LESS", "-FRX")  # As git does: keep colour, and leave it on screen.
        click.echo_via_pager(text.removesuffix("\n"))
        return
    # A page that says it is UTF-8 must be, whatever the locale.
    encoding = stream.encoding if form in ("text", "lines") else "utf-8"
    click.echo(text.encode(encoding, "backslashreplace"), stream, nl=False)
