import re
import threading
from pathlib import Path

import pytest

from support.machine import Outcome
from support.plans import APPROVAL, FEEDBACK, in_turn, last_prompt, objection
from support.provider import CREATED, http_error, say, stream


@pytest.fixture
def debate(cli, plan):
    return lambda command, *args, **options: cli("debate", command, plan, *args, **options)


def status(outcome):
    return re.search(r"^Status: (\S+)\.", outcome.out, re.MULTILINE)[1]


def revise(plan):
    plan.write_text(plan.read_text() + "Another step.\n")


def test_a_debate_ends_in_an_approval_that_an_edit_voids(debate, provider, plan, machine):
    provider.script = in_turn(objection("Off by one", "No test"), APPROVAL)
    assert debate("start", "--request", "Page through results.").code == 0
    assert provider.requests == []

    first = debate("round")
    assert (first.code, status(first)) == (1, "open") and "finding: Off by one" in first.out
    assert "No test\nSection: Step 1\nProblem: See pager.py:3.\nFix: Drop the - 1." in first.out
    assert first.out.startswith(Path(f"{plan}.codex-feedback").read_text())

    revise(plan)
    Path(f"{plan}.codex-revisions").write_text("Both accepted.")
    second = debate("round", cwd=machine.home)
    assert (second.code, status(second)) == (0, "approved")
    for part in ("Round 2", "Both accepted.", "Page through results.", str(plan.parent)):
        assert part in last_prompt(provider)
    assert len(provider.requests[-1].texts("assistant")) == 1
    rows = re.findall(r"^ +\d  \w{12}  (\w+) +(\d) +([\d,]+)", second.out, re.MULTILINE)
    assert rows == [("NEEDS_CHANGES", "2", "1,100"), ("APPROVED", "0", "1,100")]
    assert list(plan.parent.glob("plan.md.*")) == []

    assert debate("round").code == debate("status").code == 0
    revise(plan)
    for outcome in (debate("status"), debate("round")):
        assert (outcome.code, status(outcome)) == (1, "void")
    assert len(provider.requests) == 2
    assert "APPROVED" not in debate("start").out


def test_only_start_allows_rounds(debate, provider, plan):
    provider.script = in_turn(objection("One"), objection("Two"))
    assert debate("round").code == 2 and provider.requests == []
    debate("start", "--max-rounds=1")
    assert status(debate("round")) == "out-of-rounds"
    revise(plan)
    assert status(debate("round")) == "out-of-rounds" and len(provider.requests) == 1
    assert status(debate("start", "--max-rounds=1")) == "open"
    assert status(debate("round")) == "out-of-rounds" and "Round 2" in last_prompt(provider)
    assert "NEEDS_CHANGES" not in debate("start", "--restart").out


def test_an_unchanged_plan_gets_one_hearing_of_its_rebuttals(debate, provider, plan):
    provider.script = in_turn(objection("One"), objection("Two"))
    debate("start")
    debate("round")
    idle = debate("round")
    assert idle.code == 3 and "unchanged" in idle.err and len(provider.requests) == 1
    Path(f"{plan}.codex-revisions").write_text("Rejected: see pager.py:3.")
    assert status(debate("round")) == "stalled"


def test_findings_that_return_stall_the_debate(debate, provider, plan):
    provider.script = in_turn(
        objection("Off by one", "No test"), objection("no test.", "Off by one")
    )
    debate("start")
    debate("round")
    revise(plan)
    assert "the same findings came back" in debate("round").out
    revise(plan)
    assert status(debate("round")) == "stalled" and len(provider.requests) == 2
    assert status(debate("start")) == "open"


def test_failed_calls_are_not_rounds_but_are_bounded(debate, provider, plan):
    provider.script = lambda _request: http_error(429)
    debate("start")
    text = plan.read_text()
    plan.write_text("")
    assert debate("round").code == 2  # Nothing was sent, so this one does not count.
    plan.write_text(text)
    assert [debate("round").code for _ in range(3)] == [3, 3, 3]
    assert status(debate("round")) == "out-of-retries" and len(provider.requests) == 3
    assert "Round 1" in last_prompt(provider)


def test_a_full_session_gives_way_to_a_fresh_one(debate, provider, plan):
    error = {"code": "context_length_exceeded", "message": "Too long."}
    full = stream(CREATED, {"type": "response.failed", "response": {"id": "x", "error": error}})
    provider.script = in_turn(objection(), full, APPROVAL)
    debate("start")
    debate("round")
    revise(plan)
    assert "fresh session" in debate("round").err
    assert status(debate("round")) == "approved"
    assert provider.requests[-1].texts("assistant") == [] and FEEDBACK in last_prompt(provider)


def test_an_interrupted_round_is_held_again(debate, provider, machine, plan):
    asked, over = threading.Event(), threading.Event()
    provider.script = in_turn(objection())
    debate("start")
    debate("round")
    revise(plan)
    Path(f"{plan}.codex-revisions").write_text("Accepted.")
    provider.script = lambda _request: (asked.set(), over.wait(30), say(APPROVAL))[-1]
    running = machine.start("debate", "round", plan, cwd=plan.parent)
    assert asked.wait(30)
    assert "is running" in debate("round").err
    running.terminate()
    assert Outcome(running).code == 130 and machine.processes() == []
    over.set()
    assert status(debate("round")) == "approved"
    assert "Round 2" in last_prompt(provider) and "Accepted." in last_prompt(provider)


def test_a_planted_sidecar_link_is_not_followed(debate, machine, plan):
    Path(f"{plan}.codex-request").symlink_to(machine.codex_home / "config.toml")
    refused = debate("start")
    assert refused.code == 2 and "symbolic link" in refused.err
