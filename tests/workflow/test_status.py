"""`status` tells the truth about a branch, whichever way its code was reviewed."""

import json

import pytest

from review_wave.report import FORMATS
from support.credentials import github_token
from support.provider import finding, http_error, review
from support.stories import BUG, FIXED, OFF_BY_ONE, eventually, finds, paid, returns_earlier


def line(cli):
    outcome = cli("status", "--line")
    return outcome.code, outcome.out.strip()


@pytest.fixture
def topic(project):
    project.git("switch", "--quiet", "--create", "topic")
    return project


def test_only_a_passing_review_of_this_very_code_passes(cli, topic, provider):
    assert line(cli) == (3, "not reviewed")
    paid(cli)
    assert line(cli) == (0, "passes")
    topic.commit()
    assert line(cli) == (0, "passes")
    extra = topic.write("extra.py", "x = 1\n")
    assert line(cli) == (3, "not reviewed")
    assert cli("status").out.startswith("Not reviewed: no verdict\n")
    extra.unlink()
    assert line(cli) == (0, "passes")
    assert len(provider.requests) == 1 and len(cli("list").out.splitlines()) == 1


@pytest.mark.parametrize("branch", ["main", "topic"])
def test_a_harmless_commit_does_not_hide_the_buggy_one_before_it(cli, project, provider, branch):
    project.git("switch", "--quiet", "-C", branch)
    project.commit()
    provider.script = finds(OFF_BY_ONE)
    paid(cli, "--commit", "HEAD")
    project.write("README.md", "Harmless.\n")
    project.commit()
    provider.script = review
    assert paid(cli, "--commit", "HEAD").code == cli("show").code == 0
    status = cli("status", "--format", "json")
    (found,) = status.json["findings"]
    assert (status.code, found["disposition"]) == (1, "open")
    assert "page is one short" in cli("show", found["id"]).out
    assert cli("resolve", found["id"], "--accept").code == 0
    assert cli("status").code != 1


@pytest.mark.parametrize("narrowing", [["pager.py"], ["--exclude", "app.py"], ["--commit", "HEAD"]])
def test_a_review_of_less_does_not_cover_the_branch(cli, topic, narrowing):
    topic.commit()
    topic.write("app.py", "print(1)\n")
    topic.commit()
    assert paid(cli, *narrowing).code == 0
    assert line(cli) == (3, "not reviewed")


def test_only_the_files_edited_since_a_pass_are_named_and_it_is_no_pass(cli, topic):
    for number in range(2):  # The second pass is a second look.
        topic.write("extra.py", f"x = {number}\n")
        paid(cli)
        extra = topic.write("extra.py", "x = 9\n")
        status = cli("status")
        assert status.code == 3 and status.out.startswith("Not reviewed: no verdict\n")
        assert "extra.py: edited since the last review" in status.out
        assert "pager.py" not in status.out and "1 of 2 changed files reviewed" in status.out
    extra.unlink()
    undone = cli("status")
    assert undone.code == 3 and undone.out.startswith("Not reviewed: no verdict\n")


def test_no_pass_is_taken_from_behind_a_failure(cli, topic, provider):
    paid(cli)
    provider.script = lambda _: http_error(500)
    paid(cli, "--full")
    assert line(cli) == (3, "not reviewed") and "is failed" in cli("status").out


def test_an_edit_that_no_tree_holds_is_not_covered(cli, topic):
    paid(cli)
    topic.write("huge.py", "x = 1\n" * 700_000)
    assert cli("status").code == 3


def test_a_new_secret_fails_before_any_review_and_is_never_printed(cli, topic):
    topic.write("settings.py", f'TOKEN = "{(token := github_token())}"\n')
    outcome = cli("status", "--verbose")
    assert outcome.code == 1 and token not in outcome.out


def test_a_finding_is_followed_and_stays_open_until_a_review_finds_it_fixed(cli, topic, provider):
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    topic.write("pager.py", "import os\n\n" + (topic.path / "pager.py").read_text())
    assert "\npager.py:5: high: " in "\n" + cli("status", "--format", "lines").out
    assert "still open" in cli("status").out
    topic.write("pager.py", FIXED)
    assert line(cli) == (1, "not reviewed, 1 failing")
    edited = cli("status").out
    assert "line edited, awaits a review" in edited and "still open" not in edited
    provider.script = returns_earlier("verified-fixed")
    paid(cli)
    status = cli("status", "--format", "json")
    week = status.json["standing"]["week"]
    assert status.code == 0 and week.pop("tokens") >= 2 * (1000 + 6 * 100)
    assert week == {"reviews": 2, "raised": 1, "fixed": 1, "rejected": 0, "accepted": 0}


def test_work_that_was_undone_leaves_nothing(cli, project, provider):
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    project.git("restore", ".")
    assert line(cli) == (3, "no changes")


def test_a_rating_fails_the_branch_that_it_covers(cli, topic, provider):
    provider.script = finds(rating=4)
    paid(cli)
    assert line(cli) == (1, "fails")


@pytest.mark.parametrize("is_edited", [False, True])
def test_every_format_has_the_finding(cli, topic, provider, is_edited):
    provider.script = finds(finding("short-page", BUG, "Title: Pages are short"))
    paid(cli)
    if is_edited:
        topic.write("extra.py", "x = 1\n")
    for form in FORMATS:
        outcome = cli("status", "--format", form)
        assert outcome.code == 1 and "Pages are short" in outcome.out, outcome


def test_all_lists_every_branch(cli, topic, provider):
    topic.commit()
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    topic.git("switch", "--quiet", "--create", "other", "main")
    topic.write("README.md", "Other.\n")
    topic.commit()
    topic.git("switch", "--quiet", "main")
    assert json.loads(cli("status", "--all", "--format", "json").out)["branches"] == {
        "main": "no changes",
        "other": "not reviewed",
        "topic": "fails, 1 failing",
    }


def test_the_kept_line_never_outlasts_an_edit(cli, topic, machine):
    def kept():
        return cli("status", "--line", close_fds=True)  # With an option, it is a real process.

    paid(cli)
    assert kept().out == kept().out == "passes\n"
    topic.write("pager.py", (topic.path / "pager.py").read_text().replace("- 1", "- 2"))
    first = kept()
    assert (first.code, first.out) == (3, "checking\n")
    eventually(lambda: not machine.processes())
    assert kept().out == "not reviewed\n"


def test_a_merge_that_drops_the_bases_fix_is_not_covered_by_the_earlier_review(cli, topic):
    topic.commit()
    assert paid(cli).code == 0 and cli("status").code == 0
    topic.git("switch", "--quiet", "main")
    topic.write("app.py", "require_admin()\n")
    topic.commit("Guard")
    topic.git("switch", "--quiet", "topic")
    topic.git("merge", "--quiet", "--strategy=ours", "--message=Merge", "main")
    assert cli("status").code == 3


@pytest.mark.parametrize(("fate", "code"), [("kept", 1), ("discarded", 3), ("mended", 3)])
def test_with_no_change_a_finding_counts_while_its_code_stands(cli, project, provider, fate, code):
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    if fate == "discarded":
        project.git("restore", ".")
    elif fate == "mended":
        project.write("pager.py", FIXED)
    project.write("NEWS", "New.\n")
    project.commit()
    assert cli("status").code == code
    provider.script, scratch = review, project.write("scratch.py", "x = 1\n")
    paid(cli)
    scratch.unlink()
    assert cli("status").code == code
