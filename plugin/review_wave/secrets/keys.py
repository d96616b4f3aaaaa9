"""Finding PEM, OpenSSH and PGP private keys, however they are quoted, indented or prefixed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from review_wave.secrets.tokens import Match

_HEADER = rb"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
# A leading `+` may be a diff's, so it is never part of a run. JSON may escape `/` and `+`.
_PIECE = (
    rb"(?P<line>\n)|(?P<armour>-----(?:END|BEGIN) )|(?P<mask>\[masked )|\\[nrt]"
    rb"|(?P<run>[A-Za-z0-9/](?:[A-Za-z0-9+/=]++|\\+(?:/|u00))*+)(?![|(])|\w+"
)
_LONG_RUN = 32
_MAX_GAP = 400  # bytes of quotes, indentation and `Comment:` lines between runs
_SHORTEST_KEY = 56
# A hunk may show only the start of a key. Less than this, with no END line, is not reported, and
# more has the fingerprint of the whole. It reaches past the fixed preamble of every key type.
_IDENTIFYING = 256


class _Run(NamedTuple):
    sign: bytes  # the first byte of its line
    start: int
    end: int
    masked: bool = False


def private_keys(data: bytes) -> Iterator[Match]:
    if b"PRIVATE KEY" not in data:
        return
    line = searched = 0
    for header in re.finditer(_HEADER, data):
        line = data.rfind(b"\n", searched, header.start()) + 1 or line
        searched = header.start()
        sign = _sign(data, line)
        runs, closed = _body(data, header.end(), sign)
        for side in _sides(runs, sign):
            if key := _key(data, side, closed):
                yield key


def _sign(data: bytes, line: int) -> bytes:
    return b"" if data.startswith((b"-----B", b"-----E"), line) else data[line : line + 1]


def _body(data: bytes, at: int, header_sign: bytes) -> tuple[list[_Run], bool]:
    """The base64 runs after a header, and whether an END line closes them."""
    runs: list[_Run] = []
    sign, closed, started = header_sign, False, False
    for piece in re.compile(_PIECE).finditer(data, at):
        if piece.start() - at > _MAX_GAP or sign == b"@":
            break
        if piece.lastgroup == "line":
            sign = _sign(data, piece.end())
        elif piece.lastgroup == "armour":
            closed = b"END" in piece[0]
            if (header_sign, sign) != (b" ", b"-"):  # else the new side of a diff may go on
                break
        elif piece.lastgroup == "mask":
            runs.append(_Run(sign, *piece.span(), masked=True))
            at = piece.end()
        elif piece.lastgroup == "run":
            if len(piece[0]) >= _LONG_RUN:
                at, started = piece.end(), True
            if started:
                runs.append(_Run(sign, *piece.span()))
    return runs, closed


def _sides(runs: list[_Run], header_sign: bytes) -> list[list[_Run]]:
    """A diff can put an old and a new key under one header. Base64 never starts with `-`."""
    signs = [run.sign for run in runs]
    if b"-" not in signs and (header_sign, signs[:1]) != (b"-", [b"+"]):
        return [runs]
    others = [sign for sign in (b"+", b"-") if sign != header_sign]
    return [[run for run in runs if run.sign != other] for other in others]


def _key(data: bytes, runs: list[_Run], closed: bool) -> Match | None:
    long = [run for run in runs if run.end - run.start >= _LONG_RUN]
    text = b"".join(data[run.start : run.end] for run in long)
    identity = re.sub(rb"\\u00..|[^A-Za-z0-9]", b"", text)[:_IDENTIFYING]
    if len(identity) < (_SHORTEST_KEY if closed else _IDENTIFYING):
        return None
    capitals, small = (len(re.findall(letters, identity)) for letters in (b"[A-Z]", b"[a-z]"))
    if min(capitals * 5, small * 10) < len(identity) or len(set(identity)) < 16:
        return None  # a digest, a path or a row of dummy letters
    if any(run.masked for run in runs if run.start < long[-1].start):
        return None
    last = [run for run in runs if run.start > long[-1].start and _is_last_line(data, run)]
    return Match("private-key", tuple((run.start, run.end) for run in long + last[:1]), identity)


def _is_last_line(data: bytes, run: _Run) -> bool:
    """Tell the short last line of a key from the code around it, such as `b"` or `out.add(`."""
    return not run.masked and run.end - run.start > 2 and not data.startswith(b".", run.end)
