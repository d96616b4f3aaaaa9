"""What a shell offers for an argument, chosen by the name that the help gives it."""

import glob
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from review_wave import store
from review_wave.errors import ReviewWaveError
from review_wave.git.repository import Repository
from review_wave.plan.cards import installed_roles
from review_wave.result.stored_run import last_result
from review_wave.text import one_line
from review_wave.workflow.runs import entries

# Words, each with a description.
_Offers = Iterable[tuple[str, str]]
_Finder = Callable[[click.Context, str], _Offers]


def attach(command: click.Command) -> None:
    """Give completion to the arguments of a command, and of those beneath it."""
    for each in command.params:
        for pattern, (find, takes_paths) in _ARGUMENTS.items():
            if re.fullmatch(pattern, each.metavar or ""):
                each.shell_complete = partial(_complete, find, takes_paths)  # type: ignore[method-assign]
    for child in getattr(command, "commands", {}).values():
        attach(child)


def _complete(
    find: _Finder, takes_paths: bool, context: click.Context, start: str
) -> list[CompletionItem]:
    """Bash cannot offer words beside paths, and inserts a word unquoted, so it must be plain."""
    found = []
    with suppress(ReviewWaveError, OSError):
        for word, about in find(context, start):
            if word.startswith(start) and re.fullmatch(r"[\w./@+-]+", word):
                found.append(CompletionItem(word, help=one_line(about)))
    is_path = takes_paths and (not found or glob.glob(glob.escape(start) + "*"))
    return [CompletionItem(start, type="file")] if is_path else found


def _runs(context: click.Context, _: str) -> _Offers:
    found = entries(store.runs_folder(context.params.get("runs_dir")))
    return ((run.id, f"{run.status}: {run.target}") for run in found)


def _runs_and_findings(context: click.Context, start: str) -> _Offers:
    words = context.params.get("words") or ()
    yield from () if words else _runs(context, start)
    run = next((word for word in words[:1] if store.is_run_id(word) or Path(word).is_dir()), None)
    if result := last_result(store.find_run(run, context.params.get("runs_dir"))):
        yield from ((finding.id, finding.title) for finding in result.findings)


def _revisions(_: click.Context, start: str, ending: str = "") -> _Offers:
    """Offer each ref with `ending`, or after two dots as the end of a range."""
    git = Repository.discover(Path.cwd()).git()
    names = git.line("rev-parse", "--symbolic", "--branches", "--tags", "--remotes").split()
    first, dots, _last = start.rpartition("..")
    return ((first + dots + name if dots else name + ending, "") for name in ("HEAD", *names))


# For each name in the help: what finds its words, and whether it may be a path.
_ARGUMENTS: dict[str, tuple[_Finder, bool]] = {
    r"\[A\.\.B\] .*": (partial(_revisions, ending="..HEAD"), True),
    r"PATH|GLOB": (lambda *_: (), True),
    r"REF|REV": (_revisions, False),
    r"R": (lambda *_: ((role, "") for role in installed_roles()), False),
    r"\[?RUN\]?": (_runs, False),
    r"\[RUN\] \[?ID.*": (_runs_and_findings, False),
}
