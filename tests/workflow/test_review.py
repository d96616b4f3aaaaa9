"""One command, from a change to a verdict, on the real Codex with scripted answers."""

import json
import os
import pty
import shlex
import stat
from pathlib import Path

import jsonschema
import pytest

from review_wave.files import resource
from support.credentials import github_token
from support.machine import Outcome
from support.provider import finding, review
from support.stories import BUG, OFF_BY_ONE, approving, commit_only, finds, paid, prepared


def test_a_planted_bug_is_reported_once_with_everyone_who_raised_it(cli, provider):
    provider.script = finds(OFF_BY_ONE)
    outcome = paid(cli, "--role", "sw-engineer", "--role", "challenger")
    report = outcome.json
    jsonschema.validate(report, json.loads(resource("shared/schemas/report.json").read_text()))
    assert (outcome.code, report["status"], report["verdict"]) == (1, "complete", "major-revision")
    (found,) = report["findings"]
    assert (found["path"], found["line"], found["citation"]) == ("pager.py", 3, "exact")
    assert found["roles"] == ["sw-engineer", "challenger"]
    assert report["coverage"]["reviewed"] == ["pager.py"]
    assert report["usage"]["input_tokens"] == 2000
    assert report["primary_review"] is None and "pull_request" not in report
    assert cli("show", "--format", "json").json == report


@pytest.mark.parametrize(
    ("rating", "tier", "readiness", "options", "code", "verdict"),
    [
        (1, None, "complete", (), 0, "approve"),
        (1, "high", "complete", (), 1, "major-revision"),
        (3, "high", "complete", ("--fail-on", "critical"), 0, "major-revision"),
        (1, None, "incomplete", (), 3, None),
        (None, None, "complete", (), 3, None),
    ],
)
def test_exit_codes(cli, provider, rating, tier, readiness, options, code, verdict):
    findings = [finding("defect", BUG, tier=tier)] if tier else []
    provider.script = lambda request: review(request, rating, findings, readiness)
    outcome = paid(cli, *options)
    assert (outcome.code, outcome.json["verdict"]) == (code, verdict)


def test_without_a_terminal_nothing_is_spent_and_the_printed_line_runs_it(cli, provider):
    outcome = cli("review")
    assert outcome.code == 3 and not provider.requests
    program, *arguments = shlex.split(outcome.out.splitlines()[-1])
    assert program == "review-wave"
    assert cli(*arguments).code == 0 and len(provider.requests) == 1
    again = cli(*arguments)
    assert again.code == 3 and "approval-spent" in again.err and len(provider.requests) == 1


@pytest.mark.parametrize(("typed", "code", "requests"), [("y\n", 0, 1), ("\n", 3, 0)])
def test_a_terminal_is_asked(machine, project, provider, typed, code, requests):
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    process = machine.start("review", cwd=project.path, stdin=theirs, stderr=theirs)
    assert Outcome(process).code == code and len(provider.requests) == requests
    assert b"pager.py" in os.read(ours, 65536)
    os.close(ours), os.close(theirs)


def test_an_approval_fits_only_its_own_run(cli, provider):
    first, second = prepared(cli), prepared(cli)
    outcome = cli("run", second["run_dir"], "--approve", first["approval_digest"])
    assert outcome.code == 2 and "approval-mismatch" in outcome.err and not provider.requests


def test_edits_after_the_preview_are_not_sent_and_are_pointed_out(cli, project, provider):
    preview = prepared(cli)
    project.write("pager.py", "edited_later = True\n")
    report = cli(*approving(preview)).json
    assert "edited_later" not in provider.requests[0].context
    assert report["status"] == "complete" and report["moved_on"]


def test_an_empty_change_is_no_verdict_and_fails_a_script_that_named_no_target(cli, project):
    project.commit()
    outcome = paid(cli)
    assert (outcome.code, outcome.json["status"], outcome.json["verdict"]) == (3, "empty", None)
    explicit = cli("review", "--yes", "--staged")
    assert explicit.code == 0 and "nothing was reviewed" in explicit.out.lower()


def test_a_change_of_skipped_files_does_not_pass_unless_allowed(cli, project, provider):
    project.commit()
    project.write("app.min.js", "{}\n")
    outcome = paid(cli)
    assert (outcome.code, outcome.json["verdict"]) == (3, None)
    assert [item["path"] for item in outcome.json["coverage"]["skipped"]] == ["app.min.js"]
    allowed = paid(cli, "--allow-skipped")
    assert (allowed.code, allowed.json["verdict"]) == (0, None) and not provider.requests
    assert paid(cli, "--include", "app.min.js").json["verdict"] == "approve"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--base", "mian"), "no revision 'mian'"),
        (("nowhere.py",), "matches nothing"),
        (("--staged", "--commit", "HEAD"), "only one"),
        (("--role", "wizard"), "no role 'wizard'"),
        (("--quick", "--role", "challenger", "--role", "sw-engineer"), "room for 1"),
        (("--role", "security-auditor"), "advisor"),
        (("--plan", "absent.md"), "absent.md"),
        (("--plan", ".env"), "never sent"),
        (("--timeout", "nan"), "--timeout"),
        (("--gates",), "no [gates]"),
    ],
)
def test_bad_input_is_named_and_costs_nothing(cli, provider, machine, arguments, cause):
    outcome = cli("review", "--yes", *arguments)
    assert outcome.code == 2 and cause in outcome.err, outcome
    assert not provider.requests and not machine.processes()


def test_no_secret_leaves_by_any_door(cli, project, provider, tmp_path):
    tokens = [github_token(seed) for seed in range(5)]
    project.write("AGENTS.md", f"Use {tokens[0]} for tests.\n")
    project.write("old.py", f"TOKEN = '{tokens[1]}'\n")
    commit_only(project, "AGENTS.md", "old.py")
    project.write("old.py", "TOKEN = None\n")
    project.write("new.py", f"x = 1\nTOKEN = '{tokens[2]}'\n")
    (tmp_path / "plan.md").write_text(tokens[3])
    outcome = paid(cli, "--focus", f"is {tokens[4]} safe?", "--plan", tmp_path / "plan.md")
    sent = b"".join(request.raw for request in provider.requests).decode()
    assert sent and not [token for token in tokens if token in sent + outcome.out + outcome.err]
    places = {secret["path"] for secret in outcome.json["secrets"]}
    assert places == {"AGENTS.md", "old.py", "new.py", "--focus", "--plan"}
    (found,) = outcome.json["findings"]
    assert (outcome.code, found["tier"], found["path"], found["line"]) == (
        1,
        "security",
        "new.py",
        2,
    )

    mark = next(s["fingerprint"] for s in outcome.json["secrets"] if s["added"])
    assert cli("allow-secret", mark).code == 0
    assert paid(cli).code == 0 and tokens[2] in provider.requests[-1].context


def test_a_citation_cannot_pull_a_secret_into_the_report(cli, project, provider):
    project.write(".env", "PASSWORD=correct-horse\n")
    project.write("keys.py", f"name = 'the service'\ntoken = '{github_token()}'\n")
    commit_only(project, ".env", "keys.py")
    cited = finding("a", ".env:1: PASSWORD="), finding("b", "keys.py:1: name = 'the service'")
    provider.script = finds(*cited)
    outcome = paid(cli)
    assert [found["citation"] for found in outcome.json["findings"]] == ["unverified", "exact"]
    assert "correct-horse" not in outcome.out and github_token() not in outcome.out


def test_a_run_is_private_and_never_part_of_the_next_change(cli, project):
    first = paid(cli, "--runs-dir", "runs")
    folder = Path(first.json["run_dir"])
    ours = [folder, *(path for path in folder.rglob("*") if "objects" not in path.parts)]
    assert not [path for path in ours if stat.S_IMODE(path.stat().st_mode) & 0o077]
    assert prepared(cli, "--runs-dir", "runs", "--full")["coverage"]["reviewed"] == ["pager.py"]


def test_an_id_never_means_a_folder_that_the_change_planted(cli, project, provider):
    provider.script = finds(OFF_BY_ONE)
    report = paid(cli).json
    project.write(f"{report['run_id']}/run.json", "{}")
    assert cli("show", report["run_id"], "--format", "json").json["run_dir"] == report["run_dir"]


def test_frozen_objects_that_git_has_pruned_stop_the_run_before_it_costs(cli, project, provider):
    project.git("add", "pager.py")
    preview = prepared(cli, "--staged")
    project.git("reset", "--hard", "--quiet")
    project.git("gc", "--prune=now", "--quiet")
    outcome = cli(*approving(preview))
    assert outcome.code == 3 and "frozen-objects-gone" in outcome.err and not provider.requests
