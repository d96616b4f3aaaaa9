"""The report as Markdown that is safe to post. With a limit, it is an agent's handoff."""

from functools import partial

from review_wave.records.result import Report
from review_wave.records.review import Finding
from review_wave.report import outcome, wording
from review_wave.report.markup import block, code, escape
from review_wave.report.outline import Item, Outline, Section, fit
from review_wave.report.public import without_local_paths


def render(report: Report, limit: int | None) -> str:
    outline = outcome.outline(without_local_paths(report))
    return fit(report, outline, partial(draw, second_look=report.run.earlier is not None), limit)


def draw(outline: Outline, second_look: bool = False) -> str:
    blocks = [f"# {outline.headline}", *map(escape, outline.summary)]
    for section in outline.sections:
        blocks += _section(section, second_look)
    if outline.next_step:
        blocks.append("## Next step")
        for line, is_command in wording.steps(outline.next_step):
            blocks.append(block(line) if is_command else escape(line))
    if outline.pointer:
        blocks.append(f"{outline.pointer.text} {code(outline.pointer.name)}")
    return "\n\n".join(blocks) + "\n"


def finding(whole: Finding, *, second_look: bool = False, excerpt: bool = True) -> str:
    """One finding. A comment that sits beside the cited line can do without the excerpt."""
    standing = wording.standing(whole, second_look)
    title = f"**{whole.tier.upper()}** {code(wording.place(whole))} {escape(whole.signature)}"
    blocks = [f"{title} ({code(whole.id)}{standing and f', {standing}'})"]
    if excerpt and whole.excerpt:
        blocks.append(block("\n".join(line for line, _ in wording.excerpt(whole))))
    for label, text, is_code in wording.remarks(whole):
        blocks.append(block(text) if is_code else (label and f"**{label}:** ") + escape(text))
    return "\n\n".join([*blocks, escape(wording.credit(whole))])


def _section(section: Section, second_look: bool) -> list[str]:
    blocks = [
        f"## {section.title}",
        escape(section.lead),
        "\n".join(map(_item, section.items)),
        "\n\n---\n\n".join(finding(each, second_look=second_look) for each in section.findings),
        f"... and {section.cut:,} more." if section.cut else "",
    ]
    return list(filter(None, blocks))


def _item(item: Item) -> str:
    line = ": ".join(filter(None, [item.name and code(item.name), escape(item.text)]))
    return "\n".join([f"- {line}", *(f"  - {escape(detail)}" for detail in item.details)])
