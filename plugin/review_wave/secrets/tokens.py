"""Finding provider tokens and passwords in URLs."""

import base64
import json
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import NamedTuple

from review_wave.digest import sha256
from review_wave.secrets.formats import (
    FORMATS,
    MADE_UP,
    PASSWORD_WORDS,
    PUBLISHED,
    REST,
    TEMPLATE,
    UNPREFIXED,
    Format,
)
from review_wave.secrets.literals import is_noise

SAMPLE_PASSWORD = "sample-password"  # of one or two letters, or for no other machine
ANONYMOUS_JWT = "anonymous-json-web-token"
NAMED_VALUE = "named-value"
# What these rules find may well be no live secret. It is masked and reported, and fails no review.
# The three letters that start a crates.io token also turn up by chance in base64.
UNCERTAIN = (SAMPLE_PASSWORD, NAMED_VALUE, "crates-token")

_STARTS = [(start.encode(), form) for form in FORMATS for start in form.starts.split()]
_SHAPE = b"".join(b"a" if bytes([n]).isalnum() or n in b"_-+/" else b" " for n in range(256))
_BASE64 = (string.ascii_letters + string.digits + "+/").encode()
_LONG_WORD = b"a" * 20  # every token holds a word this long,
_LEAD = 56  # and its literal begins at most this far before that word
_ESCAPE = r"(?:\\(?:.|x~~|u~{4})|%~~|/bot)\Z"  # Telegram's URLs put `bot` before the token
# The password ends at the last `@` that could still come before a host.
_USER_INFO = rb"""([^\s:/?#"'`<>\\]*+):([^\s/"`<>\\@]++(?>(?:@[^\s/"`<>\\@',]*+(?=@))*))@"""
# A variable, a format field, a bracketed hint, a pattern, or a port and what follows it.
_NO_PASSWORD = TEMPLATE + (
    rb"|^[{(]|\}$|^\$(?:[A-Z\d_]+|[A-Za-z_:]+)$|^%[a-z]$|^[%\[].*[%\]]$"
    rb"|(?i:^(?:replace|change)[-_]?(?:me|this|with)(?:[-_][a-z]+)*$)"
    rb"|^[^A-Za-z\d\x80-\xff]+$|^\d{2,5}[?#,']"
)
_SAMPLE_HOST = (
    rb"(?i)(?:(?:[\w-]+\.){0,8}(?:example\.(?:com|net|org)|localhost)"
    rb"|(?:[\w-]+\.){1,8}(?:example|test|invalid)|127(?:\.\d+){3}|\[::1\])(?!\.?[\w$%{-])"
)
_SOMEBODY = rb'(?i)sub|user|name|mail|id"|role|scop|perm|admin|key|[\w-]{20}'
# In reverse order a word comes before its own beginning, so the longest is taken.
_ONLY_WORDS = rb"(?>(?:%b|[-_.])+)" % b"|".join(sorted(PASSWORD_WORDS, reverse=True))


class Match(NamedTuple):
    rule: str
    spans: tuple[tuple[int, int], ...]  # what to mask; no span holds a line break
    identity: bytes  # what the fingerprint is made from


def fingerprint(identity: bytes) -> str:
    return sha256(identity)[:12]


def password_identity(name: bytes, password: bytes) -> bytes:
    """People choose passwords, so a full digest would confirm a guess. One in 4,096 fits this."""
    return b"%b:%b" % (name, fingerprint(password)[:3].encode())


def _occurrences(data: bytes, literal: bytes) -> Iterator[int]:
    at = data.find(literal)
    while at >= 0:
        yield at
        at = data.find(literal, at + len(literal))


def tokens(data: bytes) -> Iterator[Match]:
    words = _long_words(data)
    if present := words and set(_start_finder().findall(words)):
        for start, form in _STARTS:
            if start in present:
                yield from _tokens_of(data, start, form)
    for rule, lead, middle in UNPREFIXED if words or b"~" in data else ():
        # Entra's secrets hold dots anywhere, so they alone may have no long word.
        if _compiled(middle).search(data if rule == "azure-entra-secret" else words):
            yield from _tokens_around(data, rule, lead, middle)


@cache
def _start_finder() -> re.Pattern[bytes]:
    """Finds the longest start that begins each word. Grouping by first byte makes it fast."""
    starts = sorted({start for start, _ in _STARTS}, reverse=True)
    branches = b"|".join(
        b"%b(?:%b)" % (first, b"|".join(re.escape(start[1:]) for start in group))
        for first, group in groupby(starts, lambda start: start[:1])
    )
    return re.compile(rb"[^A-Za-z0-9](?:(?<=\\)(?:.|x..|u....)|(?<=%%)..|)(?=(%b))" % branches)


def _tokens_around(data: bytes, rule: str, lead: str, middle: str) -> Iterator[Match]:
    end = 0
    for found in _compiled(middle).finditer(data):
        at = found.start()
        before = _compiled(rf"(?:{lead})\Z").search(data, max(at - _LEAD, end), at)
        if before and _starts_word(data, begin := before.start()):
            value = data[begin : found.end()]
            if not _made_up(value, value):
                end = (_compiled(REST).match(data, found.end()) or found).end()
                yield Match(rule, ((begin, end),), value)


def _long_words(data: bytes) -> bytes:
    """The small part of a text in which a token could start."""
    shape = data.translate(_SHAPE) + b" "
    parts, end = [b" "], 0
    while (start := shape.find(_LONG_WORD, end)) >= 0:
        lead = start - _LEAD
        if lead > end:
            lead = data.rfind(b"\n", lead, start) + 1 or lead
            parts.append(b" ")
        else:
            lead = end
        end = shape.find(b" ", start)
        parts.append(data[lead:end])
    return b"".join(parts) if end else b""


def _tokens_of(data: bytes, start: bytes, form: Format) -> Iterator[Match]:
    end = 0
    for at in _occurrences(data, start):
        if at < end or not _starts_word(data, at):
            continue
        if found := _compiled(form.body).match(data, at + len(start)):
            begin = found.start(1) if found.lastindex else at
            value = data[begin : found.end()]
            if not _made_up(value, found[found.lastindex or 0]):
                rest = _compiled(form.rest).match(data, found.end())
                end = (rest or found).end()
                if not _is_in_base64(data, at, end):
                    is_bare = form.rule == "json-web-token" and _is_about_nobody(value)
                    yield Match(ANONYMOUS_JWT if is_bare else form.rule, ((begin, end),), value)


def _is_about_nobody(jwt: bytes) -> bool:
    """Whether a JWT's claims name no account and no right."""
    with suppress(ValueError):
        json.loads(claims := base64.urlsafe_b64decode(jwt.split(b".")[1] + b"=="))
        return len(claims) < 100 and not re.search(_SOMEBODY, claims)
    return False


def _is_in_base64(data: bytes, start: int, end: int) -> bool:
    """Whether random base64 goes on around a token, which is then there by chance."""
    sides = data[max(start - 64, 0) : start][::-1], data[end : end + 64]
    before, after = (side[: len(side) - len(side.lstrip(_BASE64))] for side in sides)
    around = before[::-1] + after
    return len(around) >= 44 and is_noise(around) and not data[start:end].strip(_BASE64)


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.replace("~", "[A-Za-z0-9]").encode())


def _starts_word(data: bytes, at: int) -> bool:
    """The letters of an escape, such as `\\n` or `%3D`, are not part of the word that follows."""
    before = data[max(at - 6, 0) : at]
    return not before[-1:].isalnum() or bool(_compiled(_ESCAPE).search(before))


def _made_up(value: bytes, body: bytes) -> bool:
    lower = value.lower()
    return (
        len(set(body)) < 4
        or any(word in lower for word in MADE_UP)
        or value.endswith(PUBLISHED)
        # Words joined by hyphens, as in a CSS class or a package name.
        or (body.islower() and body.translate(None, b"-_").isalpha())
    )


def url_passwords(data: bytes) -> Iterator[Match]:
    for start in (b"://", rb":\/\/") if b"@" in data else ():
        for at in _occurrences(data, start):
            found = re.compile(_USER_INFO).match(data, at + len(start))
            if found and not stands_for_password(found[1], found[2]):
                is_sample = len(found[2]) < 3 or re.compile(_SAMPLE_HOST).match(data, found.end())
                rule = SAMPLE_PASSWORD if is_sample else "url-password"
                yield Match(rule, (found.span(2),), password_identity(found[1], found[2]))


def stands_for_password(user: bytes, password: bytes) -> bool:
    return bool(
        password == user
        or re.search(_NO_PASSWORD, password)
        or re.fullmatch(_ONLY_WORDS, password.lower())
    )
