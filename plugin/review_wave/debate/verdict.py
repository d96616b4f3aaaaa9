"""Reading a verdict and findings from a reviewer's final message. Doubt never approves."""

import re
from typing import NamedTuple

from review_wave.records.debate import PlanVerdict

_FENCE = r"(?:[-*+]\s+|\d+[.)]\s+)?(`{3,}(?!.*`)|~{3,})(.*)"
_MARKUP = r"(?:[#+-]++ ?|\d++[.)] )*+"
_VERDICT = _MARKUP + r"(?:final |overall )?verdict(?: ?[:\uff1a=\u2013\u2014-] ?(.*)|)"
# "Finding 1 is fixed" is a sentence, unless it is a heading.
_FINDING = (
    r"(?:#+ ?finding ?#?\d+\b|"
    rf"{_MARKUP}finding(?: ?#?\d+ ?(?=[\[(:.\u2013\u2014-]|$)| ?(?=[\[(:])))(.*)"
)
_TITLE_LENGTH = 200


class Reading(NamedTuple):
    verdict: PlanVerdict | None
    findings: tuple[str, ...]


def read_answer(message: str) -> Reading:
    lines = [line for line in message.split("\n") if line.strip()]
    findings = tuple(filter(None, map(_finding, lines)))
    verdict = "NEEDS_CHANGES" if findings else _last_verdict(lines)
    return Reading(verdict, findings)


def _words(line: str) -> str:
    """A line without its emphasis, and with single spaces."""
    start = " ".join(line.split())[:1000]
    return " ".join(re.sub(r"[*`\\]|(?<![^\W_])_+|_+(?![^\W_])", "", start).split())


def _finding(line: str) -> str | None:
    found = re.fullmatch(_FINDING, _words(line), re.IGNORECASE)
    if not found:
        return None
    title = re.sub(r"^(?:[\[(]\w+[\])]|[ :.\u2013\u2014-])+", "", found[1])
    if title.lower().rstrip(".") in ("none", "resolved", "withdrawn"):
        return None
    return title[:_TITLE_LENGTH] or "(no title)"


def _last_verdict(lines: list[str]) -> PlanVerdict | None:
    verdict: PlanVerdict | None = None
    fence, before = "", ""
    for number, line in enumerate(lines, 1):
        words, mark = _words(line).lower(), re.match(_FENCE, line.strip())
        if fence:
            closes = mark and mark[1].startswith(fence) and not mark[2]
            if closes or (fence == "-->" and fence in line):
                fence = ""
        elif mark:
            fence = mark[1]
        elif words.startswith("<!--") and "-->" not in words:
            fence = "-->"
        else:
            stated = re.fullmatch(_VERDICT, words)
            heading = re.fullmatch(_VERDICT, before)
            if not stated and heading and not heading[1]:
                stated = re.fullmatch(_VERDICT, f"verdict: {words}")
            if stated and stated[1]:
                is_block = line.expandtabs(4).startswith("    ")
                if not re.fullmatch(r"approved ?[.!#\u2705]*", stated[1]):
                    verdict = "NEEDS_CHANGES"
                # Indenting quotes a line too, unless it is only the closing line's spacing.
                elif not is_block or (number == len(lines) and not before.endswith(":")):
                    verdict = "APPROVED"
            elif re.search("verdict ?: ?needs[ _-]?changes", words) and words[0] != ">":
                verdict = "NEEDS_CHANGES"
        before = "" if fence or mark else words
    return verdict
