"""Long sequences of reviews, in which no finding may be lost and no stale approval may return."""

import shutil
from pathlib import Path

import pytest

from support.credentials import github_token
from support.provider import finding, http_error, review
from support.repos import Repo
from support.stories import (
    BUG,
    FIXED,
    OFF_BY_ONE,
    approving,
    commit_only,
    earlier_findings,
    finds,
    module,
    paid,
    prepared,
    returns_earlier,
)

STUBBORN = returns_earlier("open")
OWN = "--role", "challenger", "--title", "page drops last item", "--cite", BUG, "--why", "Short."


@pytest.fixture
def faulty(cli, project, provider):
    """Two changed files and an open finding, which reviewers keep open if they are handed it."""
    project.write("other.py", module("other", 2))
    provider.script = finds(OFF_BY_ONE)
    report = paid(cli).json
    provider.script = STUBBORN
    return report


def open_paths(cli):
    outcome = paid(cli)
    assert outcome.code == 1, outcome
    return [found["path"] for found in outcome.json["findings"] if found["disposition"] == "open"]


@pytest.mark.parametrize("narrowed", [("--exclude", "pager.py"), ("other.py",), ("--staged",)])
def test_a_finding_waits_while_its_file_is_out_of_scope(cli, project, faulty, narrowed):
    project.git("add", "other.py")
    assert paid(cli, *narrowed).json["findings"] == []
    assert open_paths(cli) == ["pager.py"]


def test_a_finding_follows_a_rename(cli, project, faulty):
    project.git("mv", "pager.py", "paging.py")
    assert open_paths(cli) == ["paging.py"]


def test_a_finding_follows_uncommitted_work_to_a_new_branch(cli, project, faulty):
    project.git("switch", "--quiet", "--create", "feature")
    project.write("pager.py", (project.path / "pager.py").read_text() + "# later\n")
    project.commit()
    assert open_paths(cli) == ["pager.py"]


def test_sending_everything_again_forgets_nothing(cli, provider, faulty):
    provider.script = lambda request: http_error(429)
    paid(cli, "--full")
    provider.script = STUBBORN
    assert open_paths(cli) == ["pager.py"]
    assert paid(cli, "--full").code == paid(cli).code == 1


def test_taking_the_fix_back_reopens_the_finding(cli, project, provider, faulty):
    before = (project.path / "pager.py").read_text()
    project.write("pager.py", FIXED)
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    project.write("pager.py", before)
    project.write("README.md", "New.\n")
    provider.script = STUBBORN
    assert open_paths(cli) == ["pager.py"]


def test_a_fix_in_another_file_is_asked_about_again_when_it_is_undone(
    cli, project, provider, faulty
):
    project.write("other.py", FIXED)
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    project.write("other.py", module("other", 2))
    project.write("README.md", "New.\n")
    provider.script = finds(OFF_BY_ONE)
    (found,) = paid(cli).json["findings"]
    assert (found["id"], found["disposition"]) == (faulty["findings"][0]["id"], "open")
    (handed,) = earlier_findings(provider.requests[-1])
    assert handed["signature"] == OFF_BY_ONE["signature"]


def test_the_tree_that_failed_fails_again_after_a_narrower_review_and_a_discarded_fix(
    cli, project, provider, faulty
):
    before = (project.path / "pager.py").read_text()
    assert paid(cli, "other.py").code == 0
    project.write("pager.py", FIXED)
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    project.write("pager.py", before)
    provider.requests.clear()
    assert open_paths(cli) == ["pager.py"]
    project.write("pager.py", FIXED)
    assert paid(cli).code == 0 and not provider.requests


def test_a_bug_that_is_added_and_deleted_is_closed(cli, project, provider):
    assert paid(cli).code == 0
    project.write("bug.py", "value = 1 / 0\n")
    provider.script = finds(finding("divides-by-zero", "bug.py:1: value = 1 / 0"))
    assert paid(cli).code == 1
    (project.path / "bug.py").unlink()
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == paid(cli).code == 0


def test_a_namesake_in_another_file_does_not_take_a_finding_over(cli, project, provider, faulty):
    project.write("b.py", "last = len(items)\n")
    namesake = finding(OFF_BY_ONE["signature"], "b.py:1: last = len(items)", tier="low")
    provider.script = finds(namesake, rating=2)
    assert open_paths(cli) == ["pager.py", "b.py"]
    project.write("b.py", "last = len(items) - 1\n")
    provider.script = finds(namesake | {"disposition": "verified-fixed"}, rating=1)
    assert open_paths(cli) == ["pager.py"]


def test_previews_pruning_and_moving_the_repository_forget_nothing(cli, project, faulty, tmp_path):
    project.write("README.md", "New.\n")
    preview = Path(prepared(cli)["run_dir"])
    for number in range(250):
        shutil.copytree(preview, preview.with_name(f"29990101-000000-{number:03}000"))
    assert cli("show").code == 1
    cli("prune")
    assert len(cli("list", "--format", "json").json["runs"]) == 21
    moved = project.path.rename(tmp_path / "moved")
    outcome = cli("review", "--yes", "--format", "json", cwd=moved)
    assert (outcome.code, outcome.json["findings"][0]["id"]) == (1, faulty["findings"][0]["id"])


def test_prune_frees_a_long_lived_branch(cli, project, faulty):
    for number in range(6):
        project.write("other.py", module("other", 2) + f"EDIT = {number}\n")
        paid(cli)
    cli("prune", "--keep", "1")
    assert len(cli("list", "--format", "json").json["runs"]) <= 3
    assert open_paths(cli) == ["pager.py"]


def test_a_finding_follows_a_new_file_that_is_renamed_and_edited(cli, project, provider):
    text = module("fresh", 3) + "value = 1 / 0\n"
    project.write("fresh.py", text)
    provider.script = finds(finding("divides-by-zero", "fresh.py:13: value = 1 / 0"))
    first = paid(cli).json["findings"][0]["id"]
    (project.path / "fresh.py").unlink()
    project.write("renamed.py", "import os\n" + text)
    provider.script = finds(finding("divides-by-zero", "renamed.py:14: value = 1 / 0"))
    (found,) = paid(cli).json["findings"]
    assert (found["id"], found["path"], found["line"]) == (first, "renamed.py", 14)


def test_findings_and_show_keep_to_their_branch_through_a_rename(cli, project, provider):
    project.git("switch", "--quiet", "--create", "one")
    project.commit()
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    project.git("switch", "--quiet", "--create", "two", "main")
    project.write("pager.py", FIXED)
    project.commit()
    provider.script = STUBBORN
    assert paid(cli).json["findings"] == []
    project.git("switch", "--quiet", "one")
    project.git("branch", "--move", "renamed")
    assert cli("show").code == 1
    project.write("pager.py", FIXED + "# later\n")
    assert open_paths(cli) == ["pager.py"]


@pytest.mark.parametrize(("threshold", "code"), [("nit", 1), ("high", 1), ("critical", 0)])
def test_only_a_laxer_threshold_overrides_a_three(cli, provider, threshold, code):
    provider.script = finds(rating=3)
    assert paid(cli, "--fail-on", threshold).code == code


def test_a_finding_in_a_caller_outlives_a_passing_edit_to_the_caller(cli, project, provider):
    provider.script = finds(finding("caller-breaks", "app.py:3: print(page([1, 2, 3], 0, 2))"))
    paid(cli)
    provider.script, before = STUBBORN, (project.path / "app.py").read_text()
    project.write("app.py", before + "print('debug')\n")
    paid(cli)
    project.write("app.py", before)
    project.write("README.md", "New.\n")
    assert open_paths(cli) == ["app.py"]


def test_an_old_approval_does_not_beat_a_later_block(cli, project, provider):
    project.write("other.py", module("other", 2))
    assert paid(cli).code == 0
    provider.script = finds(rating=5)
    assert paid(cli, "pager.py").code == paid(cli).code == 1


def test_runs_count_in_the_order_in_which_they_were_paid_for(cli, provider):
    earlier = prepared(cli, "--focus", "paging")
    assert paid(cli).code == 0
    provider.script = finds(rating=4)
    assert cli(*approving(earlier)).code == paid(cli).code == 1


def test_a_finding_added_to_an_older_run_is_not_missed(cli):
    first = paid(cli).json["run_id"]
    assert paid(cli).code == 0
    cli("add", first, "--tier", "critical", *OWN)
    assert open_paths(cli) == ["pager.py"]


@pytest.mark.parametrize("damaged", ["notes.md", "result.json"])
def test_nothing_is_carried_from_behind_a_damaged_run(cli, provider, project, damaged):
    paid(cli)
    provider.script = finds(rating=5)
    project.write(f"{paid(cli, '--full').json['run_dir']}/{damaged}", "edited")
    assert paid(cli).code == 1


def test_a_rejection_does_not_cover_a_graver_claim_in_the_same_run(cli, provider):
    provider.script = finds(OFF_BY_ONE | {"tier": "low"})
    report = paid(cli).json
    cli("resolve", report["run_id"], report["findings"][0]["id"], "--reject", "--why", "Style.")
    cli("add", report["run_id"], "--tier", "critical", *OWN)
    assert cli("show").code == 1


def test_a_confirmation_survives_merging_and_a_reviewers_rejection(cli, project, provider):
    preview = prepared(cli)
    cli("add", preview["run_id"], "--tier", "high", *OWN)
    own = cli("show", "--format", "json").json["findings"][0]["id"]
    cli("resolve", preview["run_id"], own, "--confirm", "--why", "Seen.")
    provider.script = finds(finding("page-drops-last-item", "pager.py:2: start = number * size"))
    (merged,) = cli(*approving(preview)).json["findings"]
    assert (
        merged["id"] == own and len(merged["claims"]) > 1 and merged["decision"]["why"] == "Seen."
    )
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("rejected")
    assert open_paths(cli) == ["pager.py"]


def test_an_invented_citation_stays_rejected_while_its_file_is_unchanged(cli, project, provider):
    provider.script = finds(finding("invented", "pager.py:2: no such line at all"))
    report = paid(cli).json
    cli("resolve", report["run_id"], report["findings"][0]["id"], "--reject", "--why", "Made up.")
    project.write("other.py", module("other", 2))
    assert [found["disposition"] for found in paid(cli).json["findings"]] == ["rejected"]


def test_a_decision_on_a_file_that_is_not_there_outlasts_other_edits(cli, project, provider):
    provider.script = finds(finding("no-test", "tests/test_pager.py:1: (missing)"))
    cli("resolve", paid(cli).json["findings"][0]["id"], "--accept")
    project.write("README.md", "New.\n")
    provider.script = review
    assert paid(cli).code == cli("status").code == 0


def test_rejecting_one_secret_hides_no_other_and_lasts(cli, project):
    project.write("keys.py", f"real = '{github_token(1)}'\nfixture = '{github_token(2)}'\n")
    report = paid(cli).json
    cli("resolve", report["run_id"], report["findings"][1]["id"], "--reject", "--why", "Fixture.")
    project.write("keys.py", "# keys\n" + (project.path / "keys.py").read_text())
    states = [(found["line"], found["disposition"]) for found in paid(cli).json["findings"]]
    assert states == [(2, "open"), (3, "rejected")]


@pytest.mark.codex
def test_a_carried_review_keeps_its_limits(cli, machine):
    (machine.codex_home / "AGENTS.md").write_text("Be brief.\n")
    first, second = (paid(cli, "--quick").json for _ in range(2))
    assert second["coverage"]["carried"] and second["limits"] == first["limits"]
    assert "AGENTS.md" in " ".join(second["limits"])


def test_another_repository_in_the_same_runs_folder_is_a_stranger(cli, provider, tmp_path, project):
    provider.script = finds(OFF_BY_ONE)
    paid(cli, "--runs-dir", tmp_path / "runs")
    other = Repo(tmp_path / "other")
    other.write("pager.py", project.git("show", "HEAD:pager.py") + "\n")
    other.commit()
    other.write("pager.py", FIXED)
    provider.script = review
    assert cli("review", "--yes", "--runs-dir", tmp_path / "runs", cwd=other.path).code == 0
    assert not earlier_findings(provider.requests[-1])


def test_the_newest_run_is_this_branchs_own(cli, project, faulty, tmp_path):
    project.git("worktree", "add", "--quiet", "-b", "side", tmp_path / "side")
    assert "no run of branch side" in cli("cancel", cwd=tmp_path / "side").err
    (tmp_path / "side/app.py").write_text("print()\n")
    assert cli("review", "--yes", cwd=tmp_path / "side").code == 0
    assert cli("show").code == 1
    moved = project.path.rename(tmp_path / "moved")
    assert cli("verify", cwd=moved).code == 0


def test_a_folder_that_is_no_run_is_left_alone(cli, project):
    before = set(project.path.iterdir())
    assert "not-a-run" in cli("conclude", ".").err and set(project.path.iterdir()) == before


def test_a_three_that_is_not_about_a_finding_is_not_shed_by_asking_again(
    cli, project, provider, faulty
):
    project.write("pager.py", FIXED)
    provider.script = returns_earlier("verified-fixed", rating=3)
    assert paid(cli).code == paid(cli).code == 1


def test_a_finding_applies_to_any_change_that_adds_its_line(cli, project, faulty):
    faulty_text = (project.path / "pager.py").read_text()
    project.git("stash", "--quiet")
    project.write("pager.py", "# upstream\n" + (project.path / "pager.py").read_text())
    commit_only(project, "pager.py")
    project.write("pager.py", "# upstream\n" + faulty_text)
    (found,) = paid(cli).json["findings"]
    assert (found["disposition"], found["line"]) == ("open", 4)


def test_code_that_never_held_the_bug_cannot_fix_it(cli, project, provider, faulty):
    faulty_text = (project.path / "pager.py").read_text()
    project.write("pager.py", project.git("show", "HEAD:pager.py") + "\n# a hotfix\n")
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    project.write("pager.py", faulty_text + "# back to work\n")
    provider.script = STUBBORN
    assert open_paths(cli) == ["pager.py"]


def test_a_narrowed_run_does_not_undo_a_fix(cli, project, provider, faulty):
    project.write("pager.py", FIXED)
    project.write("third.py", "x = 1\n")
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == paid(cli, "pager.py").code == paid(cli).code == 0


def test_a_decision_on_an_older_run_counts_from_when_it_was_made(cli, project, provider, faulty):
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("rejected")
    assert paid(cli).code == 0
    cli("resolve", faulty["run_id"], faulty["findings"][0]["id"], "--confirm", "--why", "Real.")
    assert open_paths(cli) == ["pager.py"]


def test_a_confirmation_outlasts_a_round_that_returns_the_finding_open(
    cli, project, provider, faulty
):
    cli("resolve", faulty["run_id"], faulty["findings"][0]["id"], "--confirm", "--why", "Real.")
    project.write("README.md", "New.\n")
    paid(cli)
    project.write("README.md", "Newer.\n")
    provider.script = returns_earlier("rejected")
    outcome = paid(cli)
    assert outcome.code == 1 and outcome.json["findings"][0]["decision"]["why"] == "Real."
