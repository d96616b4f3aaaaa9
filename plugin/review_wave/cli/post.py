"""The commands for teams: posting to a pull request, and the pre-push hook."""

import os
from pathlib import Path
from typing import Any

import click

from review_wave.cli import options, review
from review_wave.text import count, one_line


@click.command()
@options.run_argument
@click.option("--dry-run", is_flag=True, help="Print the review, and write nothing to GitHub.")
@options.runs_dir_option
def post(reference: str | None, dry_run: bool, runs_dir: Path | None) -> None:
    """Post a run to its pull request, as one review with inline comments."""
    from review_wave.store import find_run
    from review_wave.workflow import post as posting
    from review_wave.workflow.view import report_of

    url, draft = posting.post(report_of(find_run(reference, runs_dir)), dry_run=dry_run)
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


@click.command("pre-push", hidden=True, context_settings={"ignore_unknown_options": True})
@options.verdict_options
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def pre_push(arguments: tuple[str, ...], **output: Any) -> int:
    """Review the commits of a push, for pre-commit (paid). Takes the options of `prepare`."""
    from review_wave.workflow.push import pushed

    given = review.prepare.make_context("pre-push", list(arguments)).params
    codex, runs_dir, *_ = map(given.pop, ("codex", "runs_dir", "form", "brief"))
    request = review._request(**given)
    if request.target.kind != "default":
        raise click.UsageError("The hook reviews what is pushed, and takes no other target.")
    with review._reviewing(codex) as reviewing:
        report = reviewing.prepare(request._replace(target=pushed(os.environ)), runs_dir)
        if report.result.status == "prepared":
            review._require_codex_alone(report, output["form"], output["brief"])
            folder, digest = Path(report.run_dir), report.approval_digest or ""
            report = reviewing.run(folder, digest, options.TIMEOUT_SECONDS, False, None)
        return options.finish(report, **output)


COMMANDS = [post, pre_push]
