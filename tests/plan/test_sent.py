"""What reaches the provider, and what the plan records of it."""

import json
from pathlib import Path

import pytest

from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.plan.reading import read_plan
from support.provider import finding
from support.stories import approving, commit_only, finds, module, paid, prepared


def test_a_small_edit_to_a_huge_file_is_an_ordinary_review(cli, project, provider):
    text = module("big", 40_000)
    project.write("big.py", text)
    project.commit()
    project.write("big.py", text.replace("* 20000 ", "* 2 "))
    cited = "big.py:80002: return [item * 2 for item in items if item]"
    provider.script = finds(finding("wrong-factor", cited))
    preview = prepared(cli)
    report = cli(*approving(preview)).json
    assert report["status"] == "complete" and report["findings"][0]["citation"] == "exact"
    (request,) = provider.requests
    assert len(request.context) < 4_000 and cli("verify").code == 0
    plan = Path(preview["plans"][0])
    (evidence,) = plan.parent.rglob("evidence.json")
    record = plan.parent / json.loads(evidence.read_text())["nodes"][0]["sent_path"]
    assert json.loads(record.read_text())["files"] == {"big.py": [[79_999, 80_005]]}


def test_whole_files_sends_the_snapshot_even_after_a_review_of_the_excerpt(cli, provider):
    assert paid(cli).code == 0
    preview = prepared(cli, "--whole-files")
    assert cli(*approving(preview)).code == 0
    folder = Path(preview["plans"][0]).parent
    for name in ("source.txt", "diff.patch"):
        sent = [(folder / name).read_text() in request.context for request in provider.requests]
        assert sent == [False, True]


def test_the_run_says_which_rules_were_read(cli, project):
    project.write("AGENTS.md", "Name things plainly.\n")
    project.write(".review-wave.toml", "")
    commit_only(project, "AGENTS.md", ".review-wave.toml")
    project.write("old.py", b"name = 'caf\xe9'\n")
    run = json.loads(Path(prepared(cli)["run_dir"], "run.json").read_text())
    assert (run["loaded"], run["unreadable"]) == ([".review-wave.toml", "AGENTS.md"], ["old.py"])


@pytest.mark.parametrize(("row", "cause"), [(b"\n2| ", "lacks lines"), (b"\n-3| ", "whole diff")])
def test_a_context_must_hold_the_lines_that_its_plan_records(cli, row, cause):
    path = Path(prepared(cli)["plans"][0])
    context = path.parent / "contexts/sw-engineer.md"
    before = context.read_bytes()
    context.write_bytes(after := before.replace(row, row.replace(b"|", b":")))
    path.write_text(path.read_text().replace(sha256(before), sha256(after)))
    with pytest.raises(BadInput) as refusal:
        read_plan(path)
    assert refusal.value.code == "context-invalid" and cause in refusal.value.message
