"""The commands that show findings, question them, decide on them or add to them."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import IO, Any

import click

from review_wave import hosts, limits, store
from review_wave.cli import options
from review_wave.cli.review import can_ask, display
from review_wave.errors import BadInput
from review_wave.findings.showing import find_finding
from review_wave.git.repository import Repository
from review_wave.records.answer import Notes, OwnFinding, Ruling
from review_wave.records.fields import ACTIONS, TIERS, Action
from review_wave.records.result import Result
from review_wave.records.review import Finding, Route
from review_wave.report.preview import proving
from review_wave.report.wording import headline, paid_for
from review_wave.text import count, one_line, size
from review_wave.workflow import decisions
from review_wave.workflow.access import Access
from review_wave.workflow.branch_status import Checkout
from review_wave.workflow.checks import question_for
from review_wave.workflow.frozen_code import has_moved_on
from review_wave.workflow.proving import toolchain_of
from review_wave.workflow.review import Reviewing
from review_wave.workflow.status import present, report_of

_KEYS: dict[str, Action] = {"r": "reject", "m": "reject", "a": "accept", "c": "confirm"}
_NO_REASON = "No reason was given."
_QUESTION = "\n(r)eject, reject and re(m)ember, (a)ccept, (c)onfirm, (s)kip or (q)uit"


def _caller() -> str:
    return "agent" if hosts.is_called_by_agent() else "user"


_run_options = options.together(options.named_run_argument, options.runs_dir_option)
by_option = click.option(
    "--by",
    default=_caller,
    type=options.words,
    metavar="NAME",
    help="Who says so.  [default: user, or agent in an agent's shell]",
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
    """Hand in the answer to a frozen context, from a reviewer that ran on no host."""
    folder = store.find_run(reference, runs_dir)
    result = decisions.submit(folder, wave, role, route, file.read(limits.ANSWER + 1))
    acknowledge(f"The answer of {role} is recorded", result)


@click.command()
@_run_options
@options.verdict_options
def conclude(reference: str, runs_dir: Path | None, **output: Any) -> int:
    """Write the manifest, notes and result of an interrupted run or a wave planned by hand."""
    stored, result = decisions.conclude_now(store.find_run(reference, runs_dir))
    report = present(stored, result, has_moved_on(stored.folder, stored.run))
    return options.finish(report, **output)


def _record(reference: str, runs_dir: Path | None, notes: Notes, by: str) -> None:
    acknowledge_notes(notes, *decisions.record(store.find_run(reference, runs_dir), notes, by))


def acknowledge_notes(notes: Notes, added: list[Finding], result: Result) -> None:
    for finding in added:
        click.echo(one_line(f"Finding {finding.id} is recorded, citation {finding.citation}."))
    parts = ["the primary review"] if notes.primary else []
    parts += [count(len(notes.findings), "finding")] if notes.findings else []
    parts += [count(len(notes.decisions), "decision")] if notes.decisions else []
    acknowledge(f"Recorded {', '.join(parts) or 'nothing'}", result)


def acknowledge(what: str, result: Result) -> None:
    click.echo(one_line(f"{what}. The run is {result.status}, verdict {result.verdict or 'none'}."))


def _words_argument(metavar: str, required: bool = True) -> options.Decorator:
    return click.argument("words", metavar=metavar, nargs=-1, required=required)


@click.command()
@_words_argument("[RUN] [ID]", required=False)
@options.runs_dir_option
@options.verdict_options
def show(words: tuple[str, ...], runs_dir: Path | None, **output: Any) -> int:
    """Verify a run and print its report, or all that was said of one finding.

    RUN is an id or a folder; by default, the newest review that was made on this branch, even of
    a commit or a pull request. ID may be shortened.
    """
    folder, ids = _split(words, runs_dir)
    if len(ids) > 1:
        raise click.UsageError("Give one finding's ID at most.")
    report = report_of(folder)
    if not ids:
        return options.finish(report, **output)
    findings = (*report.result.findings, *report.result.not_accepted)
    options.print_finding(report, find_finding(findings, ids[0]), output["form"])
    return 0


@click.command()
@_words_argument("[RUN] [ID]...", required=False)
@click.option("--confirm", is_flag=True, help="The defect is real.")
@click.option("--reject", is_flag=True, help="It is not. It stays in the report, with the reason.")
@click.option("--accept", is_flag=True, help="It is real, but will not be fixed now.")
@click.option("--why", type=options.words, metavar="TEXT", help="The evidence.")
@click.option("--remember", is_flag=True, help="Add the rejection to the nearest REVIEW.md too.")
@by_option
@options.runs_dir_option
def resolve(
    words: tuple[str, ...],
    why: str | None,
    remember: bool,
    by: str,
    runs_dir: Path | None,
    **flags: bool,
) -> None:
    """Confirm, reject or accept findings. With no ID, go through the open ones in a terminal.

    RUN is by default the latest that has the finding. An ID may be shortened.
    """
    actions = [action for action in ACTIONS if flags[action]]
    if not (actions or words or why or remember) and can_ask():
        _triage(by, runs_dir)
        return
    folder, ids = _split(words, runs_dir)
    if len(actions) != 1 or not ids:
        raise click.UsageError("Give a finding's ID, and one of --confirm, --reject and --accept.")
    if by == "agent" and not why:
        raise click.UsageError("An agent must give its evidence with --why.")
    if remember and not (flags["reject"] and why):
        raise click.UsageError("--remember needs --reject and --why.")
    by_run = defaultdict(list)
    for id_ in ids:
        by_run[store.run_with(id_, runs_dir) if ids == words else folder].append(id_)
    for folder, own in by_run.items():
        _decide(folder, own, actions[0], why, remember, by)
        outcome = one_line(headline(report_of(folder))[0])
        click.echo(f"Recorded {count(len(own), 'decision')}.\n{outcome}.")


def _decide(
    folder: Path, ids: list[str], action: Action, why: str | None, remember: bool, by: str
) -> None:
    why = why or _NO_REASON
    notes = Notes(decisions=tuple(Ruling(finding=id_, action=action, why=why) for id_ in ids))
    _, result = decisions.record(folder, notes, by)
    for id_ in ids if remember else ():
        root, finding = Repository.discover(Path.cwd()).root, find_finding(result.findings, id_)
        path = decisions.remember(root, finding, why)
        click.echo(one_line(f"Added to {path}. Reviewers get it once it is merged."))


def _triage(by: str, runs_dir: Path | None) -> None:
    """Ask about each open finding of the branch, the gravest first."""
    checkout = Checkout(Repository.discover(Path.cwd()), runs_dir)
    raised = checkout.raised()
    with checkout.report() as report:
        # Only a review can hold a decision, and a secret may be newer than any.
        waiting = [f for f in report.result.findings if f.is_open and f.id in raised]
    for number, finding in enumerate(waiting, 1):
        click.echo(f"\n({number}/{len(waiting)})")
        options.print_finding(report, finding, "text")
        keys = click.Choice([*_KEYS, "s", "q"], case_sensitive=False)
        if (key := click.prompt(_QUESTION, "s", type=keys, show_choices=False)) == "q":
            break
        if key in _KEYS:
            usual = None if key == "m" else _NO_REASON
            why = click.prompt("Why", usual, type=click.types.FuncParamType(options.words))
            folder = store.run_with(finding.id, runs_dir)
            _decide(folder, [finding.id], _KEYS[key], why, key == "m", by)
    with Checkout(checkout.repository, runs_dir).report() as report:
        click.echo(one_line(headline(report)[0] + "."))


@click.command()
@_words_argument("[RUN] ID TEXT")
@click.option("--yes", "-y", is_flag=True, help="Approve the paid call without being asked.")
@options.prove_option
@options.timeout_option("--timeout", "The checker's deadline.")
@options.codex_option
@options.runs_dir_option
@options.format_option
def ask(
    words: tuple[str, ...],
    yes: bool,
    prove: bool,
    timeout: float,
    codex: str | None,
    runs_dir: Path | None,
    form: str,
) -> int:
    """Put a question or an objection about a finding to a fresh checker (paid)."""
    folder, rest = _split(words, runs_dir)
    if len(rest) != 2 or not 0 < len(rest[1].strip()) <= options.WORDS_CHARACTERS:
        limit = f"{options.WORDS_CHARACTERS:,} characters"
        raise click.UsageError(f"Give a finding's ID, then a question of up to {limit} in quotes.")
    if rest[1] == options.PLACEHOLDER:
        raise click.UsageError("Put your own question in place of TEXT.")
    report = report_of(folder)
    finding = find_finding(report.result.findings, rest[0])
    share = question_for(report.run, report.result, finding, rest[1])
    checker, access = share.checker, Access(codex)
    paid = paid_for(access.host(checker.host).offer().payer)
    terms = (
        f"This sends finding {finding.id}, its code and your words to {checker.model} through "
        f"{checker.host.title()}, {paid}. It may read {size(checker.look_bytes)} of other code."
    )
    toolchain = toolchain_of(folder, report.run, access) if prove else None
    if toolchain:
        terms = " ".join((terms, *proving(toolchain)))
    if report.moved_on:
        click.echo("The checker sees the code that was reviewed, without later edits.", err=True)
    if not yes:
        click.echo(one_line(terms), err=True)
        if not can_ask():
            click.echo("Nothing was sent. To approve it, add --yes.", err=True)
        if not (can_ask() and click.confirm("Ask now?", err=True)):
            return 3
    report = Reviewing(access, display).ask(folder, share, timeout, toolchain)
    options.print_finding(report, find_finding(report.result.findings, finding.id), form)
    return 0


def _split(words: tuple[str, ...], runs_dir: Path | None) -> tuple[Path, tuple[str, ...]]:
    """Give the run, and the words after it. A first word that could be a finding's id is one."""
    if not words or (re.fullmatch(r"[0-9a-f]{1,8}(-\d{1,3})?", words[0]) and not _is_run(words[0])):
        return store.run_with(words[0] if words else "", runs_dir), words
    try:
        return store.find_run(words[0], runs_dir), words[1:]
    except BadInput as error:
        if store.is_run_id(words[0]) or os.sep in words[0]:
            raise
        message = f"{words[0]!r} is neither a run nor a finding's id."
        raise BadInput(error.code, message, error.next_step) from None


def _is_run(word: str) -> bool:
    return any(Path(word, name).exists() for name in (store.RUN, "plan.json"))


COMMANDS = [show, resolve, ask, add, primary, submit, conclude]
