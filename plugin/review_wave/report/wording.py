"""The phrases that several formats share. They are raw text, which each format escapes."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from review_wave import store
from review_wave.records.evidence import Usage
from review_wave.records.fields import VERDICTS, reaches
from review_wave.records.result import Report, Result
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Run
from review_wave.result.verdict import BLOCKING, exit_code, failing, failing_ratings
from review_wave.text import count

Tone = Literal["good", "warn", "bad", "plain"]
# Phrases of a headline, each with the section and the name of what it is about.
Phrases = dict[str, tuple[str, str] | None]

MOVED_ON = "The code has changed since this run was frozen; those edits are not covered."
RATINGS = "Why it was rated so"
ABOUT_A_FINDING = "To read, question or reject a finding:"
_STATUS: dict[str, tuple[str, Tone]] = {
    "prepared": ("Preview: nothing has been reviewed yet", "plain"),
    "running": ("Still running: no verdict yet", "warn"),
    "incomplete": ("Review incomplete: no verdict", "warn"),
    "failed": ("Review failed: no verdict", "bad"),
}
# Runs from the first release say "parent" for both.
_PEOPLE = {"user": "the user", "agent": "the agent", "parent": "the user or their agent"}


def headline(report: Report) -> tuple[str, Tone]:
    """Say whether the change passes, and why. Only a complete review can pass."""
    text, tone = _outcome(report)
    but = list(caveats(report))
    return "; ".join([text, *but]), "warn" if but and tone == "good" else tone


def passes(report: Report) -> bool:
    return report.result.status == "complete" and not exit_code(report.result, report.fail_on)


def caveats(report: Report) -> Phrases:
    """Give what qualifies a verdict."""
    result, said = report.result, Phrases()
    if passes(report) and (found := _refuted(report)):
        said[f"it rests on the refutation of {count(len(found), 'finding')}"] = (
            "finding",
            found[0].id,
        )
    waiting = report.run.earlier.waiting if report.run.earlier else 0
    if waiting and result.status in ("complete", "empty"):
        said[f"it leaves out {count(waiting, 'open finding')} of the branch"] = None
    if passes(report) and report.moved_on:
        said["the code has changed since, and those edits are not covered"] = None
    return said


def _refuted(report: Report) -> list[Finding]:
    """Give the findings that would fail the review, had a model or the agent not rejected them."""
    result = report.result
    ratings = failing_ratings((r.replace(lapsed=None) for r in result.reviewers), report.fail_on)
    behind = {id_ for reviewer in ratings for id_ in reviewer.rests_on}
    return [
        f
        for f in result.findings
        if f.disposition == "rejected" and not (f.decision and f.decision.by != "agent")
        if reaches(f.tier, report.fail_on or BLOCKING) or behind & {at.id for at in f.locations}
    ]


def _outcome(report: Report) -> tuple[str, Tone]:
    result, why = report.result, "; ".join(reasons(report))
    if report.standing and not report.standing.reviewed_by:
        state = "Not reviewed: no verdict" if result.coverage.unreviewed else "Nothing to review"
        soon = "; a review is on its way" * report.standing.queued
        return (f"Does not pass: {why}{soon}", "bad") if why else (state + soon, "warn")
    if result.status == "empty" and not why:
        changes = "Every changed file was skipped" if result.coverage.skipped else "No changes"
        return f"{changes}: nothing was reviewed", "warn"
    if result.status in _STATUS:
        if result.verdict in VERDICTS[2:] and why:
            state = "failed" if result.status == "failed" else "is not complete"
            return f"Does not pass: the review {state}, and {why}", "bad"
        return _STATUS[result.status]
    if exit_code(result, report.fail_on):
        return f"Does not pass: {why}", "bad"
    if any(finding.is_open for finding in result.findings):
        return f"Passes: no open finding is {report.fail_on or BLOCKING} or worse", "good"
    return "Passes: no open findings", "good"


def reasons(report: Report) -> Phrases:
    """Give why a change does not pass."""
    result, said = report.result, Phrases()
    if found := failing(result.findings, report.fail_on):
        number = f"{count(len(found), 'open finding')} {'is' if len(found) == 1 else 'are'}"
        said[f"{number} {report.fail_on or BLOCKING} or worse"] = "finding", found[0].id
    elif reviewers := failing_ratings(result.reviewers, report.fail_on):
        worst = max(reviewer.rating or 0 for reviewer in reviewers)
        roles = listing([reviewer.role for reviewer in reviewers if reviewer.rating == worst])
        said[f"{roles} rated it {worst} ({VERDICTS[worst - 1]})"] = RATINGS, ""
    if gates := [gate.name for gate in result.gates if gate.state == "failed"]:
        said[f"the gate{'s' if gates[1:] else ''} {listing(gates)} failed"] = "Gates", gates[0]
    return said


def target(result: Result) -> str:
    subject, pull = result.target, result.pull_request
    about = f"{subject.label}: {pull.title}" if pull else subject.label
    return about + (f", limited to {listing(subject.paths)}" if subject.paths else "")


def to_type(*words: str) -> str:
    return shlex.join([os.environ.get("REVIEW_WAVE_COMMAND", "review-wave"), *words])


def run_name(run: Run, folder: Path) -> str:
    """Give what names a run in a command: its id, or its folder if that is not the usual one."""
    is_usual = run.git_dir and folder == store.default_runs(Path(run.git_dir)) / run.id
    return run.id if is_usual else str(folder)


def listing(names: Sequence[str], most: int = 4) -> str:
    """Give "a, b and c", or "a, b and 7 more"."""
    names = list(dict.fromkeys(names))
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def person(by: str) -> str:
    return _PEOPLE.get(by, by)


def role(name: str) -> str:
    """A finding that was added by hand has its author after its role."""
    return name.replace("(parent)", f"({person('parent')})")


def host(name: str) -> str:
    return name.title()


def paid_for(payer: str | None) -> str:
    return f"paid for by {payer or 'the account that it is signed in to'}"


def has_two_hosts(report: Report) -> bool:
    hosts = {each.host for each in report.result.reviewers}
    return len((hosts | {checker.host for checker in report.run.allotments}) - {None}) > 1


def wave(number: int, report: Report) -> str:
    """Name a wave, unless it is the only one."""
    total = len(report.run.waves)
    return f"wave {number} of {total}" if total > 1 else ""


def current_reviewers(result: Result) -> list[Reviewer]:
    """Leave out each failed attempt that another attempt has followed."""
    latest = {(r.carried_from, r.wave, r.role): r for r in result.reviewers}
    accepted = {(r.carried_from, r.wave, r.role) for r in result.reviewers if r.state == "accepted"}
    waiting = {id(reviewer) for key, reviewer in latest.items() if key not in accepted}
    return [r for r in result.reviewers if r.state == "accepted" or id(r) in waiting]


def tokens(usage: Usage) -> str:
    """Give the input as it is billed, which is the unit of the preview."""
    sent = f" as billed ({usage.input_tokens:,} sent)" if usage.cached_input_tokens else ""
    return f"{count(usage.price, 'token')} in{sent}, {usage.output_tokens:,} out"


def duration(milliseconds: int) -> str:
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{milliseconds / 1000:.1f} s"
