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
