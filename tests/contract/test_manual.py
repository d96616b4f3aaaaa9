"""The worked plan in docs/wave-contract.md, as it is printed there."""

import re
import shlex
import subprocess
import sys

from support.machine import ROOT


def test_the_contract_needs_only_the_two_digests_that_released_plans_fill_in():
    contract = (ROOT / "plugin/review_wave/plan/contract.md").read_text()
    assert re.findall(r"{(\w*)}", contract) == ["source", "diff"]


def test_the_worked_plan_ends_in_a_complete_review(machine, provider, project, tmp_path):
    # Launchers for the test's own environment: the real ones install theirs from an index.
    root, python = tmp_path / "plugin root", [sys.executable, "-P"]
    launchers = {"bin/python": [], "bin/review-wave": [*python, "-m", "review_wave"]}
    launchers |= {f"shared/{s.name}": [*python, str(s)] for s in ROOT.glob("shared/*.py")}
    for name, command in launchers.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (root / name).chmod(0o755)
    for name in ("roles", "plugin"):
        (root / name).symlink_to(ROOT / name)
    (machine.bin / "python3").symlink_to(sys.executable)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/wave-contract.md").read_text(), re.DOTALL)

    done = subprocess.run(
        ["sh", "-ec", "".join(blocks)],
        cwd=project.path,
        env=machine.env | {"PLUGIN_ROOT": str(root)},
        capture_output=True,
        check=False,
    )

    assert done.returncode == 0, done
    assert len(provider.requests) == 1
    assert b"host-checked" in done.stdout and b"approve" in done.stdout.lower()
