"""The report for a terminal or a pipe. By default it gives up detail until it fits a screen."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from review_wave.records.result import Report
from review_wave.report import outcome
from review_wave.report.findings import Card, Remark, numbered
from review_wave.report.outline import Item, Outline, Section, fit
from review_wave.text import inert, one_line

SCREEN_LINES = 80
_BOLD, _DIM = "1", "2"
_TONES = {"good": "1;32", "warn": "1;33", "bad": "1;31", "plain": _BOLD}
_TIERS = {"security": "1;35", "critical": "1;31", "high": "1;31", "medium": "1;33"}
_MORE = "..."


class Detail(NamedTuple):
    """How much a short report shows. Every open finding keeps at least one line."""

    # Lines for each why, fix, check, script or item; and also the items in each list.
    lines: int
    # Whether a lesser finding may take a second line.
    is_roomy: bool
    # How many failing findings are given in full.
    in_full: int = SCREEN_LINES
    # The why has the most to say, so it may take this many more lines.
    more_for_why: int = 1


_DETAILS = (
    *(Detail(lines, is_roomy=True) for lines in (12, 8, 6, 5, 4, 3)),
    *(Detail(lines, is_roomy=False) for lines in (3, 2, 1)),
    *(Detail(1, is_roomy=False, in_full=number, more_for_why=0) for number in range(14, 0, -1)),
)


class Page(NamedTuple):
    width: int
    colour: bool
    # None shows everything.
    detail: Detail | None = None

    def draw(self, outline: Outline) -> str:
        headline = self.wrap(one_line(outline.headline), 0, 2)
        lines = [self.paint(line, _TONES[outline.tone]) for line in headline]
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
        if self.detail:
            section = section.first(self.detail.lines)
        if section.title != outcome.OPEN:
            title = section.title + (":" if section.lead else "")
            yield from self.wrap(one_line(section.lead), 0, 2, title, _BOLD)
        for item in section.items:
            yield from self.item(item)
        was_full = False
        for place, card in enumerate(section.cards):
            is_full = not self.detail or (card.fails and place < self.detail.in_full)
            if place and (is_full or was_full):
                yield ""
            yield from self.card(card) if is_full else self.entry(card)
            was_full = is_full
        if section.cut:
            yield f"  ... and {section.cut:,} more"

    def item(self, item: Item) -> Iterator[str]:
        name = one_line(item.name) + (":" if item.name and item.text else "")
        yield from self.cut(self.wrap(one_line(item.text), 2, 4, name), extra=1)
        for detail in item.details:
            yield from self.wrap(inert(detail), 4, 4)

    def card(self, card: Card) -> Iterator[str]:
        tier = card.finding.tier
        yield from self.cut(self.wrap(one_line(card.title), 0, 2, tier.upper(), _tier(tier)))
        marks = one_line(", ".join(card.marks))
        yield from self.wrap(marks, 2, 4, one_line(f"{card.place}  [{card.finding.id}]"))
        if self.detail:
            cited = (line for line in card.code if line.number == card.finding.line)
            card = card._replace(code=tuple(c.replace(text=c.text.strip()) for c in cited))
        for line, is_cited in numbered(card):
            gutter = line.index("|") + 1
            first, *rest = _pieces(line[gutter:], self.width - gutter - 2)
            rows = [f"  {line[:gutter]}{first}", *(f"  {'|':>{gutter}}{piece}" for piece in rest)]
            yield from (self.paint(row, "" if is_cited else _DIM) for row in self.cut(rows))
        for remark in card.remarks:
            yield from self.remark(remark)
        if not self.detail:
            yield from (self.paint(row, _DIM) for row in self.wrap(one_line(card.credit), 2, 4))

    def remark(self, remark: Remark) -> list[str]:
        label, text, kind = remark
        label = label and f"{one_line(label)}:"
        if kind == "author":
            return ["", *self.wrap(one_line(text), 2, 4, label, "1;4")]
        if kind == "code":
            return self.cut([f"      {line}".expandtabs(4) for line in inert(text).split("\n")])
        gap = [""] if not self.detail and label == "Check:" else []
        extra = self.detail.more_for_why if self.detail and label == "Why:" else 0
        return gap + self.cut(self.wrap(inert(text), 2, 4, label, _BOLD), extra)

    def entry(self, card: Card) -> Iterator[str]:
        """Give a lesser finding in a line or two."""
        assert self.detail
        finding, is_roomy = card.finding, self.detail.is_roomy
        tier, id_ = f"{finding.tier:<6}", one_line(finding.id)
        marks = ", ".join(card.marks if is_roomy else card.marks[:1])
        title, place = one_line(card.title), one_line(card.place)
        if not is_roomy:
            rows = [f"  [{id_}] {place.rpartition('/')[2]} {marks and f'({marks}) '}{title}"]
        elif card.ruling and finding.disposition == "rejected":
            reason = one_line(" ".join(f"{card.ruling.label}: {card.ruling.text}".split()))
            rows = [f"  [{id_}] {place.rpartition('/')[2]} {title}", f"        {reason}"]
        else:
            rows = [f"  {title}", f"        {place}  [{id_}] {one_line(marks)}".rstrip()]
        style = _tier(finding.tier) if finding.is_open else _DIM
        yield self.paint(tier, style) + _clip(rows[0], self.width - len(tier))
        yield from (self.paint(_clip(row, self.width), _DIM) for row in rows[1:])

    def cut(self, lines: list[str], extra: int = 0) -> list[str]:
        """Keep as many lines as the detail allows, and mark the cut."""
        if not self.detail or len(lines) <= (most := self.detail.lines + extra):
            return lines
        last = lines[most - 1]
        while _columns(_plain(last)) > self.width - len(_MORE) - 1:
            shorter = last.rpartition(" ")[0]
            last = shorter if len(_plain(shorter)) > self.width // 2 else last[:-1]
        return [*lines[: most - 1], f"{last} {_MORE}"]

    def paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style else text

    def wrap(
        self, text: str, indent: int, hang: int, label: str = "", style: str = ""
    ) -> list[str]:
        """Fill lines by columns. A path, or a command between backticks, breaks only if it must."""
        lines = [" " * indent + (label and self.paint(label, style))]
        used, gap, room = indent + _columns(label), " " if label else "", self.width - hang
        for word in re.findall(r"(?:`[^`\n]{0,70}`|[^ \t\n])+|\n", text):
            for piece in [word] if "/" in word and not self.detail else _pieces(word, room):
                if piece == "\n" or (gap and used + 1 + _columns(piece) > self.width):
                    lines.append(" " * hang)
                    used, gap = hang, ""
                if piece != "\n":
                    lines[-1] += gap + piece
                    used, gap = used + len(gap) + _columns(piece), " "
        return [line.rstrip() for line in lines]

    def height(self, output: str) -> int:
        """Count the lines on a screen, where a long command or path takes several."""
        lines = _plain(output).split("\n")[:-1]
        return sum(max(-(-_columns(line) // self.width), 1) for line in lines)


def render(report: Report, page: Page, limit: int | None, verbose: bool) -> str:
    result, page = report.result, page._replace(width=max(page.width, 40))
    is_brief = limit is None and not verbose
    outline = outcome.outline(report, brief=is_brief, verbose=verbose)
    has_stopped = any(not stop.superseded for stop in result.stops)
    if has_stopped or any(gate.state == "failed" for gate in result.gates):
        outline = outline._replace(pointer=Item(report.run_dir, "Evidence and logs are in"))
    if not is_brief or result.status == "prepared":
        return fit(outline, page.draw, limit, outcome.record_of(report))
    for detail in _DETAILS:
        output = page._replace(detail=detail).draw(outline)
        if page.height(output) <= SCREEN_LINES:
            break
    return output


def _tier(tier: str) -> str:
    return _TIERS.get(tier, _BOLD)


def _plain(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]+m", "", text)


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _clip(text: str, width: int) -> str:
    return text if _columns(text) <= width else _pieces(text, width - len(_MORE))[0] + _MORE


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
