"""The command line of benchmarks/accuracy."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import click

from accuracy_bench import branch, cases, pool, tables, trials
from accuracy_bench.cases import Case
from accuracy_bench.model import BYTES_PER_TOKEN, DAY, scratch_codex
from accuracy_bench.relay import Relay
from accuracy_bench.reviewers import Checkout, Reviewer, codex_review
from accuracy_bench.reviews import Arms, load_review
from support.environment import ROOT

T = TypeVar("T")
FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)
checkout_option = click.option(
    "--checkout", type=FOLDER, default=ROOT, help="The review-wave to run.  [default: this one]"
)
cases_option = click.option(
    "--cases",
    "listed",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=cases.CASES,
    callback=lambda _context, _option, path: cases.load(path),
    help="Another file of cases.",
)
mirrors_option = click.option(
    "--mirrors", default=cases.GITHUB, show_default=True, help="A repository's URL or local clone."
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Compare review-wave with `codex review` on commits whose bugs were later fixed.

    `run` saves each tool's reviews as an arm. `pool` puts the claims of all arms into blind
    packets, which judges group into defects and call real, trivial or false. `table` scores each
    arm against the real defects that any arm found, and gives its price: tokens of input, with
    cached input at a tenth. Through a relay, that is a conversation's last request plus a tenth of
    its earlier ones, at four bytes a token. With a login it is the usage that Codex reports.
    """


@main.command()
@click.argument("words", metavar="[CASE]...", nargs=-1)
@click.option("--short", is_flag=True, help="Only the short list: 12 with a bug, 2 correct.")
@click.option("--tool", type=click.Choice(["ours", "codex", "both"]), default="both")
@click.option("--results", type=FOLDER, help="Where reviews are saved. A saved one is not redone.")
@click.option("--arm", default="review-wave", help="The name under which ours are saved.")
@checkout_option
@click.option("--options", default="", help="More options for `review-wave review`, as one word.")
@click.option("--relay", "relay_folder", type=FOLDER, help="Write requests here, to be answered.")
@click.option("--first-requests", is_flag=True, help="Only weigh the first requests. Free.")
@mirrors_option
@cases_option
@click.option("--jobs", type=click.IntRange(1), default=2, help="How many reviews run at once.")
@click.option("-y", "--yes", is_flag=True, help="Spend without being asked.")
def run(
    words: tuple[str, ...],
    short: bool,
    tool: str,
    results: Path | None,
    arm: str,
    checkout: Path,
    options: str,
    relay_folder: Path | None,
    first_requests: bool,
    mirrors: str,
    listed: list[Case],
    jobs: int,
    yes: bool,
) -> None:
    """Review the cases with your own Codex login (paid), or through a relay.

    A CASE is a case's name, a repository (owner/name), a language, or a group: tuned or held-out
    (the two halves of the hard cases), correct or easy. The default is all of them.
    """
    chosen = _choose(listed, words, short)
    ours = Checkout(checkout, tuple(shlex.split(options)))
    weigh = partial(trials.first_requests, mirrors=mirrors, checkout=ours)
    if first_requests:
        sizes = _each(jobs, [partial(weigh, case) for case in chosen])
        names = [case.name for case in chosen]
        return _print(tables.first_requests(dict(sorted(zip(names, sizes, strict=True)))))
    if results is None:
        raise click.UsageError("Give --results, a folder in which to save the reviews.")
    if relay_folder and results.is_relative_to(relay_folder):
        raise click.UsageError("Keep --results outside --relay, where answerers could read them.")
    if arm == tables.BASELINE or Path(arm).name != arm or not arm.strip("."):
        raise click.UsageError(f"--arm needs a plain name other than {tables.BASELINE}.")
    reviewers: dict[str, Reviewer] = {} if tool == "codex" else {arm: ours.review}
    reviewers |= {} if tool == "ours" else {tables.BASELINE: codex_review}
    results.mkdir(parents=True, exist_ok=True)
    saved = _load(results)
    owed = [
        (case, name)
        for case in chosen
        for name in reviewers
        if case.name not in saved.get(name, {}) or saved[name][case.name].failure
    ]
    if owed and not relay_folder:
        _preview(owed, weigh, jobs)
        if not yes:
            click.confirm("Run them with your Codex login?", abort=True, err=True)

    def review(case: Case, name: str, relay: Relay | None) -> None:
        result = trials.review(case, mirrors, reviewers[name], relay)
        result.save(results / name / f"{case.name}.json")
        click.echo(f"{case.name}, {name}: {'FAILED' if result.failure else 'saved'}", err=True)

    with Relay(relay_folder) if relay_folder else nullcontext() as relay:
        _each(jobs, [partial(review, case, name, relay) for case, name in owed])
    arms = {name: reviews for name, reviews in _load(results).items() if name in reviewers}
    _print(tables.comparison(chosen, arms, {}))
    sys.exit(any(arms[name][case.name].failure for case, name in owed))


@main.command(name="branch")
@click.argument("repo", metavar="[OWNER/NAME TIP]", default=branch.USUAL[0])
@click.argument("tip", metavar="", default=branch.USUAL[1])
@click.option("--commits", type=click.IntRange(1, cases.HISTORY - 1), default=10, show_default=True)
@click.option("--arm", "arms", type=click.Choice(branch.ARMS), multiple=True, help="Only this arm.")
@click.option("--relay", "relay_folder", type=FOLDER, help="Write requests here, to be answered.")
@checkout_option
@mirrors_option
def replay_branch(
    repo: str,
    tip: str,
    commits: int,
    arms: tuple[str, ...],
    relay_folder: Path | None,
    checkout: Path,
    mirrors: str,
) -> None:
    """Price `watch` against `codex review`, on the commits up to TIP (a whole id) as they land.

    Without --relay it is free: a scripted model answers at once, and `codex review` is charged for
    reading the diff once. With it, the findings that `watch` and one whole review end with follow.
    """
    case, ours = Case(repo=repo, commit=tip, language=""), Checkout(checkout)
    chosen = arms or tuple(branch.ARMS)
    with Relay(relay_folder) if relay_folder else nullcontext() as relay:
        tasks = [partial(branch.review, a, case, commits, mirrors, ours, relay) for a in chosen]
        reviews = _each(len(tasks) if relay else 1, tasks)
    _print(branch.table(dict(zip(chosen, reviews, strict=True))))


@main.command(name="pool")
@click.argument("results", type=FOLDER)
@click.argument("folder", metavar="DIR", type=FOLDER)
@mirrors_option
@cases_option
def write_packets(results: Path, folder: Path, mirrors: str, listed: list[Case]) -> None:
    """Write to DIR one blind packet for each case, with the claims of every arm in RESULTS.

    A judge, model or person, reads CASE.md and writes CASE.json as it says. After a new arm, pool
    again: judgements are kept, and each packet lists only the new claims beside the known defects.
    """
    if folder.is_relative_to(results) or results.is_relative_to(folder):
        raise click.UsageError("Keep DIR and RESULTS apart, so that judges do not see the arms.")
    arms = _load(results)
    if not arms:
        raise click.UsageError(f"{results} holds no saved review.")
    folder.mkdir(parents=True, exist_ok=True)
    waiting = 0
    for case in listed:
        found = [f for arm in arms.values() if case.name in arm for f in arm[case.name].findings]
        if found and (new := pool.write_packet(folder, case, case.source(mirrors), found)):
            click.echo(f"{folder / case.name}.md: {new} to judge")
            waiting += new
    click.echo(f"Claims to judge: {waiting}.")


@main.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.argument("names", metavar="[CASE]...", nargs=-1)
def check(folder: Path, names: tuple[str, ...]) -> None:
    """Check that the judges' files in DIR are well formed, and that they judge every claim."""
    chosen = names or sorted(path.stem for path in folder.glob("*.md"))
    if not chosen:
        raise click.UsageError(f"{folder} holds no packet.")
    owed = {name: claims for name in chosen if (claims := pool.unjudged(folder, name))}
    if owed:
        lines = (f"{folder / name}.json does not judge {', '.join(owed[name])}." for name in owed)
        raise click.ClickException("\n".join(lines))
    click.echo("Every claim is judged.")


@main.command()
@click.argument("results", type=FOLDER)
@click.argument("names", metavar="[ARM]...", nargs=-1)
@click.option("--pool", "folder", type=FOLDER, help="The judged packets, to score by meaning.")
@click.option(
    "--first",
    metavar="ARM",
    multiple=True,
    help="Add ARM:first, with the findings of its first role and its first conversation's price.",
)
@click.option("--only", metavar="CASE", multiple=True, help="Only this case or group, as in `run`.")
@click.option("--findings", is_flag=True, help="Print each finding, miss and failure instead.")
@cases_option
def table(
    results: Path,
    names: tuple[str, ...],
    folder: Path | None,
    first: tuple[str, ...],
    only: tuple[str, ...],
    findings: bool,
    listed: list[Case],
) -> None:
    """Compare the arms that are saved in RESULTS, for each group of cases.

    A finding fails a review of ours at its threshold, and one of `codex review` at P0 or P1.
    """
    saved, chosen = _load(results), _choose(listed, only, short=False)
    if not saved or not {*names, *first} <= set(saved):
        raise click.UsageError(f"The arms in {results} are: {', '.join(saved) or 'none'}.")
    if folder and not folder.is_dir():
        raise click.UsageError(f"There is no folder {folder}. Write it with `pool`.")
    arms = {name: saved[name] for name in names or saved}
    for name in first:
        arms[f"{name}:first"] = {case: r.first_reviewer() for case, r in saved[name].items()}
    judged = {case.name: pool.judged(folder, case.name) for case in chosen} if folder else {}
    _print((tables.findings if findings else tables.comparison)(chosen, arms, judged))


@main.command(context_settings={"allow_interspersed_args": False})
@checkout_option
@click.argument("folder", type=FOLDER)
@click.argument("command", nargs=-1, required=True)
def relay(checkout: Path, folder: Path, command: tuple[str, ...]) -> None:
    """Run any command here, with its requests relayed through FOLDER.

    For example: relay FOLDER review-wave review --yes
    """
    ours, argv = Checkout(checkout), list(command)
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as home,
        Relay(folder) as opened,
        opened.model(os.getcwd()) as model,
        scratch_codex(Path(home).resolve(), model) as (env, traffic),
    ):
        env |= ours.env | {"PATH": os.pathsep.join([env["PATH"], str(ours.launcher.parent)])}
        if argv[0] == "review-wave":
            argv[0] = str(ours.launcher)
            usage = subprocess.run([*argv[:2], "--help"], env=env, capture_output=True).stdout
            argv[2:2] = ["--timeout", str(DAY)] if b"--timeout SECONDS" in usage else []
        try:
            code = subprocess.run(argv, env=env).returncode
        except OSError as error:
            raise click.ClickException(f"cannot run {argv[0]}: {error.strerror}") from None
    for usage in traffic.conversations:
        figures = f"requests {usage.requests}, price {usage.price:,.0f}, output {usage.output:,}"
        click.echo(f"Relayed a conversation: {figures}.", err=True)
    sys.exit(code)


def _choose(listed: list[Case], words: tuple[str, ...], short: bool) -> list[Case]:
    listed = [case for case in listed if case.short or not short]
    labels = {case: {case.name, case.repo, case.language, case.group} for case in listed}
    known = sorted(set().union(*labels.values()))
    if not listed or not set(words) <= set(known):
        raise click.UsageError(f"No such case. Choose from: {', '.join(known) or 'none'}.")
    return [case for case in listed if not words or labels[case] & set(words)]


def _preview(
    owed: list[tuple[Case, str]], weigh: Callable[[Case], tuple[int, int]], jobs: int
) -> None:
    click.echo("Weighing the first requests, which costs nothing...", err=True)
    chosen = list(dict.fromkeys(case for case, _ in owed))
    sizes = dict(zip(chosen, _each(jobs, [partial(weigh, case) for case in chosen]), strict=True))
    least = sum(sizes[case][name == tables.BASELINE] for case, name in owed) // BYTES_PER_TOKEN
    click.echo(
        f"{len(owed)} reviews will send at least about {least:,} tokens. Each tool call sends its "
        "conversation again, so expect several times as many.",
        err=True,
    )


def _each(jobs: int, tasks: list[Callable[[], T]]) -> list[T]:
    """Run the tasks side by side. After an error or Ctrl-C, no further one starts."""
    with ThreadPoolExecutor(jobs) as workers:
        return list(workers.map(lambda task: task(), tasks))


def _load(results: Path) -> Arms:
    arms: Arms = {}
    for path in sorted(results.glob("*/*.json")):
        try:
            arms.setdefault(path.parent.name, {})[path.stem] = load_review(path)
        except (KeyError, TypeError, ValueError):
            raise click.ClickException(f"{path} is not a saved review.") from None
    return arms


def _print(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))


main(prog_name="benchmarks/accuracy")
