"""The page shows the whole change, whatever part of it this run was sent."""

import html
import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.credentials import github_token
from support.provider import finding
from support.stories import BUG, OFF_BY_ONE, finds, module, paid, returns_earlier


def page_of(cli, *run):
    return cli("show", *run, "--format", "html").out


def files_of(page):
    return re.findall(r'<details class="file" id="[^"]+" data-path="([^"]+)"', page)


@pytest.fixture
def reviewed(cli, project, provider):
    """A review of four files, with a finding in pager.py and a lock file that is skipped."""
    for name in "abc":
        project.write(f"{name}.py", module(name, 40))
    project.write("yarn.lock", "left-pad 1.0\n")
    provider.script = finds(OFF_BY_ONE)
    run = paid(cli).json
    provider.script = returns_earlier("open", 3)
    return run


def test_a_reused_review_has_its_diff_and_no_secret(cli, project):
    project.write("settings.py", f'TOKEN = "{(token := github_token())}"\n')
    project.write(".env", "COLOUR=mauve\n")
    project.git("mv", "app.py", "main app.py")
    paid(cli)
    first = page_of(cli)
    assert not paid(cli).json["waves"]
    project.write("settings.py", "LATER = 1\n")
    again = page_of(cli)
    rows = [re.findall(r'<div class="rows.*', page) for page in (first, again)]
    assert rows[0] == rows[1] and sorted(files_of(again)) == sorted(files_of(first))
    assert "TOKEN = " in again and token not in again and "mauve" not in again
    assert "<div class=a data-fresh" not in again


def test_a_second_look_shows_every_file_and_marks_what_is_new(cli, project, reviewed):
    project.write("b.py", module("b", 40) + "LATER = 1\n")
    assert paid(cli).json["waves"][0]["files"] == ["b.py"]
    page = page_of(cli)
    assert files_of(page) == ["pager.py", "b.py", "a.py", "c.py"]
    assert re.findall(r"<div class=\w data-fresh [^>]*>([^<]*)", page) == ["LATER = 1"]
    assert page.count(">edited<") == 1 and "outside the diff" not in page


def test_a_narrowed_review_shows_only_its_paths(cli, reviewed):
    paid(cli, "a.py")
    assert not paid(cli, "a.py").json["waves"] and files_of(page_of(cli)) == ["a.py"]


@pytest.mark.parametrize(
    ("edit", "files", "words"),
    [("", [], "the change is not"), ("LATER = 1\n", ["b.py"], "only the edits since the earlier")],
)
def test_it_says_so_when_git_no_longer_has_the_trees(cli, project, reviewed, edit, files, words):
    project.write("b.py", module("b", 40) + edit)
    shutil.rmtree(Path(paid(cli).json["run_dir"], "objects"))
    page = page_of(cli)
    assert files_of(page) == files and f"no longer has the frozen trees, so {words}" in page
    assert "&gt; 3 |     return items[start:start + size - 1]" in page


def test_each_card_has_commands_that_work_from_another_branch(cli, project, provider):
    other = finding("prints-a-page", "app.py:3: print(page([1, 2, 3], 0, 2))", tier="low")
    provider.script = finds(finding("one-short", BUG), other)
    project.write("wide.py", "x = 1\n".encode("utf-16"))
    run = paid(cli).json
    assert run["status"] == "incomplete"
    commands = re.findall(r"<b>(\w+)</b><pre>([^<]*)", page_of(cli))
    reject = [shlex.split(html.unescape(line))[1:] for verb, line in commands if verb == "Reject"]
    assert [words[2] for words in reject] == [each["id"] for each in run["findings"]]
    project.git("checkout", "--quiet", "-b", "elsewhere")
    assert cli(*reject[1]).code == 2 and cli(*reject[1][:-1], "It is a demo.").code == 0
    (reopen,) = re.findall(r"<b>Reopen</b><pre>([^<]*)", page_of(cli, run["run_id"]))
    assert cli(*shlex.split(reopen)[1:]).code == 0
    assert "low, confirmed" in page_of(cli, run["run_id"])


def test_the_page_of_a_status_shows_code_that_is_not_reviewed_yet(cli, project, reviewed):
    project.write("d.py", "LATER = 1\n")
    page = cli("status", "--format", "html").out
    assert files_of(page) == ["pager.py", "a.py", "b.py", "c.py", "d.py"]
    (accept,) = re.findall(r"<b>Accept</b><pre>([^<]*)", page)
    assert cli(*shlex.split(html.unescape(accept))[1:-1], "Later.").code == 0
