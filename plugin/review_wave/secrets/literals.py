"""Finding long random-looking literals, whatever they are called.

One may be a secret, a digest or an image. None tells a reviewer more than its length and alphabet.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from review_wave.secrets.values import TERMS, is_made_up, is_syntax

# A letter, and those that often follow it in code: 94% of the pairs in four projects' words.
_FOLLOWERS = b"""
    abcdgilmnprstuvy baeilorsu cacehiklortu dadeilosu eacdefglmnpqrstvwx faefilou gaehinorsu haeiort
    iabcdefglmnoprstvz keis ladeilostuy maeimopsu nacdefgiknostuv oabcdgiklmnoprstuvw paeiloprstu qu
    racdegilmnorstuvy sacehilopstuy tacehilorstuy uabcdeilmnprst vaei waehior xept yps ze
"""
_USUAL = {(row[0], letter) for row in _FOLLOWERS.split() for letter in row[1:]}
_SHORTEST = 16
_LONG = b"a" * _SHORTEST
_BLOB = 200  # bytes; a longer run is judged by this much of it, and is never a path or a name

_SHAPE = bytes(b"a"[0] if 32 < n < 127 and n not in b"\"'`" else 32 for n in range(256))
_RUN_SHAPE = re.sub(rb"[^a]", b" ", re.sub(rb"[\w+/\\-]", b"a", bytes(range(256))))
# The letters of an escape, such as `\n` or `%3D`, are not part of the run that follows.
_RUN = re.compile(
    rb"(?:\\[a-z]|%[2-7][\dA-F]|(?<![\w+/-]))(?=[\w+/\\-]{16})"
    rb"((?>(?:[\w+/-]++|\\/)+)={0,2}+)(?!\()"
)
_PLAIN = re.compile(
    rb"(?>(?:[A-Z]?[a-z]{2,12}+(?![a-z])|[A-Z]{2,12}+(?![a-z])|[_/=-])+)"
)  # only saves time
_PART = re.compile(
    rb"(?P<hex>(?:(?<=0x)|(?<![^\W_]))(?:[\da-f]{20,}+|[\dA-F]{20,}+)(?![^\W_]))"
    rb"|(?P<uuid>(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}))|0x(?=\w{20})|[^\W_]+=*"
)
# What a path or a prefix puts beside a value, such as `v1/` or `sk_`.
_AFFIX = rb"[a-z]{1,4}\d?|\d+"
_ALPHABETS = {
    "hex": rb"(?i)[\da-f]+",
    "uuid": rb"(?i)[\da-f-]{36}",
    "base32": rb"[A-Z2-7]+=*",
    "alphanumeric": rb"[^\W_]+",
    "base64": rb"[A-Za-z\d+/\\]+=*",
    "base64url": rb"[\w-]+=*",
    "ascii": rb".+",
}


def literals(data: bytes) -> Iterator[tuple[int, int, str]]:
    """The start and end of each, in order, and a description such as `32-char-hex`."""
    shape, runs, end = data.translate(_SHAPE) + b" ", data.translate(_RUN_SHAPE), 0
    while (start := shape.find(_LONG, end)) >= 0:
        end = shape.find(b" ", start)
        is_string = data[start - 1 : start] == data[end : end + 1] in (b'"', b"'")
        if is_string and _is_generated_password(data[start:end]):
            spans: Iterable[tuple[int, int]] = [(start, end)]
        else:
            spans = _spans(data, start, end) if runs.find(_LONG, start, end) >= 0 else ()
        for first, last in spans:
            text = data[first:last]
            name = next(name for name, whole in _ALPHABETS.items() if re.fullmatch(whole, text))
            yield first, last, f"{len(text)}-char-{name}"


def is_noise(text: bytes, shortest: int = 10) -> bool:
    """Whether few neighbouring characters are like those of a word. A number counts as one."""
    text = re.sub(rb"\d+", b"0", re.sub(TERMS, b"term", text))
    words = re.findall(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)
    usual = sum(pair in _USUAL for word in words for pair in pairwise(word.lower()))
    return len(text) >= shortest and usual < 0.4 * (len(text) - 1)


def _spans(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The values in a stretch that has no space and no quote."""
    for run in _RUN.finditer(data, start, end):
        head = run[1][:_BLOB]
        is_base64 = len(head) == _BLOB or re.search(rb"\+|=$", head)
        if data.endswith(b";base64,", 0, run.start(1)) or (
            is_base64 and not re.search(rb"[_-]", head) and is_noise(head) and _is_varied(head[:64])
        ):
            yield run.span(1)
        elif not _PLAIN.fullmatch(head):
            yield from _within(data, *run.span(1))


def _within(data: bytes, start: int, end: int) -> Iterator[tuple[int, int]]:
    """The values in a run that may be a path or a name, without its words."""
    for kind, group in groupby(_PART.finditer(data, start, end), _kind):
        parts = list(group)
        if kind == "value":
            yield from (p.span() for p in parts if _is_varied(p[0]))
        elif kind == "other" and any(is_noise(p[0]) and _is_varied(p[0]) for p in parts):
            inner = [p for p in parts if not re.fullmatch(_AFFIX, p[0])]
            if inner[-1].end() - inner[0].start() >= _SHORTEST:
                yield inner[0].start(), inner[-1].end()


def _kind(part: re.Match[bytes]) -> str:
    if part.lastgroup:
        return "value"
    is_word = re.fullmatch(rb"[A-Z]?[a-z]{4,}|[A-Z]{6,}", part[0]) and not is_noise(part[0], 0)
    return "word" if is_word else "other"


def _is_varied(text: bytes) -> bool:
    """Whether this is no number, bit mask, alphabet or placeholder."""
    return len(set(text)) >= 8 and not (text.isdigit() or is_made_up(text) or text[:2] == b"0x")


def _is_generated_password(text: bytes) -> bool:
    """Whether a string mixes letters, digits and symbols as no pattern, format or address does."""
    return (
        bool(re.fullmatch(rb"(?=.*[!#$^&*?~@])[^/\\]{16,128}", text))
        and not re.search(rb"#[\da-fA-F]{6}|%[\dA-F]{2}.*%[\dA-F]{2}|\w:\w+:\w", text)
        and len(re.findall(rb"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])", text)) * 8 >= len(text)
        and is_noise(text)
        and _is_varied(text)
        and not is_syntax(text)
    )
