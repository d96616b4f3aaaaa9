"""Replacing each secret with a marker, line numbers intact.

Given a key, a marker ends in a tag that is equal for equal values. The key stays on the machine,
so a tag confirms no guess, as long as no text that a model wrote is masked with that key.
"""

import hmac
import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from review_wave.secrets.keys import private_keys
from review_wave.secrets.literals import literals
from review_wave.secrets.named import named_values
from review_wave.secrets.tokens import UNCERTAIN, Match, fingerprint, tokens, url_passwords

# A terminal's colour code. Its escape character may be raw, spelled out or lost.
_COLOUR = rb"\[(?:\d[\d;:]{0,32}[mKG]|(?<=[\x1bbB3]\[)[mK])"
_ESCAPE = rb"(?:\x1b|\\{1,4}(?:u001[bB]|x1[bB]|033|e))\Z"
_NAME_BYTES = 200


class Secret(NamedTuple):
    rule: str
    line: int
    fingerprint: str


class Screened(NamedTuple):
    data: bytes
    secrets: tuple[Secret, ...]


def screen(data: bytes, cleared: Collection[str] = (), key: bytes = b"") -> Screened:
    """Mask every secret whose fingerprint is not in `cleared`. Lines are counted by `\\n`."""
    secrets, spans = [], []
    line, counted = 1, 0
    for match in _in_name(data) if len(data) < _NAME_BYTES else _matches(data):
        if (mark := fingerprint(match.identity)) not in cleared:
            line += data.count(b"\n", counted, match.spans[0][0])
            counted = match.spans[0][0]
            secrets.append(Secret(match.rule, line, mark))
            spans += [(*span, match.rule) for span in match.spans]
    return Screened(_replaced(data, sorted(spans), key), tuple(secrets))


def with_stand_ins(screened: bytes, cleared: Collection[str] = (), key: bytes = b"") -> bytes:
    """Replace the random-looking literals that `screen` left, apart from cleared values."""
    spans = list(literals(_without_colours(screened)))
    for match in _matches(screened) if spans and cleared else ():
        for start, end in match.spans if fingerprint(match.identity) in cleared else ():
            spans = [span for span in spans if span[1] <= start or end <= span[0]]
    return _replaced(screened, spans, key)


def _matches(data: bytes) -> Iterator[Match]:
    plain = _without_colours(data)
    keys = list(private_keys(plain))
    # A line of a key may end in a keyword by chance, which would make a value of the next.
    in_keys = {start for key in keys for start, _ in key.spans}
    named = (match for match in named_values(plain) if match.spans[0][0] not in in_keys)
    matches = [*keys, *tokens(plain), *url_passwords(plain), *named]
    covered = 0
    for match in sorted(matches, key=lambda match: (match.spans[0][0], -match.spans[0][1])):
        end = match.spans[0][1]
        if end <= covered and match.rule != "private-key":
            continue  # part of another value, such as a token that is a URL's password
        if match.rule not in UNCERTAIN:  # those raise no finding, so must not hide a token
            covered = max(covered, end)
        yield match


@lru_cache(maxsize=8_192)  # A path is screened in the change, in its name and in each report.
def _in_name(data: bytes) -> list[Match]:
    return list(_matches(data))


def _replaced(data: bytes, spans: Iterable[tuple[int, int, str]], key: bytes) -> bytes:
    parts, copied = [], 0
    for start, end, name in spans:
        if end > copied:
            tag = f" #{hmac.digest(key, data[start:end], 'sha256').hex()[:6]}" if key else ""
            # No rule matches across the space, so a marker is never taken for a secret.
            parts += [data[copied:start], f"[masked {name}{tag}]".encode()]
            copied = end
    return b"".join([*parts, data[copied:]])


def _without_colours(data: bytes) -> bytes:
    """Replace each colour code with as many vertical tabs, so that positions stay."""
    parts, copied = [], 0
    for code in re.finditer(_COLOUR, data):
        start, end = code.span()
        if escape := re.compile(_ESCAPE).search(data, max(start - 9, copied), start):
            start = escape.start()
        elif not code[0][1:2].isdigit():
            continue
        parts += [data[copied:start], b"\v" * (end - start)]
        copied = end
    return b"".join([*parts, data[copied:]])


def masked(text: str, cleared: Collection[str] = (), errors: str = "surrogatepass") -> str:
    """`screen` for a name, a command or a message. `errors` is for its lone surrogates."""
    return screen(text.encode(errors=errors), cleared).data.decode(errors=errors)


def unmasked_parts(line: bytes) -> list[bytes]:
    """What lies around the markers of a masked line. Each part was in the original."""
    return re.split(rb"\[masked [a-z0-9-]+(?: #\w{6})?\]", line)
