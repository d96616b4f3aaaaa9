"""The report for a terminal or a pipe. It leaves out what is minor, and cuts no sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from review_wave.records.result import Report
from review_wave.report import outcome
from review_wave.report.findings import Card, Remark, numbered
from review_wave.report.outline import Item, Outline, Section, fit
from review_wave.text import inert, one_line

_BOLD, _DIM = "1", "2"
_TONES = {"good": "1;32", "warn": "1;33", "bad": "1;31", "plain": _BOLD}
_TIERS = {"security": "1;35", "critical": "1;31", "high": "1;31", "medium": "1;33"}
# How many items of each list a brief report names.
_LISTED = 10


class Page(NamedTuple):
    width: int
    colour: bool
    is_brief: bool = False

    def draw(self, outline: Outline) -> str:
        # The headline is never wrapped, so that the first line holds all that qualifies a pass.
        lines = [self.paint(one_line(outline.headline), _TONES[outline.tone])]
        for sentence in outline.summary:
            lines += self.wrap(one_line(sentence), 0, 2)
        was_list = True
        for section in outline.sections:
            # Sections that are only a sentence sit together.
            is_list = bool(section.items or section.cards)
            lines += [""] if was_list or is_list else []
            lines += self.section(section)
            was_list = is_list
        if outline.pointer:
            lines += self.wrap(outline.pointer.text, 0, 0)
            lines[-1] += f" {one_line(outline.pointer.name)}"
        lines += [""] if outline.steps else []
        for step in outline.steps:
            lines += self.wrap(one_line(step.text), 0, 0)
            lines += (f"  {one_line(command)}" for command in step.commands)
        return "\n".join(lines) + "\n"

    def section(self, section: Section) -> Iterator[str]:
        if self.is_brief:
            section = section.first(_LISTED)
        if section.title != outcome.OPEN:
            title = section.title + (":" if section.lead else "")
            yield from self.wrap(one_line(section.lead), 0, 2, title, _BOLD)
        for item in section.items:
            yield from self.item(item)
        was_full = False
        for place, card in enumerate(section.cards):
            is_full = bool(card.code or card.remarks) or not self.is_brief
            if place and (is_full or was_full):
                yield ""
            yield from self.card(card)
            was_full = is_full
        if section.cut:
            yield f"  ... and {section.cut:,} more"

    def item(self, item: Item) -> Iterator[str]:
        name = one_line(item.name) + (":" if item.name and item.text else "")
        yield from self.wrap(one_line(item.text), 2, 4, name)
        for detail in item.details:
            yield from self.wrap(inert(detail), 4, 4)

    def card(self, card: Card) -> Iterator[str]:
        finding = card.finding
        style = _TIERS.get(finding.tier, _BOLD) if finding.is_open else _DIM
        yield from self.wrap(one_line(card.title), 0, 2, finding.tier.upper(), style)
        marks = one_line(", ".join(card.marks))
        yield from self.wrap(marks, 2, 4, one_line(f"{card.place}  [{finding.id}]"))
        for line, is_cited in numbered(card):
            gutter = line.index("|") + 1
            first, *rest = _pieces(line[gutter:], self.width - gutter - 2)
            rows = [f"  {line[:gutter]}{first}", *(f"  {'|':>{gutter}}{piece}" for piece in rest)]
            yield from (self.paint(row, "" if is_cited else _DIM) for row in rows)
        for remark in card.remarks:
            yield from self.remark(remark)
        if not self.is_brief:
            yield from (self.paint(row, _DIM) for row in self.wrap(one_line(card.credit), 2, 4))

    def remark(self, remark: Remark) -> list[str]:
        label, text, kind = remark
        label = label and f"{one_line(label)}:"
        if kind == "author":
            return ["", *self.wrap(one_line(text), 2, 4, label, "1;4")]
        if kind == "code":
            return [f"      {line}".expandtabs(4) for line in inert(text).split("\n")]
        gap = [""] if not self.is_brief and label == "Check:" else []
        return gap + self.wrap(inert(text), 2, 4, label, _BOLD)

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style else text

    def wrap(
        self, text: str, indent: int, hang: int, label: str = "", style: str = ""
    ) -> list[str]:
        """Fill lines by columns. A path never breaks, nor does a short command in backticks."""
        lines = [" " * indent + (label and self.paint(label, style))]
        used, gap, room = indent + _columns(label), " " if label else "", self.width - hang
        for word in re.findall(r"(?:`[^`\n]{0,70}`|[^ \t\n])+|\n", text):
            for piece in [word] if "/" in word else _pieces(word, room):
                if piece == "\n" or (gap and used + 1 + _columns(piece) > self.width):
                    lines.append(" " * hang)
                    used, gap = hang, ""
                if piece != "\n":
                    lines[-1] += gap + piece
                    used, gap = used + len(gap) + _columns(piece), " "
        return [line.rstrip() for line in lines]


def render(report: Report, page: Page, limit: int | None, verbose: bool) -> str:
    result, is_brief = report.result, limit is None and not verbose
    page = Page(max(page.width, 40), page.colour, is_brief and result.status != "prepared")
    outline = outcome.outline(report, brief=is_brief, verbose=verbose)
    has_stopped = any(not stop.superseded for stop in result.stops)
    if has_stopped or any(gate.state == "failed" for gate in result.gates):
        outline = outline._replace(pointer=Item(report.run_dir, "Evidence and logs are in"))
    return fit(outline, page.draw, limit, outcome.record_of(report))


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _pieces(text: str, width: int) -> list[str]:
    if _columns(text) <= width:
        return [text]
    pieces, used = [""], 0
    for character in text:
        if (used := used + _columns(character)) > width:
            pieces.append("")
            used = _columns(character)
        pieces[-1] += character
    return pieces
