"""What a report says, apart from how a format draws it, and how it is cut to fit a limit."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from review_wave.records.result import Report
from review_wave.records.review import CodeLine, Finding

Tone = Literal["good", "warn", "bad", "plain"]


class Item(NamedTuple):
    """A line about a path, role or gate. Every string here is raw: the format escapes it."""

    name: str
    text: str = ""
    details: tuple[str, ...] = ()


class Section(NamedTuple):
    title: str
    lead: str = ""
    items: Sequence[Item] = ()
    findings: Sequence[Finding] = ()
    # How many items it keeps under a limit, relative to other sections.
    weight: int = 1
    # How many items or findings were cut.
    cut: int = 0


class Outline(NamedTuple):
    headline: str
    tone: Tone
    summary: tuple[str, ...]
    sections: tuple[Section, ...]
    next_step: str
    # A closing sentence and the file that it points to.
    pointer: Item | None = None


def present(*sections: Section) -> tuple[Section, ...]:
    return tuple(part for part in sections if part.lead or part.items or part.findings)


def fit(report: Report, outline: Outline, draw: Callable[[Outline], str], limit: int | None) -> str:
    """Draw as much of the outline as stays under `limit`, keeping the start of every section."""
    if limit is None:
        return draw(outline)
    stored = f"{report.run_dir}/{'run.json' if report.result.status == 'prepared' else 'notes.md'}"
    if _least_size(outline) < limit:
        whole = draw(outline._replace(pointer=Item(stored, "Full record:")))
        if len(whole) < limit:
            return whole
    note = Item(stored, "Shortened to fit: lists, code and long text are cut. Full record:")
    outline = outline._replace(pointer=note)

    def too_long(level: int) -> bool:
        return level > limit or len(draw(_shorten(outline, level))) >= limit

    ceiling = 1
    while not too_long(ceiling):
        ceiling *= 2
    level = bisect_left(range(1, ceiling), True, lo=ceiling // 2, key=too_long)
    bare = _shorten(outline, 0)._replace(sections=())
    for attempt in (_shorten(outline, level), bare, bare._replace(summary=(), next_step="")):
        if len(output := draw(attempt)) < limit:
            return output
    return f"{outline.headline}\n"[: max(limit - 1, 0)]


def _least_size(outline: Outline) -> int:
    """A cheap estimate from below, which spares drawing a huge report only to drop it."""
    items = (len(item.name) + len(item.text) for part in outline.sections for item in part.items)
    findings = (finding for part in outline.sections for finding in part.findings)
    return sum(items) + sum(20 + sum(map(len, finding.evidence[1:])) for finding in findings)


def _shorten(outline: Outline, level: int) -> Outline:
    """Every allowance grows with `level`, so that the largest level that fits can be sought."""

    def clip(text: str) -> str:
        length = 160 + 50 * level
        return text if len(text) <= length else f"{text[:length]} [cut]"

    def item(whole: Item) -> Item:
        return Item(clip(whole.name), clip(whole.text), tuple(map(clip, whole.details[:level])))

    def finding(whole: Finding, detailed: bool) -> Finding:
        cited = [line for line in whole.excerpt if detailed and line.number == whole.line]
        return whole.replace(
            signature=clip(whole.signature),
            path=whole.path and clip(whole.path),
            excerpt=tuple(CodeLine(number=line.number, text=clip(line.text)) for line in cited),
            evidence=tuple(map(clip, whole.evidence[: 4 if detailed else 0])),
            decision=whole.decision and whole.decision.replace(why=clip(whole.decision.why)),
        )

    def section(whole: Section) -> Section:
        keep = level * whole.weight
        findings = [
            finding(each, whole.weight > 1 and place < level)
            for place, each in enumerate(whole.findings[:keep])
        ]
        items = [item(each) for each in whole.items[:keep]]
        cut = whole.cut + len(whole.items) + len(whole.findings) - len(items) - len(findings)
        return whole._replace(lead=clip(whole.lead), items=items, findings=findings, cut=cut)

    sections = tuple(map(section, outline.sections))
    return outline._replace(summary=tuple(map(clip, outline.summary)), sections=sections)
