"""Things go wrong on our side: signals, a full disk, a race, a missing prerequisite."""

import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.faults import TWO, kept_outputs, roles, stopped
from support.machine import Outcome
from support.provider import review
from support.stories import approving, eventually, paid, prepared


@pytest.fixture
def half_done(cli, machine, project, provider):
    """A run in which one reviewer has answered, and a function that lets the other answer."""
    release = threading.Event()
    provider.script = lambda r: (r.role == TWO[0] or release.wait(120)) and review(r)
    process = machine.start(*approving(prepared(cli, *roles(TWO))), cwd=project.path)
    eventually(lambda: kept_outputs(project) and len(provider.requests) == 2)
    yield process, release.set
    release.set()
    process.kill()


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 3)])
def test_a_signal_keeps_the_finished_answer(machine, provider, half_done, number, status):
    process, _ = half_done
    process.send_signal(number)
    folder, evidence = stopped(Outcome(process), machine, "interrupted", status)
    assert number.name in evidence["failure_message"]
    assert (folder / evidence["nodes"][0]["output_path"]).exists()
    assert len(provider.requests) == 2


def test_after_sigkill_codex_leaves_and_the_run_is_interrupted(cli, machine, project, half_done):
    process, _ = half_done
    process.kill()
    Outcome(process)
    eventually(lambda: not machine.processes())
    assert cli("list", "--format", "json").json["runs"][0]["status"] == "interrupted"
    shown = cli("show", "--format", "json")
    assert (shown.code, shown.json["verdict"]) == (3, None)
    assert len(kept_outputs(project)) == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_when_no_more_can_be_written_no_evidence_is_claimed(cli, machine, project, half_done):
    process, release = half_done
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))
    release()
    outcome = Outcome(process)
    assert outcome.code == 3 and "storage-failed" in outcome.err
    assert "No evidence of this wave was written" in outcome.err
    left = [path.name for path in (project.path / ".git/review-wave").rglob("*")]
    assert "evidence.json" not in left and not any(name.endswith(".partial") for name in left)
    assert len(kept_outputs(project)) == 1 and machine.processes() == []
    assert cli("show", "--format", "json").json["verdict"] is None


def test_two_runs_on_one_approval_pay_once(cli, machine, project, provider):
    command = approving(prepared(cli, "--quick"))
    racers = [machine.start(*command, cwd=project.path) for _ in range(2)]
    winner, loser = sorted(map(Outcome, racers), key=lambda outcome: outcome.code)
    assert (winner.code, loser.code) == (0, 3)
    assert "approval-spent" in loser.err or "run-busy" in loser.err
    assert len(provider.requests) == 1 and machine.processes() == []


def test_without_a_login_the_command_is_named(cli, machine, provider):
    config = machine.codex_home / "config.toml"
    config.write_text(config.read_text().replace("name = ", "requires_openai_auth = true\nname = "))
    _, evidence = stopped(paid(cli, "--quick"), machine, "codex-login-missing")
    assert "codex login" in evidence["failure_next_step"] and provider.requests == []
    doctor = cli("doctor")
    assert doctor.code == 3 and "codex login" in doctor.out


def test_an_exported_key_is_no_login_and_the_way_to_make_it_one_works(cli, machine, provider):
    config = machine.codex_home / "config.toml"
    text = config.read_text().replace("name = ", "requires_openai_auth = true\nname = ")
    config.write_text(f'cli_auth_credentials_store = "file"\n{text}')
    machine.env["OPENAI_API_KEY"] = "made-up"
    _, evidence = stopped(paid(cli, "--quick"), machine, "codex-login-missing")
    command = evidence["failure_next_step"].split("`")[1]
    subprocess.run(command, shell=True, env=machine.env, check=True, capture_output=True)
    assert paid(cli, "--quick").code == 0


def test_a_providers_unset_key_is_named_before_any_turn(cli, machine):
    config = machine.codex_home / "config.toml"
    config.write_text(config.read_text().replace("name = ", 'env_key = "MY_KEY"\nname = '))
    _, evidence = stopped(paid(cli, "--quick"), machine, "codex-key-missing")
    assert "MY_KEY" in evidence["failure_message"] and not evidence["turn_dispatch"]["attempted"]
    machine.env["MY_KEY"] = "made-up"
    assert paid(cli, "--quick").code == 0


def test_a_codex_home_that_cannot_be_written_is_named(machine, project):
    machine.codex_home.chmod(0o555)
    # Root could write there all the same, so it gives that power up.
    plain_user = ["setpriv", "--bounding-set", "-dac_override"] * (os.getuid() == 0)
    doctor = [*plain_user, sys.executable, "-m", "review_wave", "doctor"]
    done = subprocess.run(doctor, env=machine.env, cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 3 and "codex-home-read-only" in done.stdout, done
    assert str(machine.codex_home) in done.stdout


def test_without_codex_the_commands_are_named(cli, machine):
    outcome = paid(cli, "--codex", machine.bin / "absent")
    assert outcome.code == 3
    assert "npm install -g @openai/codex" in outcome.err and "codex login" in outcome.err


def test_a_configuration_that_broke_since_the_preview_is_named(cli, machine, provider):
    preview = prepared(cli, "--quick")
    machine.configure_codex(top="approval_policy = 3")
    _, evidence = stopped(cli(*approving(preview)), machine, "codex-unusable")
    assert "codex debug models" in evidence["failure_next_step"] and provider.requests == []


def test_a_context_that_changes_under_the_reviewers_fails_the_wave(cli, machine, provider):
    preview = prepared(cli, "--quick")
    (context,) = Path(preview["run_dir"]).glob("waves/1/contexts/*")

    def script(request):
        context.write_bytes(context.read_bytes() + b" ")
        return review(request)

    provider.script = script
    outcome = cli(*approving(preview))
    assert outcome.code in (2, 3) and context.name in outcome.out + outcome.err
    assert machine.processes() == []
