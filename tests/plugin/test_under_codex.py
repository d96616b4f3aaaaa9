"""All three skills with the real Codex as their host, where nothing is substituted."""

import json
import shlex
from pathlib import Path

import pytest

from support.hosts import HOSTED, Skill, fill, program, succeed
from support.plans import APPROVAL, in_turn, objection, tool_call
from support.playing import (
    HOSTILE,
    Agent,
    answer_to,
    debate_a_plan,
    finds_then,
    found,
    read_whole,
    review_a_plan,
)
from support.provider import say
from support.stories import FIXED, returns_earlier

pytestmark = HOSTED
ASKS = "Please use "


class CodexTools:
    """`launcher` is how the skill says to write `review-wave` on this host."""

    launcher = "review-wave"

    def shell(self, command):
        if command.startswith("review-wave "):
            command = self.launcher + command.removeprefix("review-wave")
        arguments = {"cmd": command, "login": False, "yield_time_ms": 30_000}
        said = yield tool_call("exec_command", arguments=json.dumps(arguments))
        while "Process running" in said.partition("Output:")[0]:
            poll = {"session_id": int(found(r"session ID (\d+)", said)), "yield_time_ms": 30_000}
            said = (yield tool_call("write_stdin", arguments=json.dumps(poll))) + said.partition(
                "Output:\n"
            )[2]
        return said.partition("Output:\n")[2]

    def read(self, path):
        return (yield from self.shell(f"cat {shlex.quote(str(path))}"))

    def write(self, path, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
        return (yield tool_call("apply_patch", "custom_tool_call", input=patch))


@pytest.fixture
def host(in_codex, installer, machine, user_env, provider, project):
    """Hold one turn. The user has let its commands run outside Codex's sandbox."""
    (machine.codex_home / "plugins").symlink_to(installer.codex_home / "plugins")
    machine.configure_codex(tables='[plugins."review-wave@review-wave"]\nenabled = true')

    def turn(name, agent):
        reviewers, failures, playing = provider.script, [], []

        def script(request):
            if not any(text.startswith(ASKS) for text in request.texts()):
                return reviewers(request)
            try:
                if playing:
                    return playing[0].send(request.tool_outputs[-1])
                text = next(text for text in request.texts() if text.startswith("<skill>"))
                playing.append(agent(Skill(text), Path(found("<path>(.*)</path>", text)).parent))
                return next(playing[0])
            except StopIteration as end:
                return say(end.value or "Nothing came of it.")
            except Exception as failure:
                failures.append(failure)
                return say("The script failed.")

        provider.script = script
        argv = [program("codex"), "exec", "--enable", "plugins", "--sandbox", "danger-full-access"]
        said = succeed(*argv, f"{ASKS}$review-wave:{name}", env=user_env, cwd=project.path)
        if failures:
            raise failures[0]
        return said

    return turn


def at_home(skill, folder):
    """Give an agent that has learnt from the skill how to run the program here."""
    agent = Agent(skill, tools := CodexTools())
    assert "not found" in (yield from agent.do("agent prepare", OPTIONS=""))
    advice = yield from agent.reference("hosts.md", folder)
    tools.launcher = fill(Skill(advice).block("bash", "ROOT"), ROOT=folder.parents[1])
    return agent


def test_code_review_with_a_fix(host, provider, project):
    provider.script = finds_then(returns_earlier("verified-fixed"))

    def play(skill, folder):
        agent = yield from at_home(skill, folder)
        yield from agent.reference("fix.md", folder)
        yield from agent.prepare("--rounds 3")
        yield from agent.review(tier="nit", cite="pager.py:2: start = number * size", why=HOSTILE)
        yield from agent.pay()
        assert "Go on fixing" in (yield from agent.do("wait RUN --timeout 590"))
        yield from agent.tools.write(project.path / "pager.py", FIXED)
        yield from agent.prepare("--rounds 3")
        return (yield from agent.do("agent round"))

    assert "the review passes.\nPasses" in host("code-review", play)
    assert not (project.path / "pwned").exists()


def test_code_review_with_the_agents_own_answer(host, cli):
    def play(skill, folder):
        agent = yield from at_home(skill, folder)
        yield from agent.prepare()
        cases = yield from agent.reference("cases.md", folder)
        ((role, first, pages, answer_file),) = yield from agent.unanswered()
        context = yield from read_whole(agent.tools, first, pages)
        yield from agent.tools.write(answer_file, answer_to(context))
        command, own = agent.command("agent submit", WAVE=1, ROLE=role), "`(--as parent)`"
        yield from agent.tools.shell(command.replace("--as subagent", found(own, cases)))
        return (yield from agent.do("agent handoff"))

    said, result = host("code-review", play), cli("show", "--format", "json").json
    assert [reviewer["route"] for reviewer in result["reviewers"]] == ["parent"]
    assert result["status"] == "complete" and "not independent" in said


def test_codex_review(host, provider, project):
    project.write("my plan.md", "# Plan\n")
    provider.script = in_turn(APPROVAL)

    def agent(skill, folder):
        beside = Skill(skill.text.replace("${CLAUDE_SKILL_DIR}", str(folder)))
        return (yield from review_a_plan(beside, CodexTools()))

    assert "VERDICT:APPROVED\nCODEX_SESSION:" in host("codex-review", agent)


def test_plan_with_codex(host, provider, project):
    provider.script = in_turn(objection(), APPROVAL)

    def agent(skill, folder):
        tools = CodexTools()
        tools.launcher = shlex.quote(str(folder.parents[1] / found("`(bin/.*?)`", skill.text)))
        return (yield from debate_a_plan(skill, tools, project.path))

    assert "Status: approved" in host("plan-with-codex", agent)
