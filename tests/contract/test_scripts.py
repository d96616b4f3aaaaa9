"""The adapter and the finder, as processes."""

import json
import shutil
from pathlib import Path

import pytest

from review_wave import store
from support.handmade import FOUR, build
from support.provider import review, say
from support.stories import BUG, OFF_BY_ONE, finds, paid


def test_a_plan_by_hand_from_the_host_check_to_the_handoff(by_hand, adapter, cli, find, provider):
    provider.script = finds(OFF_BY_ONE)
    wave = by_hand(FOUR[:2])
    before = set(wave.folder.rglob("*"))

    checked = adapter(wave, "--check-host")
    assert (checked.code, checked.json["status"]) == (0, "host-checked")
    assert (provider.requests, set(wave.folder.rglob("*"))) == ([], before)

    done = adapter(wave, "--out", wave.folder / "out")
    assert (done.code, done.json["ratings"]) == (0, dict.fromkeys(FOUR[:2], 3))
    sent = {request.role: request.context.encode() for request in provider.requests}
    assert sent == {role: wave.read(f"contexts/{role}.md") for role in FOUR[:2]}
    valid = adapter(wave, "--validate-evidence", done.json["evidence_path"])
    assert valid.json["evidence_sha256"] == done.json["evidence_sha256"]

    early = find("--complete-run", wave.folder)
    assert early.code == 1 and "conclude" in early.out

    concluded = cli("conclude", wave.folder, "--format", "json")
    (finding,) = concluded.json["findings"]
    assert (concluded.code, finding["citation"], finding["evidence"][0]) == (1, "exact", BUG)
    assert "pull_request" not in concluded.json
    manifest = json.loads(wave.read("specialist-manifest.json"))
    assert manifest["app_server_execution"] == wave.manifest()["app_server_execution"]
    assert [entry["blocking_findings"] for entry in manifest["passes"]] == [1, 1]
    handoff = find("--complete-run", wave.folder)
    assert handoff.code == 0 and "pager.py" in handoff.out
    assert cli("verify", wave.folder).code == 0
    assert len(provider.requests) == 2


def test_a_binary_file_in_the_snapshot_is_not_called_reviewed(project, tmp_path, adapter, cli):
    project.write("logo.bin", b"\0\1\2")
    wave = build(tmp_path / "wave", project.path, ["logo.bin"])
    assert adapter(wave, "--out", wave.folder / "out").code == 0
    outcome = cli("conclude", wave.folder, "--format", "json")
    assert (outcome.code, outcome.json["verdict"]) == (3, None)
    assert outcome.json["coverage"]["reviewed"] == []


def test_a_changed_file_that_the_snapshot_leaves_out_is_named(project, tmp_path, adapter, cli):
    names = ['a "quoted" é.py', "a b/c.py", "pager.py"]
    for name in (*names[:2], "left out.py"):
        project.write(name, "x = 1\n")
    wave = build(tmp_path / "wave", project.path, names)
    assert adapter(wave, "--out", wave.folder / "out").code == 0
    coverage = cli("conclude", wave.folder, "--format", "json").json["coverage"]
    assert coverage["reviewed"] == names
    assert [entry["path"] for entry in coverage["skipped"]] == ["left out.py"]


def test_the_output_folder_is_new_and_beneath_the_plan(wave, adapter, provider, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (wave.folder / "link").symlink_to(outside)
    (wave.folder / "dangling").symlink_to(outside / "new")
    (wave.folder / "loop").symlink_to("loop")
    before = set(tmp_path.glob("*/*"))
    cases = {
        wave.folder / "contexts": "output-exists",
        wave.folder / "dangling": "output-exists",
        wave.folder / "link/out": "path-escape",
        wave.folder / "new/../../outside/out": "path-escape",
        wave.folder / "loop/out": "storage-failed",
        wave.folder / "plan.json/out": "storage-failed",
    }
    for out, code in cases.items():
        outcome = adapter(wave, "--out", out)
        assert (outcome.code, outcome.json["code"], outcome.json["evidence_path"]) == (
            2,
            code,
            None,
        )
    assert (provider.requests, set(tmp_path.glob("*/*"))) == ([], before)


@pytest.mark.parametrize(
    ("change", "code"),
    [({"schema_version": 1}, "plan-historical"), ({"diff_sha256": "0" * 64}, "plan-invalid")],
)
def test_a_refused_plan_never_starts_codex(wave, adapter, machine, change, code):
    wave.plan |= change
    wave.save()
    machine.codex.unlink()
    for mode in (["--check-host"], ["--out", wave.folder / "out"]):
        outcome = adapter(wave, *mode)
        assert (outcome.code, outcome.json["code"]) == (2, code)
        assert outcome.json["next_step"] and outcome.json["continues"]
        assert f"error [{code}]" in outcome.err
    assert not (wave.folder / "out").exists()


def test_a_model_that_codex_does_not_list(wave, adapter, provider):
    node = wave.plan["nodes"][0]
    node["model"] = node["capacity_receipt"]["model"] = "made-up-sol"
    wave.set_capacity(node, 200_000, 200_000)
    wave.save()
    outcome = adapter(wave, "--out", wave.folder / "out")
    assert (outcome.code, outcome.json["code"], provider.requests) == (2, "model-not-listed", [])


def test_codex_by_path_and_the_deadline(wave, adapter, machine, tmp_path):
    elsewhere = machine.codex.rename(tmp_path / "my codex")
    assert adapter(wave, "--check-host").code == 2
    assert adapter(wave, "--check-host", "--codex", elsewhere).code == 0
    late = adapter(wave, "--check-host", "--codex", elsewhere, "--timeout-seconds", "0.001")
    assert (late.code, machine.processes()) == (2, [])
    assert late.json["code"] in ("deadline-exceeded", "app-server-stalled")


def test_a_stop_says_what_stopped_and_its_answers_are_never_accepted(
    wave, adapter, provider, cli, find
):
    fenced = "```json\n{}\n```"
    provider.script = lambda r: say(fenced) if r.role == FOUR[0] else review(r, 3, [OFF_BY_ONE])

    stop = adapter(wave, "--out", wave.folder / "first").json

    assert (stop["code"], stop["recurrence"], len(provider.requests)) == ("answer-fenced", 1, 2)
    assert FOUR[0] in stop["message"] and stop["next_step"] and "continues" in stop["continues"]
    assert wave.read(f"first/outputs/{FOUR[0]}.json") == fenced.encode()
    assert adapter(wave, "--validate-evidence", stop["evidence_path"]).code == 2
    failed = cli("conclude", wave.folder, "--format", "json")
    assert (failed.code, failed.json["findings"], len(failed.json["not_accepted"])) == (3, [], 1)
    assert find("--result", wave.folder / "result.json").code == 1

    provider.script = review
    assert adapter(wave, "--out", wave.folder / "second").code == 0
    assert find("--complete-run", wave.folder).code == 1
    report = cli("conclude", wave.folder, "--format", "json").json
    assert (report["verdict"], len(report["not_accepted"])) == ("approve", 1)
    assert [(s["code"], s["superseded"]) for s in report["stops"]] == [("answer-fenced", True)]


@pytest.mark.parametrize(
    ("script", "args"),
    [
        ("local_reviewer_wave.py", ["--plan", "p"]),
        ("local_reviewer_wave.py", ["--plan", "p", "--check-host", "--out", "o"]),
        ("local_reviewer_wave.py", ["--check-host"]),
        ("find-review-report.py", []),
        ("find-review-report.py", ["--target", "1", "--result", "r"]),
        ("find-review-report.py", ["--target", "main"]),
    ],
)
def test_wrong_usage(cli, script, args):
    outcome = cli(*args, script=script)
    assert (outcome.code, outcome.out) == (2, "") and "Usage:" in outcome.err


def test_what_is_no_review_is_not_found(cli, find, project, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    prepared = cli("prepare", "--format", "json").json["run_dir"]
    for folder in (prepared, project.path, tmp_path / "nowhere"):
        assert find("--complete-run", folder).code == 1
    assert find("--result", tmp_path / "loop").code == 1
    looped = cli("--plan", tmp_path / "loop", "--check-host", script="local_reviewer_wave.py")
    assert looped.json["code"] == "file-unreadable"


def test_a_local_run_is_found_by_id_and_result_and_never_as_a_pull_request(cli, find, tmp_path):
    run = Path(paid(cli).json["run_dir"])
    assert find("--complete-run", run.name).code == 0
    assert find("--result", run / "result.json").out == f"{run / 'result.json'}\n"
    assert find("--target", "1").code == 1
    shutil.copy(run / "result.json", run / "result.candidate.json")
    (tmp_path / "result.json").symlink_to(run / "result.candidate.json")
    assert find("--result", tmp_path / "result.json").code == 1


def test_a_pull_requests_review_is_its_newest_and_never_a_stale_one(cli, find, provider):
    original = Path(paid(cli).json["run_dir"])
    url = "https://github.com/example/pager/pull/7"

    def run_of(age, head, is_concluded=True, original=original):
        folder = shutil.copytree(original, original.with_name(f"2100010{age}-000000-000aaa"))
        pull = {"url": url, "host": "github.com", "repository": "example/pager", "number": 7}
        pull |= {"title": "Page", "base_sha": "0" * 40, "head_sha": head * 40}
        record = json.loads((folder / "run.json").read_bytes()) | {"pull_request": pull}
        (folder / "run.json").write_bytes(data := json.dumps(record).encode())
        store.seal(folder / "run.json", data)
        (folder / "result.json").unlink()
        if is_concluded:
            cli("conclude", folder)
        return folder

    run_of(1, "a")
    newer = run_of(2, "a")
    run_of(3, "a", is_concluded=False)
    assert find("--target", "7").out == find("--target", url).out == f"{newer / 'result.json'}\n"
    assert find("--target", url.replace("pager", "other")).code == 1

    notes = (newer / "notes.md").read_bytes()
    (newer / "notes.md").write_bytes(b"")
    assert "notes.md" in find("--target", "7").err
    (newer / "notes.md").write_bytes(notes)

    provider.script = lambda request: review(request, 5, readiness="incomplete")
    run_of(4, "a", original=Path(paid(cli, "--role", "challenger").json["run_dir"]))
    adverse = find("--target", "7")
    assert (adverse.code, adverse.out) == (1, "") and "block" in adverse.err

    run_of(5, "b", is_concluded=False)
    stale = find("--target", "7")
    assert (stale.code, stale.out) == (1, "") and "b" * 12 in stale.err
