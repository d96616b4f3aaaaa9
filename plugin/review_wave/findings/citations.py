"""Looking a finding's quoted line up in the frozen code. Pure, given the files."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from review_wave.records.fields import Side
from review_wave.records.review import Citation, CitationState, CodeLine

# Reads many files of one side at once, as masked lines.
Files = Callable[[Side, set[str]], Mapping[str, Sequence[str]]]

AROUND = 2
LINE_CHARACTERS = 300
# A shorter quote proves nothing unless it is a whole line: the cited one, or the only such.
_TELLING = 8
_SIDES: tuple[Side, ...] = ("new", "old")


def parse(citation: str) -> tuple[str, int, str] | None:
    """The path, line and quote of `path:line: quote`, with the liberties that models take."""
    found = re.match(r"(.{1,1000}?):(\d{1,9})(?:[-:]\d+)?`?(?::|\s|$)", citation.strip(), re.DOTALL)
    if not found:
        return None
    quote = citation.strip()[found.end() :].strip().partition("\n")[0]
    return found[1].strip('`"').removeprefix("./"), int(found[2]), quote


def check(citations: Iterable[str], read: Files) -> dict[str, Citation]:
    claims = {text: parse(text) for text in citations}
    checked = {
        text: Citation(
            state="unverified", path=claim[0] if claim else None, line=claim[1] if claim else None
        )
        for text, claim in claims.items()
    }
    wanted = {name for claim in claims.values() if claim for name in _spellings(claim[0])}
    contents = {side: read(side, wanted) if wanted else {} for side in _SIDES}
    squeezed = {
        (side, path): [squeeze(line) for line in lines]
        for side in _SIDES
        for path, lines in contents[side].items()
    }
    for text, claim in claims.items():
        if claim and (place := _place(squeezed, *claim)):
            side, path, number = place
            state: CitationState = "exact" if number == claim[1] else "moved"
            excerpt = excerpt_at(contents[side][path], number)
            checked[text] = Citation(
                state=state, path=path, line=number, side=side, excerpt=excerpt
            )
    return checked


def _place(
    files: Mapping[tuple[Side, str], list[str]], cited: str, line: int, quote: str
) -> tuple[Side, str, int] | None:
    """Find a quote on the new side, unless it is the cited old line and a copy of that is gone."""
    found = []
    for side in _SIDES:
        path = next((name for name in _spellings(cited) if (side, name) in files), None)
        number = path and _locate(files[side, path], line, quote)
        if path and not number and path.endswith(".ipynb"):
            number = _locate(list(map(_cell_line, files[side, path])), line, quote)
        if path and number:
            found.append((side, path, number))
    if len(found) == len(_SIDES) and found[0][2] != line == found[1][2]:
        new, old = (files[side, path] for side, path, _ in found)
        if old.count(old[line - 1]) > new.count(old[line - 1]):
            return found[1]
    return next(iter(found), None)


def excerpt_at(lines: Sequence[str], number: int) -> tuple[CodeLine, ...]:
    numbers = range(max(1, number - AROUND), min(len(lines), number + AROUND) + 1)
    return tuple(
        CodeLine(number=n, text=lines[n - 1].removesuffix("\r")[:LINE_CHARACTERS]) for n in numbers
    )


def squeeze(text: str) -> str:
    return " ".join(text.removeprefix("\ufeff").split())


def _cell_line(line: str) -> str:
    """Give the code in a notebook's line, which holds it as a JSON string."""
    with suppress(ValueError):
        return squeeze(json.loads(line.removesuffix(","))) if line.startswith('"') else line
    return line


def _spellings(path: str) -> list[str]:
    return [path, path[2:]] if path.startswith(("a/", "b/")) else [path]


def _locate(lines: list[str], cited: int, quote: str) -> int | None:
    forms = [quote]
    if len(quote) > 2 and quote[0] == quote[-1] and quote[0] in "`\"'":
        forms += [quote[1:-1], quote[1:-1].replace('\\"', '"')]
    forms += [re.sub(r"^([+-]?\d+\||[+-])", "", form) for form in forms]
    forms = [form for form in dict.fromkeys(map(squeeze, forms)) if form]
    here = lines[cited - 1] if 0 < cited <= len(lines) else ""
    if any(form == here or (len(form) >= _TELLING and form in here) for form in forms):
        return cited
    for form in forms:
        is_telling = len(form) >= _TELLING
        found = [
            n for n, text in enumerate(lines, 1) if form in text and (is_telling or form == text)
        ]
        if found and (is_telling or len(found) == 1):
            return min(found, key=lambda number: abs(number - cited))
    return None
