"""The project's own checks run only when asked, and only count for the reviewed tree."""

import signal
from pathlib import Path

import pytest

from support.stories import approving, configure, eventually, paid, prepared


def states(report):
    return {gate["name"]: gate["state"] for gate in report["gates"]}


def test_gates_never_run_unasked_nor_from_the_change(cli, project, tmp_path):
    configure(project, f"[gates]\ntest = \"touch '{tmp_path}/base'\"\n")
    project.write(".review-wave.toml", f"[gates]\ntest = \"touch '{tmp_path}/change'\"\n")
    unasked = paid(cli)
    assert (unasked.code, states(unasked.json)) == (0, {"test": "not-run"})
    assert "review-wave gates" in cli("prepare", "--gates").out
    prepared(cli, "--gates", "--full")
    assert not (tmp_path / "base").exists()
    assert states(paid(cli, "--gates").json) == {"test": "passed"}
    assert (tmp_path / "base").exists() and not (tmp_path / "change").exists()


@pytest.mark.parametrize(
    ("command", "state", "code", "verdict"),
    [
        ("echo fine", "passed", 0, "approve"),
        ("echo fine; exit 4", "failed", 1, "major-revision"),
        ("echo fine; no-such-program", "could-not-run", 3, None),
        ("echo fine; sleep 60 & sleep 60", "could-not-run", 3, None),
        ("echo fine; echo edit >> pager.py", "could-not-run", 3, None),
    ],
)
def test_a_requested_gate_decides_the_pass(cli, machine, project, command, state, code, verdict):
    configure(project, f'gate-timeout = 2\n[gates]\ntest = "{command}"\n')
    outcome = paid(cli, "--gates", "--fail-on", "security")
    report = outcome.json
    assert (states(report), outcome.code, report["verdict"]) == ({"test": state}, code, verdict)
    assert Path(report["run_dir"], report["gates"][0]["log_path"]).read_text().startswith("fine")
    assert not machine.processes()


def test_a_gate_does_not_run_on_another_tree_and_can_be_run_later(cli, project, tmp_path):
    configure(project, f"[gates]\ntest = \"touch '{tmp_path}/ran'\"\n")
    preview = prepared(cli)
    project.write("stray.py", "x = 1\n")
    assert cli(*approving(preview), "--gates").code == 3 and not (tmp_path / "ran").exists()
    (project.path / "stray.py").unlink()
    assert cli("gates", preview["run_id"]).code == 0 and (tmp_path / "ran").exists()


def test_a_gate_dies_with_us_and_its_request_still_blocks(cli, machine, project, tmp_path):
    configure(project, f"[gates]\ntest = \"touch '{tmp_path}/began'; sleep 60\"\n")
    run = paid(cli).json["run_id"]
    process = machine.start("gates", run, cwd=project.path)
    eventually((tmp_path / "began").exists)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    eventually(lambda: not machine.processes())
    outcome = cli("conclude", run, "--format", "json")
    assert (outcome.code, states(outcome.json)) == (3, {"test": "could-not-run"})


def test_a_failed_gate_fails_the_branch_until_it_runs_again(cli, project, tmp_path):
    configure(project, f'[gates]\ntest = "test -e {tmp_path}/mended"\n')
    assert paid(cli, "--gates").code == 1
    assert states(paid(cli).json) == {"test": "not-run"}
    status = cli("status", "--format", "json")
    assert (
        status.code == 1
        and Path(status.json["run_dir"], status.json["gates"][0]["log_path"]).exists()
    )
    (tmp_path / "mended").touch()
    assert paid(cli, "--gates").code == cli("status").code == 0
