"""One report, in each format that people and programs read."""

from review_wave import records
from review_wave.records.result import Report
from review_wave.records.review import Finding
from review_wave.report import compact, html, markdown, sarif, text
from review_wave.report.findings import card
from review_wave.report.privacy import without_secrets

FORMATS = ("text", "json", "markdown", "html", "sarif", "agent", "lines")


def render(
    report: Report,
    form: str,
    *,
    width: int = 80,
    colour: bool = False,
    limit: int | None = None,
    verbose: bool = False,
) -> str:
    """Give the whole output, with secrets masked and ending in a newline.

    Text, Markdown and the agent's format stay under `limit` characters. With `verbose`, text and
    Markdown give all that each author said.
    """
    report = without_secrets(_without_ledger(report), report.run.cleared_secrets)
    match form:
        case "json":
            return _json(report)
        case "markdown":
            return markdown.render(report, limit, verbose)
        case "html":
            return html.render(report)
        case "sarif":
            return sarif.render(report)
        case "lines":
            return compact.for_editor(report)
        case "agent" if report.result.status != "prepared":
            return compact.for_agent(report, limit)
    return text.render(report, text.Page(width, colour), limit, verbose)


def render_finding(
    report: Report, finding: Finding, form: str, *, width: int = 80, colour: bool = False
) -> str:
    """Give one finding in full, by author. A page or a log has no form for one, so it is whole."""
    if form in ("html", "sarif"):
        return render(report, form)
    report, finding = without_secrets(
        (_without_ledger(report), finding), report.run.cleared_secrets
    )
    match form:
        case "json":
            return records.dump(finding).decode()
        case "markdown":
            return markdown.render_finding(report, finding)
        case "lines":
            return compact.line(finding)
        case "agent":
            return compact.as_data([compact.record(finding, report)])
    return "\n".join(text.Page(width, colour).card(card(finding, report, verbose=True))) + "\n"


def _without_ledger(report: Report) -> Report:
    """No format shows the events themselves, so they need not be masked."""
    return report.replace(result=report.result.replace(ledger=()))


def _json(report: Report) -> str:
    """Give the object that shared/schemas/report.json describes."""
    fields = records.plain(report.replace(steps=()))
    run, result, _ = (fields.pop(name) for name in ("run", "result", "steps"))
    del result["ledger"]
    lines = (line for step in report.steps for line in (step.text, *step.commands))
    extra = {"next_step": "\n".join(lines), "waves": run["waves"]}
    always = {"approval_digest": None, "run_command": None}
    return records.dump(always | fields | result | extra).decode()
