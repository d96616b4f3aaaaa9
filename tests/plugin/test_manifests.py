"""The plugin's manifests and front matter, and what each host makes of them."""

import json
import re

import pytest

from review_wave import __version__
from review_wave.cli.agent import agent
from support.hosts import HOSTED, program, succeed
from support.machine import ROOT

SKILLS = ("code-review", "codex-review", "plan-with-codex", "watch")


def test_the_manifests_agree_with_the_package():
    plugin, market = (
        json.loads((ROOT / ".claude-plugin" / name).read_text())
        for name in ("plugin.json", "marketplace.json")
    )
    for_codex = json.loads((ROOT / ".codex-plugin/plugin.json").read_text())
    assert plugin["version"] == for_codex["version"] == __version__
    assert plugin["name"] == market["name"] == market["plugins"][0]["name"] == "review-wave"


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_is_short_and_its_links_lead_somewhere(name):
    path = ROOT / "skills" / name / "SKILL.md"
    assert path.stat().st_size <= 8000
    assert all((path.parent / to).is_file() for to in re.findall(r"\]\((.*?)\)", path.read_text()))


def test_code_review_pre_approves_the_agent_commands_by_name_and_no_others():
    granted = re.findall(r"- Bash\b(.*)", (ROOT / "skills/code-review/SKILL.md").read_text())
    assert sorted(granted) == [f"(review-wave agent {name} *)" for name in sorted(agent.commands)]


def hosted(test):
    return HOSTED[0](HOSTED[1](test))


@hosted
@pytest.mark.parametrize("manifest", ["plugin.json", "marketplace.json"])
def test_claude_code_finds_nothing_to_warn_of(published, installer, manifest):
    path = published / ".claude-plugin" / manifest
    said = succeed(program("claude"), "plugin", "validate", "--strict", path, env=installer.env)
    assert "Validation passed" in said


@hosted
def test_claude_code_installs_it_from_git(in_claude, installer):
    details = succeed(program("claude"), "plugin", "details", "review-wave", env=installer.env)
    assert all(name in details for name in (*SKILLS, "reviewer")) and in_claude.name == __version__


@hosted
def test_codex_installs_it_from_git(in_codex):
    assert in_codex.name == __version__
    assert sorted(path.parent.name for path in in_codex.glob("skills/*/SKILL.md")) == list(SKILLS)
