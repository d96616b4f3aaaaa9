"""The `review-wave` command."""

import os
import shutil
import sys

import click

from review_wave import __version__
from review_wave.cli import agent, debate, findings, review, runs, watch
from review_wave.cli.boundary import run_guarded
from review_wave.cli.help import Commands


@click.group(
    cls=Commands,
    commands=[c for part in (review, watch, runs, findings, debate, agent) for c in part.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit codes: 0 complete and passing, 1 complete and not passing, 2 bad input, "
    "3 not complete, 130 interrupted.",
)
@click.version_option(__version__, prog_name="review-wave")
def review_wave() -> None:
    """Get independent, read-only Codex reviews of a git change.

    Start with `review`, and see where a branch stands with `status`.
    """


def main() -> None:
    if "_REVIEW_WAVE_COMPLETE" in os.environ:
        from review_wave.cli import completion

        completion.attach(review_wave)
    # A person who has this launcher on PATH is told to type its name, and not its whole path.
    on_path = os.path.realpath(shutil.which("review-wave") or "")
    if sys.stdout and sys.stdout.isatty() and on_path == os.environ.get("REVIEW_WAVE_COMMAND"):
        del os.environ["REVIEW_WAVE_COMMAND"]
    run_guarded(review_wave, "review-wave")
