"""Runs that a release stored must open in every later one. The reviewers' answers are scripted.

Never regenerate these folders. format-1 is a first review (a failed attempt, a tool call, a gate
and a rejection) and its second look, without their repository. format-1-branch is three runs with
their repository: merged, added and decided findings, a second look, and a review with no call.
format-1-checks is four runs on two hosts, with checks, a refutation, a join, a proof and a reply.
"""

import json
import shutil
from pathlib import Path

import pytest

from review_wave.findings import claims, filing
from review_wave.report import FORMATS, render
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
def restored(tmp_path, request):
    """A stored repository with its runs, at another path than before."""
    stored = getattr(request, "param", BRANCH)
    Repo(tmp_path / "maker").git(
        "clone", "-b", "feature", stored / "project.bundle", tmp_path / "p"
    )
    repo = Repo(tmp_path / "p", init=False)
    repo.git("branch", "main", "origin/main")
    repo.git("remote", "remove", "origin")
    shutil.copytree(stored / "review-wave", repo.path / ".git/review-wave")
    return repo


def outcomes(result):
    return result.verdict, sorted((f.id, f.tier, f.disposition) for f in result.findings)


@pytest.mark.parametrize("expected", EXPECTED["runs"], ids=["first", "second look", "no call"])
def test_ids_and_outcomes_outlast_other_heuristics(restored, expected, monkeypatch):
    monkeypatch.setattr(filing, "same_defects", lambda claims, _: [[n] for n in range(len(claims))])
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
    wanted = {(f["id"], f["disposition"]) for f in last}
    assert {(f["id"], f["disposition"]) for f in report["findings"]} == wanted


CHECKS = Path(__file__).with_name("format-1-checks")
SHOWN = json.loads((CHECKS / "expected.json").read_bytes())


def within(then, now):
    """Whether a later release says all that an earlier one did, in the same fields."""
    if isinstance(then, dict):
        return all(key in now and within(value, now[key]) for key, value in then.items())
    if isinstance(then, list):
        return len(then) == len(now) and all(map(within, then, now))
    return then == now


@pytest.mark.parametrize("restored", [CHECKS], indirect=True, ids=["checks"])
@pytest.mark.parametrize("shown", SHOWN, ids=["first", "second look", "no call", "fixed"])
def test_checks_joins_proofs_and_two_hosts_open_and_conclude_alike(restored, machine, shown):
    then = shown["report"]
    outcome = machine.run("show", then["run_id"], "--format", "json", cwd=restored.path)
    local = ("run_dir", "plans", "moved_on", "next_step")
    assert within({key: then[key] for key in then if key not in local}, outcome.json)
    again = machine.run("conclude", then["run_id"], "--format", "json", cwd=restored.path)
    assert outcome.code == again.code == shown["exit_code"]
    for field in ("id", "tier", "disposition"):
        assert [f[field] for f in again.json["findings"]] == [f[field] for f in then["findings"]]
    assert again.json["verdict"] == then["verdict"]
    assert machine.run("verify", then["run_id"], cwd=restored.path).code == 0


@pytest.mark.parametrize("restored", [CHECKS], indirect=True, ids=["checks"])
@pytest.mark.parametrize("check", ["--check", "--no-check"])
def test_a_stored_refutation_is_owed_again_and_a_stored_rejection_is_not(
    restored, machine, provider, check
):
    provider.script = returns_earlier("open")
    report = machine.run("review", "--yes", check, "--format", "json", cwd=restored.path).json
    states = {found["signature"]: found["disposition"] for found in report["findings"]}
    assert (states.pop("zero-size"), states.pop("negative-size")) == ("open", "rejected")
    # Of the joined finding, only the place that was shown had been verified.
    assert states == {"caller-sees-less": "open"}
