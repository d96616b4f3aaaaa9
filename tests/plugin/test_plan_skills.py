"""The two plan skills in the real Claude Code, with both models scripted."""

from support.hosts import HOSTED, Skill
from support.plans import APPROVAL, FEEDBACK, in_turn, last_prompt, objection
from support.playing import ClaudeTools, debate_a_plan, review_a_plan
from support.provider import say

pytestmark = HOSTED


def test_codex_review_runs_when_the_user_invokes_it(claude, provider, project):
    project.write("my plan.md", "# Plan\n")
    provider.script = in_turn(objection())

    def fork(conversation):
        assert "The caller's arguments: --plan-file" in conversation.prompt
        return (yield from review_a_plan(Skill(conversation.prompt), ClaudeTools))

    said = claude.turn("/review-wave:codex-review --plan-file 'my plan.md'", fork)
    assert "VERDICT:NEEDS_CHANGES\nCODEX_SESSION:" in said and claude.asked == []
    assert (project.path / "the feedback.md").read_text() == FEEDBACK


def test_a_model_cannot_invoke_codex_review_unapproved(claude, provider):
    def agent(_conversation):
        yield "Skill", {"skill": "review-wave:codex-review", "args": "--plan-file pager.py"}

    claude.turn("Go on.", agent, allows=None)
    assert claude.denied == ["Skill"] and not provider.requests


def test_a_debate_asks_once_about_paying(claude, provider, project):
    provider.script = in_turn(objection(), APPROVAL)

    def agent(conversation):
        return (yield from debate_a_plan(Skill(conversation.prompt), ClaudeTools, project.path))

    said = claude.turn("/review-wave:plan-with-codex Fix paging", agent, allows=lambda call: True)
    commands = [call for call in claude.asked if not call.startswith(str(project.path))]
    assert commands == ['review-wave debate start "my plan.md" --max-rounds 2']
    assert "Status: approved" in said and "Finding 1: accepted." in last_prompt(provider)


def test_no_round_is_held_when_the_debate_is_declined(claude, provider, project):
    project.write("plan.md", "# Plan\n")
    provider.script = lambda request: say(APPROVAL)

    def agent(conversation):
        for step in ("debate start", "debate round"):
            command = Skill(conversation.prompt).command(step, PLAN="plan.md", N=2)
            said = yield from ClaudeTools.shell(command)
        return said

    said = claude.turn("/review-wave:plan-with-codex plan.md", agent, allows=None)
    assert len(claude.denied) == 1 and "debate start" in claude.denied[0]
    assert "error [" in said and not provider.requests
