"""The whole change as numbered rows, with each finding beside the line that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from review_wave import digest, files, limits, store
from review_wave.change.read import read_again
from review_wave.errors import BadInput, ReviewWaveError
from review_wave.git.diff import Row, new_names, walk
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Trees
from review_wave.git.process import from_git
from review_wave.records.result import Report
from review_wave.records.run import Wave
from review_wave.report.findings import Card
from review_wave.secrets import screen
from review_wave.text import inert


class Stretch(NamedTuple):
    """Rows, and the findings that cite the last of them."""

    rows: Sequence[Row]
    cards: Sequence[Card]


class FileDiff(NamedTuple):
    path: str
    added: int
    removed: int
    stretches: Sequence[Stretch]
    # All of the file's findings, and those of them whose line is not among its rows.
    cards: Sequence[Card]
    outside: Sequence[Card]
    # If a second look found it edited, the numbers of the lines that the edits wrote.
    fresh: set[int] | None


class Diffs(NamedTuple):
    # Those with the worst findings first.
    files: Sequence[FileDiff]
    # Findings in no changed file.
    elsewhere: Sequence[Card]
    # Why a part of the change is not shown, a sentence each.
    problems: Sequence[str]


def read(report: Report, ranked: Sequence[Card]) -> Diffs:
    rows: dict[str, list[Row]] = defaultdict(list)
    problems, fresh = [], {}
    for wave in report.run.waves:
        try:
            earlier = set(rows)  # With --thorough, a file can be in two waves.
            for path, more in parse(_stored(report, wave), wave.files):
                rows[path] += more if path not in earlier else ()
        except BadInput as error:
            problems.append(f"The diff of wave {wave.number} is not shown ({error.code}).")
    # A second look's own waves hold only the latest edits, and a reused review has none.
    if report.run.carried or (report.run.files and not report.run.waves):
        fresh = {path: {r.new for r in rows[path] if r.new and r.sign == "+"} for path in rows}
        try:
            rows = _from_trees(report)
        except (ReviewWaveError, OSError):
            left = "only the edits since the earlier run are" if rows else "the change is not"
            problems.append(f"Git no longer has the frozen trees, so {left} shown.")
    cited: dict[str | None, list[Card]] = defaultdict(list)
    for card in ranked:
        cited[card.finding.path].append(card)
    rank = {id(card): place for place, card in enumerate(ranked)}
    shown = [_annotate(path, each, cited[path], fresh.get(path)) for path, each in rows.items()]
    shown.sort(key=lambda f: rank[id(f.cards[0])] if f.cards else len(rank))
    return Diffs(shown, [card for card in ranked if card.finding.path not in rows], problems)


def parse(patch: str, paths: Sequence[str]) -> Iterator[tuple[str, list[Row]]]:
    """Give each file's rows, inert. A file that is not among `paths` goes by its header."""
    names = {f"b/{path}": path for path in paths}
    for section in filter(None, re.split(r"(?:^|\n)diff --git ", patch.removesuffix("\n"))):
        header, *lines = section.split("\n")
        endings = map(_unquote, new_names(header))
        rows = walk(inert(line.removesuffix("\r")) for line in lines)
        kept = [r for r in rows if r.sign or not r.text.startswith(("--- ", "+++ ", "index "))]
        yield next((names[end] for end in endings if end in names), header), kept


def _unquote(name: str) -> str:
    """Undo git's quoting, which spells a name's bytes as C does."""
    if not name.startswith('"'):
        return name
    spelled = name[1:-1].encode().decode("unicode_escape", "replace")
    return from_git(spelled.encode("latin-1", "replace"))


def _stored(report: Report, wave: Wave) -> str:
    path = files.beneath(Path(report.run_dir), f"{wave.folder}/{wave.diff_path}")
    if digest.sha256(data := files.read(path, limits.RUN_RECORD)) != wave.diff_sha256:
        raise BadInput("diff-changed", "These are not the bytes that were reviewed.")
    # An earlier release may have stored a secret that it did not recognise.
    return screen(data, report.run.cleared_secrets).data.decode(errors="replace")


def _from_trees(report: Report) -> dict[str, list[Row]]:
    run, objects = report.run, Path(report.run_dir, store.OBJECTS)
    old, new = run.target.old_tree or "", run.target.new_tree or ""
    frozen = Frozen(Trees(Path(run.git_dir or objects), objects, old, new), paths=run.target.paths)
    rows: dict[str, list[Row]] = defaultdict(list)
    for file in read_again(frozen, run):
        for _, more in parse(file.patch.decode(), [file.path]):
            rows[file.path] += more
    return rows


def _annotate(path: str, rows: list[Row], cards: list[Card], fresh: set[int] | None) -> FileDiff:
    waiting: dict[tuple[str, int | None], list[Card]] = defaultdict(list)
    for card in cards:
        if card.finding.line and card.finding.citation != "unverified":
            waiting[card.finding.side, card.finding.line].append(card)
    stretches, start = [], 0
    for end, row in enumerate(rows, 1):
        here = [*waiting.pop(("old", row.old), ()), *waiting.pop(("new", row.new), ())]
        here = [card for card in here if _quotes(card, row)]
        if here or end == len(rows):
            stretches.append(Stretch(rows[start:end], here))
            start = end
    signs = [row.sign for row in rows]
    placed = {id(card) for stretch in stretches for card in stretch.cards}
    outside = [card for card in cards if id(card) not in placed]
    return FileDiff(path, signs.count("+"), signs.count("-"), stretches, cards, outside, fresh)


def _quotes(card: Card, row: Row) -> bool:
    """A finding from an earlier run may have the number of a line that now holds other code."""
    cited = (line.text for line in card.code if line.number == card.finding.line)
    return all(_start(inert(text.removesuffix("\r"))) == _start(row.text) for text in cited)


def _start(line: str) -> str:
    """Enough of a line to know it by. An excerpt may cut a long one, or drop a byte-order mark."""
    return line.removeprefix(inert("\ufeff"))[:100].strip()
