"""`run --rounds` and `agent round`: one approval bounds an agent that fixes findings."""

import json
from pathlib import Path

import pytest

from support.machine import Outcome
from support.playing import found, swaps_finding
from support.provider import checks, finding, http_error
from support.stories import (
    BUG,
    FIXED,
    OFF_BY_ONE,
    configure,
    finds,
    module,
    paid,
    prepared,
    returns_earlier,
    user_config,
)


class Loop:
    """The commands of the skill, as the agent types them."""

    def __init__(self, cli, project):
        self.cli, self.project = cli, project

    def approve(self, rounds, *options):
        self.preview = self.cli("agent", "prepare", "--rounds", rounds, *options).out
        paying = found(r"review-wave (run .*)", self.preview).split()
        assert self.cli(*paying).code == 0
        self.run = paying[1]
        return self.cli("agent", "wait", self.run)

    def round(self, *options):
        """Try to spend a round, whatever the preview says."""
        self.run = prepared(self.cli, *options)["run_id"]
        return self.cli("agent", "round", self.run)

    def edit(self, mark):
        """Change the code, and leave the bug."""
        text = (self.project.path / "pager.py").read_text()
        self.project.write("pager.py", f"{text}\n\nNOTE = {mark!r}\n")

    def notes(self, **notes):
        path = Path(found("Notes file: (.*)", self.cli("agent", "seats", self.run).out))
        path.write_text(json.dumps(notes))
        return self.cli("agent", "record", self.run)

    def reject(self):
        id_ = self.cli("show", self.run, "--format", "json").json["findings"][0]["id"]
        return self.notes(decisions=[{"finding": id_, "action": "reject", "why": "It is fine."}])

    def expire(self):
        (path,) = self.project.path.glob(".git/review-wave/fixing/*.json")
        path.write_text(json.dumps(json.loads(path.read_text()) | {"expires_at": 0}))


@pytest.fixture
def loop(cli, project, provider):
    provider.script = finds(OFF_BY_ONE)
    return Loop(cli, project)


def test_nothing_is_spent_without_approved_rounds(loop, cli, provider):
    assert "approved no rounds" in loop.round().err
    loop.approve(1)
    loop.edit(1)
    plain = prepared(cli)
    cli("run", plain["run_id"], "--approve", plain["approval_digest"])
    loop.edit(2)
    assert "approved no rounds" in loop.round().err and len(provider.requests) == 2
    wrong = cli("run", loop.run, "--approve", "0" * 64, "--rounds", 5)
    assert (
        "approval-mismatch" in wrong.err
        and "approved no rounds" in cli("agent", "round", loop.run).err
    )


def test_a_pass_ends_the_rounds(loop, project, provider):
    first = loop.approve(3)
    assert "3 further reviews of this branch in the next 60 minutes" in " ".join(
        loop.preview.split()
    )
    assert first.out.startswith("Go on fixing (0 of 3 rounds used)") and "<findings>" in first.out
    project.write("pager.py", FIXED)
    provider.script = returns_earlier("verified-fixed")
    second = loop.round()
    assert second.code == 0 and second.out.startswith("Stop fixing (1 of 3 rounds used): the rev")
    own = {"role": "challenger", "tier": "high", "title": "more", "cite": BUG, "why": "To go on."}
    assert "cannot add to them" in loop.notes(findings=[own]).err
    loop.edit(1)
    assert "the review passes" in loop.round().err and len(provider.requests) == 2


@pytest.mark.parametrize(
    ("script", "rounds", "why"),
    [
        (returns_earlier("open", 3), 3, "cleared nothing"),
        (swaps_finding, 1, "no approved round is left"),
        (lambda request: http_error(429), 3, "is not complete"),
    ],
)
def test_the_program_stops_the_rounds(loop, cli, provider, script, rounds, why):
    loop.approve(rounds)
    loop.edit(1)
    provider.script = script
    stopped = loop.round()
    assert stopped.code and stopped.out.startswith("Stop fixing") and why in stopped.out
    assert why in cli("agent", "round", loop.run).err
    loop.edit(2)
    assert why in loop.round().err and len(provider.requests) == 2
    assert "cannot reject" in loop.reject().err


def test_the_approval_and_its_restrictions_expire(loop, provider):
    loop.approve(3)
    reviewed = loop.run
    loop.expire()
    loop.edit(1)
    assert "has expired" in loop.round().err and len(provider.requests) == 1
    loop.run = reviewed
    assert "Recorded 1 decision" in loop.reject().out


def test_a_round_reviews_the_whole_change_as_approved(loop, cli, machine, project, provider):
    configure(project, '[gates]\ntest = "true"\n')
    project.write("extra.py", "a = 1\n")
    stale = prepared(cli, "--thorough")["run_id"]
    loop.approve(3, "--thorough")
    sent = len(provider.requests)
    assert "not a new preview" in cli("agent", "round", stale).err
    loop.edit(1)
    for options, why in (
        (["--thorough", "extra.py"], "branch, base or paths"),
        (["--thorough", "--exclude", "pager.py"], "its settings"),
        (["--thorough", "--focus", "Only style."], "its settings"),
        (["--thorough", "--gates"], "its settings"),
        (["--thorough", "--full"], "settings are not those"),
        (["--thorough", "--no-check"], "its settings"),
        (["--quick"], "its settings"),
    ):
        assert why in loop.round(*options).err, options
    user_config(machine, '[codex]\neffort = "low"\n')
    assert "hosts or models" in loop.round("--thorough").err
    user_config(machine, "")
    ignore = project.write(".gitignore", "extra.py\n")
    assert "leaves out extra.py" in loop.round("--thorough").err
    ignore.unlink()
    big = project.write("big.py", module("scale", 700))
    again = cli("agent", "prepare", "--thorough", "--rounds", 3).out
    assert again.startswith("This needs a new approval: it would send")
    big.unlink()
    project.git("switch", "--quiet", "--create", "other")
    assert "branch, base or paths" in loop.round("--thorough").err
    assert len(provider.requests) == sent
    project.git("switch", "--quiet", "-")
    provider.script = returns_earlier("verified-fixed")
    assert loop.round("--thorough").code == 0


def test_while_fixing_the_agent_has_no_free_way_to_a_pass(loop, cli):
    loop.approve(3)
    id_ = cli("show", "--format", "json").json["findings"][0]["id"]
    assert "cannot reject" in loop.reject().err
    assert "cannot reject" in cli("resolve", id_, "--reject", "--why", "No.", "--by", "agent").err
    for narrower in (["app.py"], ["--staged"], ["--exclude", "*", "--allow-skipped"]):
        assert "cannot take a pass" in cli("agent", "prepare", *narrower).err
    assert len(cli("list", "--format", "json").json["runs"]) == 1
    restarted = prepared(cli, "--full")["run_id"]
    answering = "agent", "submit", restarted, "--wave", 1, "--role", "sw-engineer", "--as"
    assert "cannot hand in" in cli(*answering, "subagent").err
    assert cli("resolve", id_, "--reject", "--why", "I meant it.").code == 0
    assert "the review passes" in cli("agent", "wait", loop.run).out


def test_fixing_can_start_from_an_earlier_verdict(loop, cli, project, provider):
    loop.run = paid(cli).json["run_id"]
    restated = cli("agent", "prepare", "--rounds", 2)
    assert (
        restated.code == 1 and "reviewed already" in restated.out and '"fails":true' in restated.out
    )
    assert "cannot reject" in loop.reject().err
    project.write("pager.py", FIXED)
    assert "no approved round" in loop.round().err and len(provider.requests) == 1
    provider.script = returns_earlier("verified-fixed")
    assert loop.approve(2).code == 0


def test_an_inherited_finding_cannot_be_rejected_before_the_approval(loop, cli):
    loop.run = paid(cli).json["run_id"]
    loop.edit(1)
    assert "--rounds 2" in cli("agent", "prepare", "--rounds", 2).out
    assert "cannot reject" in loop.reject().err


def test_a_reproduction_reaches_the_agent_and_the_rounds_go_on_proving(loop, project, provider):
    script = "python3 -c 'from pager import page; assert page([1, 2], 0, 2) == [1, 2]'"
    provider.checker = lambda request: checks(request, "upheld", BUG, script=script)
    shown = loop.approve(2, "--prove").out
    assert json.loads(found("<findings>\n(.*)", shown))["failing_script"] == script
    project.write("pager.py", FIXED)
    project.write("test_pager.py", "from pager import page\n\nassert page([1], 0, 1) == [1]\n")
    assert "its settings" in loop.round().err
    provider.script = returns_earlier("verified-fixed")
    assert loop.round("--prove").code == 0


def test_one_round_cannot_be_spent_twice_at_once(loop, cli, machine, project, provider):
    loop.approve(1)
    loop.edit(1)
    provider.script = swaps_finding
    previews = [prepared(cli)["run_id"] for _ in range(3)]
    started = [machine.start("agent", "round", run, cwd=project.path) for run in previews]
    assert sorted(Outcome(process).code for process in started) == [1, 3, 3]
    assert len(provider.requests) == 2


def test_a_failed_gate_is_fixed_like_a_finding(loop, project, provider):
    configure(project, '[gates]\ntest = "test -e done.py"\n')
    provider.script = finds(finding("naming", BUG, tier="nit"), rating=1)
    assert "Log of the gate test" in loop.approve(1, "--gates").out
    project.write("done.py", "a = 1\n")
    assert loop.round("--gates").code == 0


def test_rounds_are_refused_where_fixes_would_not_be_reviewed(cli, provider, tmp_path):
    assert "not-fixable" in cli("agent", "prepare", "--commit", "HEAD", "--rounds", 1).err
    for options in (["--commit", "HEAD"], ["--runs-dir", tmp_path / "runs"]):
        preview = prepared(cli, *options)
        paying = "run", preview["run_dir"], "--approve", preview["approval_digest"], "--rounds"
        assert "not-fixable" in cli(*paying, 1).err
    assert cli(*paying, 11).code == 2 and not provider.requests
