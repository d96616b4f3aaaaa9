"""The plugin, installed once by each host from a git URL, into folders with spaces."""

import os

import pytest

from support.hosts import Claude, confined, program, publish, succeed
from support.machine import Machine
from support.messages import Messages
from support.provider import Provider

PLUGIN = "review-wave@review-wave"
URL = "https://127.0.0.1/review-wave.git"
QUIET = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ANTHROPIC_API_KEY": "made-up"}


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("hosts")


@pytest.fixture(scope="session")
def published(shelf):
    return publish(shelf / "review-wave.git").path


@pytest.fixture(scope="session")
def installer(shelf, published):
    with Provider() as refusing:
        machine = Machine(shelf / "a user", refusing.url, program("codex"))
        machine.env |= QUIET | confined(refusing.url)
        machine.env["CLAUDE_CONFIG_DIR"] = str(machine.home / ".claude")
        # Claude Code takes no file:// marketplace, so git is told where this address leads.
        rewrite = f'[url "{published.as_uri()}"]\ninsteadOf = {URL}\n'
        (machine.home / ".gitconfig").write_text(rewrite)
        yield machine


def set_up(root, shelf):
    """The first use, which alone needs pip's index and so the developer's environment."""
    home = {"REVIEW_WAVE_HOME": str(shelf / "private home")}
    succeed(root / "bin/review-wave", "--version", env=os.environ | home)
    return root


@pytest.fixture(scope="session")
def in_claude(installer, shelf):
    for step in (("marketplace", "add", URL), ("install", PLUGIN)):
        succeed(program("claude"), "plugin", *step, env=installer.env)
    (root,) = installer.home.glob(".claude/plugins/cache/review-wave/review-wave/*")
    return set_up(root, shelf)


@pytest.fixture(scope="session")
def in_codex(installer, shelf):
    for step in (("marketplace", "add", URL), ("add", PLUGIN)):
        succeed(program("codex"), "--enable", "plugins", "plugin", *step, env=installer.env)
    (root,) = installer.codex_home.glob("plugins/cache/review-wave/review-wave/*")
    return set_up(root, shelf)


@pytest.fixture
def user_env(machine, shelf):
    env = {name: value for name, value in machine.env.items() if name != "PYTHONPATH"}
    env |= {"SHELL": "/bin/bash", "REVIEW_WAVE_HOME": str(shelf / "private home")}
    return env | confined(machine.url)


@pytest.fixture
def claude(in_claude, installer, user_env, project):
    with Messages() as messages:
        env = user_env | QUIET | {"ANTHROPIC_BASE_URL": messages.url}
        env["CLAUDE_CONFIG_DIR"] = installer.env["CLAUDE_CONFIG_DIR"]
        env["CLAUDE_CODE_TMPDIR"] = env["TMPDIR"]
        env["CLAUDE_CODE_MAX_RETRIES"] = "0"
        yield Claude(env, project.path, messages)
