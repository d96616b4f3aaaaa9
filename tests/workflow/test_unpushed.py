"""What a review says of masked lines, and of secrets in commits. The answers are scripted."""

import re
import shlex
import subprocess
import sys

import pytest

from support.credentials import github_token, noise
from support.provider import finding
from support.stories import finds, paid


@pytest.fixture
def topic(project, provider, tmp_path):
    project.commit()
    project.git("init", "--bare", tmp_path / "remote")
    project.git("remote", "add", "origin", tmp_path / "remote")
    project.git("push", "origin", "main")
    project.git("switch", "-c", "topic")
    provider.script = finds(rating=1)
    return project


def titles(outcome):
    return [(finding["path"], finding["title"]) for finding in outcome.json["findings"]]


def test_a_removed_token_is_reported_until_it_is_pushed(cli, topic):
    topic.write("a.py", f"x = '{github_token()}'\n")
    added = topic.commit()[:8]
    expected = [("a.py", f"Commit {added} adds a secret (github-token)")]
    assert titles(paid(cli)) == expected
    topic.write("a.py", "x = 1\n")
    topic.commit()
    for target in ([], ["main..topic"]):
        outcome = paid(cli, *target)
        assert (outcome.code, titles(outcome)) == (1, expected)
    assert f"Rewrite commit {added}" in cli("show").out and cli("verify").code != 2
    topic.git("push", "origin", "topic")
    assert paid(cli).code == 0


def test_messages_and_merges_are_screened_and_a_moved_secret_is_not_new(cli, topic):
    topic.write("old.py", f"x = '{github_token(1)}'\n")
    topic.commit()
    topic.git("push", "origin", "topic:main")
    topic.git("switch", "-c", "side")
    topic.git("mv", "old.py", "moved.py")
    topic.commit(f"Use {github_token(2)}")
    topic.git("switch", "topic")
    topic.git("merge", "--no-ff", "--no-commit", "side")
    topic.write("merged.py", f"x = '{github_token(3)}'\n")
    topic.commit()
    topic.git("rm", "merged.py")
    topic.commit()
    assert sorted(path for path, _ in titles(paid(cli))) == ["(commit message)", "merged.py"]


def test_the_hook_stops_a_deleted_env_file_and_passes_an_empty_push(topic, machine):
    command = f"{shlex.quote(sys.executable)} -P -m review_wave review --pushed --yes"
    topic.write(
        ".git/hooks/pre-push", f'#!/bin/sh\nREVIEW_WAVE_REMOTE="$1" exec {command}\n'
    ).chmod(0o755)
    topic.write(".env", "DB_PASSWORD=sesame\n")
    added = topic.commit()[:8]
    topic.git("rm", ".env")
    topic.commit()

    def push(branch):
        where = {"cwd": topic.path, "env": machine.env, "text": True}
        return subprocess.run(["git", "push", "origin", branch], capture_output=True, **where)

    stopped = push("topic")
    assert stopped.returncode and f"Commit {added} adds a secret" in stopped.stdout
    assert push("main").returncode == 0


def test_masked_lines_differ_stay_the_same_and_are_counted(cli, topic, provider):
    lines = [f"password = 'Winter{year}!'\nf('{noise(30)}')\n" for year in (24, 25)]
    topic.write("a.py", lines[0])
    topic.commit()
    topic.write("a.py", lines[1])
    outcome = paid(cli, "--uncommitted")
    assert outcome.code == 0 and outcome.json["coverage"]["hidden"] == {"a.py": 2}
    assert "2 changed lines masked" in cli("show").out
    paid(cli, "--uncommitted", "--full")
    first, second = (set(re.findall(r"\[masked \S+ #\w+\]", r.context)) for r in provider.requests)
    assert len(first) == 3 and first == second


def test_an_empty_plan_is_refused(cli, topic, tmp_path):
    (plan := tmp_path / "plan.md").write_text("\ufeff\r\n")
    outcome = cli("prepare", "--plan", str(plan))
    assert outcome.code == 2 and "is empty" in outcome.err


def test_a_branch_whose_only_trace_is_a_deleted_secret_fails(cli, topic):
    topic.write(".env", "DB_PASSWORD=sesame\n")
    topic.commit()
    topic.git("rm", ".env")
    topic.commit()
    assert paid(cli).code == 1


@pytest.mark.parametrize(("padding", "encoding"), [(5_000_000, "utf-8"), (0, "utf-16")])
def test_a_deleted_file_is_screened_though_no_reviewer_could_read_it(cli, topic, padding, encoding):
    topic.write("debug.log", ("\n" * padding + f"token {github_token()}\n").encode(encoding))
    topic.commit()
    topic.git("rm", "debug.log")
    topic.commit()
    assert [path for path, _ in titles(paid(cli))] == ["debug.log"]


@pytest.mark.parametrize(
    ("first", "to", "code"),
    [
        ("origin", "public", 1),
        ("origin", "{}/elsewhere", 1),
        ("origin", "{}/remote", 0),
        ("upstream", "public", 0),
    ],
)
def test_a_push_is_screened_for_its_own_remote(cli, topic, machine, tmp_path, first, to, code):
    topic.write("a.py", f"x = '{github_token()}'\n")
    tip = topic.commit()
    topic.git("push", "origin", "topic:main")
    if first != "origin":
        topic.git("remote", "rename", "origin", first)
    topic.git("remote", "add", "public", tmp_path / "public")
    machine.env["REVIEW_WAVE_REMOTE"] = to.format(tmp_path)
    feed = f"refs/heads/topic {tip} refs/heads/topic {'0' * 40}\n"
    assert cli("review", "--pushed", "--yes", feed=feed).code == code


def hook(cli, repo, name, theirs="0" * 40):
    ours = repo.git("rev-parse", name)
    line = f"refs/heads/{name} {ours} refs/heads/{name} {theirs}\n"
    return cli("review", "--pushed", "--yes", feed=line).code


@pytest.mark.parametrize(
    ("address", "name", "code"),
    [("public", "main", 1), ("public", "topic", 1), ("remote.git", "topic", 0)],
)
def test_a_remote_that_points_elsewhere_has_none_of_the_history(
    cli, topic, tmp_path, address, name, code
):
    topic.write("a.py", f"x = '{github_token()}'\n")
    topic.git("branch", "--force", "main", topic.commit())
    topic.git("push", "origin", "main")
    if name == "topic":  # Only a hook that has run before can know the old address.
        assert hook(cli, topic, name) == 0
    topic.git("remote", "set-url", "origin", tmp_path / address)
    assert hook(cli, topic, name) == hook(cli, topic, name) == code
    assert (
        hook(cli, topic, "main", topic.git("rev-parse", "main")) == hook(cli, topic, "topic") == 0
    )


def test_a_branch_that_the_remote_has_dropped_is_screened_again(cli, topic):
    topic.write("a.py", f"x = '{github_token()}'\n")
    topic.commit()
    topic.git("rm", "a.py")
    topic.commit()
    topic.git("push", "origin", "topic")
    assert hook(cli, topic, "topic") == 1


def test_a_failing_branch_does_not_land_because_it_was_pushed(cli, topic, provider):
    topic.write("zero.py", "x = 1 / 0\n")
    topic.commit()
    topic.git("push", "origin", "topic")
    provider.script = finds(finding("zero", "zero.py:1: x = 1 / 0"))
    assert paid(cli).code == 1
    topic.git("switch", "main")
    topic.git("merge", "--no-ff", "--no-edit", "topic")
    provider.script = finds(rating=1)
    assert hook(cli, topic, "main", topic.git("rev-parse", "origin/main")) == 1


def test_a_stale_branch_vouches_for_nothing_that_lands(cli, topic):
    before = topic.git("rev-parse", "main")
    topic.write("a.py", f"x = '{github_token()}'\n")
    topic.commit()
    topic.git("rm", "a.py")
    topic.git("branch", "--force", "main", topic.commit())
    topic.git("update-ref", "refs/remotes/origin/gone", "main")
    assert hook(cli, topic, "main", before) == 1


def test_a_fetch_shows_that_a_renamed_remote_is_the_same(cli, topic, tmp_path):
    topic.write("a.py", f"x = '{github_token()}'\n")
    topic.git("branch", "--force", "main", topic.commit())
    topic.git("push", "origin", "main")
    assert hook(cli, topic, "topic") == 0
    topic.git("remote", "set-url", "origin", (tmp_path / "remote").rename(tmp_path / "renamed"))
    topic.git("fetch")
    assert hook(cli, topic, "topic") == 0
