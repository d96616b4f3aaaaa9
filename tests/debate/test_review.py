import hashlib
import json
import shutil
import signal
import subprocess
import uuid

import pytest

from support.machine import Outcome
from support.plans import (
    APPROVAL,
    FEEDBACK,
    Tokens,
    in_turn,
    last_prompt,
    looking,
    objection,
    plan_answer,
)
from support.provider import CREATED, completed, done, http_error, message, say, stream

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"


def log_of(machine, tokens):
    return machine.home / ".closedloop-ai" / "plan-with-codex" / f"{tokens.log_id}.jsonl"


def test_two_rounds_share_a_session_and_a_log(review, provider, machine, plan, feedback, project):
    provider.script = in_turn(objection(), APPROVAL)
    request = project.write("request", "Page through results.")
    revisions = project.write("revisions", "Accepted finding 1.")
    sidecars = ("--request-file", request, "--revisions-file", revisions)
    digests = [hashlib.sha256(plan.read_bytes()).hexdigest()]

    first = review(*sidecars)
    assert first.first == "VERDICT:NEEDS_CHANGES"
    assert uuid.UUID(first.log_id).version == 4
    assert feedback.read_text() == FEEDBACK
    for part in ("broad audit", "Page through results.", str(plan), plan.read_text()):
        assert part in last_prompt(provider)
    assert "Accepted finding" not in last_prompt(provider)

    plan.write_text("# Plan\nKeep the last page.\n")
    digests.append(hashlib.sha256(plan.read_bytes()).hexdigest())
    second = review(*sidecars, "--round=2", "--session-id", first.session, "--log-id", first.log_id)
    assert second.first == "VERDICT:APPROVED"
    assert (second.session, second.log_id) == (first.session, first.log_id)
    assert provider.requests[-1].texts("assistant") == [objection()]
    for part in ("delta review", "Accepted finding 1.", "Do not take it on trust"):
        assert part in last_prompt(provider)

    log = log_of(machine, second)
    events = [json.loads(line) for line in log.read_text().splitlines()]
    assert [e["plan_sha256"] for e in events if e["type"] == "review_wave.round"] == digests
    assert [e["type"] for e in events].count("turn.completed") == 2
    assert log.stat().st_mode & 0o077 == log.parent.stat().st_mode & 0o077 == 0
    assert machine.processes() == []


def test_a_late_round_with_a_synthesized_request(review, provider, project):
    request = project.write("request", "\ufeff[synthesized]\r\nPaging, probably.")
    tokens = review("--round=5", "--request-file", request, "--revisions-file", "/dev/null")
    assert tokens.first == "VERDICT:APPROVED"
    assert "only blockers" in last_prompt(provider) and "weak hint" in last_prompt(provider)
    assert "<revisions" not in last_prompt(provider)


def test_a_windows_json_plan_outside_git(review, provider, tmp_path):
    folder = tmp_path / "план {1}"
    folder.mkdir()
    (folder / "plan.json").write_bytes('\ufeff{\r\n "task": "分页"\r\n}\r\n'.encode())
    assert review("--plan-file", "plan.json", cwd=folder).first == "VERDICT:APPROVED"
    assert '>\n{\n "task": "分页"\n}\n</plan' in last_prompt(provider)


def test_the_largest_plan_arrives_whole(review, provider, plan):
    plan.write_text(text := "".join(f"{n:07}\n" for n in range(65_536)))
    assert review().first == "VERDICT:APPROVED"
    assert text in last_prompt(provider)


def test_the_model_is_the_flag_then_the_configuration_then_sol(review, provider, machine):
    assert review().err == ""
    assert provider.requests[-1].body["model"].endswith("-sol")
    config = machine.home / ".config" / "review-wave" / "config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('[sol]\nmodel = "gpt-6-luna"\neffort = "low"\n')
    review()
    assert provider.requests[-1].body["model"] == "gpt-6-luna"
    assert provider.requests[-1].body["reasoning"]["effort"] == "low"
    retired = review("--codex-model", "gpt-5.3-codex")
    assert retired.first == "VERDICT:APPROVED" and "no longer lists gpt-5.3-codex" in retired.err
    assert provider.requests[-1].tools == ["look"]
    assert provider.requests[-1].body["model"] == "gpt-5.3-codex"


@pytest.mark.parametrize("session", ["01a2d547-e4ca-7d41-bce3-c0e6a0ba72d2", "abc-123", "--last"])
def test_a_lost_session_falls_back_with_the_feedback(review, provider, feedback, session):
    feedback.write_text(FEEDBACK)
    tokens = review("--round=2", f"--session-id={session}")
    assert tokens.first == "VERDICT:APPROVED" and tokens.session not in (session, "none")
    assert len(provider.requests) == 1 and FEEDBACK in last_prompt(provider)
    assert "cannot be resumed" in tokens.err


CUT = stream(CREATED, done(message(APPROVAL)))
REROUTED = say(APPROVAL)._replace(headers=(("openai-model", "other"),))


@pytest.mark.parametrize(
    ("reply", "token"),
    [
        (http_error(401, message=f"bad\nkey {TOKEN}"), "CODEX_FAILED:provider-unauthorized"),
        (http_error(429), "CODEX_FAILED:provider-rate-limited"),
        (http_error(400, message="no such model"), "CODEX_FAILED:provider-"),
        (CUT, "CODEX_FAILED:provider-stream-cut"),
        (REROUTED, "CODEX_FAILED:model-rerouted"),
        (say("I would rather not."), "CODEX_FAILED:verdict-missing"),
        (stream(CREATED, completed()), "CODEX_EMPTY"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_round_is_paid_once_and_loses_nothing(review, provider, feedback, reply, token):
    provider.script = in_turn(objection(), reply)
    session = review().session
    tokens = review("--round=2", "--session-id", session)
    assert token in tokens.first and TOKEN not in tokens.first
    assert tokens.session == session and len(provider.requests) == 2
    assert feedback.read_text() == FEEDBACK


def test_an_approval_from_a_cut_attempt_does_not_outlive_it(review, provider, machine):
    machine.configure_codex(retries=1)
    provider.script = in_turn(CUT, stream(CREATED, completed()), CUT, objection())
    assert review().first == "CODEX_EMPTY"
    assert review().first == "VERDICT:NEEDS_CHANGES"


def test_an_approval_before_more_work_is_not_the_answer(review, provider):
    work = {"type": "function_call", "name": "look", "call_id": "1"}
    work["arguments"] = json.dumps({"list": [{}]})
    early = stream(CREATED, done(message(APPROVAL)), done(work), completed())
    provider.script = in_turn(early, stream(CREATED, completed()))
    assert review().first == "CODEX_EMPTY"


def test_an_edit_during_the_review_voids_the_approval(review, provider, plan):
    provider.script = lambda _request: plan.write_text("Drop the table.") and say(APPROVAL)
    assert review().first.startswith("CODEX_FAILED:plan-changed")


def test_the_deadline_ends_a_silent_turn(review, provider, machine, held):
    tokens = review("--timeout=8")
    assert tokens.first.startswith("CODEX_FAILED:deadline-exceeded")
    assert len(provider.requests) == 1 and machine.processes() == []


def test_a_signal_gives_tokens_and_leaves_nothing(machine, project, plan, feedback, held):
    files = ("--plan-file", plan, "--feedback-file", feedback)
    process = machine.start("plan-review", *files, cwd=project.path)
    assert held.wait(60)
    process.send_signal(signal.SIGTERM)
    tokens = Tokens(Outcome(process))
    assert tokens.first.startswith("CODEX_FAILED:interrupted") and machine.processes() == []


def test_nothing_outlives_sigkill(review, provider, machine, project, plan, feedback, held, gone):
    files = ("--plan-file", plan, "--feedback-file", feedback)
    process = machine.start("plan-review", *files, cwd=project.path)
    assert held.wait(60) and len(machine.processes()) > 1
    process.kill()
    process.communicate()
    assert gone() and len(provider.requests) == 1
    (frozen,) = machine.home.glob(".closedloop-ai/plan-with-codex/frozen/*")
    provider.script = in_turn(APPROVAL)
    review()
    assert list(frozen.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("answer", "token"),
    [
        (
            "Blocker: Die Tabelle wird gelöscht.\n\nVERDICT: APPROVED",
            "CODEX_FAILED:verdict-missing",
        ),
        (plan_answer("APPROVED", "数据会丢失", severity="blocker"), "VERDICT:NEEDS_CHANGES"),
        (plan_answer("APPROVED", summary="I did not find any blockers."), "VERDICT:APPROVED"),
    ],
    ids=["prose", "a finding", "a negation"],
)
def test_only_the_verdict_with_no_finding_approves(review, provider, answer, token):
    provider.script = in_turn(answer)
    assert review().first.startswith(token)
    asked = provider.requests[-1].body["text"]["format"]
    assert asked["strict"] and asked["schema"]["required"] == ["findings", "summary", "verdict"]


def test_no_dear_tier_no_shell_and_no_bubblewrap(review, provider, machine):
    machine.configure_codex(top='service_tier = "fast"\nsandbox_mode = "danger-full-access"')
    (machine.bin / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (machine.bin / "bwrap").chmod(0o755)
    provider.script = looking(read=[{"path": "pager.py"}])
    first = review()
    second = review("--round=2", "--session-id", first.session)
    assert (second.first, second.session) == ("VERDICT:APPROVED", first.session)
    assert len(provider.requests) == 4 and "size - 1" in provider.requests[-1].tool_outputs[-1]
    for request in provider.requests:
        assert request.tools == ["look"] and "service_tier" not in request.body
    events = map(json.loads, log_of(machine, second).read_text().splitlines())
    call, answer = (event["item"] for event in events if "item" in event)
    assert (call["paths"], answer["text"]) == (["pager.py"], APPROVAL)


def test_a_session_of_codex_exec_is_not_resumed(review, provider, machine, project, feedback):
    argv = [machine.codex, "exec", "--json", "-"]
    events = subprocess.check_output(argv, input=TOKEN.encode(), cwd=project.path, env=machine.env)
    session = json.loads(events.splitlines()[0])["thread_id"]
    feedback.write_text(FEEDBACK)
    tokens = review("--round=2", "--session-id", session)
    assert tokens.first == "VERDICT:APPROVED" and tokens.session != session
    before, now = provider.requests
    assert TOKEN.encode() in before.raw and TOKEN.encode() not in now.raw
    assert now.tools == ["look"] and FEEDBACK in last_prompt(provider)


def test_secrets_are_masked_unless_cleared(review, cli, provider, plan, project):
    plan.write_text(f"Deploy with\n{TOKEN}\n")
    sidecar = project.write("notes", f"Use {TOKEN}")
    tokens = review("--round=2", "--request-file", sidecar, "--revisions-file", sidecar)
    assert TOKEN.encode() not in provider.requests[-1].raw
    assert last_prompt(provider).count("[masked github-token]") == 3
    assert f"{plan}:2 (github-token, " in tokens.err
    assert cli("allow-secret", tokens.err.partition("github-token, ")[2][:12]).code == 0
    review()
    assert TOKEN in last_prompt(provider)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--plan-file missing.md", "file-unreadable"),
        ("--plan-file .", "file-unreadable"),
        ("--plan-file blank", "plan-empty"),
        ("--plan-file wide", "file-not-text"),
        ("--plan-file huge", "file-too-large"),
        ("--request-file .env", "file-sensitive"),
        ("--feedback-file plan.md", "feedback-unwritable"),
        ("--feedback-file /dev/null", "feedback-unwritable"),
        ("--feedback-file app.py/feedback", "feedback-unwritable"),
        ("--log-id ../../escape", "log-id-invalid"),
        ("--round zero", "usage"),
        ("--frobnicate", "usage"),
        ("--round", "usage"),
    ],
)
def test_bad_input_costs_nothing(review, provider, machine, project, plan, arguments, cause):
    files = {"blank": " \n", "wide": "Plan".encode("utf-16"), "huge": "x" * 600_000, ".env": "A=1"}
    for name, content in files.items():
        project.write(name, content)
    before = plan.read_text()
    tokens = review("--session-id", "kept", *arguments.split())
    assert tokens.first.startswith(f"CODEX_FAILED:{cause}: ") and tokens.session == "kept"
    assert provider.requests == [] and plan.read_text() == before and machine.processes() == []


def test_a_missing_or_misconfigured_codex_is_named(review, machine):
    machine.configure_codex(top="approval_policy = 7")
    assert "config" in review().first
    machine.codex.unlink()
    (machine.bin / "git").symlink_to(shutil.which("git"))
    machine.env["PATH"] = str(machine.bin)
    assert review().first.startswith("CODEX_FAILED:codex-missing")


def test_a_plan_that_cannot_fit_the_window_is_not_sent(review, machine, provider, plan):
    machine.configure_codex(top='model = "local"\nmodel_context_window = 32768')
    plan.write_text("Do the next step with care.\n" * 5_000)
    assert review().first.startswith("CODEX_FAILED:plan-too-large") and not provider.requests
