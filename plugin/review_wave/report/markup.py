"""Untrusted text as Markdown that GitHub shows as written: no link, image, HTML or mention."""

import re

from review_wave.text import inert, one_line

# GitHub finds mentions, references, addresses and emoji after it has undone backslash escapes,
# so only a code span disarms them.
_LIVE = r"[@`]|#\d|:/|www\.|gh-\d|:[\w+-]+:|\$"
_SPECIAL = r"[\\*\[\]<&~|#]|(?<![^\W_])_|_(?![^\W_])"


def escape(text: str) -> str:
    """Prose on one line. Its own `code spans` stay code."""
    words = re.findall(r"(?:`[^`]+`|[^ ])+", " ".join(inert(text).split()))
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=>:]))", r"\1\\", " ".join(map(_word, words)))


def code(text: str) -> str:
    """A code span. Not for a table cell, where a bar would end it."""
    text = one_line(text) or " "
    ticks = _fence(text, 1)
    pad = " " if text.strip() and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def block(text: str) -> str:
    """A fenced block, which must start at the margin on a line of its own."""
    ticks = _fence(text, 3)
    return f"{ticks}text\n{inert(text)}\n{ticks}"


def _word(word: str) -> str:
    if word.isalpha():
        return word
    parts = re.split(r"`([^`]+)`", word)
    plain = parts[::2]
    # Two spans that touch would run together.
    if "" in plain[1:-1] or re.search(_LIVE, " ".join(plain), re.IGNORECASE):
        return code(word)
    parts[::2] = [re.sub(_SPECIAL, r"\\\g<0>", part) for part in plain]
    parts[1::2] = map(code, parts[1::2])
    return "".join(parts)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
