"""What holds in every format."""

import json
import re

import jsonschema
import pytest

from review_wave.records.result import Coverage, Stop
from review_wave.records.review import Author, Decision, Proof, Rejection, Trial
from review_wave.records.run import Earlier, Gate
from review_wave.report import FORMATS, render, render_finding
from support import reports
from support.machine import ROOT
from support.reports import (
    COMMAND,
    HOSTILE,
    REPOSITORY,
    RUN_DIR,
    check,
    claim,
    crowded,
    finding,
    report,
    reviewer,
)

READ = ("text", "markdown", "html", "sarif")
PASSING = ("approve", "minor-changes", "Passes")


def said(whole, form, **options):
    return " ".join(render(whole, form, **options).split())


@pytest.mark.parametrize("form", [*READ, "agent"])
@pytest.mark.parametrize("verdict", [None, "approve", "minor-changes"])
@pytest.mark.parametrize(
    ("status", "headline"),
    [
        ("incomplete", "Review incomplete: no verdict"),
        ("failed", "Review failed: no verdict"),
        ("running", "Still running: no verdict yet"),
        ("empty", "nothing was reviewed"),
        ("prepared", "nothing has been reviewed yet"),
    ],
)
def test_what_is_not_complete_never_reads_as_a_pass(form, status, headline, verdict):
    whole = report(status=status, verdict=verdict, findings=(), reviewers=(reviewer(rating=1),))
    output = said(whole, form)
    assert headline in output
    for passing in PASSING:
        assert passing not in output


@pytest.mark.parametrize("form", READ)
def test_a_bad_verdict_stands_in_an_incomplete_review(form):
    output = said(report(status="incomplete", gaps=("One file was not read.",)), form)
    assert "Does not pass: the review is not complete, and 1 open finding is high" in output
    assert form == "text" or "Verdict: major-revision (review not complete)" in output
    assert "One file was not read." in output


@pytest.mark.parametrize("form", READ)
def test_a_second_look_with_decisions_hides_nothing(form):
    rejected = Decision(finding="F4", action="reject", why="The caller checks it", by="agent")
    confirmed = Decision(finding="F2", action="confirm", why="Reproduced", by="parent")
    whole = report(
        earlier=Earlier(run="r0", carried=()),
        findings=(
            finding(1, citation="moved"),
            finding(2, since="r0", decision=confirmed, roles=("challenger", "qa-specialist")),
            finding(3, since="r0", disposition="verified-fixed"),
            finding(4, disposition="rejected", decision=rejected),
            finding(5, citation="unverified", path=None, line=None, excerpt=()),
        ),
        not_accepted=(finding(6, path="other.py"),),
        reviewers=(
            reviewer(lapsed="rejected by claude"),
            reviewer("challenger", route="parent", model=None, effort=None, rating=None),
            reviewer("doc-scribe", state="failed", failure_code="answer-invalid"),
        ),
        coverage=Coverage(
            reviewed=("pager.py", "old.py"), skipped=(), unreviewed=(), carried={"old.py": "r0"}
        ),
        stops=(
            Stop(
                wave=1,
                code="deadline",
                cause="Time ran out.",
                next_step="Wait.",
                recurrence=2,
                evidence_path="waves/1/evidence.json",
                superseded=True,
            ),
        ),
        gates=(Gate(name="lint", command="ruff check", state="not-run", detail="not requested"),),
        moved_on=True,
    )
    output = re.sub(r"</?b>|\*\*|:", "", said(whole, form, verbose=True))
    for words in (
        *("3 open findings", "still open", "verified fixed", "number was corrected"),
        *("cited line not found", "Not accepted", "A page drops item 6"),
        "Raised by challenger, qa-specialist",
        "Rejected by the agent The caller checks it",
        "Confirmed by the user or their agent Reproduced",
        *("no longer counts rejected by claude", "rating 3 (major-revision), finished its checks"),
        *("no rating", "not independent", "failed (answer-invalid)", "in run r0", "old.py"),
        *("Time ran out.", "failed this way 2 times", "waves/1/evidence.json"),
        *("not run not requested", "The code has changed", "8,100 tokens in", "1 min 23 s"),
    ):
        assert words in output


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("make", [report, reports.preview])
def test_no_control_character_gets_through(form, make):
    output = render(crowded(3, 4, HOSTILE, make), form)
    assert output.endswith("\n") and output.strip()
    assert not {"\x1b", "\x07", "\r", "\u202e", "\udc80"} & set(output)


@pytest.mark.parametrize("form", ["markdown", "html", "sarif"])
def test_a_format_that_is_shared_names_no_local_path(form):
    cause = f"Cannot start /opt/private/bin/codex in {REPOSITORY}."
    whole = report(
        git_dir=f"{REPOSITORY}/.git",
        gaps=(cause,),
        stops=(
            Stop(
                wave=1,
                code="no-codex",
                cause=cause,
                next_step=f"Read {RUN_DIR}/log.",
                recurrence=1,
                evidence_path=f"{RUN_DIR}/e.json",
                superseded=False,
            ),
        ),
        gates=(
            Gate(
                name="tests",
                command="pytest",
                state="failed",
                detail=cause,
                log_path=f"{RUN_DIR}/tests.log",
            ),
        ),
        findings=(finding(why=f"{REPOSITORY}/app.py serves /api/users."),),
    )
    output = render(whole, form)
    assert "private" not in output
    assert "./app.py serves /api/users." in output and "RUN/e.json" in output


@pytest.mark.parametrize("make", [report, reports.preview])
def test_json_is_what_the_published_schema_describes(make):
    whole = crowded(3, 4, HOSTILE, make)
    output = json.loads(render(whole, "json"))
    jsonschema.validate(output, json.loads((ROOT / "shared/schemas/report.json").read_text()))
    assert (output["run_dir"], output["waves"][0]["folder"]) == (RUN_DIR, "waves/1")
    assert output["findings"][0]["evidence"] == list(whole.result.findings[0].evidence)
    assert output["next_step"].startswith("Fix the open") and COMMAND in output["next_step"]


FAILED_GATE = Gate(name="tests", command="pytest", state="failed", detail="exit 1")
MEDIUM = {"findings": (finding(tier="medium"),), "reviewers": (reviewer(rating=2),)}


@pytest.mark.parametrize("form", [*READ, "agent"])
@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({}, "Does not pass: 1 open finding is high or worse"),
        (MEDIUM, "Passes: no open finding is high or worse"),
        (MEDIUM | {"fail_on": "medium"}, "Does not pass: 1 open finding is medium or worse"),
        ({"fail_on": "critical"}, "Passes: no open finding is critical or worse"),
        ({"findings": ()}, "Does not pass: sw-engineer rated it 3 (major-revision)"),
        (MEDIUM | {"gates": (FAILED_GATE,)}, "Does not pass: the gate tests failed"),
        (MEDIUM | {"findings": ()}, "Passes: no open findings"),
    ],
)
def test_it_says_whether_the_change_passes_and_why(form, changes, headline):
    assert headline in said(report(**changes), form)


@pytest.mark.parametrize("form", [*READ, "agent"])
def test_a_rating_that_fails_alone_comes_with_its_reason(form):
    assert "The slice is wrong." in said(report(findings=()), form)


@pytest.mark.parametrize("form", READ)
def test_a_secret_in_a_skipped_file_is_not_called_no_changes(form):
    leak = finding(tier="security", path="x.lock")
    output = said(report(status="empty", verdict=None, reviewers=(), findings=(leak,)), form)
    assert "Does not pass: 1 open finding" in output and "No changes" not in output


@pytest.mark.parametrize("form", READ)
def test_titles_checks_replies_and_proofs_are_shown(form):
    trials = {
        "new": Trial(exit_code=1, output="AssertionError"),
        "old": Trial(exit_code=0, output=""),
    }
    proof = Proof(script="python3 try_it.py", state="reproduced", detail="Only now.", **trials)
    reply = check("unsure", question="Is it reached?", why="Only from a script.")
    refuted = finding(
        2, disposition="rejected", check=check("refuted", why="The end is inclusive.")
    )
    whole = report(findings=(finding(check=check(), replies=(reply,), proof=proof), refuted))
    output = said(whole, form)
    for words in (
        *("A page drops item 1", "reproduced", "Is it reached?", "from a script"),
        *("python3 try_it.py", "it exits 1", "AssertionError", "Before the change it exits 0"),
        *("A page drops item 2", "The end is inclusive."),
    ):
        assert words in output
    assert "by Codex" not in output
    assert said(whole, form, verbose=True).count("upheld. No caller") == 1 + (form == "sarif")


@pytest.mark.parametrize("form", READ)
def test_with_two_hosts_it_says_who_found_and_who_upheld(form):
    reviewers = (reviewer(host="codex"), reviewer("challenger", host="claude"))
    whole = report(findings=(finding(check=check(host="claude")),), reviewers=reviewers)
    output = said(whole, form)
    assert "found by Codex" in output and "upheld by Claude" in output


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_one_author_speaks_unless_all_are_asked_for(form):
    other = claim(role="challenger", why="Another way to see it.", more=("An aside.",))
    whole = report(findings=(finding(claims=(claim(), other)),))
    assert "Another way" not in said(whole, form)
    alone = render_finding(whole, whole.result.findings[0], form)
    for output in (alone, render(whole, form, verbose=True)):
        assert re.search(r"(?s)sw-engineer:.*A slice.*Not run.*challenger:.*Another.*aside", output)


@pytest.mark.parametrize("form", READ)
def test_a_retry_doubles_nothing_and_hides_nothing(form):
    reviewers = (
        reviewer(state="not-accepted"),
        reviewer("qa", state="failed"),
        reviewer(),
        reviewer("qa"),
    )
    lost = (finding(), finding(7, signature="renamed"), finding(8, path="b.py"))
    output = said(report(reviewers=reviewers, not_accepted=lost), form)
    assert "item 7" not in output and "item 8" in output
    assert "qa failed" not in output and "2 of 4" not in output


@pytest.mark.parametrize("form", ["text", "markdown", "html", "agent"])
def test_other_places_an_edited_line_and_a_lapsed_rejection_are_each_said_once(form):
    lead = finding()
    second = lead.location.replace(id="F7", path="cart.py", line=9, title="So does the cart")
    doubt = Rejection(
        by=Author(kind="reviewer"), why="Never reached.", citation="", objection="it has changed"
    )
    joined = lead.replace(places=(lead.location, second), was="return old_way()", rejection=doubt)
    output = said(report(findings=(joined,)), form)
    for words in ("cart.py", "So does the cart", "old_way", "Never reached.", "A slice already"):
        assert output.count(words) == 1, words
