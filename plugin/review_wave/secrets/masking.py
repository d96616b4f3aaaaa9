"""Replacing each secret with a marker, line numbers intact."""

import re
from collections.abc import Collection
from typing import NamedTuple

from review_wave.secrets.keys import private_keys
from review_wave.secrets.tokens import SAMPLE_PASSWORD, fingerprint, tokens, url_passwords


class Secret(NamedTuple):
    rule: str
    line: int
    fingerprint: str


class Screened(NamedTuple):
    data: bytes
    secrets: tuple[Secret, ...]


def screen(data: bytes, cleared: Collection[str] = ()) -> Screened:
    """Mask every secret whose fingerprint is not in `cleared`. Lines are counted by `\\n`."""
    matches = [*private_keys(data), *tokens(data), *url_passwords(data)]
    matches.sort(key=lambda match: (match.spans[0][0], -match.spans[0][1]))
    secrets, spans = [], []
    line, counted, covered = 1, 0, 0
    for match in matches:
        start, end = match.spans[0]
        if end <= covered and match.rule != "private-key":
            continue  # part of another value, such as a token that is a URL's password
        if match.rule != SAMPLE_PASSWORD:  # which raises no finding, so must not hide a token
            covered = max(covered, end)
        if (mark := fingerprint(match.identity)) not in cleared:
            line += data.count(b"\n", counted, start)
            counted = start
            secrets.append(Secret(match.rule, line, mark))
            spans += [(*span, match.rule) for span in match.spans]
    parts, copied = [], 0
    for start, end, rule in sorted(spans):
        if end > copied:
            # No rule matches across the space, so a marker is never taken for a secret.
            parts += [data[copied:start], f"[masked {rule}]".encode()]
            copied = end
    return Screened(b"".join([*parts, data[copied:]]), tuple(secrets))


def masked(text: str, cleared: Collection[str] = (), errors: str = "surrogatepass") -> str:
    """`screen` for a name, a command or a message. `errors` is for its lone surrogates."""
    return screen(text.encode(errors=errors), cleared).data.decode(errors=errors)


def unmasked_parts(line: bytes) -> list[bytes]:
    """What lies around the markers of a masked line. Each part was in the original."""
    return re.split(rb"\[masked [a-z0-9-]+\]", line)
