"""Finding PEM, OpenSSH and PGP private keys, however they are quoted, indented or prefixed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from review_wave.secrets.tokens import Match

_HEADER = rb"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_HUNK = rb"(?m)^@@ -.*(?>(?:\n(?!-----[BE])[ +\\-].*)*)"
# Another block, hunk or snapshot file ends a key, and so does a marker: that key is dealt with.
# A leading `+` may be a diff's, so it is never part of a run. JSON may escape `/` and `+`.
_PIECE = (
    rb"(?P<end>-----END )|(?P<other>-----BEGIN |\n@@ |\n=== |\[masked )|(?P<line>\n)"
    rb"|\\(?:[nrt]|u00..)|"
    rb"(?P<run>[A-Za-z0-9/](?>(?:[A-Za-z0-9+/=]++|\\++(?:/|u002[Bb]|u003[Dd]))*))"
)
_LONG_RUN = 32
_MAX_GAP = 400  # bytes of quotes, indentation and `Comment:` lines between runs
_SHORTEST_KEY = 56
# A hunk may show only the start of a key. Less than this, with no END line, is not reported, and
# more has the fingerprint of the whole. It reaches past the fixed preamble of every key type.
_IDENTIFYING = 256


class _Body(NamedTuple):
    runs: list[tuple[int, int]]
    is_whole: bool


def private_keys(data: bytes) -> Iterator[Match]:
    if b"PRIVATE KEY" not in data:
        return
    hunks = (hunk.span() for hunk in re.finditer(_HUNK, data))
    hunk_start = hunk_end = line = searched = 0
    for header in re.finditer(_HEADER, data):
        start, end = header.span()
        line, searched = data.rfind(b"\n", searched, start) + 1 or line, start
        while hunk_end <= start:
            hunk_start, hunk_end = next(hunks, (len(data), len(data)))
        if hunk_start < line:  # one header in a diff can open both an old and a new key
            others = [sign for sign in (b"+", b"-") if not data.startswith(sign, line)]
            bodies = [_body(data, end, (other, b"\\"), hunk_end) for other in others]
        else:
            bodies = [_body(data, end, (), 0)]
        yield from dict.fromkeys(key for body in bodies if (key := _key(data, body)))


def _body(data: bytes, at: int, ignored: tuple[bytes, ...], hunk_end: int) -> _Body:
    """The base64 after a header. Within a hunk, lines that start with `ignored` do not count."""
    runs: list[tuple[int, int]] = []
    short_last = None
    limit, is_whole = at + _MAX_GAP, False
    while (piece := re.compile(_PIECE).search(data, at)) and piece.start() <= limit:
        kind, at = piece.lastgroup, piece.end()
        if kind in ("end", "other"):
            is_whole = kind == "end"
            break
        if kind == "line" and at < hunk_end and data.startswith(ignored, at):
            at = stop if (stop := data.find(b"\n", at)) >= 0 else len(data)
            limit += at - piece.start()
        elif kind == "run" and len(piece[0]) >= _LONG_RUN:
            runs.append(piece.span())
            limit, short_last = at + _MAX_GAP, None
        # What precedes a short last line may look like one: `b"`, `out.add(` or `120| `.
        elif kind == "run" and len(piece[0]) > 2 and not data.startswith((b".", b"(", b"|"), at):
            short_last = short_last or piece.span()
    return _Body([*runs, short_last] if short_last else runs, is_whole)


def _key(data: bytes, body: _Body) -> Match | None:
    text = b"".join(data[start:end] for start, end in body.runs if end - start >= _LONG_RUN)
    identity = re.sub(rb"\\u00..|[^A-Za-z0-9]", b"", text)[:_IDENTIFYING]
    if len(identity) < (_SHORTEST_KEY if body.is_whole else _IDENTIFYING):
        return None
    capitals, small = (len(re.findall(letters, identity)) for letters in (b"[A-Z]", b"[a-z]"))
    if min(capitals * 5, small * 10) < len(identity) or len(set(identity)) < 16:
        return None  # a digest, a path or a row of dummy letters
    return Match("private-key", tuple(body.runs), identity)
