import subprocess
import sys

from support.machine import ROOT


def test_the_demo_says_that_it_is_scripted_and_finds_then_clears_the_bug(tmp_path):
    command = [sys.executable, ROOT / "examples/demo"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "answers are scripted" in done.stdout.splitlines()[0]
    verdicts = [line for line in done.stdout.splitlines() if line.startswith("Verdict:")]
    assert verdicts == ["Verdict: major-revision", "Verdict: approve"]
