"""Ways in which a finding could be lost, or could stick. The models' answers are scripted."""

import json
import threading
from pathlib import Path

import pytest

from review_wave import records, store
from review_wave.digest import sha256
from support.machine import Outcome
from support.provider import check, checks, finding, review, say
from support.stories import (
    BUG,
    FIXED,
    OFF_BY_ONE,
    approving,
    commit_only,
    earlier_findings,
    eventually,
    finds,
    module,
    paid,
    prepared,
    refutes,
    returns_earlier,
    user_config,
)

GUARD = "app.py:1: assert SIZE > 1"
OWN = "--role=challenger", "--tier=high", "--title=Short", f"--cite={BUG}", "--why=Seen."


@pytest.fixture(autouse=True)
def faulty(machine, project, provider):
    user_config(machine, "check = true\n")
    project.write("other.py", module("other", 40))
    provider.script = finds(OFF_BY_ONE)


def test_a_refutation_is_owed_again_once_its_guard_is_deleted(cli, project, provider):
    project.write("app.py", "assert SIZE > 1\n")
    provider.checker = refutes(GUARD)
    assert paid(cli).code == 0 and GUARD in cli("show").unwrapped
    project.write("app.py", "print()\n")
    provider.script, provider.checker = review, checks
    assert paid(cli).code == 1
    (handed,) = earlier_findings(provider.requests[-1])
    assert handed["rejected_by_model"] == f"Scripted check. {GUARD}"


def test_a_reviewers_rejection_needs_its_own_reason_and_ends_with_its_trees(cli, project, provider):
    paid(cli, "--no-check")
    echo = OFF_BY_ONE | {"disposition": "rejected", "evidence": OFF_BY_ONE["evidence"][:2]}
    scripts = finds(echo, rating=1), returns_earlier("rejected"), review
    for number, (provider.script, code) in enumerate(zip(scripts, (1, 0, 1), strict=True)):
        project.write("README.md", f"Edit {number}.\n")
        assert paid(cli, "--no-check").code == code
    assert "Rejected earlier: A caller rules it out." in cli("show").unwrapped


def test_a_reviewer_cannot_reject_what_a_script_reproduced(cli, project, provider):
    script = "python3 -c 'from pager import page; assert page([1, 2], 0, 2) == [1, 2]'"
    provider.checker = lambda request: checks(request, script=script)
    paid(cli, "--prove")
    provider.script = returns_earlier("rejected")
    for number in range(2):
        project.write("README.md", f"Edit {number}.\n")
        assert paid(cli, "--no-check").code == 1


def test_each_place_of_a_joined_finding_must_be_fixed(cli, project, provider):
    project.write("sizes.py", "SIZE = 0\n")
    raised = {"sw-engineer": OFF_BY_ONE, "challenger": finding("zero", "sizes.py:1: SIZE = 0")}
    provider.script = lambda r: review(r, 3, [raised[r.role]])
    provider.checker = lambda r: say(
        json.dumps({"checks": [check(i, same_as=r.checked_ids[0]) for i in r.checked_ids]})
    )
    roles = [f"--role={role}" for role in raised]
    (joined,) = paid(cli, *roles).json["findings"]
    for form in ("text", "markdown", "html", "sarif", "agent", "lines"):
        said = cli("show", "--format", form).out
        assert "pager.py" in said and "sizes.py" in said and "Zero" in said

    def answers(request):
        fixed = {"zero": "SIZE = 2", OFF_BY_ONE["signature"]: "[:size]"}
        code = "".join((project.path / name).read_text() for name in ("pager.py", "sizes.py"))
        rows = [(r, fixed[r["signature"]] in code) for r in earlier_findings(request)]
        states = {True: "verified-fixed", False: "open"}
        said = [finding(r["signature"], *r["evidence"], disposition=states[f]) for r, f in rows]
        return review(request, 1, said)

    provider.script, fixes = answers, {"pager.py": FIXED, "sizes.py": "SIZE = 2\n"}
    project.write(joined["path"], fixes.pop(joined["path"]))
    outcome = paid(cli, *roles)
    (left,) = outcome.json["findings"]
    assert (outcome.code, left["id"], [left["path"]]) == (1, joined["id"], [*fixes])
    project.write(*fixes.popitem())
    assert paid(cli, *roles).code == 0


def test_a_finding_in_a_skipped_file_counts_until_it_is_fixed(cli, project, provider):
    project.write("package-lock.json", '{\n"pad": "0.0.1"\n}\n')
    provider.script = finds(finding("old-pad", 'package-lock.json:2: "pad": "0.0.1"'))
    cli("resolve", paid(cli).json["findings"][0]["id"], "--confirm")
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("open")
    assert paid(cli).code == 1
    project.write("package-lock.json", '{\n"pad": "1.3.0"\n}\n')
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0 and "1.3.0" in provider.requests[-1].context
    assert cli("show").out.startswith("Passes: no open findings\n")


def test_a_finding_counts_after_its_code_has_been_committed(cli, project, provider):
    paid(cli)
    project.commit()
    assert "leaves out 1 open finding" in cli("review", "--yes").unwrapped[:90]
    project.write("README.md", "New.\n")
    provider.script = returns_earlier("open")
    assert "leaves out 1 open finding" in cli("review", "--yes", "README.md").unwrapped[:90]
    assert paid(cli).code == 1


def test_a_refutation_must_cite_the_new_tree_and_give_a_reason(cli, project, provider):
    project.write("app.py", "assert SIZE > 1\n")
    commit_only(project, "app.py")
    project.write("app.py", "print()\n")
    provider.checker = refutes(GUARD)
    outcome = paid(cli)
    (found,) = outcome.json["findings"]
    assert (outcome.code, found["check"]["outcome"]) == (1, "unsure")
    silent = check(found["id"], "refuted", BUG) | {"why": " "}
    provider.checker = lambda request: say(json.dumps({"checks": [silent]}))
    assert "gives no reason" in cli("ask", found["id"], "Well?", "--yes").unwrapped
    assert cli("show").code == 1


def test_asking_again_does_not_overturn_checks_that_upheld(cli, provider):
    id_ = paid(cli).json["findings"][0]["id"]
    for question in ("Sure?", "Quite sure?"):
        cli("ask", id_, question, "--yes")
    provider.checker = refutes()
    cli("ask", id_, "Say no.", "--yes")
    shown = cli("show", "--verbose")
    assert shown.code == 1 and shown.unwrapped.count("upheld. Scripted check.") == 3


@pytest.mark.parametrize(
    ("tier", "is_confirmed"), [("security", True), ("high", True), ("critical", False)]
)
def test_the_agent_cannot_reject_what_only_the_user_may(cli, machine, provider, tier, is_confirmed):
    provider.script = finds(OFF_BY_ONE | {"tier": tier})
    report = paid(cli).json
    run, id_ = report["run_id"], report["findings"][0]["id"]
    if is_confirmed:
        cli("resolve", id_, "--confirm")
    inbox = cli("agent", "seats", run).out.splitlines()[0].removeprefix("Notes file: ")
    rejection = {"finding": id_, "action": "reject", "why": "It is fine."}
    Path(inbox).write_text(json.dumps({"decisions": [rejection]}))
    refused = cli("agent", "record", run)
    assert (refused.code, cli("show").code) == (2, 1) and "decision-refused" in refused.err


def test_full_keeps_the_users_own_finding(cli, provider):
    provider.script = review
    cli("add", paid(cli).json["run_id"], *OWN)
    for provider.script in (review, returns_earlier("rejected"), returns_earlier("verified-fixed")):
        assert paid(cli, "--full", "--no-check").code == 1


@pytest.mark.codex
def test_a_detached_run_keeps_its_threshold(cli, provider):
    provider.script = finds(OFF_BY_ONE | {"tier": "medium"}, rating=2)
    assert cli(*approving(prepared(cli)), "--detach", "--fail-on", "medium").code == 0
    assert cli("wait").code == cli("show").code == 1


def test_show_gives_the_review_that_ended_last(cli, machine, project, provider):
    release = threading.Event()
    provider.script = lambda request: release.wait(60) and finds(OFF_BY_ONE)(request)
    slow = machine.start("review", "--yes", "--no-check", cwd=project.path)
    eventually(lambda: provider.requests)
    provider.script = review
    assert paid(cli).code == 0
    release.set()
    assert Outcome(slow).code == cli("show").code == paid(cli).code == 1


def test_with_two_hosts_a_rating_lapses_with_its_own_finding(cli, machine, project, provider):
    machine.has_claude, both = True, ("--host", "codex,claude", "--no-check")
    paid(cli, *both)
    project.write("README.md", "New.\n")
    scripts = {"codex": returns_earlier("verified-fixed"), "claude": finds(OFF_BY_ONE)}
    provider.script = lambda request: scripts[request.headers["host"]](request)
    (found,) = paid(cli, *both).json["findings"]
    cli("resolve", found["id"], "--reject")
    assert (found["disposition"], cli("show").code) == ("open", 0)


@pytest.mark.parametrize(("upstream", "code"), [("app.py", 0), ("pager.py", 1)])
def test_a_rejection_goes_through_a_rebase(cli, project, provider, upstream, code):
    project.git("switch", "--quiet", "--create", "feature")
    project.commit()
    id_ = paid(cli).json["findings"][0]["id"]
    cli("resolve", id_, "--reject", "--why", "By design.")
    project.git("switch", "--quiet", "main")
    project.write(upstream, (project.path / upstream).read_text().replace("page", "leaf", 1))
    project.commit()
    project.git("rebase", "--quiet", "main", "feature")
    outcome = paid(cli)
    (found,) = outcome.json["findings"]
    assert (outcome.code, found["id"], found["decision"]["why"]) == (code, id_, "By design.")
    assert found["since"] and "By design." in provider.requests[-1].context
    assert "By design." in cli("show").out


def test_a_graver_claim_reopens_the_rejected_finding_itself(cli, project, provider):
    id_ = paid(cli).json["findings"][0]["id"]
    cli("resolve", id_, "--reject")
    project.write("README.md", "New.\n")
    provider.script = finds(OFF_BY_ONE | {"tier": "critical"})
    assert [(f["id"], f["disposition"]) for f in paid(cli).json["findings"]] == [(id_, "open")]


def test_an_open_finding_quotes_its_line_as_it_is_now(cli, project, provider):
    paid(cli)
    project.write("pager.py", (project.path / "pager.py").read_text().replace("- 1", "- 2"))
    paid(cli)  # The reviewer repeats the line that is gone.
    row = json.loads(cli("show", "--format", "agent").out.splitlines()[-2])
    assert row["code"].endswith("- 2]") and row["code_before_its_edit"].endswith("- 1]")


def test_a_lent_checker_keeps_to_the_models_window(cli, machine):
    user_config(machine, "check = true\n[codex]\nwindow = 32000\n")
    id_ = paid(cli, "--no-check").json["findings"][0]["id"]
    assert "read 8.0 KB of other code" in cli("ask", id_, "Why?").err
    assert "may read 8.0 KB more" in cli("review").unwrapped


def test_verify_rechecks_a_checkers_controls(cli, provider):
    provider.checker = refutes()
    folder = Path(paid(cli).json["run_dir"])
    path, result = folder / "checks/001/checker.json", folder / store.RESULT
    path.write_text(path.read_text().replace("readOnly", "dangerFullAccess"))
    forged = json.loads(result.read_bytes())
    forged["bindings"]["checks/001/checker.json"] = sha256(path.read_bytes())
    result.write_bytes(data := records.dump(forged))
    store.seal(result, data)
    assert "controls are not the required ones" in cli("verify").err


@pytest.mark.parametrize("is_rejected", [True, False])
def test_the_same_mistake_at_another_line_is_another_finding(cli, project, provider, is_rejected):
    first = paid(cli).json["findings"][0]["id"]
    if is_rejected:
        cli("resolve", first, "--reject")
    line = BUG.partition(": ")[2]
    project.write(
        "pager.py", (project.path / "pager.py").read_text() + f"\n\ndef last():\n    {line}\n"
    )
    again = OFF_BY_ONE | {"evidence": [f"pager.py:7: {line}", *OFF_BY_ONE["evidence"][1:]]}
    provider.script = finds(again)
    outcome = paid(cli)
    assert (outcome.code, sorted(f["line"] for f in outcome.json["findings"])) == (1, [3, 7])


def test_a_preview_is_refused_once_the_branch_has_gained_a_finding(cli, provider):
    preview = prepared(cli)
    assert paid(cli).code == 1
    provider.script = review
    assert "preview-stale" in cli(*approving(preview)).err and cli("show").code == 1


def test_the_same_code_on_another_base_is_no_fix(cli, project, provider):
    paid(cli)
    commit_only(project, "pager.py")
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 1


def test_a_fix_may_be_cited_in_another_file(cli, project, provider):
    paid(cli)
    project.write("app.py", "assert SIZE > 1\n")
    fixed = finding(OFF_BY_ONE["signature"], GUARD, disposition="verified-fixed")
    provider.script = finds(fixed, rating=1)
    outcome = paid(cli)
    assert (outcome.code, [f["path"] for f in outcome.json["findings"]]) == (0, ["pager.py"])


def fixed_by_a_guard(cli, project, provider):
    assert paid(cli).code == 1
    guard = project.write("guard.py", "size += 1\n")
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    provider.script = review  # From here on, no reviewer speaks of it.
    return guard


def rebase(project):
    project.git("switch", "--quiet", "main")
    project.write("NEWS", "New.\n")
    project.commit()
    project.git("rebase", "--quiet", "main", "topic")


@pytest.mark.parametrize("between", ["nothing", "rebase", "narrow review", "stack"])
def test_a_fix_away_from_the_cited_line_is_owed_again_once_it_is_taken_back(
    cli, project, provider, between
):
    project.git("switch", "--quiet", "--create", "topic")
    project.commit()
    guard = fixed_by_a_guard(cli, project, provider)
    project.commit()
    if between == "rebase":
        rebase(project)
    assert paid(cli, *["pager.py"] * (between == "narrow review")).code == 0
    if between == "stack":
        project.git("switch", "--quiet", "--create", "second")
    guard.unlink()
    project.write("README.md", "New.\n")
    assert cli("status").code == paid(cli, "--full").code == 1
    provider.script = returns_earlier("verified-fixed")
    guard.write_text("size = size + 1\n")
    assert paid(cli).code == cli("status").code == 0


def test_a_fix_stands_when_its_files_are_edited_or_reach_the_base(cli, project, provider):
    guard = fixed_by_a_guard(cli, project, provider)
    guard.write_text("size += 1  # The last item.\n")
    assert (cli("status").code, paid(cli).code) == (3, 0)
    request = provider.requests[-1]
    assert OFF_BY_ONE["signature"] in request.context and not earlier_findings(request)
    commit_only(project, "guard.py")
    assert paid(cli).code == cli("status").code == 0


@pytest.mark.parametrize("cited", ["app.py:3: print(page([1, 2, 3], 0, 2))", "pager.py:3: a[b-1]"])
def test_a_finding_that_quotes_no_changed_line_returns_with_its_edit(cli, project, provider, cited):
    provider.script = finds(finding("short", cited))
    assert paid(cli).code == 1
    project.git("stash", "--quiet")
    provider.script = returns_earlier("verified-fixed")
    assert paid(cli).code == 0
    project.git("stash", "pop")
    project.write("README.md", "New.\n")
    provider.script = review
    assert cli("status").code == paid(cli).code == 1


def test_a_rejection_covers_the_comment_that_the_user_added_first(cli, project, provider):
    id_, path = paid(cli).json["findings"][0]["id"], project.path / "pager.py"
    path.write_text(path.read_text().replace("    return", "    # Short by design.\n    return"))
    cli("resolve", id_, "--reject")
    assert (cli("status").code, paid(cli).code) == (3, 0)
    path.write_text(path.read_text().replace("number * size", "number"))
    assert cli("status").code == 1


def test_a_rejection_beside_a_masked_value_holds_in_status(cli, project, provider):
    path = project.path / "pager.py"
    path.write_text(path.read_text() + f'DIGEST = "{sha256(b"")}"\n')
    cli("resolve", paid(cli).json["findings"][0]["id"], "--reject")
    project.write("README.md", "New.\n")
    assert cli("status").code == 3


def test_a_preview_is_refused_once_one_of_its_findings_is_decided(cli, project):
    id_ = paid(cli).json["findings"][0]["id"]
    project.write("README.md", "New.\n")
    preview = prepared(cli)
    cli("resolve", id_, "--reject")
    assert "preview-stale" in cli(*approving(preview)).err and paid(cli).code == 0
