"""What holds in every format."""

import json

import jsonschema
import pytest

from review_wave.records.result import Coverage, Stop
from review_wave.records.review import Decision
from review_wave.records.run import Earlier, Gate
from review_wave.report import FORMATS, render
from support import reports
from support.machine import ROOT
from support.reports import HOSTILE, REPOSITORY, RUN_DIR, crowded, finding, report, reviewer

READ = ("text", "markdown", "html", "sarif")


def said(whole, form, **options):
    return " ".join(render(whole, form, **options).split())


@pytest.mark.parametrize("form", READ)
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
    for passing in ("approve", "minor-changes", "No open findings"):
        assert passing not in output


@pytest.mark.parametrize("form", READ)
def test_a_bad_verdict_stands_in_an_incomplete_review(form):
    output = said(report(status="incomplete", gaps=("One file was not read.",)), form)
    assert "Verdict: major-revision (review not complete)" in output
    assert "One file was not read." in output


@pytest.mark.parametrize("form", READ)
def test_a_second_look_with_decisions_hides_nothing(form):
    rejected = Decision(finding="F4", action="reject", why="The caller checks it", by="claude")
    confirmed = Decision(finding="F2", action="confirm", why="Reproduced", by="ana")
    whole = report(
        earlier=Earlier(run="r0", carried=(), findings=()),
        findings=(
            finding(1, citation="moved"),
            finding(2, since="r0", decision=confirmed, roles=("challenger", "qa-specialist")),
            finding(3, since="r0", disposition="verified-fixed"),
            finding(4, disposition="rejected", decision=rejected),
            finding(5, citation="unverified", path=None, line=None, excerpt=()),
        ),
        not_accepted=(finding(6),),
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
    output = said(whole, form)
    for words in (
        *("3 open findings", "still open", "verified fixed", "citation moved", "Not accepted"),
        *("citation unverified", "page-drops-item-6", "Raised by challenger, qa-specialist"),
        *(
            "The caller checks it (by claude)",
            "Reproduced (by ana)",
            "no longer counts: rejected by claude",
        ),
        *("rating 3 (major-revision), readiness complete", "no rating", "not independent"),
        *("failed (answer-invalid)", "reviewed in an earlier run, before these edits", "old.py"),
        *("Time ran out.", "occurrence 2", "waves/1/evidence.json", "No primary review"),
        *("not run: not requested", "The code has changed", "9,000 tokens in", "1 min 23 s"),
    ):
        assert words in output


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("make", [report, reports.preview])
def test_no_control_character_gets_through(form, make):
    output = render(crowded(3, 4, HOSTILE, make, next_step=HOSTILE), form)
    assert output.endswith("\n")
    assert not {"\x1b", "\x07", "\r", "\u202e", "\udc80"} & set(output)


@pytest.mark.parametrize("form", ["markdown", "html", "sarif"])
def test_a_format_that_is_shared_names_no_local_path(form):
    cause = f"Cannot start /opt/private/bin/codex in {REPOSITORY}."
    whole = report(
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
        findings=(finding(evidence=("a", f"Why: {REPOSITORY}/app.py serves /api/users.")),),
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


@pytest.mark.parametrize("form", READ)
def test_a_failed_gate_explains_a_verdict_without_findings(form):
    whole = report(
        findings=(), gates=(Gate(name="tests", command="pytest", state="failed", detail="exit 1"),)
    )
    assert "1 gate failed: tests." in said(whole, form)
