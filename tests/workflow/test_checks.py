"""A fresh checker tries to refute what would fail the review. Its answers are scripted."""

import json
import os
import signal
import threading
from pathlib import Path

import pytest

from support.credentials import github_token
from support.machine import ROOT, Outcome
from support.provider import check, checks, finding, http_error, look, review, say
from support.stories import (
    BUG,
    FIXED,
    OFF_BY_ONE,
    START,
    commit_only,
    configure,
    eventually,
    finds,
    paid,
    refutes,
    returns_earlier,
    user_config,
)


@pytest.fixture(autouse=True)
def faulty(machine, provider):
    user_config(machine, "check = true\n")
    provider.script = finds(OFF_BY_ONE)


@pytest.mark.codex
def test_a_failing_finding_is_checked_once_with_its_code(cli, project, provider):
    outcome = paid(cli)
    (found,), (request,) = outcome.json["findings"], provider.checks
    assert (outcome.code, found["check"]["outcome"], request.tools) == (1, "upheld", ["look"])
    assert "+3|     return items[start:start + size - 1]" in request.context
    assert "-|     return items[start:start + size]" in request.context
    assert outcome.json["usage"]["input_tokens"] == 2000
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("open")
    assert paid(cli).json["findings"][0]["check"] == found["check"] and len(provider.checks) == 1
    project.write("pager.py", (project.path / "pager.py").read_text().replace("* size", "* +size"))
    assert paid(cli).code == 1 and len(provider.checks) == 2


def test_only_what_would_fail_the_review_is_checked(cli, provider):
    provider.script = finds(OFF_BY_ONE | {"tier": "medium"}, rating=2)
    assert paid(cli, "--no-check", "--fail-on", "medium").code == 1
    assert paid(cli, "--full").code == 0 and not provider.checks
    assert paid(cli, "--full", "--fail-on", "medium").code == 1 and len(provider.checks) == 1


def test_a_refuted_finding_stays_in_the_report_and_its_rating_lapses(cli, provider):
    provider.script = finds(OFF_BY_ONE, finding("wordy", START, tier="nit"))
    provider.checker = refutes()
    outcome = paid(cli)
    refuted = outcome.json["findings"][-1]
    assert (outcome.code, refuted["disposition"]) == (0, "rejected")
    assert refuted["check"]["why"] in cli("show", refuted["id"][:4]).out
    assert cli("verify").code == paid(cli).code == 0 and len(provider.requests) == 1
    assert "Does not pass" in cli("resolve", refuted["id"], "--confirm").out
    assert cli("show").code == 1


def test_a_refutation_ends_with_the_trees_that_it_was_made_on(cli, project, provider):
    provider.checker = refutes()
    assert paid(cli).code == 0
    project.write("app.py", "print()\n")
    provider.checker = checks
    assert paid(cli).code == 1


@pytest.mark.parametrize(
    ("tier", "citation"), [("high", "pager.py:2: if size < 1: raise"), ("security", START)]
)
def test_an_invented_citation_or_a_security_finding_leaves_it_open(cli, provider, tier, citation):
    provider.script, provider.checker = finds(OFF_BY_ONE | {"tier": tier}), refutes(citation)
    outcome = paid(cli)
    assert (outcome.code, outcome.json["findings"][0]["check"]["outcome"]) == (1, "unsure")


def test_a_secret_is_not_checked_and_no_checker_sees_it(cli, project, provider):
    project.write("keys.py", f"key = '{github_token()}'\n")
    provider.script = finds(finding("leak", "keys.py:1: key = ", f"Why: {github_token()}"))
    provider.checker = lambda r: (
        refutes()(r) if r.tool_outputs else look(r, read=[{"path": "keys.py"}])
    )
    outcome = paid(cli)
    assert (outcome.code, outcome.json["findings"][0]["roles"]) == (1, ["secret-screen"])
    assert len(provider.checks) == 2 and github_token().encode() not in provider.checks[1].raw


@pytest.mark.parametrize(
    "reply",
    [http_error(429), say("Looks fine."), say('{"checks": []}')],
    ids=["429", "prose", "none"],
)
def test_a_checker_that_fails_changes_nothing(cli, provider, reply):
    provider.checker = lambda request: reply
    outcome = paid(cli)
    assert (outcome.code, outcome.json["status"]) == (1, "complete")
    assert "check" not in outcome.json["findings"][0]
    assert "checker failed" in " ".join(outcome.json["limits"]) and cli("verify").code == 0


@pytest.mark.parametrize(("second_author", "left"), [("challenger", 1), ("sw-engineer", 2)])
def test_the_checker_joins_two_reviewers_duplicates(cli, provider, second_author, left):
    other = finding(
        "caller-sees-less", "app.py:3: print(page([1, 2, 3], 0, 2))", "Why: it is short."
    )
    raised = [("sw-engineer", OFF_BY_ONE), (second_author, other)]
    provider.script = lambda r: review(r, 2, [found for role, found in raised if role == r.role])

    def joins(request):
        first, second = request.checked_ids
        return say(json.dumps({"checks": [check(first), check(second, same_as=first)]}))

    provider.checker = joins
    report = paid(cli, "--role", "sw-engineer", "--role", "challenger").json
    assert len(report["findings"]) == left
    assert sum(len(found["claims"]) for found in report["findings"]) == 2
    cli("resolve", *(found["id"][:5] for found in report["findings"]), "--reject")
    assert cli("show").code == 0


def test_an_edited_check_breaks_the_chain(cli, provider):
    path = Path(paid(cli).json["run_dir"], "checks/001/checker.json")
    path.write_text(path.read_text().replace("upheld", "refuted"))
    assert "chain-broken" in cli("show").err


def test_ask_spends_only_when_approved_and_records_the_reply(cli, provider):
    id_ = paid(cli, "--no-check").json["findings"][0]["id"]
    assert cli("ask", id_[:3], "Is it by design?").code == 3 and not provider.checks
    provider.checker = refutes()
    asked = cli("ask", id_[:3], "Is it by design?", "--yes")
    assert asked.code == 0 and "Is it by design?" in provider.checks[0].context
    assert "Is it by design?" in cli("show", id_).out and cli("show").code == 0
    provider.checker = checks
    cli("ask", id_, "But a page is short.", "--yes")
    outcome = cli("show", "--format", "json")
    assert (outcome.code, len(outcome.json["findings"][0]["replies"])) == (1, 2)
    provider.checker = lambda request: http_error(429)
    assert "check-failed" in cli("ask", id_, "Again?", "--yes").err and cli("show").code == 1


def test_ask_says_that_it_does_not_see_later_edits(cli, project):
    id_ = paid(cli).json["findings"][0]["id"]
    assert "later edits" not in cli("ask", id_, "Is it fixed?").err
    project.write("pager.py", FIXED)
    assert "later edits" in cli("ask", id_, "Is it fixed?").err


def test_the_users_own_finding_is_not_refuted(cli, provider):
    provider.script, provider.checker = review, refutes()
    run = paid(cli).json["run_id"]
    own = (
        "--role",
        "challenger",
        "--tier",
        "high",
        "--title",
        "Short",
        "--cite",
        BUG,
        "--why",
        "So.",
    )
    id_ = cli("add", run, *own).out.split()[1]
    assert cli("ask", run, id_, "Am I right?", "--yes").code == 0
    assert cli("show").code == 1


def test_a_review_that_was_never_checked_pays_only_for_the_checker(cli, provider):
    assert paid(cli, "--no-check").code == paid(cli, "--no-check").code == 1
    preview = cli("review")
    assert preview.code == 3 and "only a checker" in preview.out and not provider.checks
    provider.checker = lambda request: http_error(429)
    assert "The checker failed" in cli("review", "--yes").out
    provider.checker = refutes()
    assert paid(cli).code == cli("review").code == cli("verify").code == 0
    assert (len(provider.requests), len(provider.checks)) == (1, 2)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_a_checker_loses_nothing(cli, machine, project, provider, stop):
    def stopped(*args):
        before = len(provider.checks)
        process = machine.start(*args, "--yes", cwd=project.path)
        eventually(lambda: provider.checks[before:])
        process.send_signal(stop)
        return Outcome(process).code

    release = threading.Event()
    provider.checker = lambda request: release.wait(60) and checks(request)
    assert stopped("review") in (130, -signal.SIGKILL)
    shown = cli("show", "--format", "json")
    assert (shown.code, shown.json["status"]) == (1, "complete")
    assert stopped("ask", shown.json["findings"][0]["id"], "Why?") in (130, -signal.SIGKILL)
    release.set()
    assert paid(cli).json["findings"][0]["check"] and len(provider.requests) == 1


def test_a_run_keeps_the_threshold_that_it_was_made_with(cli, provider):
    provider.script = finds(OFF_BY_ONE | {"tier": "medium"}, rating=2)
    assert paid(cli, "--fail-on", "medium").code == cli("show").code == 1
    assert cli("show", "--fail-on", "high").code == paid(cli).code == 0


def test_a_reply_that_upholds_reopens_what_a_reviewer_closed(cli, project, provider):
    id_ = paid(cli).json["findings"][0]["id"]
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    assert cli("ask", id_, "Is it really fixed?", "--yes").out.count("really fixed?") == 1
    assert cli("show").code == paid(cli).code == 1
    cli("resolve", id_, "--reject")
    assert cli("ask", id_, "And now?", "--yes").code == cli("show").code == 0


def test_an_earlier_refutation_does_not_swallow_the_users_own_finding(cli, provider):
    provider.checker = refutes()
    paid(cli)
    own = "--role", "challenger", "--tier", "high", "--title", "Page drops last item"
    cli("add", paid(cli).json["run_id"], *own, "--cite", BUG, "--why", "I saw it.")
    shown = cli("show")
    assert shown.code == 1 and "still open, refuted" not in shown.out


def test_a_checker_reads_every_reason_that_its_refutation_would_close(cli, project, provider):
    roles = "sw-engineer", "challenger", "qa-specialist"
    options = [f"--role={role}" for role in roles]
    provider.script = lambda r: review(r, 3, [finding("short", BUG, f"Why: {r.role} says so.")])
    paid(cli, "--no-check", *options)
    project.write("app.py", "print()\n")
    provider.script = lambda r: review(r, 3, [finding("short", BUG, f"Why: {r.role} still does.")])
    (found,) = paid(cli, *options).json["findings"]
    reasons = [claim["why"] for claim in found["claims"]]
    assert len(reasons) > 4 and all(why in provider.checks[0].context for why in reasons)


def test_a_confirmed_finding_is_shown_as_fixed_once_it_is(cli, project, provider):
    cli("resolve", paid(cli).json["findings"][0]["id"], "--confirm")
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("verified-fixed")
    assert "verified fixed" in cli("review", "--yes").out


def test_a_terminal_is_told_the_short_name_of_the_command(cli, machine, project):
    launcher = machine.env["REVIEW_WAVE_COMMAND"] = str(ROOT / "bin/review-wave")
    (machine.bin / "review-wave").symlink_to(launcher)
    assert f"{launcher} run " in cli("prepare").out
    screen, terminal = os.openpty()
    assert cli("prepare", stdout=terminal).code == 0
    os.close(terminal)
    with open(screen, "rb", buffering=0) as printed:
        assert b"  review-wave run " in printed.read(4096)


def test_help_cuts_no_summary_short(cli):
    assert "..." not in cli("--help").out.split("Everyday commands:")[1]


def test_the_checker_runs_only_on_request(cli, machine, project, provider):
    user_config(machine, "")
    assert paid(cli).code == 1 and not provider.checks
    assert paid(cli, "--check").code == 1
    assert (len(provider.requests), len(provider.checks)) == (1, 1)
    configure(project, "check = true\n")
    project.write("pager.py", (project.path / "pager.py").read_text() + "more = 1\n")
    assert paid(cli).code == 1 and len(provider.checks) == 2


def test_the_checker_of_a_finding_outside_the_change_gets_its_cause(cli, project, provider):
    project.write("caller.py", "last = page(items, 0, 3)[2]\n")
    commit_only(project, "caller.py")
    cited = "caller.py:1: last = page(items, 0, 3)[2]"
    provider.script = finds(finding("no-third", cited, "Why: pager.py now gives two items."))
    paid(cli)
    assert "size - 1" in (context := provider.checks[0].context) and '"pager.py"' in context
