"""The manual keeps up with the program."""

import re

import pytest

from review_wave.cli import review_wave
from review_wave.config import from_toml, parse_user_config
from review_wave.hosts.claude import faults as claude
from review_wave.hosts.codex.faults import FAULTS
from review_wave.records.settings import ProjectConfig
from support.machine import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These reach a model as a tool's refusal, or a page as a note, and never a user as an error.
INTERNAL = {"tool-refused", "tools-closed", "search-pattern", "search-too-slow", "diff-changed"}


def test_every_error_code_is_in_troubleshooting():
    source = "".join(path.read_text() for path in ROOT.glob("plugin/review_wave/**/*.py"))
    codes = {*re.findall(r'(?:BadInput|Stopped)\(\s*"([a-z0-9-]+)"', source), *FAULTS} - INTERNAL
    codes |= claude.FAULTS.keys()
    listed = re.findall(r"`([a-z0-9-]+)`", (ROOT / "docs/troubleshooting.md").read_text())
    assert len(codes) > 100 and not codes.difference(listed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_options_exist(page):
    for name, rest in re.findall(
        r"(?m)(?:^|[`/])review-wave ([a-z-]+) ([^`#\n]*)", page.read_text()
    ):
        if command := review_wave.commands.get(name):
            family = [command, *getattr(command, "commands", {}).values()]
            known = {option for each in family for p in each.params for option in p.opts}
            assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= known | {"--help"}, (name, rest)


def test_the_example_configurations_are_valid():
    page = (ROOT / "docs/configuration.md").read_bytes()
    project, user = re.findall(rb"(?s)```toml\n(.*?)```", page)
    assert from_toml(ProjectConfig, project, "the example").fail_on == "medium"
    assert parse_user_config(user, "the example").tables["sol"].window == 131072
