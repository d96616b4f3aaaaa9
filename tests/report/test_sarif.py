"""SARIF as an independent library reads it."""

import json

import pytest
from sarif_pydantic import Sarif

from review_wave.records.review import CodeLine
from review_wave.report import render
from support.reports import finding, report


def read(**changes):
    log = Sarif.model_validate_json(render(report(**changes), "sarif"))
    assert log.version == "2.1.0"
    (run,) = log.runs
    assert {each.rule_id for each in run.results} <= {rule.id for rule in run.tool.driver.rules}
    return run


def place(result):
    where = result.locations[0].physical_location
    return where.artifact_location.uri, where.region.start_line


def test_open_findings_are_results():
    rejected = finding(3, disposition="rejected")
    findings = (finding(1, tier="nit"), finding(2, path="my café/a#b.py"), rejected)
    run = read(findings=findings, not_accepted=(finding(4),))
    assert run.invocations[0].execution_successful
    assert [(each.level, place(each)) for each in run.results] == [
        ("error", ("my%20caf%C3%A9/a%23b.py", 3)),
        ("note", ("pager.py", 3)),
    ]
    assert "Fix: End the slice" in run.results[0].message.text


@pytest.mark.parametrize("status", ["prepared", "running", "incomplete", "failed"])
def test_a_review_that_is_not_complete_is_an_error(status):
    run = read(status=status, verdict=None, findings=(), gaps=("Wave 1 failed.",))
    assert run.invocations[0].execution_successful is False
    (result,) = run.results
    assert result.level == "error" and "Wave 1 failed." in result.message.text


def test_notifications_say_why_it_is_not_complete():
    log = json.loads(render(report(status="failed", verdict=None, gaps=("Too late.",)), "sarif"))
    notes = log["runs"][0]["invocations"][0]["toolExecutionNotifications"]
    verdict, why = (note["message"]["text"] for note in notes if note["level"] == "error")
    assert verdict.startswith("Review failed") and why.endswith("Too late.")


@pytest.mark.parametrize(
    "changes",
    [
        {"side": "old"},
        {"citation": "unverified", "path": "../../elsewhere"},
        {"citation": "unverified", "path": None, "line": None},
    ],
)
def test_a_finding_without_a_line_in_the_new_tree_goes_to_the_top_of_a_changed_file(changes):
    assert place(read(findings=(finding(**changes),)).results[0]) == ("pager.py", 1)


def test_a_message_holds_no_link_or_placeholder():
    (result,) = read(findings=(finding(why="[here](u) {0}"),)).results
    assert "\\[here\\](u) {{0}}" in result.message.text


def test_code_scanning_knows_a_finding_that_is_renamed_or_moved_but_tells_two_apart():
    def hashes(*findings):
        results = read(findings=findings).results
        return [each.partial_fingerprints["primaryLocationLineHash"] for each in results]

    moved = finding(9, line=8, excerpt=(CodeLine(number=8, text="return items[start:-1]"),))
    assert hashes(finding(1)) == hashes(moved)
    assert len(set(hashes(finding(1), finding(2), finding(3, line=2), finding(4, excerpt=())))) == 4
