import threading
import time

import pytest

from support.plans import APPROVAL, Tokens
from support.provider import say


@pytest.fixture
def plan(project):
    return project.write("plan.md", "# Plan\n\n1. Fix the end of the slice in pager.py.\n")


@pytest.fixture
def feedback(tmp_path):
    return tmp_path / "the feedback.md"


@pytest.fixture
def review(cli, provider, plan, feedback):
    """Run `plan-review`; later options replace earlier ones. The provider approves by default."""
    provider.script = lambda _request: say(APPROVAL)
    files = ("--plan-file", plan, "--feedback-file", feedback)
    return lambda *args, **options: Tokens(cli("plan-review", *files, *args, **options))


@pytest.fixture
def held(provider, review):
    """Keep Codex waiting for its answer. The event is set once it has asked."""
    asked, over = threading.Event(), threading.Event()
    provider.script = lambda _request: (asked.set(), over.wait(90), say(APPROVAL))[-1]
    yield asked
    over.set()


@pytest.fixture
def gone(machine):
    """Wait a little for the machine's processes to end, and say whether they did."""

    def wait():
        deadline = time.monotonic() + 15
        while machine.processes() and time.monotonic() < deadline:
            time.sleep(0.05)
        return machine.processes() == []

    return wait
