"""The report as one review of a pull request, without what earlier reviews already say."""

import base64
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from review_wave import limits, records
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.findings.merge import is_same_defect
from review_wave.findings.showing import ranked
from review_wave.github.reviews import SIDES, Comment, Place, Review
from review_wave.records.fields import reaches
from review_wave.records.result import Report
from review_wave.records.review import Claim, Finding
from review_wave.report import markdown, outcome
from review_wave.report.findings import Card, card
from review_wave.report.outline import Item, Outline, Section, fit, present
from review_wave.report.privacy import map_strings, without_local_paths, without_secrets
from review_wave.text import count

# GitHub documents no limit, but fails or throttles reviews with more than about 30 comments.
MAX_COMMENTS = 30
# A body may have 65,536 characters: the marker, the findings, and a part before and after them.
_MARKED_CLAIMS = 14_000
_FINDINGS = 32_000
_PART = 9_000
_ONE_FINDING = 24_000
_RULE = "\n\n---\n\n"
_MARKER = re.compile(
    r"<!-- review-wave run=(\w+) outcome=(\w+) findings=([\w,]*)(?: claims=([\w+/=]*))? -->"
)


class _Claims(records.Record):
    # By the key of each one's finding.
    claims: dict[str, Claim]


class Marker(NamedTuple):
    """A review's hidden first line. Only that line is read back, so no quoted text can forge it."""

    run: str
    outcome: str
    # The keys of the findings that this review states in full.
    findings: tuple[str, ...]
    # What it says of them, so that a later review knows them under another name.
    claims: Mapping[str, Claim]

    @classmethod
    def read(cls, body: str) -> "Marker | None":
        if not (found := _MARKER.match(body)):
            return None
        claims = {}
        with suppress(BadInput, ValueError, zlib.error):
            data = zlib.decompressobj().decompress(base64.b64decode(found[4] or ""), limits.CONTEXT)
            claims = records.load(_Claims, data, "the marker").claims
        return cls(found[1], found[2], tuple(found[3].split(",")), claims)

    def __str__(self) -> str:
        claims = dict(self.claims)
        while len(packed := _pack(claims)) > _MARKED_CLAIMS:
            claims.popitem()
        fields = f"run={self.run} outcome={self.outcome} findings={','.join(self.findings)}"
        return f"<!-- review-wave {fields} claims={packed} -->"


class PostDraft(NamedTuple):
    review: Review
    in_body: int
    left_over: int


def for_posting(report: Report) -> Report:
    """Take out secrets, local paths, and fingerprints, with which a reader could test guesses."""
    report = without_local_paths(without_secrets(report, report.run.cleared_secrets))
    if marks := {secret.fingerprint for secret in report.result.secrets}:
        pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, marks))})\b")
        report = map_strings(report, lambda text: pattern.sub("FINGERPRINT", text))
    return report.replace(moved_on=False)


def unposted(report: Report, earlier: Sequence[Marker]) -> list[Finding]:
    """Give the open findings that no earlier review states, under this name or another."""
    findings = report.result.findings
    posted = {key for marker in earlier for key in marker.findings}
    # A posted claim accounts for one finding only, and its own finding comes first.
    unclaimed = {key: claim for marker in earlier for key, claim in marker.claims.items()}
    for finding in findings:
        unclaimed.pop(_key(finding.id), None)
    new = []
    for finding in ranked(findings):
        if finding.is_open and _key(finding.id) not in posted:
            if key := next((k for k, old in unclaimed.items() if _states(old, finding)), None):
                del unclaimed[key]
            else:
                new.append(finding)
    return new


def already_said(report: Report, earlier: Sequence[Marker]) -> bool:
    """Whether the newest review says the same, or this very run said it before."""
    run, said, *_ = _marker(report, ())
    repeated = any(m.outcome == said and (m.run == run or m is earlier[-1]) for m in earlier)
    return repeated and not unposted(report, earlier)


def place(finding: Finding) -> Place | None:
    """An unverified citation is no reason to point at a line."""
    if finding.path and finding.line and finding.citation != "unverified":
        return Place(finding.path, finding.side, finding.line)
    return None


def draft(report: Report, earlier: Sequence[Marker], in_diff: Mapping[Place, str]) -> PostDraft:
    """The most severe findings go first, to a line if they can, otherwise to the body.

    The report must have been through `for_posting`.
    """
    result = report.result
    assert result.pull_request
    new = unposted(report, earlier)
    comments: list[Comment] = []
    in_body, stated, room = [], [], _FINDINGS
    for finding in new:
        at = place(finding)
        if at and at in in_diff and len(comments) < MAX_COMMENTS:
            text = _draw(card(finding, report)._replace(code=()))
            comments.append(Comment(in_diff[at], SIDES[at.side], at.line, text))
            stated.append(finding)
        elif room > 0:
            text = _draw(card(finding, report))
            room -= len(text) + len(_RULE) + len(f"{_key(finding.id)},")
            if room >= 0:
                in_body.append(text)
                stated.append(finding)
    left_over = len(new) - len(stated)
    whole = outcome.outline(report, brief=True)
    blocks = [str(_marker(report, stated)), _opening(report, whole, new, len(comments), left_over)]
    if in_body:
        blocks += ["### Findings without an inline comment", _RULE.join(in_body)]
    blocks += ["<details><summary>Reviewers and coverage</summary>", _closing(report, whole)]
    body = "\n\n".join([*blocks, "</details>"])
    review = Review(result.pull_request.head_sha, body, tuple(comments))
    return PostDraft(review, len(in_body), left_over)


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
    others = [card(f, report) for f in ranked(result.findings) if f.id not in fresh]
    still_open = [_line(each) for each in others if each.finding.is_open]
    sections = present(
        *(part for part in whole.sections if part.title in (outcome.GAPS, outcome.RATINGS)),
        Section("Posted earlier, still open", items=still_open),
        Section(outcome.CLOSED, items=[_line(c) for c in others if not c.finding.is_open]),
    )
    return _part(Outline(whole.headline, whole.tone, tuple(summary), sections))


def _closing(report: Report, whole: Outline) -> str:
    """Stops, masked secrets, gates' commands and logs, and the next step stay on this machine."""
    result = report.result
    shared = ("Reviewers", "Coverage", "Not reviewed", "Skipped", "Unreadable bytes")
    sections = present(
        *(section.first(10) for section in whole.sections if section.title in shared),
        Section("Gates", items=[Item(g.name, g.state.replace("-", " ")) for g in result.gates]),
        Section("Limits", items=[Item("", limit) for limit in result.limits]),
    )
    return _part(Outline("", whole.tone, (), sections)).partition("\n\n")[2]


def _line(shown: Card) -> Item:
    about = ", ".join([shown.finding.id, shown.finding.tier, *shown.marks])
    reason = shown.ruling and f"{shown.ruling.label}: {shown.ruling.text}"
    return Item(shown.place, f"{shown.title} ({about})", (reason,) if reason else ())


def _part(outline: Outline) -> str:
    def draw(part: Outline) -> str:
        return re.sub("(?m)^#", "##", markdown.draw(part._replace(pointer=None)).strip())

    return fit(outline, draw, _PART, "")


def _draw(shown: Card) -> str:
    def draw(part: Outline) -> str:
        return "".join(markdown.draw_card(each) for one in part.sections for each in one.cards)

    alone = Outline("", "plain", (), (Section("", cards=[shown], weight=2),))
    return fit(alone, draw, _ONE_FINDING, "")


def _states(posted: Claim, finding: Finding) -> bool:
    """Whether a posted claim covers a finding. It does not cover a graver one."""
    is_as_grave = reaches(posted.tier, finding.tier)
    return is_as_grave and any(is_same_defect(posted, claim) for claim in finding.claims)


def _marker(report: Report, stated: Sequence[Finding]) -> Marker:
    result = report.result
    target, coverage = result.target, result.coverage
    said = (
        (target.base_commit, target.head_commit, result.status, result.verdict),
        (sorted(coverage.reviewed), len(coverage.skipped), len(coverage.unreviewed)),
        sorted((finding.id, finding.tier) for finding in result.findings if finding.is_open),
        [(gate.name, gate.state) for gate in result.gates],
        *([report.fail_on] if report.fail_on else []),
    )
    # A secret's finding has no model behind it, and each value needs its own comment.
    claims = {
        _key(finding.id): claim.replace(doubts="", more=())
        for finding in stated
        for claim in finding.claims[:1]
        if claim.host
    }
    keys = tuple(_key(finding.id) for finding in stated)
    return Marker(_key(result.run_id), _key(said), keys, claims)


def _pack(claims: dict[str, Claim]) -> str:
    return base64.b64encode(zlib.compress(records.dump(_Claims(claims=claims)))).decode()


def _key(value: object) -> str:
    return sha256(ascii(value).encode())[:16]
