"""The Action and the documented jobs. No runner is at hand, so their scripts run in bash."""

import os
import re
import shutil
import subprocess
import sys
import textwrap

import pytest

from support.machine import ROOT, write_launcher
from support.provider import finding, review
from support.stories import commit_only, earlier_findings, returns_earlier

PAGE = (ROOT / "docs/pull-requests.md").read_text()
FOR_TEAMS = re.search(r"(?s)```yaml\n(name: .*?)```", PAGE)[1]
ACTION = (ROOT / "action.yml").read_text()
OUR_OWN = (ROOT / ".github/workflows/ci.yml").read_text()
STEPS = textwrap.indent(ACTION[ACTION.index("  steps:") :], "  ")
INPUTS = re.findall(r"(?m)^  ([a-z-]+):\n    description", ACTION)
# actionlint reads only workflows, so the Action's steps are put into one.
AS_WORKFLOW = (
    "on:\n  workflow_call:\n    inputs:\n"
    + "".join(f"      {name}: {{type: string}}\n" for name in INPUTS)
    + f"jobs:\n  review:\n    runs-on: ubuntu-latest\n{STEPS}"
)
BUG = finding(
    "drops-last",
    "pager.py:3: return items[start:start + size - 1]",
    "Why: one short.",
    tier="medium",
)


def run_step(name, cwd, env):
    script = re.search(rf"(?s)- name: {name}\n.*?run: \|\n(.*?)\n\n", ACTION)[1]
    bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", textwrap.dedent(script)]
    return subprocess.run(bash, cwd=cwd, env=env, capture_output=True, text=True)


@pytest.mark.system
@pytest.mark.parametrize(
    "workflow",
    [re.sub(r"OWNER/review-wave@\w+", "./", FOR_TEAMS), AS_WORKFLOW, OUR_OWN],
    ids=["for teams", "the action", "our own"],
)
def test_actionlint_accepts_the_workflow(workflow, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/w.yml").write_text(workflow)
    (tmp_path / "action.yml").write_text(ACTION)
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_no_expression_is_pasted_into_a_script():
    scripts = re.findall(r"(?s)run: .*?(?:\n\n|\Z)", ACTION)
    assert len(scripts) == 4 and "${{" not in "".join(scripts)
    assert "pull_request_target" not in FOR_TEAMS


@pytest.mark.parametrize(
    ("has_key", "number", "words"), [("false", "7", "gets no secrets"), ("true", "", "number")]
)
def test_a_job_that_cannot_review_fails(has_key, number, words, project):
    env = {"PATH": os.defpath, "HAS_KEY": has_key, "NUMBER": number}
    done = run_step("Check the inputs", project.path, env)
    assert done.returncode and "Not reviewed" in done.stdout and words in done.stdout


@pytest.mark.system
def test_a_push_gets_a_second_look_from_the_cache(hub, machine, provider, tmp_path):
    write_launcher(tmp_path / "action/bin/review-wave")
    (machine.bin / "gh").symlink_to(shutil.which("gh"))
    cache, summary = tmp_path / "cache", tmp_path / "summary"
    given = {"GITHUB_ACTION_PATH": str(tmp_path / "action"), "GITHUB_STEP_SUMMARY": str(summary)}

    def job(options="--quick"):
        """Each job starts from a new clone, and has only the cache from the one before."""
        clone = hub.clone().path
        if cache.exists():
            cache.rename(clone / ".git/review-wave")
        inputs = {"NUMBER": "7", "FAIL_ON": "medium", "OPTIONS": options}
        done = run_step("Review and post", clone, machine.env | hub.environment() | given | inputs)
        (clone / ".git/review-wave").rename(cache)
        shutil.rmtree(clone)
        return done.returncode

    provider.script = lambda request: review(request, 2, [BUG])
    assert job() == 1
    assert "# Does not pass: 1 open finding is medium" in summary.read_text()
    assert "Does not pass" in hub.reviews[0]["body"] and len(hub.reviews[0]["comments"]) == 1
    assert job("--no-such-option") == 2 and len(hub.reviews) == 1

    hub.push(
        {"pager.py": "def page(items, number, size):\n    return items[number * size :][:size]\n"}
    )
    provider.script = returns_earlier("verified-fixed")
    assert job() == 0
    assert len(earlier_findings(provider.requests[-1])) == 1
    assert "Passes" in hub.reviews[1]["body"] and "verified fixed" in hub.reviews[1]["body"]


def test_the_action_pins_what_it_uses_by_commit():
    used = re.findall(r"uses: \S+@(\S+)", (ROOT / "action.yml").read_text())
    assert used and all(re.fullmatch("[0-9a-f]{40}", commit) for commit in used)


@pytest.mark.parametrize("is_merged", [False, True])
def test_the_gitlab_job_reviews_the_merge_request_and_keeps_a_report(machine, project, is_merged):
    ((choice, command),) = re.findall(r"(?m)^    - (base=.*)\n    - review-wave (review .*)", PAGE)
    base, target = project.git("rev-parse", "HEAD"), ""
    if is_merged:
        project.write("theirs.py", "THEIRS = 1\n")
        commit_only(project, "theirs.py")
        target = project.git("rev-parse", "HEAD")
    project.git("checkout", "-q", "--detach", project.commit())
    script = f'{choice}; "{sys.executable}" -P -m review_wave {command}'
    env = machine.env | {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    env["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = target
    done = subprocess.run(script, shell=True, cwd=project.path, env=env, capture_output=True)
    report = (project.path / ".git/review.md").read_text()
    assert done.returncode == 0 and report.startswith("# Passes") and "1 of 1 changed" in report
