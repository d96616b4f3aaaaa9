"""The report as Markdown that GitHub shows as written: no link, image, HTML or mention."""

import re

from review_wave.records.result import Report
from review_wave.records.review import Finding
from review_wave.report import outcome
from review_wave.report.findings import Card, card, numbered
from review_wave.report.outline import Item, Outline, Section, fit
from review_wave.report.privacy import without_local_paths
from review_wave.text import inert, one_line

# GitHub finds mentions, references, addresses and emoji after it has undone backslash escapes,
# so only a code span disarms them.
_LIVE = r"[@`]|#\d|:/|www\.|gh-\d|:[\w+-]+:|\$"
_SPECIAL = r"[\\*\[\]<&~|#]|(?<![^\W_])_|_(?![^\W_])"


def render(report: Report, limit: int | None, verbose: bool) -> str:
    outline = outcome.outline(without_local_paths(report), verbose=verbose)
    return fit(outline, draw, limit, outcome.record_of(report))


def render_finding(report: Report, finding: Finding) -> str:
    alone = without_local_paths(report.replace(result=report.result.replace(findings=(finding,))))
    return draw_card(card(alone.result.findings[0], alone, verbose=True)) + "\n"


def draw(outline: Outline) -> str:
    blocks = [f"# {escape(outline.headline)}", *map(escape, outline.summary)]
    for section in outline.sections:
        blocks += _section(section)
    blocks += ["## Next step"] if outline.steps else []
    for step in outline.steps:
        blocks.append(escape(step.text))
        blocks += [block("\n".join(step.commands))] if step.commands else []
    if outline.pointer:
        blocks.append(f"{outline.pointer.text} {code(outline.pointer.name)}")
    return "\n\n".join(blocks) + "\n"


def draw_card(shown: Card) -> str:
    about = ", ".join([code(shown.finding.id), *map(escape, shown.marks)])
    title = f"**{shown.finding.tier.upper()}** {escape(shown.title)}"
    blocks = [title, f"{code(shown.place)} ({about})"]
    if shown.code:
        blocks.append(block("\n".join(line for line, _ in numbered(shown))))
    for label, text, kind in shown.remarks:
        label = label and f"**{'From ' if kind == 'author' else ''}{escape(label + ':')}** "
        blocks.append(block(text) if kind == "code" else label + escape(text))
    return "\n\n".join([*blocks, escape(shown.credit)])


def _section(section: Section) -> list[str]:
    blocks = [
        f"## {section.title}",
        escape(section.lead),
        "\n".join(map(_item, section.items)),
        "\n\n---\n\n".join(map(draw_card, section.cards)),
        f"... and {section.cut:,} more." if section.cut else "",
    ]
    return list(filter(None, blocks))


def _item(item: Item) -> str:
    line = ": ".join(filter(None, [item.name and code(item.name), escape(item.text)]))
    return "\n".join([f"- {line}", *(f"  - {escape(detail)}" for detail in item.details)])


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
