"""The report as SARIF 2.1.0: open findings are results, and the rest are notifications."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from review_wave import __version__, records
from review_wave.digest import sha256
from review_wave.records.fields import TIERS
from review_wave.records.result import Report
from review_wave.report import markdown, outcome
from review_wave.report.findings import Card
from review_wave.report.outline import Outline
from review_wave.report.privacy import without_local_paths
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
    outline = outcome.outline(report)
    cards = [card for part in outline.sections if part.title == outcome.OPEN for card in part.cards]
    results = [_result(card, known, mark) for card, mark in zip(cards, _hashes(cards), strict=True)]
    if changed and not complete:
        # Many viewers show results alone, and to them an empty list is a pass.
        results.insert(
            0, _not_complete(" ".join([f"{outline.headline}.", *result.gaps]), changed[0])
        )
    rules = [_rule(tier, level, f"Review finding: {tier}") for tier, level in _LEVELS.items()]
    rules.append(_rule(_NOT_COMPLETE, "error", "The review is not complete"))
    invocation = {
        "executionSuccessful": complete,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(text)}
            for level, text in _notifications(outline, "note" if complete else "error")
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


def _hashes(cards: list[Card]) -> Iterator[str]:
    """Identify each finding by its line of code, so that a new name for it raises no new alert."""
    seen: Counter[str] = Counter()
    for card in cards:
        finding = card.finding
        cited = ["".join(row.text.split()) for row in card.code if row.number == finding.line]
        identity = (finding.path, finding.tier, cited) if cited else finding.id
        seen[digest := sha256(ascii(identity).encode())[:16]] += 1
        yield f"{digest}:{seen[digest]}"


def _result(card: Card, changed: dict[str, None], line_hash: str) -> dict[str, Any]:
    # An unverified path is the model's own text, and a removed line has no place in today's file.
    finding = card.finding
    found = finding.citation != "unverified"
    path = finding.path if found or finding.path in changed else next(iter(changed), None)
    line = finding.line if found and finding.side == "new" else None
    formatted = markdown.draw_card(card._replace(code=()) if line else card)
    return {
        "ruleId": finding.tier,
        "level": _LEVELS[finding.tier],
        "message": _message(_describe(card), formatted),
        "locations": [_location(path, line)] if path else [],
        "partialFingerprints": {"primaryLocationLineHash": line_hash, "reviewWave/v1": finding.id},
        "properties": {"id": finding.id, "roles": finding.roles, "citation": finding.citation},
    }


def _not_complete(why: str, path: str) -> dict[str, Any]:
    keys = ("primaryLocationLineHash", "reviewWave/v1")
    return {
        "ruleId": _NOT_COMPLETE,
        "level": "error",
        "message": _message(why),
        "locations": [_location(path, None)],
        "partialFingerprints": dict.fromkeys(keys, _NOT_COMPLETE),
    }


def _location(path: str, line: int | None) -> dict[str, Any]:
    artifact = {"uri": quote(path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line or 1}}}


def _describe(card: Card) -> str:
    said = [f"{r.label}: {r.text}" if r.label else r.text for r in card.remarks]
    about = ", ".join([card.finding.tier, card.place, *card.marks])
    return "\n".join([f"{card.title} ({about}).", *said, card.credit])


def _notifications(outline: Outline, level: str) -> Iterator[tuple[str, str]]:
    yield level, " ".join([f"{outline.headline}.", *outline.summary])
    for section in outline.sections:
        lines = [section.lead] if section.lead else []
        for name, text, details in section.items:
            lines += [": ".join(filter(None, (name, text))), *details]
        if section.title != outcome.OPEN:
            lines += map(_describe, section.cards)
        if lines:
            text = "\n".join([f"{section.title}:", *lines])
            yield level if section.title in (outcome.STOPS, outcome.GAPS) else "note", text


def _message(text: str, formatted: str = "") -> dict[str, str]:
    """In SARIF, `{0}` is a placeholder, and `[text](target)` is a link even in plain text."""
    text = inert(text)
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    forms = {"text": text, "markdown": formatted}
    return {k: form.replace("{", "{{").replace("}", "}}") for k, form in forms.items() if form}
