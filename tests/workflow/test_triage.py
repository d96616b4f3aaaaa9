"""Deciding on findings, and how far a decision or a review reaches."""

import pytest

from review_wave.cli import findings as commands
from support.credentials import github_token
from support.provider import finding, review
from support.stories import BUG, OFF_BY_ONE, finds, module, paid, returns_earlier

CALLER = finding("caller-breaks", "app.py:3: print(page([1, 2, 3], 0, 2))", tier="medium")


@pytest.fixture
def raised(cli, project, provider):
    """The id of a finding on the branch topic, whose work is committed."""
    project.git("switch", "--quiet", "--create", "topic")
    project.commit()
    provider.script = finds(OFF_BY_ONE)
    return paid(cli).json["findings"][0]["id"]


def test_an_accepted_finding_is_closed_until_its_code_changes(cli, project, raised):
    assert cli("resolve", raised, "--accept", "--by", "agent", "--why", "Later.").code == 2
    assert cli("resolve", raised, "--accept", "--why", "Later.").code == 0
    shown = cli("status")
    assert shown.code == cli("verify").code == 0 and "Accepted by the user: Later." in shown.out
    assert "0 rejected and 1 accepted" in shown.unwrapped
    project.write("pager.py", (project.path / "pager.py").read_text().replace("* size", "* 2"))
    again = cli("status")
    assert again.code == 1 and "Accepted earlier by the user" in again.out


def test_resolve_states_one_outcome(cli, raised):
    said = cli("resolve", raised, "--reject", "--why", "It is meant.").out
    assert said == "Recorded 1 decision.\nPasses: no open findings.\n"


def test_resolve_alone_walks_the_open_findings(cli, project, provider, monkeypatch):
    provider.script = finds(OFF_BY_ONE, CALLER, finding("nit", BUG.replace(":3", ":2"), tier="nit"))
    paid(cli)
    assert cli("resolve").code == 2
    monkeypatch.setattr(commands, "can_ask", lambda: True)
    walked = cli("resolve", feed="x\nm\n\nPages overlap.\na\n\nq\n")
    assert "(3/3)" in walked.out and "start + size - 1" in walked.out, walked
    found = cli("status", "--format", "json").json["findings"]
    actions = {f["tier"]: f.get("decision", {}).get("action") for f in found}
    assert actions == {"high": "reject", "medium": "accept", "nit": None}
    assert (project.path / "REVIEW.md").read_text().endswith(" in pager.py: Pages overlap.\n")


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff", "--squash"])
def test_a_rejection_outlasts_a_merge_its_branch_and_a_prune(cli, project, provider, raised, how):
    cli("resolve", raised, "--reject", "--why", "Pages overlap.")
    project.git("switch", "--quiet", "main")
    project.git("merge", "--quiet", how, "topic")
    project.commit()
    project.git("branch", "-D", "topic")
    cli("prune", "--keep", "0")
    project.git("switch", "--quiet", "--create", "next")
    text = (project.path / "pager.py").read_text()
    project.write("pager.py", "import os\n\n\n" + text)
    provider.script = finds(finding("page-drops-last-item", BUG.replace(":3", ":6")))
    again = paid(cli)
    assert "Pages overlap." in provider.requests[-1].context
    assert again.code == 0 and [f["disposition"] for f in again.json["findings"]] == ["rejected"]

    project.git("switch", "--quiet", "--create", "other", "main", "--discard-changes")
    project.write("pager.py", text.replace("* size", "* 2"))
    provider.script = finds(OFF_BY_ONE)
    assert paid(cli).code == 1


@pytest.mark.parametrize(
    ("before", "end"), [(b"", b"\n"), (b"\xef\xbb\xbf# Rules\r\n- One", b"\r\n"), (b"# R\n", b"\n")]
)
def test_remember_adds_one_line_to_the_nearest_rules(cli, project, provider, before, end):
    project.write("src/my app/code.py", "x = 1\n")
    project.write("REVIEW.md", "# Outer\n")
    rules = project.write("src/REVIEW.md", before)
    provider.script = finds(finding("bad-x", "src/my app/code.py:1: x = 1", "Title: Bad\n# x"))
    id_ = paid(cli).json["findings"][0]["id"]
    assert cli("resolve", id_, "--reject", "--remember").code == 2
    for _ in range(2):
        assert cli("resolve", id_, "--reject", "--why", "It is\nmeant.", "--remember").code == 0
    (added,) = rules.read_bytes().removeprefix(before).strip().split(b"\n")
    assert added.endswith(b" in src/my app/code.py: It is meant.")
    assert rules.read_bytes().endswith(added + end)
    assert "src/REVIEW.md apply once merged" in cli("prepare").unwrapped


def test_remember_follows_no_link_out_of_the_work_tree(cli, project, raised, tmp_path):
    (project.path / "REVIEW.md").symlink_to(outside := tmp_path / "outside")
    assert cli("resolve", raised, "--reject", "--why", "No.", "--remember").code == 2
    assert not outside.exists()


def test_a_stacked_branch_builds_on_its_parents_review(cli, project, provider):
    project.git("switch", "--quiet", "--create", "parent")
    project.write("big.py", module("big", 200))
    project.commit()
    provider.script = finds(OFF_BY_ONE)
    parent = paid(cli).json
    project.git("switch", "--quiet", "--create", "child")
    project.write("small.py", "x = 1\n")
    provider.script = returns_earlier("open", 3)
    child = paid(cli)
    assert child.code == 1 and child.json["coverage"]["carried"]["big.py"] == parent["run_id"]
    assert "big_100" not in provider.requests[-1].context and cli("verify").code == 0

    project.git("switch", "--quiet", "--create", "stranger", "main")
    provider.script = review
    assert paid(cli).json["coverage"]["carried"] == {}


def test_review_detaches(cli):
    assert cli("review", "--yes", "--detach").code == cli("wait").code == 0
    assert cli("review", "--yes", "--detach", "--pushed").code == 2


def test_an_old_fixture_that_looks_secret_does_not_cost_a_whole_review(cli, project, provider):
    fixture = f"TOKEN = '{(token := github_token())}'\n"
    project.write("fixture.py", fixture)
    project.commit()
    project.write("big.py", module("big", 200))
    paid(cli)
    project.write("fixture.py", fixture + "x = 1\n")
    assert "big.py" in paid(cli).json["coverage"]["carried"]
    assert "x = 1" in provider.requests[-1].context and token not in provider.requests[-1].context
