"""Findings, decisions and the default run keep to their own work as branches come and go."""

import time

import pytest

from support.credentials import github_token, key_lines
from support.provider import finding, review
from support.repos import Repo
from support.stories import FIXED, OFF_BY_ONE, finds, module, paid, prepared, returns_earlier

REMOVED = finding("end-is-lost", "pager.py:3: return items[start:start + size]")
INVENTED = finding("invented", "pager.py:2: no such line at all")
IN_CALLER = finding("caller-breaks", "app.py:3: print(page([1, 2, 3], 0, 2))")


def states(outcome):
    return [found["disposition"] for found in outcome.json["findings"]]


def reject(cli, report):
    cli("resolve", report["run_id"], report["findings"][0]["id"], "--reject", "--why", "Meant.")


@pytest.mark.parametrize("renamed", [False, True])
def test_a_name_that_is_used_again_is_another_branch(cli, project, provider, renamed):
    project.git("switch", "--quiet", "--create", "fix")
    project.commit()
    provider.script = finds(IN_CALLER)
    paid(cli)
    time.sleep(1)  # A reflog counts whole seconds.
    project.git("switch", "--quiet", "main")
    project.git("branch", *(("--move", "fix", "kept") if renamed else ("-D", "fix")))
    project.git("switch", "--quiet", "--create", "fix")
    time.sleep(1)
    project.write("README.md", "Other work.\n")
    project.commit()
    provider.script = returns_earlier("open")
    assert cli("show").code == 2
    assert states(paid(cli)) == []
    if renamed:
        project.git("switch", "--quiet", "kept")
        project.write("pager.py", FIXED)
        assert cli("show").code == paid(cli).code == 1


def test_a_rejection_follows_work_from_branch_to_branch(cli, project, provider):
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    project.git("switch", "--quiet", "--create", "one")
    reject(cli, paid(cli).json)
    project.git("switch", "--quiet", "--create", "two")
    project.write("README.md", "New.\n")
    assert states(paid(cli)) == ["rejected"]


@pytest.mark.parametrize("raised", [REMOVED, INVENTED, IN_CALLER], ids=lambda f: f["signature"])
def test_a_finding_follows_its_edit_to_the_next_detached_commit(cli, project, provider, raised):
    project.git("switch", "--quiet", "--detach")
    provider.script = finds(raised)
    paid(cli, "--base", "main")
    project.write("README.md", "New.\n")
    project.commit()
    provider.script = returns_earlier("open")
    assert states(paid(cli, "--base", "main")) == ["open"]


def test_show_passes_over_the_review_of_another_branch(cli, project, provider):
    project.git("switch", "--quiet", "--create", "other")
    project.commit()
    project.git("switch", "--quiet", "main")
    time.sleep(1.1)  # A reflog counts whole seconds.
    project.write("pager.py", FIXED)
    provider.script = finds(IN_CALLER)
    paid(cli)
    provider.script = review
    assert paid(cli, "--commit", "other").code == 0
    assert cli("show").code == 1


def test_show_passes_over_another_detached_commit(cli, project):
    project.git("switch", "--quiet", "--detach")
    project.commit()
    assert paid(cli, "--base", "main").code == cli("show").code == 0
    project.git("switch", "--quiet", "--detach", "main")
    assert cli("show").code == 2


def test_prune_keeps_the_findings_of_a_detached_head(cli, project, provider):
    project.git("switch", "--quiet", "--detach")
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    project.write("README.md", "New.\n")
    prepared(cli)
    cli("prune", "--keep", "1")
    provider.script = returns_earlier("open")
    assert states(paid(cli)) == ["open"]


def test_prune_does_not_uncover_a_pass_that_was_overruled(cli, project, provider):
    project.write("other.py", module("other", 40))
    assert paid(cli).code == 0
    project.write("README.md", "New.\n")
    assert paid(cli).json["coverage"]["carried"]
    (project.path / "README.md").unlink()
    provider.script = finds(rating=5)
    assert paid(cli, "--full").code == 1
    project.write("README.md", "New.\n")
    assert paid(cli).code == 0
    cli("prune", "--keep", "1")
    (project.path / "README.md").unlink()
    assert paid(cli).code == 1


def test_a_secret_that_was_removed_is_not_said_to_wait(cli, project):
    project.write("keys.py", f"key = '{github_token()}'\n")
    assert paid(cli).code == 1
    (project.path / "keys.py").unlink()
    assert paid(cli).code == 0
    assert "open finding" not in " ".join(paid(cli, "pager.py").json["limits"])


def test_a_second_look_masks_what_the_whole_change_masks(cli, project, provider):
    first, *body = (f"{line}\n" for line in key_lines(size=150))
    project.write("fixture.txt", "".join([first, *body]))
    project.write("other.py", "x = 1\n")
    project.commit()
    project.write("other.py", module("other", 140))
    project.write("fixture.txt", "".join(body[:-1]))
    paid(cli)
    project.write("fixture.txt", "".join(body[:-1]) + "More.\n")
    paid(cli)
    assert not any(body[1].strip() in request.context for request in provider.requests)


def test_a_fix_that_was_only_staged_closes_nothing_on_the_branch(cli, project, provider):
    project.write("other.py", module("other", 40))
    faulty = (project.path / "pager.py").read_text()
    provider.script = finds(IN_CALLER)
    paid(cli, "--focus", "callers")
    project.write("pager.py", FIXED)
    project.git("add", "pager.py")
    provider.script = returns_earlier("verified-fixed")
    assert states(paid(cli, "--staged")) == ["verified-fixed"]
    project.write("pager.py", faulty)
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("open")
    assert states(paid(cli, "--focus", "callers")) == ["open"]


def test_prune_keeps_the_run_that_closed_a_kept_runs_finding(cli, project, provider):
    project.write("other.py", module("other", 40))
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    provider.script = returns_earlier("verified-fixed")
    for text in (FIXED, FIXED + "# one\n", FIXED + "# two\n"):
        project.write("pager.py", text)
        paid(cli)
    cli("prune", "--keep", "1")
    provider.script = review
    assert paid(cli).code == 0


@pytest.mark.parametrize("how", ["uncommitted", "stacked", "amended"])
def test_a_finding_follows_its_line_to_another_branch_though_a_neighbour_is_edited(
    cli, project, provider, how
):
    if how != "uncommitted":
        project.git("switch", "--quiet", *(["--detach"] if how == "amended" else ["-c", "first"]))
        project.commit()
    provider.script, path = finds(OFF_BY_ONE), project.path / "pager.py"
    assert paid(cli).code == 1
    path.write_text(path.read_text().replace("    start =", '    "A page."\n    start ='))
    if how == "amended":
        project.git("commit", "--quiet", "--all", "--amend", "--no-edit")
    else:
        project.git("switch", "--quiet", "--create", "second")
    provider.script = review
    assert cli("status").code == paid(cli, "--full").code == 1


def test_a_stacked_branch_has_its_parents_findings_whatever_they_cite(cli, project, provider):
    project.git("switch", "--quiet", "--create", "first")
    project.commit()
    provider.script = finds(IN_CALLER)
    assert paid(cli).code == 1
    project.git("switch", "--quiet", "--create", "second")
    comment(project)
    provider.script = review
    assert cli("status").code == paid(cli, "--thorough").code == 1


def comment(project):
    project.write("pager.py", (project.path / "pager.py").read_text() + "# New.\n")


@pytest.mark.parametrize("move", ["switch", "merge", "rebase"])
def test_a_finding_goes_where_the_work_that_caused_it_goes(cli, project, provider, move):
    cli("watch", "on", "--yes")  # This gives main a base.
    if move != "switch":
        project.git("switch", "--quiet", "--create", "first")
    provider.script = finds(IN_CALLER)
    assert paid(cli).code == 1
    (project.path / ".git/hooks/post-commit").unlink()
    if move != "switch":
        project.commit()
        project.git("switch", "--quiet", "main")
    if move == "rebase":
        project.commit("Another base")
        project.write("NEWS", "New.\n")
        project.commit()
        project.git("rebase", "--quiet", "main", "first")
    project.git(*(("merge", "first") if move == "merge" else ("switch", "--create", "second")))
    comment(project)
    provider.script = review
    assert cli("status").code == paid(cli).code == 1


def test_a_branch_has_neither_its_siblings_finding_nor_its_fix(cli, project, provider):
    project.git("switch", "--quiet", "--create", "parent")
    project.commit()
    provider.script = finds(IN_CALLER)
    (kept,) = paid(cli).json["findings"]
    project.git("switch", "--quiet", "--create", "sibling")
    project.write("pager.py", FIXED)
    project.write("zero.py", "x = 1 / 0\n")
    provider.script = finds(
        IN_CALLER | {"disposition": "verified-fixed"}, finding("zero", "zero.py:1: x = 1 / 0")
    )
    paid(cli)
    project.commit()
    project.git("switch", "--quiet", "--create", "ours", "parent")
    comment(project)
    provider.script = review
    assert [(f["id"], f["disposition"]) for f in paid(cli).json["findings"]] == [
        (kept["id"], "open")
    ]


def test_a_branch_does_not_answer_for_a_finding_in_its_base(cli, project, provider):
    provider.script = finds(OFF_BY_ONE)
    paid(cli)
    project.commit()
    project.git("switch", "--quiet", "--create", "topic")
    comment(project)
    provider.script = review
    assert paid(cli).code == 0


@pytest.fixture
def failed(cli, project, provider):
    """Commit to the branch `first`, and review it beside a stray file. Main has a base."""
    cli("watch", "on", "--yes")
    (project.path / ".git/hooks/post-commit").unlink()
    project.git("switch", "--quiet", "--create", "first")
    project.commit()
    stray = project.write("notes.txt", "To do.\n")
    provider.script = finds(IN_CALLER)
    assert paid(cli).code == 1
    stray.unlink()
    provider.script = review


@pytest.mark.parametrize("moved", ["pager.py", "NEWS"])
@pytest.mark.parametrize("copy", [("merge",), ("merge", "--squash"), ("cherry-pick",)])
def test_a_finding_follows_its_work_onto_a_base_that_has_moved(cli, project, failed, moved, copy):
    project.git("switch", "--quiet", "main")
    project.write(moved, "# Pages.\n\n\n" + (project.path / "pager.py").read_text())
    project.commit()
    project.git("switch", "--quiet", "--create", "second")
    project.git(*copy, "first")
    project.commit()
    comment(project)
    assert paid(cli, "--base", "main").code == 1


def test_a_narrowed_review_hides_no_finding_from_a_branch_cut_after_it(cli, project, failed):
    project.write("other.py", "x = 1\n")
    project.commit()
    assert paid(cli, "--commit", "HEAD").code == 0
    project.git("switch", "--quiet", "--create", "second")
    comment(project)
    assert cli("status").code == paid(cli).code == 1


@pytest.mark.parametrize("raised", [OFF_BY_ONE, IN_CALLER], ids=lambda f: f["signature"])
def test_a_branch_does_not_answer_for_work_that_was_put_aside(cli, project, provider, raised):
    provider.script = finds(raised)
    assert paid(cli).code == 1
    project.git("stash")
    project.git("switch", "--quiet", "--create", "unrelated")
    comment(project)
    provider.script = review
    assert (cli("status").code, paid(cli).code) == (3, 0)


def edit_caller(project, before="", after=""):
    project.write("app.py", before + (project.path / "app.py").read_text() + after)


@pytest.mark.parametrize(("kept", "code"), [(True, 0), (False, 1)])
def test_a_fix_in_another_file_counts_where_it_goes(cli, project, provider, failed, kept, code):
    edit_caller(project, after="print('the rest')\n")
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    project.commit() if kept else project.git("stash")
    project.git("switch", "--quiet", "main")
    edit_caller(project, before="# The caller.\n\n\n")
    project.commit()
    project.git("switch", "--quiet", "--create", "second")
    project.git("cherry-pick", "main..first")
    provider.script = review
    assert paid(cli, "--base", "main").code == code


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("name", ["util.py", "app.py"])
def test_a_finding_and_its_fix_outlast_the_landing_of_a_stacks_bottom(
    cli, project, provider, fixed, name
):
    for branch, text in (("main", "x = 1\n"), ("top", "x = 2\n")):
        project.git("switch", "--quiet", "--force-create", branch)
        project.git("add", project.write(name, (project.path / "app.py").read_text() + text))
        project.git("commit", "--message=The bottom")
    bottom = project.git("rev-parse", "HEAD")
    project.commit()
    provider.script = finds(IN_CALLER)
    assert paid(cli).code == 1
    if fixed:
        comment(project)
        project.commit()
        provider.script = returns_earlier("verified-fixed")
        assert paid(cli).code == 0
    project.git("branch", "--force", "main", bottom)
    project.git("switch", "--quiet", "--create", "release", "main")
    project.git("merge", "top")
    project.write("NEWS", "New.\n")
    provider.script = review
    assert paid(cli).code == (0 if fixed else 1)


def test_a_stacked_branch_keeps_the_finding_in_a_new_file_that_it_renames(cli, project, provider):
    project.git("switch", "--quiet", "--create", "first")
    project.write("zero.py", "x = 1 / 0\n")
    project.commit()
    provider.script = finds(finding("zero", "zero.py:1: x = 1 / 0"))
    paid(cli)
    project.git("switch", "--quiet", "--create", "second")
    project.git("mv", "zero.py", "nought.py")
    provider.script = review
    assert [f["path"] for f in paid(cli, "--full").json["findings"]] == ["nought.py"]


def test_status_outlasts_the_work_tree_of_its_review(cli, project, provider, failed, tmp_path):
    project.git("worktree", "add", "-b", "other", tmp_path / "other", "main")
    (other := Repo(tmp_path / "other", init=False)).write("other.py", "x = 1\n")
    other.commit()
    assert cli("review", "--yes", cwd=other.path).code == 0
    project.git("worktree", "remove", other.path)
    project.git("switch", "--quiet", "other")
    assert cli("status").code == 0


def test_one_edit_in_common_brings_no_finding(cli, project, provider):
    project.git("switch", "--quiet", "--create", "first")
    project.write("patch.py", "x = 1\n")
    project.commit()
    provider.script = finds(IN_CALLER)
    assert paid(cli).code == 1
    project.git("switch", "--quiet", "--create", "second", "main")
    project.git("restore", "--source=first", "pager.py")
    provider.script = review
    assert paid(cli).code == 0
