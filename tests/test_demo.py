import os
import subprocess
import sys

from support.machine import ROOT, real_codex


def test_the_demo_says_that_it_is_scripted_and_finds_then_clears_the_bug(tmp_path):
    command = [sys.executable, ROOT / "examples/demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "answers are scripted" in done.stdout.splitlines()[0]
    verdicts = [line for line in done.stdout.splitlines() if line.startswith(("Pass", "Does"))]
    assert [line.partition(":")[0] for line in verdicts] == ["Does not pass", "Passes"]
    assert "reproduced" in done.stdout and "the first page starts at item 20" in done.stdout


def test_the_demo_says_why_it_proves_nothing_without_a_sandbox(tmp_path):
    refusal = '[ "$1" = sandbox ] && echo "bwrap: no namespaces" >&2 && exit 1'
    (codex := tmp_path / "codex").write_text(f'#!/bin/sh\n{refusal}\nexec "{real_codex()}" "$@"\n')
    codex.chmod(0o755)
    env = os.environ | {"REVIEW_WAVE_TEST_CODEX": str(codex)}
    said = subprocess.check_output([sys.executable, ROOT / "examples/demo"], env=env, text=True)
    assert "bwrap: no namespaces" in said and "skipped" in said and "reproduced" not in said
