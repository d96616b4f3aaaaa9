"""Runs that a release stored must open in every later one. The reviewers' answers are scripted.

Never regenerate these folders. format-1 is a first review (a failed attempt, a tool call, a gate
and a rejection) and its second look, without their repository. format-1-branch is three runs with
their repository: merged, added and decided findings, a second look, and a review with no call.
"""

import json
import shutil
from pathlib import Path

import pytest

from review_wave.report import FORMATS, render
from review_wave.result import claims, findings
from review_wave.result.verdict import exit_code
from review_wave.workflow.decisions import conclude_now
from review_wave.workflow.status import report_of
from support.repos import Repo
from support.stories import returns_earlier


@pytest.fixture
def runs(tmp_path):
    return sorted(
        shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "runs").iterdir()
    )


def test_format_1_opens_whole(runs):
    first, second = (report_of(folder).result for folder in runs)
    assert (first.verdict, second.verdict) == ("major-revision", "approve")
    assert [finding.disposition for finding in first.findings] == ["open", "rejected"]
    assert [finding.disposition for finding in second.findings] == ["verified-fixed", "rejected"]
    assert [stop.code for stop in first.stops] == ["provider-rate-limited"]
    assert (first.gates[0].state, first.reviewers[-1].files_read) == ("passed", ("app.py",))
    assert second.coverage.carried == {"sizes.py": first.run_id}


@pytest.mark.parametrize("form", FORMATS)
def test_format_1_is_shown_in_every_format(runs, form):
    assert "Page drops last item" in render(report_of(runs[0]), form)


def test_format_1_can_be_concluded_again(runs):
    assert [conclude_now(folder)[1].verdict for folder in runs] == ["major-revision", "approve"]


BRANCH = Path(__file__).with_name("format-1-branch")
EXPECTED = json.loads((BRANCH / "expected.json").read_bytes())


@pytest.fixture
def restored(tmp_path):
    """The repository of format-1-branch with its runs, at another path than before."""
    Repo(tmp_path / "maker").git(
        "clone", "-b", "feature", BRANCH / "project.bundle", tmp_path / "p"
    )
    repo = Repo(tmp_path / "p", init=False)
    repo.git("branch", "main", "origin/main")
    repo.git("remote", "remove", "origin")
    shutil.copytree(BRANCH / "review-wave", repo.path / ".git/review-wave")
    return repo


def outcomes(result):
    return result.verdict, sorted((f.id, f.tier, f.disposition) for f in result.findings)


@pytest.mark.parametrize("expected", EXPECTED["runs"], ids=["first", "second look", "no call"])
def test_ids_and_outcomes_outlast_other_heuristics(restored, expected, monkeypatch):
    monkeypatch.setattr(findings, "same_defects", lambda claims: [[n] for n in range(len(claims))])
    monkeypatch.setattr(claims, "_short_id", lambda *identity: "another")
    folder = restored.path / ".git/review-wave/runs" / expected["run_id"]
    stated = sorted((f["id"], f["tier"], f["disposition"]) for f in expected["findings"])
    for result in (report_of(folder).result, conclude_now(folder)[1], report_of(folder).result):
        assert outcomes(result) == (expected["verdict"], stated)
        assert exit_code(result, None) == expected["exit_code"]


def test_open_findings_and_decisions_go_on_into_a_new_review(restored, machine, provider):
    provider.script = returns_earlier("open")
    report = machine.run("review", "--yes", "--format", "json", cwd=restored.path).json
    last = EXPECTED["runs"][-1]["findings"]
    wanted = {(f["id"], f["disposition"]) for f in last if f["disposition"] != "verified-fixed"}
    assert {(f["id"], f["disposition"]) for f in report["findings"]} == wanted
