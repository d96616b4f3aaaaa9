"""The report for a terminal or a pipe."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from review_wave.records.result import Report
from review_wave.records.review import Finding
from review_wave.report import outcome, wording
from review_wave.report.outline import Item, Outline, Section, fit
from review_wave.text import inert, one_line

_BOLD, _DIM = "1", "2"
_TONES = {"good": "1;32", "warn": "1;33", "bad": "1;31", "plain": _BOLD}
_TIERS = {"security": "1;35", "critical": "1;31", "high": "1;31", "medium": "1;33"}


def render(report: Report, width: int, colour: bool, limit: int | None) -> str:
    page = _Page(max(width, 40), colour, second_look=report.run.earlier is not None)
    outline = outcome.outline(report, brief=limit is None)
    if report.result.stops or any(gate.state == "failed" for gate in report.result.gates):
        outline = outline._replace(pointer=Item(report.run_dir, "Evidence and logs are in"))
    return fit(report, outline, page.draw, limit)


class _Page(NamedTuple):
    width: int
    colour: bool
    second_look: bool

    def draw(self, outline: Outline) -> str:
        lines = [self.paint(outline.headline, _TONES[outline.tone])]
        for sentence in outline.summary:
            lines += self.wrap(one_line(sentence), 0, 2)
        spaced = True
        for section in outline.sections:
            block = list(self.section(section))
            # Sections of one line each sit together.
            lines += ["", *block] if spaced or len(block) > 1 else block
            spaced = len(block) > 1
        if outline.pointer:
            lines += ["", *self.wrap(outline.pointer.text, 0, 0)]
            lines[-1] += f" {one_line(outline.pointer.name)}"
        if outline.next_step:
            lines.append("")
            for line, is_command in wording.steps(inert(outline.next_step)):
                lines += [f"  {line}"] if is_command else self.wrap(line, 0, 0)
        return "\n".join(lines) + "\n"

    def section(self, section: Section) -> Iterator[str]:
        title = section.title + (":" if section.lead else "")
        yield from self.wrap(one_line(section.lead), 0, 2, title, _BOLD)
        for item in section.items:
            yield from self.item(item)
        for finding in section.findings:
            yield ""
            yield from self.finding(finding)
        if section.cut:
            yield f"  ... and {section.cut:,} more"

    def item(self, item: Item) -> Iterator[str]:
        name = one_line(item.name) + (":" if item.name and item.text else "")
        yield from self.wrap(one_line(item.text), 2, 4, name)
        for detail in item.details:
            yield from self.wrap(inert(detail), 4, 4)

    def finding(self, finding: Finding) -> Iterator[str]:
        tier = self.paint(finding.tier.upper(), _TIERS.get(finding.tier, _BOLD))
        where = self.paint(one_line(wording.place(finding)), _BOLD)
        standing = wording.standing(finding, self.second_look)
        yield f"  {tier}  {where}  [{one_line(finding.id)}]" + (standing and f"  {standing}")
        yield from self.wrap(one_line(finding.signature), 2, 2)
        for line, cited in wording.excerpt(finding):
            gutter = line.index("|") + 1
            first, *rest = _pieces(line[gutter:], self.width - gutter - 2)
            yield "  " + self.paint(line[:gutter] + first, "" if cited else _DIM)
            for piece in rest:
                yield "  " + self.paint(f"{'|':>{gutter}}{piece}", "" if cited else _DIM)
        for label, text, is_code in wording.remarks(finding):
            if is_code:
                yield from (f"      {line}" for line in inert(text).split("\n"))
            else:
                yield from self.wrap(inert(text), 2, 4, label and f"{label}:", _BOLD)
        yield from (
            self.paint(row, _DIM) for row in self.wrap(one_line(wording.credit(finding)), 2, 4)
        )

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style else text

    def wrap(
        self, text: str, indent: int, hang: int, label: str = "", style: str = ""
    ) -> list[str]:
        """Fill lines by columns. A path, or a command between backticks, is never broken."""
        lines = [" " * indent + (label and self.paint(label, style))]
        used, gap = indent + _columns(label), " " if label else ""
        for word in re.findall(r"(?:`[^`\n]*`|[^ \t\n])+|\n", text):
            for piece in (
                [word] if word.isascii() or "/" in word else _pieces(word, self.width - hang)
            ):
                if piece == "\n" or (gap and used + 1 + _columns(piece) > self.width):
                    lines.append(" " * hang)
                    used, gap = hang, ""
                if piece != "\n":
                    lines[-1] += gap + piece
                    used, gap = used + len(gap) + _columns(piece), " "
        return [line.rstrip() for line in lines]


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
