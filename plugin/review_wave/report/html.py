"""The report as one self-contained page."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from html import escape
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from review_wave import digest
from review_wave.records.fields import TIERS
from review_wave.records.result import Report
from review_wave.report import diffs, outcome, wording
from review_wave.report.public import without_local_paths
from review_wave.text import count, inert

_PAGE = Path(__file__).with_name("page")
_CLASSES = {"+": "a", "-": "d", " ": "c", "@": "h"}


def render(report: Report) -> str:
    report = without_local_paths(report)
    result = report.result
    style, script, template = (
        (_PAGE / f"report.{kind}").read_text("utf-8") for kind in ("css", "js", "html")
    )
    ranked = wording.ranked(result.findings)
    listed = [*ranked, *wording.ranked(result.not_accepted)]
    # Not by the finding's own id, which one that was not accepted may share.
    anchors = {id(finding): place for place, finding in enumerate(listed)}
    tiers = Counter(finding.tier for finding in listed)
    environment = Environment(
        autoescape=True,
        finalize=lambda value: inert(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=_prose, rows=_rows, count=count, inert=inert)
    return environment.from_string(template).render(
        run=report.run,
        result=result,
        outline=outcome.outline(report),
        outcome=outcome,
        wording=wording,
        diffs=diffs.read(report, ranked),
        listed=listed,
        anchor=lambda finding: anchors[id(finding)],
        tiers={tier: tiers[tier] for tier in TIERS if tiers[tier]},
        roles=Counter(role for finding in listed for role in finding.roles),
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(bytes.fromhex(digest.sha256(source.encode()))).decode()}'"


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(inert(text))))


def _rows(rows: Iterable[diffs.Row]) -> Markup:
    """One element for each line, since a large change has very many."""
    return Markup(
        "".join(
            f'<div class={_CLASSES[sign]} data-o="{old or ""}" data-n="{new or ""}">'
            f"{escape(text, quote=False)}</div>"
            for sign, old, new, text in rows
        )
    )
