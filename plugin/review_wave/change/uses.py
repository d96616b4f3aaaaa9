"""Where the names that a change touches are used, tested and defined: a reviewer's first search."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import NamedTuple

from review_wave.change import Rules
from review_wave.change.excerpt import Excerpt
from review_wave.change.kinds import kind_of
from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.skips import matcher
from review_wave.change.snapshot import split_lines
from review_wave.change.text import ESCAPES, decode, has_unreadable_bytes
from review_wave.git.context import mentions
from review_wave.git.objects import Reader, Trees
from review_wave.git.process import spelled
from review_wave.secrets import masked

NAMES = 12
PLACES = 4
LINE_CHARACTERS = 110
# A name with more lines than this is too common for a few of them to tell anything.
_COMMON = 80
_LONG_LINE = 300
_MOST_HITS = 50_000

_COMMENT = re.compile(r"\s*(?://|/\*|[*#] )")
_IMPORT = re.compile(r"\s*(?:import|from|use|using) ")
_NAME = r"([^\W\d]\w{2,})"
_DEFINITION = re.compile(
    r"\s*(?:[a-z]+(?:\(\w+\))? )*?(?:def|fn|func?|function|class|struct|enum|trait|interface|type)"
    rf" (?:\([^()]*\) |self\.)?{_NAME}"
    # A constant or variable at the top level.
    rf"|(?:[a-z]+ )*(?:const |let |var |#define ){_NAME}|([A-Z_][A-Z0-9_]{{2,}})(?::[^=]+)? = "
    # A function or method that has no keyword, as in C, Java and JavaScript.
    r"|(?!\s*(?:if|for|while|switch|catch|return|else|new|await|throw|with|elif|assert|match)\b)"
    rf"(?:(?:\w[\w:<>,\[\]?]* [ *&]*)+|\s+(?=[^()]*\([^()]*\)[^()]*\{{\s*$)(?:\S+ )*?|"
    rf"\s+(?:public|private|protected) (?:[^\s=]+ )*?){_NAME}\([^;]*$"
)


class Uses(NamedTuple):
    """Masked lines about one name, and the changed file that the name was taken from."""

    path: str
    text: str


class _Hit(NamedTuple):
    path: str
    line: int
    is_import: bool


def find_uses(
    shown: Mapping[str, Excerpt], trees: Trees, rules: Rules, reviewed: Collection[str]
) -> list[Uses]:
    """List the uses of what changed, then the definitions that it calls.

    Nothing is quoted from a file that is sensitive, excluded, or changed and not `reviewed`.
    """
    changed, called = _names(shown)
    if not (names := changed | called):
        return []
    redactor, cleared = Redactor(trees), rules.cleared
    is_excluded = matcher([*rules.skip, *rules.exclude], "skip")
    left_out = {item.path for item in redactor.differences}.difference(reviewed)
    hits: dict[str, list[_Hit]] = {name: [] for name in names}
    for path, line, text in islice(mentions(trees.git, trees.new, list(names)), _MOST_HITS):
        if len(text) > _LONG_LINE or kind_of(path) in ("changelog", "data") or _COMMENT.match(text):
            continue
        for name in names.keys() & re.findall(r"\w+", text):
            if name in changed or (kind_of(path) == "code" and name == _defined(text)):
                hits[name].append(_Hit(path, line, bool(_IMPORT.match(text))))

    def is_news(hit: _Hit) -> bool:
        spans = shown[hit.path].spans if hit.path in shown else ()
        is_hidden = redactor.withheld(hit.path) or masked(hit.path, cleared) != hit.path
        is_sent = any(first <= hit.line <= last for first, last in spans)
        return not (is_sent or is_hidden or hit.path in left_out or is_excluded(hit.path))

    news = {
        name: _nearest_first(list(filter(is_news, found)), names[name])
        for name, found in hits.items()
        if len(found) <= (_COMMON if name in changed else 2)
    }
    with Reader(trees.git) as reader:
        raw = reader.files(trees.new, {h.path for found in news.values() for h in found[:PLACES]})
        texts = masked_files(reader, redactor, "new", raw, cleared)
    lines = {path: split_lines(decode(text)) for path, text in texts.items()}
    notes = {path: f" [{ESCAPES}]" * has_unreadable_bytes(data) for path, data in raw.items()}
    uses = []
    for name, found in news.items():
        quoted = [(h, lines[h.path][h.line - 1].strip()) for h in found[:PLACES] if h.path in lines]
        # Git matched the raw line, so a line is left out if the name is in its masked part.
        if places := [
            f" {spelled(hit.path)}:{hit.line}: {text[:LINE_CHARACTERS]}{notes[hit.path]}\n"
            for hit, text in quoted
            if name in text
        ]:
            more = " (and elsewhere)" if len(found) > PLACES else ""
            uses.append(Uses(names[name], f"{name}{more}\n{''.join(places)}"))
    return uses


def _names(shown: Mapping[str, Excerpt]) -> tuple[dict[str, str], dict[str, str]]:
    """The names whose definitions changed, and those that added lines call, each with its file."""
    changed: dict[str, str] = {}
    called: dict[str, str] = {}
    code = {path: excerpt for path, excerpt in shown.items() if kind_of(path) == "code"}
    # What was removed or altered can break its users. What is new has few users yet.
    for defining in (partial(_edited, sign="-"), _enclosing, partial(_edited, sign="+")):
        for path, excerpt in code.items():
            for name in filter(None, map(_defined, defining(excerpt))):
                if not name.startswith("__"):
                    changed.setdefault(name, path)
    for path, excerpt in code.items():
        for text in _edited(excerpt, "+"):
            for name in re.findall(r"\b([^\W\d]\w{4,})\(", text):
                if name not in changed:
                    called.setdefault(name, path)
    return dict(islice(changed.items(), NAMES)), dict(islice(called.items(), NAMES))


def _edited(excerpt: Excerpt, sign: str) -> Iterator[str]:
    return (row.text for row in excerpt.edits if row.sign == sign and len(row.text) <= _LONG_LINE)


def _enclosing(excerpt: Excerpt) -> Iterator[str]:
    """The innermost definition around each run of edits."""
    for openers in excerpt.blocks:
        yield from [line for line in openers if _defined(line)][-1:]


def _defined(line: str) -> str | None:
    found = _DEFINITION.match(line[:_LONG_LINE])
    return found[found.lastindex or 0] if found else None


def _nearest_first(hits: list[_Hit], origin: str) -> list[_Hit]:
    """Order the hits so that the first few hold callers in several near files, and one test."""
    hits.sort(key=lambda h: (h.is_import, -len(posixpath.commonprefix([h.path, origin]))))
    seen: Counter[str] = Counter()
    ranks = {}
    for hit in hits:
        is_code = kind_of(hit.path) == "code"
        group = hit.path if is_code else kind_of(hit.path)
        ranks[hit] = hit.is_import, seen[group] * (1 if is_code else PLACES)
        seen[group] += 1
    return sorted(hits, key=ranks.__getitem__)
