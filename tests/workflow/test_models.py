"""Which model a review gets on Codex, whatever the user has."""

import json
import shlex

import pytest

from review_wave.hosts.codex.program import offer
from support.backend import Backend
from support.provider import Reply, http_error, look, review
from support.stories import OFF_BY_ONE, approving, paid, prepared, user_config


def planned(cli, *args):
    (reviewer,) = prepared(cli, *args)["waves"][0]["seats"]
    return reviewer["model"], reviewer["effort"], reviewer["model_reason"]


def test_options_come_before_the_configuration_and_that_before_codexs_own(cli, machine):
    machine.configure_codex(top='model = "deployed"\nmodel_context_window = 64000')
    assert planned(cli)[::2] == ("deployed", "your Codex configuration's model for scripted")
    user_config(machine, '[codex]\nmodel = "gpt-6-luna"\neffort = "low"')
    assert planned(cli) == ("gpt-6-luna", "low", "from your configuration")
    assert planned(cli, "--model", "gpt-5.5", "--effort", "max") == (
        *("gpt-5.5", "xhigh"),
        "from --model; it has no max effort",
    )


def test_a_run_uses_the_model_that_was_approved(cli, machine, provider):
    preview = prepared(cli, "--model", "gpt-6-luna", "--effort", "low")
    user_config(machine, '[sol]\nmodel = "gpt-6-sol"\neffort = "high"')
    checked = cli("--plan", preview["plans"][0], "--check-host", script="local_reviewer_wave.py")
    assert checked.code == 0, checked
    assert cli(*approving(preview)).code == 0
    (request,) = provider.requests
    assert (request.body["model"], request.body["reasoning"]["effort"]) == ("gpt-6-luna", "low")


@pytest.mark.parametrize(
    ("slugs", "sol", "luna"),
    [
        (["a-astra", "a-terra", "a-luna"], "a-terra", "a-luna"),
        (["a-astra", "a-sol"], "a-sol", "a-sol"),
        (["plain"], "plain", "plain"),
    ],
)
def test_a_listed_model_stands_in_for_a_missing_family(slugs, sol, luna):
    catalogue = [{"slug": slug, "visibility": "list", "context_window": 99_000} for slug in slugs]
    usual = offer(catalogue, {"model": "for-chat"}, None).usual
    assert (usual["sol"][0], usual["luna"][0]) == (sol, luna)


@pytest.mark.codex
def test_the_command_after_a_refusal_reviews_the_same_change(cli, machine, project, tmp_path):
    project.write("other.py", "x = 1\n")
    refusal = http_error(400, message="The model is not supported with this account.")
    with Backend(tmp_path) as backend:
        backend.sign_in(machine)
        backend.script = lambda r: refusal if r.body["model"].endswith("-sol") else review(r)
        typo = cli("prepare", "--model", "gpt-6-sool")
        assert typo.code == 2 and "gpt-6-sol" in typo.err
        failed = paid(cli, "--uncommitted", "--focus=-a 'b'", "pager.py")
        assert failed.code == 3 and "gpt-6-luna" in failed.json["next_step"]
        command = shlex.split(failed.json["next_step"].rpartition("review-wave review ")[2])
        again = paid(cli, *command)
    assert again.code == 0, again
    assert again.json["coverage"]["reviewed"] == ["pager.py"]
    assert "-a 'b'" in backend.requests[-1].context


@pytest.mark.codex
def test_a_missing_deployment_is_not_blamed_on_the_network(cli, provider):
    said = "The API deployment for this resource does not exist."
    provider.script = lambda _: http_error(404, code="DeploymentNotFound", message=said)
    failed = paid(cli).json
    assert failed["stops"][0]["code"] == "provider-unknown-model"
    assert "--model=NAME" in failed["next_step"]


@pytest.mark.codex
def test_llama_cpps_full_context_points_at_the_window(cli, provider):
    said = "request (892 tokens) exceeds the available context size (512 tokens), try increasing it"
    error = {"code": 400, "message": said, "type": "exceed_context_size_error"}
    provider.script = lambda _: Reply(json.dumps({"error": error}).encode(), 400)
    (stop,) = paid(cli, "--model", "local").json["stops"]
    assert stop["code"] == "provider-context-overflow" and "codex.window" in stop["next_step"]


@pytest.mark.codex
def test_a_small_window_holds_a_commit_its_rules_a_look_and_the_check(
    cli, machine, project, provider
):
    machine.configure_codex(top='model = "local"\nmodel_context_window = 32768')
    project.write("AGENTS.md", "Keep every function short.\n" * 280)
    project.write("big.py", "".join(f"value_{n} = {n}\n" for n in range(9_000)))
    project.git("add", "AGENTS.md", "big.py")
    project.git("commit", "--quiet", "--message", "Add rules")
    lines = (f"def step_{n}(items):\n    return page(items, {n}, 10) or []\n" for n in range(140))
    project.write("steps.py", "".join(lines))
    provider.script = lambda r: (
        review(r, 3, [OFF_BY_ONE]) if r.tool_outputs else look(r, read=[{"path": "big.py"}])
    )
    outcome = paid(cli, "--check")
    assert outcome.code == 1, outcome
    assert outcome.json["coverage"]["reviewed"] == ["pager.py", "steps.py"]
    assert len(provider.requests) == 2 and provider.checks
    for request in provider.requests + provider.checks:
        assert request.tools == ["look"]
        assert json.loads(request.texts("developer")[0].partition("schema: ")[2]) == request.schema
        sent = [request.body.get(key) for key in ("instructions", "input", "tools", "text")]
        assert len(json.dumps(sent)) < 32_768 * 7 // 8


def test_a_small_window_cuts_a_long_message_and_refuses_a_long_plan(
    cli, machine, project, provider
):
    machine.configure_codex(top='model = "local"\nmodel_context_window = 32768')
    project.write("steps.py", "".join(f"step_{n} = page(items, {n}, 10)\n" for n in range(200)))
    project.commit("Add steps\n\n" + "A line of the message that goes on.\n" * 600)
    assert paid(cli, "--commit", "HEAD").code == 0
    (request,) = provider.requests
    assert all(text in request.context for text in ("Add steps", "step_199", "rest is left out"))

    plan = project.write("plan.md", "Do the next step with care.\n" * 600)
    refused = paid(cli, "--commit", "HEAD", "--plan", plan)
    assert refused.code == 2 and "--plan and --focus take 16.9 KB" in refused.err
