"""The report as SARIF 2.1.0: open findings are results, and the rest are notifications."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from review_wave import __version__, records
from review_wave.records.fields import TIERS
from review_wave.records.result import Report, Result
from review_wave.records.review import Finding
from review_wave.report import markdown, outcome, wording
from review_wave.report.public import without_local_paths
from review_wave.text import inert

_NOT_COMPLETE = "review-not-complete"
_LEVELS = dict(zip(TIERS, ("error", "error", "error", "warning", "note", "note"), strict=True))


def render(report: Report) -> str:
    report = without_local_paths(report)
    result = report.result
    complete = result.status == "complete"
    coverage = result.coverage
    changed = [*(o.path for o in coverage.unreviewed), *coverage.reviewed]
    changed += [o.path for o in coverage.skipped]
    known = dict.fromkeys(changed)
    results = [_result(each, known) for each in wording.ranked(result.findings) if each.is_open]
    if changed and not complete:
        # Many viewers show results alone, and to them an empty list is a pass.
        results.insert(0, _not_complete(result, changed[0]))
    rules = [_rule(tier, level, f"Review finding: {tier}") for tier, level in _LEVELS.items()]
    rules.append(_rule(_NOT_COMPLETE, "error", "The review is not complete"))
    invocation = {
        "executionSuccessful": complete,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)} for level, text in _notifications(report)
        ],
    }
    facts = ("run_id", "status", "target")
    run = {
        "tool": {"driver": {"name": "review-wave", "semanticVersion": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": results,
        "properties": {name: records.plain(getattr(result, name)) for name in facts},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _rule(name: str, level: str, about: str) -> dict[str, Any]:
    return {
        "id": name,
        "shortDescription": {"text": about},
        "fullDescription": {"text": f"{about}."},
        "help": {"text": "Run `review-wave show` for the whole report."},
        "defaultConfiguration": {"level": level},
    }


def _result(finding: Finding, changed: dict[str, None]) -> dict[str, Any]:
    # An unverified path is the model's own text, and a removed line has no place in today's file.
    found = finding.citation != "unverified"
    path = finding.path if found or finding.path in changed else next(iter(changed), None)
    line = finding.line if found and finding.side == "new" else None
    return {
        "ruleId": finding.tier,
        "level": _LEVELS[finding.tier],
        "message": _message(_describe(finding), markdown.finding(finding, excerpt=not line)),
        "locations": [_location(path, line)] if path else [],
        "partialFingerprints": {"reviewWave/v1": finding.id},
        "properties": {"id": finding.id, "roles": finding.roles, "citation": finding.citation},
    }


def _not_complete(result: Result, path: str) -> dict[str, Any]:
    return {
        "ruleId": _NOT_COMPLETE,
        "level": "error",
        "message": _message(" ".join([f"{wording.headline(result)[0]}.", *result.gaps])),
        "locations": [_location(path, None)],
        "partialFingerprints": {"reviewWave/v1": _NOT_COMPLETE},
    }


def _location(path: str, line: int | None) -> dict[str, Any]:
    artifact = {"uri": quote(path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line or 1}}}


def _describe(finding: Finding) -> str:
    said = [f"{r.label}: {r.text}" if r.label else r.text for r in wording.remarks(finding)]
    title = f"{finding.signature} ({finding.tier}, {wording.place(finding)})."
    return "\n".join([title, *said, wording.credit(finding)])


def _notifications(report: Report) -> Iterator[tuple[str, str]]:
    outline = outcome.outline(report)
    level = "note" if report.result.status == "complete" else "error"
    yield level, " ".join([f"{outline.headline}.", *outline.summary])
    for section in outline.sections:
        lines = [section.lead] if section.lead else []
        for name, text, details in section.items:
            lines += [": ".join(filter(None, (name, text))), *details]
        if section.title != outcome.OPEN:
            lines += [f"{wording.standing(f)} {_describe(f)}".strip() for f in section.findings]
        if lines:
            text = "\n".join([f"{section.title}:", *lines])
            yield level if section.title == outcome.GAPS else "note", text


def _message(text: str, formatted: str = "") -> dict[str, str]:
    """In SARIF, `{0}` is a placeholder, and `[text](target)` is a link even in plain text."""
    text = inert(text)
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    forms = {"text": text, "markdown": formatted}
    return {k: form.replace("{", "{{").replace("}", "}}") for k, form in forms.items() if form}
