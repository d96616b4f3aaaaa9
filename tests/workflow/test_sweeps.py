"""Sweeps: fresh reviewers who are told what was found, and asked for the rest."""

import json
import threading
from pathlib import Path

import pytest

from review_wave import records
from review_wave.plan.cost import cost_of
from review_wave.records.run import Run
from review_wave.workflow import sweeps
from support.provider import finding, http_error, look, review
from support.stories import (
    BUG,
    OFF_BY_ONE,
    START,
    approving,
    commit_only,
    eventually,
    module,
    paid,
    prepared,
)

MANY = [finding(name, START) for name in ("negative", "overflow", "float", "none")]


def by_role(**found):
    def script(request):
        own = found.get(request.role.partition("-")[0], [])
        return review(request, 3 if own else 1, own)

    return script


def asked(provider):
    return [request.role for request in provider.requests]


@pytest.mark.codex
def test_thorough_sweeps_until_one_adds_nothing_and_shows_each_gain(cli, project, provider):
    project.write("README.md", "Pages.\n")
    provider.script = by_role(sw=[OFF_BY_ONE], challenger=MANY[:2])
    outcome = paid(cli, "--thorough")
    assert asked(provider) == ["sw-engineer", "challenger", "qa-specialist"]
    assert "challenger added 2 findings, 2 medium or worse" in outcome.err
    assert "qa-specialist added 0 findings" in outcome.err
    assert (outcome.code, len(outcome.json["findings"]), cli("verify").code) == (1, 3, 0)
    last = provider.requests[2].context
    assert '"pager.py:3: ' in last and '"pager.py:2: ' in last and "one short" not in last
    assert paid(cli, "--thorough").code == 1 and len(provider.requests) == 3


@pytest.mark.parametrize("adds", [OFF_BY_ONE, finding("small", BUG, tier="low")])
def test_a_repeat_or_a_small_finding_earns_no_further_sweep(cli, provider, adds):
    provider.script = by_role(sw=[OFF_BY_ONE], challenger=[adds])
    assert paid(cli, "--thorough").json["status"] == "complete"
    assert asked(provider) == ["sw-engineer", "challenger"]


@pytest.mark.parametrize(("found", "swept"), [(3, 0), (4, 1)])
def test_a_reviewer_who_finds_many_defects_is_followed_by_one_sweep(
    cli, project, provider, found, swept
):
    project.write("more.py", module("more", 2))
    provider.script = by_role(sw=MANY[:found], challenger=[OFF_BY_ONE])
    assert "If 4 findings are medium or worse" in cli("prepare").out
    report = paid(cli).json
    assert (report["status"], len(report["findings"])) == ("complete", found + swept)
    assert paid(cli).code == 1 and len(provider.requests) == 1 + swept


def test_high_risk_gets_one_sweep_unless_the_review_is_quick(cli, project, provider):
    project.write("auth.py", module("login", 2))
    assert paid(cli, "--quick").code == 0 and asked(provider) == ["sw-engineer"]
    provider.script = by_role(challenger=[OFF_BY_ONE])
    assert paid(cli).code == 1 and asked(provider)[-1] == "challenger"


def test_a_sweep_that_failed_is_no_pass_and_a_retry_pays_only_for_it(cli, provider):
    provider.script = lambda r: http_error(400) if r.role == "challenger" else review(r)
    preview = prepared(cli, "--thorough")
    failed = cli(*approving(preview))
    assert failed.code == 3 and cli("show").code == 3
    provider.script = review
    assert cli(*approving(failed.json)).code == 0
    assert asked(provider).count("sw-engineer") == 1 and cli("verify").code == 0


@pytest.mark.parametrize("harm", ["remove", "edit"])
def test_a_sweep_whose_record_is_harmed_is_no_pass(cli, provider, harm):
    (record,) = Path(paid(cli, "--thorough").json["run_dir"]).rglob("sweep.json")
    if harm == "remove":
        record.unlink()
    else:
        record.write_text(json.dumps(json.loads(record.read_text()) | {"files": []}))
    assert cli("verify").code != 0 and cli("show").code != 0


@pytest.mark.codex
def test_the_greatest_cost_covers_a_reviewer_who_takes_all_it_may(cli, project, provider):
    project.write("big.py", module("big", 2_000))
    commit_only(project, "big.py")

    def script(request):
        start = 150 * (calls := len(request.tool_outputs)) + 1
        wanted = {"path": "big.py", "start_line": start, "end_line": start + 149}
        return look(request, read=[wanted]) if calls < 4 else review(request)

    provider.script = script
    preview = prepared(cli, "--quick")
    cost = cost_of(records.load(Run, Path(preview["run_dir"], "run.json").read_bytes(), "run"))
    assert cli(*approving(preview)).code == 0
    *earlier, last = (
        len(json.dumps([r.body.get(key) for key in ("instructions", "input", "tools", "text")])) / 4
        for r in provider.requests
    )
    assert cost.likely < last + sum(earlier) / 10 < cost.greatest < 3 * cost.likely


def test_a_review_without_sweeps_or_cards_does_not_stand_for_the_default(cli, project, provider):
    project.write("migrations/1.sql", "alter table users add column a int;\n" * 6)
    for options in (["--role", "sw-engineer"], ["--quick"], [], []):
        assert paid(cli, *options).code == 0
    assert ["Data steward" in request.context for request in provider.requests] == [0, 1, 1]


def test_a_run_that_died_before_its_sweep_pays_only_for_that(cli, project, provider, monkeypatch):
    def die(*_):
        raise OSError(28, "No space left on device")

    project.write("auth.py", module("login", 2))
    with monkeypatch.context() as patch:
        patch.setattr(sweeps, "_freeze", die)
        assert paid(cli).code != 0
    left = cli("show", "--format", "json")
    assert left.code == 3 and cli(*approving(left.json)).code == 0
    assert asked(provider) == ["sw-engineer", "challenger"]


def test_with_two_hosts_the_sweep_hears_both_and_its_finding_is_checked(cli, machine, provider):
    def script(request):
        if request.role == "challenger":
            return review(request, 3, MANY[:1])
        return by_role(sw=[OFF_BY_ONE] * (request.headers["host"] == "claude"))(request)

    machine.has_claude, provider.script = True, script
    report = paid(cli, "--thorough", "--host", "codex,claude").json
    assert [found["check"]["outcome"] for found in report["findings"]] == ["upheld"] * 2
    assert report["status"] == "complete" and cli("verify").code == 0
    assert '"pager.py:3: ' in provider.requests[2].context


@pytest.mark.codex
def test_a_detached_run_that_is_cancelled_in_its_sweep_is_no_pass(cli, provider):
    release = threading.Event()
    provider.script = lambda r: (r.role == "sw-engineer" or release.wait(60)) and review(r)
    assert cli("review", "--yes", "--thorough", "--detach").code == 0
    eventually(lambda: "challenger" in asked(provider))
    assert cli("show").code == cli("status").code == 3
    cli("cancel")
    release.set()
    left = cli("show", "--format", "json")
    assert left.code == cli("status").code == 3
    assert cli(*approving(left.json)).code == 0 and asked(provider).count("sw-engineer") == 1


@pytest.mark.parametrize("first", [["--quick"], []])
def test_findings_call_for_a_sweep_until_one_has_taken_place(cli, project, provider, first):
    project.write("more.py", module("more", 2))
    provider.script = lambda r: http_error(400) if r.role == "challenger" else review(r, 3, MANY)
    assert paid(cli, *first).code == (1 if first else 3)
    provider.script = by_role(challenger=[OFF_BY_ONE])
    assert len(paid(cli).json["findings"]) == len(MANY) + 1
    assert paid(cli, "--full").code == 1 and asked(provider)[-2:] == ["challenger", "sw-engineer"]
