"""What a report says, apart from how a format draws it, and how it is cut to fit a limit."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from review_wave.records.result import Step
from review_wave.report.findings import Card
from review_wave.report.wording import Tone


class Item(NamedTuple):
    """A line about a path, role or gate. Every string here is raw: the format escapes it."""

    name: str
    text: str = ""
    details: tuple[str, ...] = ()


class Section(NamedTuple):
    title: str
    lead: str = ""
    items: Sequence[Item] = ()
    cards: Sequence[Card] = ()
    # How many items it keeps under a limit, relative to other sections.
    weight: int = 1
    # How many items or cards were cut.
    cut: int = 0

    def first(self, number: int) -> "Section":
        return self._replace(items=self.items[:number], cut=self.cut + len(self.items[number:]))


class Outline(NamedTuple):
    headline: str
    tone: Tone
    summary: tuple[str, ...]
    sections: tuple[Section, ...]
    steps: tuple[Step, ...] = ()
    # A closing sentence and the file that it points to.
    pointer: Item | None = None


def present(*sections: Section) -> tuple[Section, ...]:
    return tuple(part for part in sections if part.lead or part.items or part.cards)


def fit(outline: Outline, draw: Callable[[Outline], str], limit: int | None, record: str) -> str:
    """Draw as much as stays under `limit` characters, keeping the start of every section.

    `record` is the file that has the rest.
    """
    if limit is None:
        return draw(outline)
    if len(whole := draw(outline._replace(pointer=Item(record, "Full record:")))) < limit:
        return whole
    note = Item(record, "Shortened to fit: lists, code and long text are cut. Full record:")
    outline = outline._replace(pointer=note)

    def too_long(level: int) -> bool:
        return level > limit or len(draw(_shorten(outline, level))) >= limit

    ceiling = 1
    while not too_long(ceiling):
        ceiling *= 2
    level = bisect_left(range(1, ceiling), True, lo=ceiling // 2, key=too_long)
    bare = _shorten(outline, 0)._replace(sections=())
    for attempt in (_shorten(outline, level), bare, bare._replace(summary=(), steps=())):
        if len(output := draw(attempt)) < limit:
            return output
    return draw(bare)[: max(limit - 1, 0)]


def _shorten(outline: Outline, level: int) -> Outline:
    """Every allowance grows with `level`, so that the largest level that fits can be sought."""

    def clip(text: str) -> str:
        length = 160 + 50 * level
        return text if len(text) <= length else f"{text[:length]} [cut]"

    def item(whole: Item) -> Item:
        return Item(clip(whole.name), clip(whole.text), tuple(map(clip, whole.details[:level])))

    def card(whole: Card, is_detailed: bool) -> Card:
        cited = (line for line in whole.code if is_detailed and line.number == whole.finding.line)
        remarks = whole.remarks[: 4 + level if is_detailed else 0]
        return whole._replace(
            title=clip(whole.title),
            place=clip(whole.place),
            code=tuple(line.replace(text=clip(line.text)) for line in cited),
            remarks=tuple(r._replace(label=clip(r.label), text=clip(r.text)) for r in remarks),
            credit=clip(whole.credit),
        )

    def section(whole: Section) -> Section:
        keep = level * whole.weight
        cards = [
            card(each, whole.weight > 1 and place < level)
            for place, each in enumerate(whole.cards[:keep])
        ]
        items = [item(each) for each in whole.items[:keep]]
        cut = whole.cut + len(whole.items) + len(whole.cards) - len(items) - len(cards)
        return whole._replace(lead=clip(whole.lead), items=items, cards=cards, cut=cut)

    sections = tuple(map(section, outline.sections))
    return outline._replace(summary=tuple(map(clip, outline.summary)), sections=sections)
