"""Fixing and reviewing again: what is carried over, and what must not be."""

import shutil
from pathlib import Path

import pytest

from support.credentials import github_token
from support.provider import finding, http_error, review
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
    project.write("other.py", module("other", 2))
    project.commit("Change the pager")
    return project


def sent_files(report):
    return sorted(path for wave in report["waves"] for path in wave["files"])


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
    assert fixed["closed_by"] == [seat["role"] for seat in report["waves"][0]["seats"]]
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
    project.write("pager.py", FIXED + module("pager", 12))
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    assert sum(len(request.raw) for request in provider.requests) <= first / 5


def test_a_dropped_finding_stays_open_and_is_asked_for_again(cli, branch, provider):
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    branch.write("pager.py", FIXED)
    provider.script = review
    outcome = paid(cli)
    assert (outcome.code, outcome.json["status"]) == (3, "incomplete")
    assert outcome.json["findings"][0]["disposition"] == "open"
    assert "did not return 1 earlier finding" in outcome.json["gaps"][0]
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0


def test_a_file_with_an_open_finding_is_sent_again_though_unchanged(cli, branch, provider):
    branch.write("third.py", "x = 1\n")
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    branch.write("other.py", module("other", 3))
    provider.script = returns_earlier("open")
    outcome = paid(cli)
    assert (outcome.code, sent_files(outcome.json)) == (1, ["other.py", "pager.py"])


def test_an_identical_change_costs_nothing_even_after_a_rebase(cli, branch, provider):
    provider.script = finds(OFF_BY_ONE)
    first = paid(cli).json
    asked = len(provider.requests)
    branch.git("switch", "--quiet", "main")
    branch.write("unrelated.py", "y = 2\n")
    branch.commit()
    branch.git("rebase", "--quiet", "main", "feature")
    again = cli("review", "--format", "json")
    assert (again.code, again.json["verdict"], len(provider.requests)) == (
        1,
        "major-revision",
        asked,
    )
    assert again.json["findings"][0]["id"] == first["findings"][0]["id"]
    assert again.json["usage"]["input_tokens"] == 0
    assert sent_files(paid(cli, "--full").json) == ["other.py", "pager.py"]
    assert not earlier_findings(provider.requests[-1])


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
    assert sent_files(prepared(cli)) == everything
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


def test_taking_a_file_out_of_the_change_is_a_change(cli, branch):
    paid(cli)
    (branch.path / "other.py").unlink()
    assert sent_files(prepared(cli)) == ["pager.py"]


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


def test_a_finding_outside_the_change_must_be_returned_too(cli, branch, provider):
    provider.script = finds(finding("caller-breaks", "app.py:3: print(page([1, 2, 3], 0, 2))"))
    paid(cli)
    branch.write("pager.py", FIXED)
    provider.script = review
    assert paid(cli).code == 3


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
