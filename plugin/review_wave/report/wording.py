"""The phrases that every format shares. They are raw text, which each format escapes."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from review_wave.records.evidence import Usage
from review_wave.records.fields import TIERS, VERDICTS
from review_wave.records.result import Result
from review_wave.records.review import Finding, Reviewer
from review_wave.report.outline import Tone
from review_wave.text import count, one_line

MOVED_ON = "The code has changed since this run was frozen; those edits are not covered."
NOT_ACCEPTED = "From a wave that failed: worth reading, but they count for nothing."
_STATUS = {
    "prepared": "Preview: nothing has been reviewed yet",
    "running": "Still running: no verdict yet",
    "empty": "No changes: nothing was reviewed",
    "incomplete": "Review incomplete: no verdict",
    "failed": "Review failed: no verdict",
    "complete": "No verdict",
}
_CITATION = {
    "exact": "citation exact",
    "moved": "citation moved to this line",
    "unverified": "citation unverified",
}
_DISPOSITION = {
    "fixed-pending-verification": "fix not yet verified",
    "verified-fixed": "verified fixed",
    "rejected": "rejected",
}
_ROUTE = {
    "app-server": "Codex",
    "subagent": "Claude subagent",
    "parent": "the parent agent, not independent",
}


class Remark(NamedTuple):
    label: str
    text: str
    is_code: bool = False


def headline(result: Result) -> tuple[str, Tone]:
    """Only a complete review has a good tone, or names a passing verdict."""
    if result.verdict in VERDICTS[2:]:
        unfinished = "" if result.status == "complete" else " (review not complete)"
        return f"Verdict: {result.verdict}{unfinished}", "bad"
    if result.verdict and result.status == "complete":
        return f"Verdict: {result.verdict}", "good"
    tones: dict[str, Tone] = {"prepared": "plain", "failed": "bad"}
    return _STATUS[result.status], tones.get(result.status, "warn")


def target(result: Result) -> str:
    subject, pull = result.target, result.pull_request
    about = f"{subject.label}: {pull.title}" if pull else subject.label
    return about + (f", limited to {', '.join(subject.paths)}" if subject.paths else "")


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (not finding.is_open, TIERS.index(finding.tier)))


def tally(findings: Iterable[Finding]) -> str:
    tiers = Counter(finding.tier for finding in findings)
    return ", ".join(f"{tiers[tier]:,} {tier}" for tier in TIERS if tiers[tier])


def place(finding: Finding) -> str:
    if finding.path is None:
        return "no location"
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def standing(finding: Finding, second_look: bool = False) -> str:
    """What has become of a finding; nothing for an open one on a first look."""
    if finding.disposition != "open":
        return _DISPOSITION[finding.disposition]
    return "still open" if finding.since else "new" if second_look else ""


def credit(finding: Finding) -> str:
    parts = [f"Raised by {', '.join(finding.roles)}"]
    if finding.since:
        parts.append(f"first in run {finding.since}")
    parts.append(_CITATION[finding.citation])
    if finding.side == "old":
        parts.append("line from before the change")
    if finding.structural:
        parts.append("structural")
    return "; ".join(parts) + "."


def remarks(finding: Finding) -> list[Remark]:
    """The reasoning, the action and any decision. An excerpt stands in for the citation."""
    said = []
    for text in finding.evidence[1 if finding.excerpt else 0 :]:
        label, _, rest = text.partition(":")
        if label not in ("Why", "Fix", "Confidence"):
            label, rest = "", text
        # Models put the code that they suggest between fences.
        first, *others = re.split(r"(?m)^ {0,3}```[^`\n]*$", rest.replace("\r\n", "\n"))
        said.append(Remark(label, first.strip()))
        for number, part in enumerate(others):
            said.append(
                Remark("", part.strip()) if number % 2 else Remark("", part.strip("\n"), True)
            )
    if decision := finding.decision:
        said.append(Remark(f"{decision.action.title()}ed", f"{decision.why} (by {decision.by})"))
    return [remark for remark in said if remark.label or remark.text]


def assessment(reviewer: Reviewer, result: Result) -> str:
    if reviewer.state == "not-run":
        return "no answer yet" if result.status == "running" else "did not run"
    if reviewer.state == "failed":
        return f"failed ({reviewer.failure_code})" if reviewer.failure_code else "failed"
    rating = f"rating {reviewer.rating}" if reviewer.rating else "no rating"
    # In a review that is not complete, "approve" beside a name would read as a pass.
    if reviewer.rating and reviewer.state == "accepted" and result.status == "complete":
        rating += f" ({VERDICTS[reviewer.rating - 1]})"
    said = f"{rating}, readiness {reviewer.readiness or 'unknown'}"
    return said if reviewer.state == "accepted" else f"not accepted (it gave {said})"


def route(reviewer: Reviewer) -> str:
    parts = [
        _ROUTE[reviewer.route],
        reviewer.model,
        reviewer.effort and f"{reviewer.effort} effort",
    ]
    earlier = reviewer.carried_from and f"in earlier run {reviewer.carried_from}"
    return ", ".join(filter(None, [*parts, earlier]))


def tokens(usage: Usage) -> str:
    cached = f" ({usage.cached_input_tokens:,} cached)" if usage.cached_input_tokens else ""
    return f"{count(usage.input_tokens, 'token')} in{cached}, {usage.output_tokens:,} out"


def duration(milliseconds: int) -> str:
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{milliseconds / 1000:.1f} s"


def excerpt(finding: Finding) -> list[tuple[str, bool]]:
    """Each line of the excerpt, numbered and inert, and whether it is the cited one."""
    digits = len(str(max((line.number for line in finding.excerpt), default=0)))
    rows = []
    for row in finding.excerpt:
        number, text = row.number, row.text
        cited = number == finding.line
        code = one_line(text.removesuffix("\r").expandtabs(4))
        rows.append((f"{'>' if cited else ' '} {number:>{digits}} | {code}".rstrip(), cited))
    return rows


def steps(next_step: str) -> list[tuple[str, bool]]:
    """Each line, and whether it is a command to keep as it is: one that a colon introduces."""
    lines = [line.strip() for line in next_step.split("\n") if line.strip()]
    return [(line, before.endswith(":")) for before, line in pairwise(["", *lines])]
