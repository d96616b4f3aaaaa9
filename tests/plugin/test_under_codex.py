"""All three skills with the real Codex as their host, where nothing is substituted."""

import json
import shlex
from pathlib import Path

import pytest

from support.hosts import HOSTED, Skill, fill, program, succeed
from support.plans import APPROVAL, in_turn, objection, tool_call
from support.playing import (
    HOSTILE,
    Parent,
    answer_to,
    debate_a_plan,
    found,
    read_whole,
    review_a_plan,
)
from support.provider import say
from support.stories import OFF_BY_ONE, finds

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


def test_code_review(host, provider, cli):
    provider.script = finds(OFF_BY_ONE)

    def agent(skill, folder):
        parent = Parent(skill, tools := CodexTools())
        assert "not found" in (yield from parent.do("agent prepare", OPTIONS=""))
        advice = yield from tools.read(folder / found(r"\]\((\S*hosts.md)\)", skill.text))
        tools.launcher = fill(Skill(advice).block("bash", "ROOT"), ROOT=folder.parents[1])
        yield from parent.prepare("--role security-auditor")
        yield from parent.do("--approve")
        yield from parent.do("agent wait")
        ((role, first, pages, answer_file),) = yield from parent.seats()
        yield from tools.write(answer_file, answer_to((yield from read_whole(tools, first, pages))))
        command = skill.command("agent submit", **parent.values, WAVE=1, ROLE=role)
        yield from tools.shell(command.replace("--as subagent", found("`(--as parent)`", advice)))
        bug = cli("show", "--format", "json").json["findings"][0]["id"]
        yield from parent.record('"decisions"', finding=bug, why=HOSTILE)
        return (yield from parent.do("agent handoff"))

    said, result = host("code-review", agent), cli("show", "--format", "json").json
    assert [reviewer["route"] for reviewer in result["reviewers"]] == ["app-server", "parent"]
    assert result["findings"][0]["decision"]["why"] == HOSTILE
    assert result["status"] == "complete" and result["run_id"] in said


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
