"""The three scripts in shared/."""

from pathlib import Path
from typing import Any

import click

from review_wave import store
from review_wave.cli import options
from review_wave.cli.boundary import run_guarded, say_error
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.github.address import parse
from review_wave.spec import adapter, collect, lookup
from review_wave.text import one_line
from review_wave.workflow.status import report_of

_path = click.Path(path_type=Path)


@click.command()
@click.option("--plan", required=True, type=_path, help="The frozen plan.")
@click.option("--check-host", is_flag=True, help="Check input and controls; call no model.")
@click.option("--out", type=_path, help="Run the wave (paid) into a new folder beneath the plan.")
@click.option("--validate-evidence", "evidence", type=_path, help="Check evidence, offline.")
@options.codex_option
@options.timeout_option("--timeout-seconds", "The deadline.", metavar="N")
@options.cause_option
def _wave(
    plan: Path,
    check_host: bool,
    out: Path | None,
    evidence: Path | None,
    codex: str | None,
    timeout: float,
    cause: str | None,
) -> int:
    """Run one frozen plan as independent, read-only Codex reviewers.

    Prints one JSON object. Exits 0, or 2 with a stable code, the cause and the next step.
    Use --out only with the user's approval. No second turn is started, but Codex may reconnect.
    """
    if check_host + (out is not None) + (evidence is not None) != 1:
        raise click.UsageError("Give one of --check-host, --out and --validate-evidence.")

    if evidence:
        return _print(adapter.validate(plan, evidence))
    return _print(adapter.launch(plan, out, codex, timeout, cause))


def _print(outcome: dict[str, Any]) -> int:
    options.print_json(outcome)
    if outcome["status"] != "failed":
        return 0
    say_error(Stopped(outcome["code"], outcome["message"], outcome["next_step"]))
    return 2


def _wave_failed(error: ReviewWaveError) -> int:
    return _print(adapter.failed(error))


@click.command()
@click.option("--complete-run", "run", metavar="DIR", help="Verify a run; print its handoff.")
@click.option("--target", metavar="N|URL", help="Print the newest completed result of this PR.")
@click.option("--result", type=_path, help="Verify this result.json, and print its path.")
@options.runs_dir_option
def find(run: str | None, target: str | None, result: Path | None, runs_dir: Path | None) -> int:
    """Find a completed review. DIR is a run, its id, or one wave's folder.

    Exits 0 if the review is complete, whatever its verdict; 1 if it is not, or there is none;
    2 for wrong usage.
    """
    if sum(given is not None for given in (run, target, result)) != 1:
        raise click.UsageError("Give one of --complete-run, --target and --result.")

    if run is not None:
        report = report_of(store.find_run(run, runs_dir))
        options.print_report(report, "markdown", brief=True)
        return int(report.result.status != "complete")

    if result:
        click.echo(lookup.completed(result))
    elif target and parse(target):
        click.echo(lookup.newest_for(target, store.runs_folder(runs_dir)))
    else:
        raise click.UsageError("--target takes a pull request's number or URL.")
    return 0


@click.command("collect_diff.py")
@click.option(
    "--scope",
    type=click.Choice(["working-tree", "path", "commit"]),
    help="What to diff: all uncommitted work (the default), that of one path, or one commit.",
)
@click.option("--target", help="The path or commit. With --snapshot, a commit to read files from.")
@click.option("--snapshot", is_flag=True, help="Write a snapshot of --scope-path, not a diff.")
@click.option(
    "--scope-path",
    "scope_paths",
    multiple=True,
    metavar="PATH",
    help="A file or folder for the snapshot. A reviewer wave accepts files only.",
)
@click.option(
    "--repository",
    type=_path,
    default=".",
    help="The repository; paths start here. Default: the current directory.",
)
@click.option(
    "--out",
    type=_path,
    required=True,
    help="The folder for diff.patch, files.txt and coverage.json, or the snapshot's file.",
)
@click.argument("more_paths", nargs=-1, metavar="[PATH]...")
def collect_command(
    scope: str | None,
    target: str | None,
    snapshot: bool,
    scope_paths: tuple[str, ...],
    repository: Path,
    out: Path,
    more_paths: tuple[str, ...],
) -> None:
    """Write a diff or a line-numbered snapshot, with secrets masked.

    \b
    collect_diff.py --scope working-tree --out RUN
    collect_diff.py --snapshot --scope-path a.py b.py --out RUN/source.txt
    """
    paths = [*scope_paths, *more_paths]
    if snapshot != bool(paths) or (snapshot and scope):
        raise click.UsageError("--snapshot and --scope-path go together, and without --scope.")
    if not snapshot and scope != "commit" and (scope == "path") != (target is not None):
        raise click.UsageError("--scope path needs --target, and --scope working-tree takes none.")
    if scope == "path":
        paths, target = [target or ""], None
    commit = "HEAD" if scope == "commit" and target is None else target
    notes, done = collect.write(repository, commit, paths, out, as_snapshot=snapshot)
    for note in notes:
        click.echo(one_line(note), err=True)
    click.echo(one_line(done))


def local_reviewer_wave() -> None:
    run_guarded(_wave, "local_reviewer_wave.py", _wave_failed)


def find_review_report() -> None:
    run_guarded(find, "find-review-report.py", lambda error: say_error(error) and 1)


def collect_diff() -> None:
    run_guarded(collect_command, "collect_diff.py")
