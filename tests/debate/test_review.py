import hashlib
import json
import signal
import threading
import uuid

import pytest

from support.machine import Outcome
from support.plans import APPROVAL, Tokens, in_turn, last_prompt, objection, tool_call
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
    assert feedback.read_text() == objection() + "\n"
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
    assert "does not list gpt-5.3-codex" in review().err
    assert provider.requests[-1].body["model"].endswith("-sol")
    config = machine.home / ".config" / "review-wave" / "config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('[sol]\nmodel = "gpt-6-luna"\neffort = "low"\n')
    review()
    assert provider.requests[-1].body["model"] == "gpt-6-luna"
    assert provider.requests[-1].body["reasoning"]["effort"] == "low"
    assert review("--codex-model", "gpt-5.3-codex").first == "VERDICT:APPROVED"
    assert provider.requests[-1].body["model"] == "gpt-5.3-codex"


@pytest.mark.parametrize("session", ["01a2d547-e4ca-7d41-bce3-c0e6a0ba72d2", "abc-123", "--last"])
def test_a_lost_session_falls_back_with_the_feedback(review, provider, feedback, session):
    feedback.write_text(objection())
    tokens = review("--round=2", f"--session-id={session}")
    assert tokens.first == "VERDICT:APPROVED" and tokens.session not in (session, "none")
    assert len(provider.requests) == 1 and objection() in last_prompt(provider)


CUT = stream(CREATED, done(message(APPROVAL)))
REROUTED = say(APPROVAL)._replace(headers=(("openai-model", "other"),))


@pytest.mark.parametrize(
    ("reply", "token"),
    [
        (http_error(401, message=f"bad\nkey {TOKEN}"), "CODEX_FAILED:provider-unauthorized"),
        (http_error(429), "CODEX_FAILED:provider-rate-limited"),
        (http_error(400, message="no such model"), "no such model"),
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
    assert feedback.read_text() == objection() + "\n"


def test_an_approval_from_a_cut_attempt_does_not_outlive_it(review, provider, machine):
    machine.configure_codex(retries=1)
    provider.script = in_turn(CUT, stream(CREATED, completed()), CUT, objection())
    assert review().first == "CODEX_EMPTY"
    assert review().first == "VERDICT:NEEDS_CHANGES"


def test_an_approval_before_more_work_is_not_the_answer(review, provider):
    work = {"type": "function_call", "name": "exec_command", "call_id": "1"}
    work["arguments"] = json.dumps({"cmd": "ls"})
    early = stream(CREATED, done(message(APPROVAL)), done(work), completed())
    provider.script = in_turn(early, stream(CREATED, completed()))
    assert review().first == "CODEX_EMPTY"


def test_an_edit_during_the_review_voids_the_approval(review, provider, plan):
    provider.script = lambda _request: plan.write_text("Drop the table.") and say(APPROVAL)
    assert review().first.startswith("CODEX_FAILED:plan-changed")


def test_the_deadline_ends_a_running_command(review, provider, machine):
    slow = json.dumps({"cmd": "sleep 60", "yield_time_ms": 30_000})
    provider.script = in_turn(objection(), tool_call("exec_command", arguments=slow))
    session = review().session
    tokens = review("--timeout=3", "--session-id", session)
    assert tokens.first.startswith("CODEX_FAILED:deadline-exceeded")
    assert len(provider.requests) == 2 and machine.processes() == []


def test_a_signal_gives_tokens_and_leaves_nothing(provider, machine, project, plan, feedback):
    asked, over = threading.Event(), threading.Event()
    provider.script = lambda _request: (asked.set(), over.wait(30), say(APPROVAL))[-1]
    files = ("--plan-file", plan, "--feedback-file", feedback)
    process = machine.start("plan-review", *files, cwd=project.path)
    assert asked.wait(30)
    process.send_signal(signal.SIGTERM)
    tokens = Tokens(Outcome(process))
    over.set()
    assert tokens.first.startswith("CODEX_FAILED:interrupted") and machine.processes() == []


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
    machine.env["PATH"] = str(machine.bin)
    assert review().first.startswith("CODEX_FAILED:codex-missing")
