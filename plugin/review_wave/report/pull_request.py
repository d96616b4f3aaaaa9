"""The report as one review of a pull request, without what earlier reviews already say."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from review_wave.digest import sha256
from review_wave.github.reviews import SIDES, Comment, Place, Review
from review_wave.records.result import Report, Result
from review_wave.records.review import Finding
from review_wave.report import markdown, outcome, wording
from review_wave.report.outline import Item, Outline, Section, fit, present
from review_wave.report.public import without_local_paths
from review_wave.text import count

# GitHub documents no limit, but fails or throttles reviews with more than about 30 comments.
MAX_COMMENTS = 30
# A body or comment may have 65,536 characters: the findings, and a part before and after them.
_FINDINGS = 40_000
_PART = 11_000
_ONE_FINDING = 24_000
_RULE = "\n\n---\n\n"


class Marker(NamedTuple):
    """A review's hidden first line. Only that line is read back, so no quoted text can forge it."""

    run: str
    outcome: str
    findings: tuple[str, ...]  # those that this review states in full

    @classmethod
    def read(cls, body: str) -> "Marker | None":
        found = re.match(r"<!-- review-wave run=(\w+) outcome=(\w+) findings=([\w,]*) -->", body)
        return cls(found[1], found[2], tuple(found[3].split(","))) if found else None

    def __str__(self) -> str:
        findings = ",".join(self.findings)
        return f"<!-- review-wave run={self.run} outcome={self.outcome} findings={findings} -->"


class Draft(NamedTuple):
    review: Review
    in_body: int
    left_over: int


def unposted(result: Result, earlier: Sequence[Marker]) -> list[Finding]:
    posted = {key for marker in earlier for key in marker.findings}
    ranked = wording.ranked(result.findings)
    return [finding for finding in ranked if finding.is_open and _key(finding.id) not in posted]


def already_said(result: Result, earlier: Sequence[Marker]) -> bool:
    """Whether the newest review says the same, or this very run said it before."""
    run, said, _ = _marker(result, ())
    repeated = any(m.outcome == said and (m.run == run or m is earlier[-1]) for m in earlier)
    return repeated and not unposted(result, earlier)


def place(finding: Finding) -> Place | None:
    """An unverified citation is no reason to point at a line."""
    if finding.path and finding.line and finding.citation != "unverified":
        return Place(finding.path, finding.side, finding.line)
    return None


def draft(report: Report, earlier: Sequence[Marker], in_diff: Mapping[Place, str]) -> Draft:
    """The most severe findings go first, to a line if they can, otherwise to the body."""
    report = without_local_paths(report).replace(moved_on=False)
    result = report.result
    assert result.pull_request
    new = unposted(result, earlier)
    comments: list[Comment] = []
    in_body, stated, room = [], [], _FINDINGS
    for finding in new:
        at = place(finding)
        if at and at in in_diff and len(comments) < MAX_COMMENTS:
            text = _finding(report, finding, excerpt=False)
            comments.append(Comment(in_diff[at], SIDES[at.side], at.line, text))
            stated.append(finding)
        elif room > 0:
            text = _finding(report, finding, excerpt=True)
            room -= len(text) + len(_RULE) + len(f"{_key(finding.id)},")
            if room >= 0:
                in_body.append(text)
                stated.append(finding)
    left_over = len(new) - len(stated)
    whole = outcome.outline(report, brief=True)
    blocks = [str(_marker(result, stated)), _opening(report, whole, new, len(comments), left_over)]
    if in_body:
        blocks += ["### Findings without an inline comment", _RULE.join(in_body)]
    blocks += ["<details><summary>Reviewers and coverage</summary>", _closing(report, whole)]
    body = "\n\n".join([*blocks, "</details>"])
    review = Review(result.pull_request.head_sha, body, tuple(comments))
    return Draft(review, len(in_body), left_over)


def _opening(
    report: Report, whole: Outline, new: list[Finding], inline: int, left_over: int
) -> str:
    """The verdict, and every finding that it rests on but that this review does not state."""
    result, target = report.result, report.result.target
    commits = f"commit {target.head_commit} against {target.base_commit}"
    summary = [*whole.summary, f"From review-wave run {result.run_id}, on {commits}."]
    if inline:
        summary.append(f"Inline: {count(inline, 'new finding')}.")
    if left_over:
        summary.append(f"No room for {count(left_over, 'more finding')}: posting again adds them.")
    fresh = {finding.id for finding in new}
    others = [finding for finding in wording.ranked(result.findings) if finding.id not in fresh]
    sections = present(
        Section(outcome.GAPS, items=[Item("", gap) for gap in result.gaps]),
        Section("Posted earlier, still open", items=[_line(f) for f in others if f.is_open]),
        Section("Closed findings", items=[_line(f) for f in others if not f.is_open]),
    )
    return _part(report, Outline(whole.headline, whole.tone, tuple(summary), sections, ""))


def _closing(report: Report, whole: Outline) -> str:
    """Stops, masked secrets, gates' commands and logs, and the next step stay on this machine."""
    result = report.result
    shared = ("Reviewers", "Coverage", "Not reviewed", "Skipped")
    sections = present(
        *(section for section in whole.sections if section.title in shared),
        Section("Gates", items=[Item(g.name, g.state.replace("-", " ")) for g in result.gates]),
        Section("Limits", items=[Item("", limit) for limit in result.limits]),
    )
    return _part(report, Outline("", whole.tone, (), sections, "")).partition("\n\n")[2]


def _line(finding: Finding) -> Item:
    about = ", ".join(filter(None, [finding.id, finding.tier, wording.standing(finding)]))
    decided = finding.decision
    why = (f"{decided.why} (by {decided.by})",) if decided else ()
    return Item(wording.place(finding), f"{finding.signature} ({about})", why)


def _part(report: Report, outline: Outline) -> str:
    def draw(part: Outline) -> str:
        text = markdown.draw(part._replace(pointer=None)).strip()
        return _without_fingerprints(report, re.sub("(?m)^#", "##", text))

    return fit(report, outline, draw, _PART)


def _finding(report: Report, finding: Finding, excerpt: bool) -> str:
    def draw(part: Outline) -> str:
        shown = (each for section in part.sections for each in section.findings)
        text = "".join(markdown.finding(each, excerpt=excerpt) for each in shown)
        return _without_fingerprints(report, text)

    alone = Outline("", "plain", (), (Section("", findings=[finding], weight=2),), "")
    return fit(report, alone, draw, _ONE_FINDING)


def _without_fingerprints(report: Report, text: str) -> str:
    """A fingerprint would let a reader test guesses at the secret."""
    for fingerprint in {secret.fingerprint for secret in report.result.secrets}:
        text = text.replace(fingerprint, "FINGERPRINT")
    return text


def _marker(result: Result, stated: Sequence[Finding]) -> Marker:
    target, coverage = result.target, result.coverage
    said = (
        (target.base_commit, target.head_commit, result.status, result.verdict),
        (sorted(coverage.reviewed), len(coverage.skipped), len(coverage.unreviewed)),
        sorted((finding.id, finding.tier) for finding in result.findings if finding.is_open),
        [(gate.name, gate.state) for gate in result.gates],
    )
    return Marker(_key(result.run_id), _key(said), tuple(_key(finding.id) for finding in stated))


def _key(value: object) -> str:
    return sha256(ascii(value).encode())[:16]
