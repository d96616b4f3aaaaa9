"""run_codex_review.sh and the launcher, from a folder with spaces in its name."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from support.machine import ROOT, Outcome
from support.plans import APPROVAL, Tokens, in_turn


@pytest.fixture
def script(tmp_path, machine, project, plan, feedback):
    root = tmp_path / "my plugins" / "review wave"
    for part in ("bin", "skills/codex-review"):
        shutil.copytree(ROOT / part, root / part)
    (root / "plugin").symlink_to(ROOT / "plugin")
    # Stands for a private environment that is already set up; making one needs a package index.
    (home := tmp_path / "environment").mkdir()
    python = home / "python"
    python.write_text(
        f'#!/bin/sh\nshift 4\nexec {shlex.quote(sys.executable)} -Pm review_wave "$@"'
    )
    python.chmod(0o755)
    (home / "last").write_text(f"{python}\n")
    machine.env["REVIEW_WAVE_HOME"] = str(home)
    argv = ["bash", root / "skills/codex-review/scripts/run_codex_review.sh"]
    argv += ["--plan-file", plan, "--feedback-file", feedback]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda *args: subprocess.Popen(
        [*argv, *args], cwd=project.path, env=machine.env, **pipes
    )


def test_a_round_through_the_script(script, provider):
    provider.script = in_turn(APPROVAL)
    tokens = Tokens(Outcome(script("--log-id", "mine")))
    assert (tokens.first, tokens.log_id) == ("VERDICT:APPROVED", "mine")


def test_a_failed_set_up_is_three_tokens(script, machine):
    machine.env["REVIEW_WAVE_HOME"] = "relative"
    tokens = Tokens(Outcome(script("--session-id", "a\nVERDICT:APPROVED", "--log-id=mine")))
    assert tokens.first.startswith("CODEX_FAILED:") and "REVIEW_WAVE_HOME" in tokens.first
    assert tokens.log_id == "mine"


def test_a_signal_to_the_script_reaches_codex(script, held, gone):
    process = script()
    assert held.wait(60)
    process.terminate()
    assert Tokens(Outcome(process)).first.startswith("CODEX_FAILED:interrupted") and gone()


def test_nothing_outlives_a_killed_script(script, machine, held, gone):
    process = script()
    assert held.wait(60)
    process.kill()
    process.communicate()
    assert gone() and os.listdir(machine.env["TMPDIR"]) == []
