"""Fixing and reviewing again: what is carried over, and what must not be."""

import shutil
from pathlib import Path

import pytest

from support.credentials import github_token
from support.provider import checks, finding, http_error, review
from support.stories import (
    BUG,
    FIXED,
    OFF_BY_ONE,
    commit_only,
    earlier_findings,
    finds,
    module,
    paid,
    prepared,
    returns_earlier,
    user_config,
)


@pytest.fixture
def branch(project):
    """The planted bug and one other file, on a branch."""
    project.git("switch", "--quiet", "--create", "feature")
    project.write("other.py", module("other", 40))
    project.commit("Change the pager")
    return project


def sent_files(report):
    return sorted(path for wave in report["waves"] for path in wave["files"])


@pytest.mark.codex
def test_a_fix_is_verified_and_the_rest_is_carried(cli, branch, provider):
    provider.script = finds(OFF_BY_ONE)
    first = paid(cli).json
    branch.write("pager.py", FIXED)
    provider.script = returns_earlier("verified-fixed")
    second = paid(cli)
    report, request = second.json, provider.requests[-1]
    assert (second.code, report["verdict"], sent_files(report)) == (0, "approve", ["pager.py"])
    assert report["coverage"]["carried"] == {"other.py": first["run_id"]}
    assert '["other.py"]' in request.context and "other_1" not in request.context
    (fixed,) = report["findings"]
    assert (fixed["id"], fixed["since"]) == (first["findings"][0]["id"], first["run_id"])
    assert fixed["disposition"] == "verified-fixed"
    assert fixed["closed_by"] == ["sw-engineer"]
    assert fixed["excerpt"] == first["findings"][0]["excerpt"]
    carried = [reviewer for reviewer in report["reviewers"] if reviewer.get("carried_from")]
    assert carried and all(r["rating"] == 3 and "verified fixed" in r["lapsed"] for r in carried)

    branch.write("third.py", module("third", 1))
    third = paid(cli).json
    assert (third["verdict"], sent_files(third), third["findings"]) == ("approve", ["third.py"], [])


def test_a_one_file_fix_among_forty_costs_at_most_a_fifth(cli, project, provider):
    for number in range(39):
        project.write(f"part_{number}.py", module(f"part_{number}", 12))
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    first = sum(len(request.raw) for request in provider.requests)
    provider.requests.clear()
    project.write("pager.py", FIXED)
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    assert sum(len(request.raw) for request in provider.requests) <= first / 5


def test_a_dropped_finding_stays_open_and_is_asked_for_again(cli, branch, provider):
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    branch.write("pager.py", FIXED)
    provider.script, provider.checker = review, lambda request: checks(request, "unsure")
    outcome = paid(cli)
    assert (outcome.code, outcome.json["status"]) == (1, "complete")
    assert outcome.json["findings"][0]["disposition"] == "open"
    assert outcome.json["findings"][0]["unanswered"]
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0


def test_an_open_finding_goes_to_one_reviewer_though_its_file_is_not_sent(cli, branch, provider):
    branch.write("third.py", "x = 1\n")
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    branch.write("other.py", module("other", 41))
    provider.script, asked = returns_earlier("open"), len(provider.requests)
    outcome = paid(cli)
    assert (outcome.code, sent_files(outcome.json)) == (1, ["other.py"])
    assert sum(len(earlier_findings(request)) for request in provider.requests[asked:]) == 1


def test_the_same_trees_cost_nothing(cli, branch, provider):
    provider.script = finds(OFF_BY_ONE)
    first = paid(cli).json
    asked = len(provider.requests)
    branch.git("commit", "--quiet", "--amend", "--message", "Other words")
    again = cli("review", "--format", "json")
    assert (again.code, again.json["verdict"], len(provider.requests)) == (
        1,
        "major-revision",
        asked,
    )
    assert again.json["findings"][0]["id"] == first["findings"][0]["id"]
    assert again.json["usage"]["input_tokens"] == 0
    assert sent_files(paid(cli, "--full").json) == ["other.py", "pager.py"]
    assert len(earlier_findings(provider.requests[-1])) == 1


@pytest.mark.parametrize("rating", [3, 4, 5])
def test_a_rating_that_names_no_finding_is_not_shed_by_a_small_edit(cli, branch, provider, rating):
    provider.script = finds(rating=rating)
    first = paid(cli).json
    assert paid(cli).json["verdict"] == first["verdict"]
    branch.write("pager.py", FIXED)
    assert sent_files(prepared(cli)) == ["other.py", "pager.py"]


def test_other_conditions_carry_nothing(cli, branch, machine):
    paid(cli, "--quick")
    everything = ["other.py", "pager.py"]
    assert sent_files(prepared(cli, "--role", "challenger")) == everything
    assert sent_files(prepared(cli, "--quick", "--focus", "speed")) == everything
    user_config(machine, '[sol]\nmodel = "gpt-6-sol"\n')
    assert sent_files(prepared(cli, "--quick")) == everything
    user_config(machine, "")
    branch.git("switch", "--quiet", "main")
    branch.write("REVIEW.md", "Be strict.\n")
    commit_only(branch, "REVIEW.md")
    branch.git("rebase", "--quiet", "main", "feature")
    assert sent_files(prepared(cli, "--quick")) == everything


def test_a_failed_or_altered_run_carries_nothing(cli, branch, provider):
    provider.script = lambda request: http_error(429)
    paid(cli)
    provider.script = review
    good = paid(cli).json
    assert sent_files(good) == ["other.py", "pager.py"]
    next(Path(good["run_dir"]).rglob("outputs/*.json")).write_text("{}")
    assert sent_files(prepared(cli)) == ["other.py", "pager.py"]


def test_a_file_that_leaves_the_change_is_sent(cli, branch, provider):
    branch.write("new.py", "def helper():\n    return 1\n")
    branch.write("c.py", "from new import helper\n")
    branch.write("README.md", "Read me.\n")
    paid(cli, "--uncommitted", "--focus", "imports")
    branch.write("README.md", "Read me again.\n")
    branch.git("add", "c.py", "README.md")
    report = paid(cli, "--staged", "--focus", "imports").json
    assert {"new.py", "c.py"} & set(sent_files(report))
    assert report["coverage"]["reviewed"] == ["README.md", "c.py"]


def test_after_a_rebase_the_whole_change_is_sent(cli, branch):
    paid(cli)
    branch.git("switch", "--quiet", "main")
    branch.write("app.py", "print()\n")
    branch.commit()
    branch.git("rebase", "--quiet", "main", "feature")
    assert sent_files(prepared(cli)) == ["other.py", "pager.py"]


def test_every_listed_role_has_been_sent_every_file_of_a_change_that_grew(cli, project, provider):
    for number in range(10):
        name = "auth" if number == 5 else f"part_{number}"
        project.write(f"{name}.py", module(f"part_{number}", 18))
        report = paid(cli).json
    roles = {reviewer["role"] for reviewer in report["reviewers"]}
    assert roles == {"sw-engineer", "challenger"}
    for role in roles:
        sent = "".join(request.context for request in provider.requests if request.role == role)
        assert "start + size - 1" in sent and all(f"def part_{n}_3(" in sent for n in range(10))


def test_quick_after_a_fuller_review_is_free_and_so_is_the_fuller_one_again(cli, branch, provider):
    both = "--role", "sw-engineer", "--role", "challenger"
    paid(cli, *both)
    provider.requests.clear()
    assert paid(cli, "--quick").code == paid(cli, *both).code == 0
    assert not provider.requests


def test_a_second_look_never_costs_more_than_the_whole(cli, branch):
    def size(preview):
        return sum(each["context_bytes"] for wave in preview["waves"] for each in wave["seats"])

    paid(cli)
    branch.write("other.py", module("rewritten", 30))
    assert size(prepared(cli)) <= size(prepared(cli, "--full"))


def test_the_whole_change_is_sent_when_the_earlier_tree_is_gone(cli, branch):
    branch.write("third.py", "x = 1\n")
    shutil.rmtree(Path(paid(cli).json["run_dir"], "objects"))
    branch.write("third.py", "x = 2\n")
    assert sent_files(prepared(cli)) == ["other.py", "pager.py", "third.py"]


def test_a_rejection_stands_until_its_code_changes(cli, branch, provider):
    padded = (branch.path / "pager.py").read_text() + "\n\n" + module("pad", 2)
    branch.write("pager.py", padded)
    provider.script = finds(OFF_BY_ONE)
    first = paid(cli).json
    cli("resolve", first["run_id"], first["findings"][0]["id"], "--reject", "--why", "By design.")
    branch.write("pager.py", padded + "LATER = 1\n")
    second = paid(cli)
    (found,) = second.json["findings"]
    assert (second.code, found["disposition"]) == (0, "rejected")
    assert (
        found["decision"]["why"] == "By design." and "By design." in provider.requests[-1].context
    )

    provider.script = finds(OFF_BY_ONE | {"tier": "critical"})
    branch.write("pager.py", padded + "LATER = 2\n")
    assert paid(cli).code == 1


def test_a_rejection_ends_when_the_lines_around_it_change(cli, branch, provider):
    provider.script = finds(OFF_BY_ONE)
    first = paid(cli).json
    cli("resolve", first["run_id"], first["findings"][0]["id"], "--reject", "--why", "By design.")
    branch.write("pager.py", (branch.path / "pager.py").read_text().replace("* size", "* 2"))
    assert [found["disposition"] for found in paid(cli).json["findings"]] == ["open"]


def test_a_finding_outside_the_change_stays_open_too(cli, branch, provider):
    provider.script = finds(finding("caller-breaks", "app.py:3: print(page([1, 2, 3], 0, 2))"))
    paid(cli)
    branch.write("pager.py", FIXED)
    provider.script = review
    assert paid(cli).code == 1


def test_prune_keeps_what_a_later_run_relies_on(cli, branch, tmp_path):
    unused = prepared(cli)["run_id"]
    first = paid(cli).json["run_id"]
    branch.write("pager.py", FIXED)
    second = paid(cli).json
    assert unused in cli("prune", "--keep", "1", "--dry-run").out
    assert len(cli("list", "--format", "json").json["runs"]) == 3
    cli("prune", "--keep", "1")
    kept = [run["id"] for run in cli("list", "--format", "json").json["runs"]]
    assert kept == [second["run_id"], first]
    alone = shutil.copytree(second["run_dir"], tmp_path / "alone")
    moved = cli("verify", alone)
    assert moved.code == 0 and f"Not checked: what it carried from run {first}" in moved.out


def test_a_reviewers_token_shaped_example_does_not_block_the_next_look(cli, branch, provider):
    provider.script = finds(finding("leak", BUG, f"Why: try {github_token()}"))
    paid(cli)
    branch.write("pager.py", FIXED)
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0 and github_token() not in provider.requests[-1].context


def test_a_line_that_a_renamed_file_lost_is_cited_under_the_new_name(cli, project, provider):
    project.write("before.py", module("part", 9) + "assert limit > 0\n")
    commit_only(project, "before.py")
    project.git("mv", "before.py", "after.py")
    project.write("after.py", module("part", 9))
    provider.script = finds(finding("guard-gone", "after.py:37: assert limit > 0"))
    (found,) = paid(cli, "--check").json["findings"]
    assert "-37| assert limit > 0" in provider.requests[0].context
    assert (found["citation"], found["path"], found["side"]) == ("exact", "after.py", "old")
    assert "37| assert limit > 0" in provider.checks[0].context
    provider.script = returns_earlier("open", 3)
    project.write("app.py", "print(1)\n")
    (again,) = paid(cli).json["findings"]
    assert (again["id"], again["disposition"]) == (found["id"], "open")


def test_a_bug_that_only_the_sweep_sees_is_found_in_a_one_line_edit_of_a_risky_change(
    cli, project, provider
):
    project.write("auth.py", module("part", 4))
    assert paid(cli).code == 0
    project.write("pager.py", (project.path / "pager.py").read_text() + "untested = 1\n")
    untested = finding("untested", "pager.py:4: untested = 1")
    provider.script = lambda r: review(r, 3, [untested]) if r.role == "challenger" else review(r)
    outcome = paid(cli)
    assert (outcome.code, set(sent_files(outcome.json))) == (1, {"pager.py"})
