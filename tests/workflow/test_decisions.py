"""The parent's part: decisions, its own findings, and the route without Codex."""

import json
from pathlib import Path

import pytest

from support.credentials import github_token
from support.provider import http_error, review
from support.stories import BUG, OFF_BY_ONE, approving, finds, paid, prepared


def shown(cli):
    return cli("show", "--format", "json")


def native_answer(preview, **assessment):
    wave = preview["waves"][0]
    stated = {"source_rating_version": 1, "rating": 1, "verification_readiness": "complete"}
    stated |= {"rationale": "Scripted answer.", **assessment}
    digests = {name: wave[name] for name in ("source_sha256", "diff_sha256")}
    return json.dumps(digests | {"findings": [], "assessment": stated})


def submit(cli, preview, route, role="sw-engineer", answer=None):
    arguments = "submit", preview["run_id"], "--role", role, "--as", route
    return cli(*arguments, feed=answer or native_answer(preview))


def test_a_rejection_shows_its_reason_and_leaves_the_raw_output(cli, provider):
    provider.script = finds(OFF_BY_ONE)
    report = paid(cli).json
    raw = next(Path(report["run_dir"]).rglob("outputs/*.json"))
    before, names = raw.read_bytes(), (report["run_id"], report["findings"][0]["id"])
    assert cli("resolve", *names, "--reject", "--why", f"Wanted. {github_token()}").code == 0
    after = shown(cli)
    assert (after.code, after.json["verdict"], raw.read_bytes()) == (0, "approve", before)
    assert after.json["findings"][0]["decision"]["why"].startswith("Wanted.")
    assert github_token() not in after.out
    (reviewer,) = after.json["reviewers"]
    assert reviewer["rating"] == 3 and "rejected by user" in reviewer["lapsed"]
    cli("resolve", *names, "--confirm", "--why", "It is real after all.")
    assert shown(cli).code == 1
    assert cli("resolve", names[0], "nope", "--confirm", "--why", "x").code == 2


@pytest.mark.parametrize(("rating", "readiness", "code"), [(4, "complete", 1), (3, "blocked", 3)])
def test_rejecting_lifts_neither_a_four_nor_readiness(cli, provider, rating, readiness, code):
    provider.script = lambda request: review(request, rating, [OFF_BY_ONE], readiness)
    report = paid(cli).json
    cli("resolve", report["run_id"], report["findings"][0]["id"], "--reject", "--why", "No.")
    after = shown(cli)
    assert (after.code, after.json["readiness"]) == (code, readiness)


def test_the_primary_review_comes_before_the_wave_and_counts(cli):
    preview = prepared(cli)
    run = preview["run_id"]
    details = "--tier", "high", "--title", "short page", "--cite", BUG, "--why", "One is lost."
    assert "citation exact" in cli("add", run, "--role", "qa-specialist", *details).out
    cli("primary", run, "--summary", "Read the pager and its caller.")
    assert shown(cli).json["status"] == "prepared"
    outcome = cli(*approving(preview))
    assert (outcome.code, outcome.json["findings"][0]["roles"]) == (1, ["qa-specialist (user)"])
    assert outcome.json["primary_review"] == "Read the pager and its caller."


def test_without_codex_subagents_review_the_same_frozen_contexts(cli, machine):
    machine.codex.unlink()
    refused = cli("review", "--yes")
    assert refused.code == 3 and "codex login" in refused.err
    preview = prepared(cli)
    assert preview["plans"] == [] and preview["approval_digest"] is None
    assert submit(cli, preview, "subagent", answer="```json\n{}\n```").code == 2
    assert submit(cli, preview, "subagent", role="challenger").code == 2
    assert submit(cli, preview, "subagent").code == 0
    outcome = shown(cli)
    assert (outcome.code, outcome.json["reviewers"][0]["route"]) == (0, "subagent")
    assert outcome.json["metadata"]["execution_evidence_level"] == "native-instruction-bounded"
    assert submit(cli, preview, "subagent").code == submit(cli, preview, "parent").code == 2


@pytest.mark.parametrize("demand", ["option", "risk"])
def test_the_parent_is_never_independent(cli, project, demand):
    if demand == "risk":
        project.write("auth/login.py", "allow = True\n")
    preview = prepared(cli, "--quick", *(["--require-independent"] if demand == "option" else []))
    submit(cli, preview, "parent")
    outcome = shown(cli)
    assert (outcome.code, outcome.json["verdict"]) == (3, None)
    assert "independent" in outcome.json["gaps"][0]
    submit(cli, preview, "subagent")
    assert shown(cli).code == 0


def test_a_failed_wave_stays_on_record_when_the_parent_finishes(cli, provider):
    provider.script = lambda request: http_error(429)
    failed = paid(cli).json
    submit(cli, failed, "parent")
    report = shown(cli).json
    assert (report["status"], report["metadata"]["execution_mode"]) == ("complete", "parent-serial")
    assert report["stops"][0]["code"] == "provider-rate-limited" and not report["approval_digest"]


def test_an_advisor_answers_natively_and_the_review_waits_for_it(cli, provider):
    preview = prepared(cli, "--role", "security-auditor")
    outcome = cli(*approving(preview))
    assert (outcome.code, [request.role for request in provider.requests]) == (3, ["sw-engineer"])
    assert submit(cli, preview, "subagent").code == 2
    submit(cli, preview, "subagent", "security-auditor", native_answer(preview, rating=5))
    assert shown(cli).json["verdict"] == "block"
