"""Reading a verdict and findings from a reviewer's final message. Doubt never approves."""

import re
from typing import NamedTuple

from review_wave.records.debate import PlanVerdict

_FENCE = r"(?:[-*+]\s+|\d+[.)]\s+)?(`{3,}(?!.*`)|~{3,})(.*)"
_MARKUP = r"(?>(?:[#+-]++ ?|\d++[.)] )*)"
_VERDICT = _MARKUP + r"(?:final |overall )?verdict(?: ?[:\uff1a=\u2013\u2014-] ?(.*)|)"
_GRADE = r"(?:blocker|critical|major|minor|high|medium|low|p\d)"
_ALARM = r"[\u26a0\u26d4\u274c\u2757\ufe0f\U0001f300-\U0001faff]"
_TAG = rf"(?>(?:[\[(]?{_GRADE}[\])]?[ :\u2013\u2014-]*+|{_ALARM} ?)*)"
# "Finding 1 is fixed" is a sentence, unless it is a heading.
_FINDING = (
    rf"(?:#+ ?{_TAG}finding ?#?\d+\b|"
    rf"{_MARKUP}{_TAG}finding(?: ?#?\d+ ?(?=[\[(:.\u2013\u2014-]|$)| ?(?=[\[(:]))|"
    r"#+ ?(?:\d+[.)] )?\[(?:blocker|major)\])(.*)"
)
_NOT = r"(?:\b(?:not|cannot|never|unable|refuse)|n['\u2019]t)\b"
_IF = r"(?:if|once|when|until|unless|provided|assuming|otherwise)\b"
# The line before a verdict may only lead up to a mention of it, and the text after take it back.
_MENTIONS = (
    rf"(?:{_NOT}|\b{_IF}|\b(?:would|will|tell|say|ask|want|instruct|contain)s?\b)[^.!?]*:$"
    r"|\b(?:give|say|says|write|reply|with|to)$"
)
_RETRACTS = (
    rf"^(?:(?:but |only )+{_IF}|unless|provided|assuming)|{_NOT}[^.!?]{{0,30}}\bapproved?\b"
    rf"|\bi (?:will |can |wo|ca)?{_NOT}[.!,]"
)
_REMARK_LENGTH = 400
_TITLE_LENGTH = 200


class Reading(NamedTuple):
    verdict: PlanVerdict | None
    findings: tuple[str, ...]


def read_answer(message: str) -> Reading:
    lines = message.rstrip().split("\n")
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
    approval = 0  # the number of the last approving line, if no other verdict follows it
    fence, before = "", ""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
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
                    verdict, approval = "NEEDS_CHANGES", 0
                elif re.search(_MENTIONS, before) or (verdict and before.endswith(":")):
                    approval = 0
                # Indenting quotes a line too, unless it is only the closing line's spacing.
                elif not is_block or (number == len(lines) and not before.endswith(":")):
                    approval = number
            elif re.search("verdict ?: ?needs[ _-]?changes", words) and words[0] != ">":
                verdict, approval = "NEEDS_CHANGES", 0
        before = "" if fence or mark else words
    return "APPROVED" if approval and _is_closing_remark(lines[approval:]) else verdict


def _is_closing_remark(lines: list[str]) -> bool:
    """Whether what follows an approval is short, and neither goes on with it nor takes it back."""
    text = _words(" ".join(lines))
    goes_on = bool(lines) and _words(lines[0])[:1].islower()
    return len(text) <= _REMARK_LENGTH and not goes_on and not re.search(_RETRACTS, text.lower())
