"""A first failure costs little and explains itself. The models' answers are scripted."""

import errno
import json

import pytest

from review_wave.errors import storage_failure
from review_wave.wave import admission
from support.credentials import github_token
from support.faults import stored
from support.provider import http_error, look, review, say
from support.repos import Repo
from support.stories import OFF_BY_ONE, approving, finds, paid, prepared, with_banner


def reads_limit(request):
    if request.tool_outputs:
        return review(request, rationale=request.tool_outputs[0])
    return look(request, read=[{"path": "limits.py"}])


@pytest.mark.codex
def test_the_providers_words_are_shown_masked_and_are_not_evidence(cli, machine, provider):
    machine.env["GATEWAY_KEY"], machine.is_in_process = "plain-made-up", False
    words = f"Model not found PAYLOAD\x1b[2J for {github_token()} or plain-made-up"
    provider.script = lambda _: http_error(404, code=None, message=words)
    outcome = paid(cli)
    assert "The provider said: " in outcome.err and "Model not found PAYLOAD" in outcome.err
    assert not any(text in outcome.err for text in (github_token(), "plain-made-up", "\x1b"))
    assert b"PAYLOAD" not in stored(outcome.json) and "--model=" in outcome.out
    preview = prepared(cli)
    cli(*approving(preview), "--detach")
    assert "Model not found PAYLOAD" in cli("wait", preview["run_dir"]).err
    assert "Model not found PAYLOAD" in cli("doctor", "--live", "--yes").err
    provider.script = review
    assert cli(*approving(cli("show", "--format", "json").json)).code == 0
    assert "PAYLOAD" not in cli("wait", preview["run_dir"]).err


@pytest.mark.codex
def test_doctor_asks_and_then_tries_a_wrapped_codex_in_earnest(cli, machine, provider):
    with_banner(machine.codex)
    provider.script = reads_limit
    unasked = cli("doctor", "--live")
    assert (unasked.code, provider.requests) == (3, [])
    assert "paid for by your account with the provider scripted" in unasked.err
    outcome = cli("doctor", "--live", "--yes")
    assert outcome.code == 0 and "ok    codex live review" in outcome.out, outcome
    assert len(provider.requests) == 2 and b"pager" not in provider.requests[1].raw


@pytest.mark.parametrize(
    ("script", "code"),
    [
        (review, "tool-failed"),
        (lambda _: say("Fine."), "answer-not-json"),
        (lambda _: http_error(403), "provider-forbidden"),
    ],
)
def test_doctor_names_what_a_live_review_lacks(cli, provider, script, code):
    provider.script = script
    outcome = cli("doctor", "--live", "--yes")
    assert outcome.code == 3 and f"FAIL  codex live review: [{code}]" in outcome.out


def test_a_check_that_leaves_out_its_null_keys_stands(cli, provider):
    said = {"outcome": "upheld", "citation": "", "why": "Scripted."}
    provider.script = finds(OFF_BY_ONE)
    provider.checker = lambda r: say(json.dumps({"checks": [said | {"finding": r.checked_ids[0]}]}))
    assert paid(cli, "--check").json["findings"][0]["check"]["outcome"] == "upheld"


@pytest.mark.parametrize("variable", ["SANDBOX_RUNTIME", "CODEX_SANDBOX_NETWORK_DISABLED"])
def test_in_an_agents_sandbox_nothing_is_detached_or_spent(cli, machine, provider, variable):
    machine.is_in_process = False
    preview = prepared(cli)
    machine.env[variable] = "1"
    for command in (("agent", "prepare"), (*approving(preview), "--detach")):
        outcome = cli(*command)
        assert outcome.code == 3 and "shell-sandboxed" in outcome.err
    assert not provider.requests


def test_a_read_only_folder_is_not_taken_for_a_full_disk():
    assert "sandbox" in storage_failure(OSError(errno.EROFS, "Read-only")).next_step
    assert "free space" in storage_failure(OSError(errno.ENOSPC, "Full")).next_step


def test_a_failure_under_other_role_cards_offers_no_retry(cli, provider, monkeypatch):
    provider.script = lambda _: http_error(500)
    assert "To try again" in cli("review", "--yes").out
    newer = admission.installed_card("challenger")
    monkeypatch.setattr(admission, "installed_card", lambda _: newer)
    shown = cli("show").unwrapped
    assert "--approve" not in shown and "Prepare the review again" in shown


def test_the_advice_for_a_shallow_clone_leads_to_a_base(machine, project, tmp_path):
    project.git("switch", "--quiet", "--create", "topic")
    project.commit()
    project.git("clone", "--depth=1", "--branch=topic", project.path.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone", init=False)

    def prepare(base):
        return machine.run("prepare", "--base", base, cwd=clone.path)

    assert "set-branches" in prepare("main").err
    clone.git("remote", "set-branches", "origin", "*")
    clone.git("fetch", "--unshallow")
    assert "Did you mean origin/main?" in prepare("main").err
    assert prepare("origin/main").code == 0
