"""The three scripts in shared/."""

from pathlib import Path
from typing import Any

import click

from review_wave import store
from review_wave.cli import collect, options
from review_wave.cli.boundary import run_guarded, say_error
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.github.address import parse
from review_wave.workflow import adapter, lookup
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
    Use --out only with the user's approval. Nothing is ever retried.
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


def local_reviewer_wave() -> None:
    run_guarded(_wave, "local_reviewer_wave.py", _wave_failed)


def find_review_report() -> None:
    run_guarded(find, "find-review-report.py", lambda error: say_error(error) and 1)


def collect_diff() -> None:

    run_guarded(collect.command, "collect_diff.py")
