"""Posting a run to its pull request."""

from pathlib import Path

import click

from review_wave.cli import options
from review_wave.records.fields import TIERS, Tier
from review_wave.store import find_run
from review_wave.text import count, one_line
from review_wave.workflow import post as posting
from review_wave.workflow.status import report_of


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


COMMANDS = [post]
