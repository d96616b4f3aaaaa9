"""The report as one self-contained page."""

import re
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from pathlib import Path

from markupsafe import Markup

from review_wave import digest
from review_wave.git.diff import Row
from review_wave.records.fields import TIERS
from review_wave.records.result import Report
from review_wave.report import diffs, findings, outcome, wording
from review_wave.report.findings import Card
from review_wave.report.privacy import without_local_paths
from review_wave.text import count, inert

_PAGE = Path(__file__).with_name("page")
_CLASSES = {"+": "a", "-": "d", " ": "c"}
# Rows that stay in view on each side of a finding. Longer runs between findings are folded.
_AROUND = 7


def render(report: Report) -> str:
    pull = report.result.pull_request
    repository = pull.repository if pull else Path(report.run.repository).name
    local, report = report, without_local_paths(report)
    outline = outcome.outline(report)
    style, script, template = (
        (_PAGE / f"report.{kind}").read_text("utf-8") for kind in ("css", "js", "html")
    )
    groups = {section.title: section for section in outline.sections if section.cards}
    listed = [card for section in groups.values() for card in section.cards]
    counted = groups.pop(outcome.OPEN).cards if outcome.OPEN in groups else ()
    import jinja2  # It is slow to import, and no other format needs it.

    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: inert(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=_prose, rows=_rows, count=count, address=_address)
    branch = f"#{pull.number}" if pull else report.result.target.branch
    return environment.from_string(template).render(
        run=report.run,
        result=report.result,
        name=f"{repository} ({branch})" if branch else repository,
        outline=outline,
        outcome=outcome,
        wording=wording,
        findings=findings,
        names_hosts=wording.has_two_hosts(report),
        reviewers=wording.current_reviewers(report.result),
        headline=_headline(report),
        # The findings of a branch's status are those of many runs.
        named=[] if local.standing else [wording.run_name(local.run, Path(local.run_dir))],
        diffs=diffs.read(local, counted),
        listed=listed,
        open_cards=len(counted),
        others=list(groups.values()),
        tiers=[tier for tier in TIERS if any(card.finding.tier == tier for card in listed)],
        roles=list(dict.fromkeys(role for card in listed for role in _roles(card))),
        roles_of=_roles,
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )


def _headline(report: Report) -> Markup:
    """Link each of the headline's reasons to what it is about."""
    result, cause = report.result, (outcome.GAPS, "")
    if any(not stop.superseded for stop in result.stops):
        cause = outcome.STOPS, ""
    elif result.coverage.unreviewed:
        cause = "Not reviewed", result.coverage.unreviewed[0].path
    unfinished = (
        "Review incomplete",
        "Review failed",
        "is not complete",
        "the review failed",
        "Not reviewed",
    )
    about = wording.reasons(report) | wording.caveats(report) | dict.fromkeys(unfinished, cause)
    parts = re.split(f"({'|'.join(map(re.escape, about))})", wording.headline(report)[0])
    link = Markup('<a href="#{}">{}</a>').format
    return Markup().join(
        link(_address(*to), inert(part)) if (to := about.get(part)) else inert(part)
        for part in parts
    )


def _address(section: str, name: str = "") -> str:
    """Give the id of a section, or of a thing in it. A finding's outlasts a second look."""
    if section == "finding":
        return "finding-" + re.sub(r"[^A-Za-z0-9-]", "-", name)
    return section.lower().replace(" ", "-") + (name and f"-{_digest(name)[:12]}")


def _roles(card: Card) -> list[str]:
    return [inert(wording.role(role)) for role in card.finding.roles]


def _digest(text: str) -> str:
    return digest.sha256(text.encode(errors="surrogatepass"))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(bytes.fromhex(_digest(source))).decode()}'"


def _prose(text: str) -> Markup:
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(inert(text))))


def _rows(stretch: diffs.Stretch, file: diffs.FileDiff) -> Markup:
    def lines(rows: Iterable[Row]) -> str:
        """Write one element for each line, since a large change has very many."""
        return "".join(
            f"<div class={_CLASSES.get(sign, 'h')}{' data-fresh' * (new in (file.fresh or ()))} "
            f'data-o="{old or ""}" data-n="{new or ""}">'
            f"{escape(text if sign in _CLASSES else sign + text, quote=False)}</div>"
            for sign, old, new, text in rows
        )

    rows = stretch.rows
    if not file.cards or len(rows) <= 3 * _AROUND:
        return Markup(lines(rows))
    head, folded, tail = rows[:_AROUND], rows[_AROUND:-_AROUND], rows[-_AROUND:]
    fresh = sum(row.new in (file.fresh or ()) for row in folded)
    summary = f"{len(folded):,} more lines" + f", {fresh:,} of them new" * bool(fresh)
    fold = f"<details><summary>{summary}</summary>{lines(folded)}</details>"
    return Markup(lines(head) + fold + lines(tail))
