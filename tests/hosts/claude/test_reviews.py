"""Whole reviews by Claude Code, alone and beside Codex. Every answer is scripted."""

import json
import shlex
from pathlib import Path

import pytest

from support.messages import output
from support.provider import Reply, answer, finding, review
from support.stories import (
    BUG,
    OFF_BY_ONE,
    approving,
    configure,
    finds,
    paid,
    prepared,
    user_config,
)

pytestmark = pytest.mark.npm


def claude_finds(*findings):
    return lambda request: output(answer=answer(request, 3, findings))


def test_claude_looks_finds_and_checks_and_the_record_says_so(cli, api, provider):
    api.script = lambda r: (
        claude_finds(OFF_BY_ONE)(r)
        if r.tool_outputs
        else output(look={"read": [{"path": "app.py"}]})
    )
    outcome = paid(cli, "--host", "claude", "--model", "sonnet", "--effort", "low")
    assert outcome.code == 1, outcome
    assert not provider.requests and not provider.checks
    assert "print(page(" in api.requests[1].tool_outputs[0]
    assert {r.body["model"] for r in api.requests + api.checks} == {"claude-sonnet-5-6"}
    result = outcome.json
    (reviewer,), metadata = result["reviewers"], result["metadata"]
    assert (reviewer["host"], reviewer["route"]) == ("claude", "claude-code")
    assert reviewer["files_read"] == ["app.py"]
    assert (metadata["codex_version"], metadata["claude_version"]) == (None, "2.1.358")
    assert metadata["execution_evidence_level"] == "claude-code-parent-observed"
    assert [each["mode"] for each in metadata["passes"]] == ["claude-code"]
    limits = " ".join(result["limits"])
    assert "only after the first request" in limits and "Codex" not in limits
    (path,) = Path(outcome.json["run_dir"]).rglob("evidence.json")
    (node,) = json.loads(path.read_text())["nodes"]
    assert "built_in_tools" in node["controls_observed_late"]
    assert node["controls_not_observed"] == ["file_attachments"]
    assert cli("verify").code == 0


def test_each_vendor_checks_what_the_other_found(cli, api, provider):
    start = finding("negative-page", "pager.py:2: start = number * size", "Why: wraps around.")
    provider.script, api.script = finds(OFF_BY_ONE), claude_finds(start)
    outcome = cli(*approving(prepared(cli, "--host", "codex,claude")))
    assert outcome.code == 1, outcome
    assert [r.role for r in provider.requests + api.requests] == ["sw-engineer"] * 2
    said = {
        f["signature"]: ([c["host"] for c in f["claims"]], f["check"]["host"])
        for f in outcome.json["findings"]
    }
    assert said == {
        "page-drops-last-item": (["codex"], "claude"),
        "negative-page": (["claude"], "codex"),
    }
    shown = cli("show").unwrapped
    assert "sw-engineer on Codex and sw-engineer on Claude" in shown
    assert cli("verify").code == 0


def test_a_defect_that_both_find_is_one_finding(cli, api, provider):
    same = finding("last-item-of-page-dropped", BUG, "Why: each page is one item short.")
    provider.script, api.script = finds(OFF_BY_ONE), claude_finds(same)
    (found,) = paid(cli, "--host", "codex,claude").json["findings"]
    assert sorted(claim["host"] for claim in found["claims"]) == ["claude", "codex"]


def test_one_vendor_alone_is_no_pass_and_only_the_other_is_paid_again(cli, api, provider):
    script, api.script = api.script, lambda _: output()
    failed = paid(cli, "--host", "codex,claude")
    assert failed.code == 3 and failed.json["coverage"]["reviewed"] == []
    api.script = script
    assert cli(*approving(failed.json)).code == 0
    assert (len(provider.requests), len(api.requests)) == (1, 3)


def test_a_review_by_one_host_is_not_reused_for_another(cli, api, provider, machine):
    assert paid(cli).code == 0
    user_config(machine, 'host = "claude"')
    assert paid(cli).code == paid(cli).code == 0
    assert (len(provider.requests), len(api.requests)) == (1, 1)


def test_without_codex_claude_is_proposed_and_yes_alone_sends_nothing(cli, api, machine):
    machine.codex.unlink()
    outcome = cli("review", "--yes")
    assert outcome.code == 3 and not api.requests
    assert "Claude is proposed" in outcome.out and "claude-opus-5-6" in outcome.out
    assert "claude-opus" in cli("agent", "prepare").out
    named = cli("review", "--model", "gpt-6-sol")
    assert named.code == 3 and "claude-opus" not in named.out and "no Codex" in named.err
    assert "claude-haiku" in cli("agent", "prepare", "--host=claude", "--model=haiku").out
    assert cli("doctor").code == 0
    assert cli(*approving(prepared(cli))).code == 0
    assert len(api.requests) == 1


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "my-gateway-model"])
def test_a_token_login_reviews_with_a_model_that_is_not_listed(cli, api, machine, model):
    del machine.env["ANTHROPIC_API_KEY"]
    machine.env |= {"CLAUDE_CODE_OAUTH_TOKEN": "made-up", "CLAUDECODE": "1"}
    outcome = paid(cli, "--host", "claude", "--model", model)
    assert outcome.code == 0, outcome
    (request,) = api.requests
    assert (request.body["model"], request.headers["Authorization"]) == (model, "Bearer made-up")


def test_a_project_cannot_choose_the_vendor(cli, api, project):
    configure(project, 'host = "claude"')
    assert paid(cli).code == 2 and not api.requests


def test_the_command_after_a_refusal_keeps_the_other_hosts_model(cli, api, provider):
    script, provider.script = api.script, review
    api.script = lambda r: Reply(b"{}", 404) if "opus" in r.body["model"] else script(r)
    failed = paid(cli, "--host", "codex,claude", "--model", "gpt-6-sol", "--model", "claude=opus")
    command = shlex.split(failed.json["next_step"].rpartition("review-wave ")[2])
    assert cli(*command, "--yes").code == 0
    assert {request.body["model"] for request in provider.requests} == {"gpt-6-sol"}


def test_the_scripts_refuse_a_plan_for_claude(cli, api, provider):
    (plan,) = prepared(cli, "--host", "claude")["plans"]
    outcome = cli("--plan", plan, "--check-host", script="local_reviewer_wave.py")
    assert outcome.json["code"] == "plan-invalid"
    assert not api.requests and not provider.requests


def test_doctor_shows_both_hosts_and_needs_only_the_chosen_ones(cli, api, machine):
    seen = cli("doctor").out
    assert "ok    claude models: claude-opus-5-6" in seen and "ANTHROPIC_API_KEY" in seen
    del machine.env["ANTHROPIC_API_KEY"]
    outcome = cli("doctor")
    assert outcome.code == 0 and "claude-login-missing" in outcome.out
    user_config(machine, 'host = "codex,claude"')
    assert cli("doctor").code == 3
    assert not api.requests


def test_an_answer_with_two_findings_keys_is_refused(cli, api):
    def twice(request):
        reply = claude_finds(OFF_BY_ONE)(request)
        second = rb"\"findings\": [], \"assessment\""
        return Reply(reply.body.replace(rb"\"assessment\"", second))

    api.script = twice
    outcome = paid(cli, "--host", "claude")
    assert (outcome.code, outcome.json["stops"][0]["code"]) == (3, "answer-repeats-key")
