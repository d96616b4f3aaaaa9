"""Debates that version 0.1 stored at /srv/project open with the same outcome, and go on."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from support.plans import APPROVAL, in_turn, last_prompt, objection

STORED = Path(__file__).with_name("format-1-debate")
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def logs(machine, project):
    """Put the stored debates where they would be if they had been held in this project."""
    shutil.copytree(STORED / "project", project.path, dirs_exist_ok=True)
    logs = machine.home / ".closedloop-ai" / "plan-with-codex"
    shutil.copytree(STORED / "plan-with-codex", logs)
    for name in EXPECTED:
        then, now = (
            logs / "debates" / f"{hashlib.sha256(bytes(folder / name)).hexdigest()[:32]}.json"
            for folder in (Path("/srv/project"), project.path)
        )
        now.write_text(json.dumps(json.loads(then.read_text()) | {"folder": str(project.path)}))
    return logs


@pytest.mark.parametrize("name", EXPECTED)
def test_the_status_is_the_same(cli, machine, project, logs, name):
    outcome, expected = cli("debate", "status", name), EXPECTED[name]
    said = outcome.out.replace(str(project.path), "/srv/project")
    assert said.replace(str(machine.home), "/srv/home") == expected["output"]
    assert outcome.code == expected["exit_code"]


@pytest.mark.codex
def test_an_open_debate_goes_on(cli, provider, project, logs):
    provider.script = in_turn(objection("No test"), APPROVAL)
    (log,) = logs.glob("7eb9dabe-*.jsonl")
    before = log.read_text()
    project.write("open.md", "# Plan\n\n1. Show the average price, if there is one.\n")
    assert cli("debate", "round", "open.md").code == 1
    for part in ("Round 2", "Summarise the prices.", "### Finding 1 [major]: No guard"):
        assert part in last_prompt(provider)

    project.write("open.md", "# Plan\n\n1. Show and test the average price, if there is one.\n")
    last = cli("debate", "round", "open.md")
    assert last.code == 0 and re.search(r"Total +3,300", last.out)
    assert provider.requests[-1].texts("assistant") == [objection("No test")]
    assert log.read_text().startswith(before) and "Round 3" in log.read_text()
