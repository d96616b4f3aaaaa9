"""Runs that a release stored must open in every later one. The reviewers' answers are scripted.

Never regenerate these folders. format-1 is a first review (a failed attempt, a tool call, a gate
and a rejection) and its second look, without their repository.
"""

import shutil
from pathlib import Path

import pytest

from review_wave.report import FORMATS, render
from review_wave.workflow.decisions import conclude_now
from review_wave.workflow.status import report_of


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
    assert "page-drops-last-item" in render(report_of(runs[0]), form)


def test_format_1_can_be_concluded_again(runs):
    assert [conclude_now(folder)[1].verdict for folder in runs] == ["major-revision", "approve"]
