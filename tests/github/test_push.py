"""Ranges, and the pre-push hook under git and under pre-commit. The answers are scripted."""

import shlex
import subprocess
import sys

import pytest

from support.provider import finding, review


@pytest.fixture
def push(machine, cli):
    def hook(before, after, *args):
        machine.env |= {"PRE_COMMIT_FROM_REF": before, "PRE_COMMIT_TO_REF": after}
        return cli("review", "--pushed", "--yes", "--quick", "--format", "json", *args)

    return hook


def test_only_the_pushed_commits_are_reviewed(project, provider, push):
    before = project.git("rev-parse", "HEAD")
    project.commit("Trim pages")
    project.write("second.py", "x = 1\n")
    after = project.commit("Add another")
    project.write("later.py", "x = 2\n")
    project.commit("Not pushed")
    project.write("untracked.py", "x = 3\n")
    found = [finding("name", "second.py:1: x = 1", tier="low")]
    provider.script = lambda request: review(request, 2, found)

    passed = push(before, after)
    assert passed.code == 0, passed
    assert passed.json["coverage"]["reviewed"] == ["pager.py", "second.py"]
    assert push(before, after, "--fail-on", "low").code == 1
    assert len(provider.requests) == 1


def test_after_a_rebase_the_default_branchs_commits_are_left_out(project, push):
    project.git("checkout", "-b", "topic")
    before = project.commit("Trim pages")
    project.git("checkout", "main")
    project.write("theirs.py", "x = 1\n")
    project.git("update-ref", "refs/remotes/origin/main", project.commit("Their work"))
    project.git("rebase", "main", "topic")
    outcome = push(before, project.git("rev-parse", "topic"))
    assert outcome.json["coverage"]["reviewed"] == ["pager.py"]


def test_a_push_with_no_range_is_not_passed(provider, push):
    outcome = push("", "")
    assert outcome.code == 2 and "SKIP=review-wave" in outcome.err
    assert push("HEAD", "HEAD", "--staged").code == 2
    assert not provider.requests


def test_a_two_line_hook_reviews_each_branch_of_a_real_push(project, provider, machine, tmp_path):
    command = f"{shlex.quote(sys.executable)} -P -m review_wave review --pushed --yes --quick"
    project.git("init", "--bare", tmp_path / "remote")
    project.git("remote", "add", "origin", tmp_path / "remote")
    project.git("push", "origin", "main")
    project.git("checkout", ".")
    for branch in ("good", "fine", "bad"):
        project.git("switch", "-c", branch, "main")
        project.write(f"{branch}.py", f"{branch} = 1\n")
        project.commit()
    project.write(".git/hooks/pre-push", f"#!/bin/sh\nexec {command}\n").chmod(0o755)
    found = [finding("name", "bad.py:1: bad = 1", tier="high")]
    provider.script = lambda request: (
        review(request, 4, found) if "bad.py" in request.context else review(request)
    )

    def git_push(*refs):
        where = {"cwd": project.path, "env": machine.env}
        done = subprocess.run(["git", "push", "origin", *refs], capture_output=True, **where)
        return done.returncode, project.git("ls-remote", "origin").count("refs/heads/")

    assert git_push("good", "fine") == (0, 3)
    assert git_push(":good") == (0, 2)
    assert git_push(":fine", "bad") == (1, 2)
    assert len(provider.requests) == 3


def test_a_range_is_an_argument_beside_paths(project, cli):
    project.git("switch", "-c", "topic")
    project.write("second.py", "x = 1\n")
    project.commit()
    project.write("untracked.py", "x = 2\n")
    for arguments, files in (
        (["main..HEAD"], ["pager.py", "second.py"]),
        (["--commit", "main...topic"], ["pager.py", "second.py"]),
        (["second.py", "main.."], ["second.py"]),
    ):
        outcome = cli("review", "--yes", "--quick", "--format", "json", *arguments)
        assert outcome.json["coverage"]["reviewed"] == files
    assert cli("prepare", "main..", "--staged").code == 2
