"""Watching in the real Claude Code: the skill, the hook at a turn's end, an update and removal."""

import json
import subprocess

from support.hosts import HOSTED, Skill, program, publish, succeed
from support.playing import ClaudeTools, finds_then
from support.stories import FIXED, eventually, returns_earlier

pytestmark = HOSTED


def test_one_prompt_turns_it_on_and_a_finding_wakes_the_agent(claude, project, provider, machine):
    provider.script = finds_then(returns_earlier("verified-fixed"))

    def turns_it_on(conversation):
        skill = Skill(conversation.prompt)
        assert "tokens a day" in (
            yield from ClaudeTools.shell(skill.command("--preview", OPTIONS=""))
        )
        assert "is on" in (yield from ClaudeTools.shell(skill.command("--yes", OPTIONS="")))

    def is_woken(conversation):
        assert "<findings>" in conversation.prompt and "a page is one short" in conversation.prompt
        yield from ClaudeTools.read(project.path / "pager.py")
        yield from ClaudeTools.write(project.path / "pager.py", FIXED)

    allowed = ("--allowedTools", "Bash", "Write")
    claude.turn(
        "/review-wave:watch", turns_it_on, is_woken, allows=bool, options=allowed, wakings=1
    )
    assert claude.asked == ["review-wave watch on --yes"]
    eventually(lambda: not machine.processes())
    assert machine.run("status", "--line", cwd=project.path).out == "passes\n"
    # The turn that the hook caused counted as part of the same prompt.
    assert json.loads((project.path / ".git/review-wave/told.json").read_text())["wakings"] == 1


def test_codex_loads_none_of_the_hooks(in_codex, installer, project):
    """It would ask every user to trust them, and then make each turn wait for its review."""
    hello = {
        "clientInfo": {"name": "test", "version": "1"},
        "capabilities": {"experimentalApi": True},
    }
    argv, pipe = [program("codex"), "--enable", "plugins", "app-server"], subprocess.PIPE
    with subprocess.Popen(argv, env=installer.env, stdin=pipe, stdout=pipe, text=True) as codex:
        for method, params in (
            ("initialize", hello),
            ("hooks/list", {"cwds": [str(project.path)]}),
        ):
            print(
                json.dumps({"id": method, "method": method, "params": params}),
                file=codex.stdin,
                flush=True,
            )
            reply = next(f for f in map(json.loads, codex.stdout) if f.get("id") == method)
        codex.kill()
    assert [(each["hooks"], each["warnings"]) for each in reply["result"]["data"]] == [([], [])]


def test_the_git_hook_follows_an_update_and_ends_with_the_plugin(
    in_claude, user_env, project, tmp_path, machine
):
    source, url = publish(tmp_path / "source"), "https://127.0.0.1/source.git"
    (machine.home / ".gitconfig").write_text(f'[url "{source.path.as_uri()}"]\ninsteadOf = {url}\n')
    env = user_env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def plugin(*words):
        succeed(program("claude"), "plugin", *words, env=env)

    def started():
        (log := tmp_path / "started").write_text("")
        subprocess.run(["sh", ".git/hooks/post-commit"], cwd=project.path, env=env)
        eventually(lambda: not machine.processes())
        return set(log.read_text().splitlines())

    plugin("marketplace", "add", url)
    plugin("install", "review-wave@review-wave")
    (root,) = machine.home.glob(".claude/plugins/cache/review-wave/review-wave/*")
    succeed(root / "bin/review-wave", "watch", "on", "--yes", env=env, cwd=project.path)
    manifest = json.loads((source.path / ".claude-plugin/plugin.json").read_text())
    source.write(".claude-plugin/plugin.json", json.dumps(manifest | {"version": "99.0.0"}))
    source.write("bin/review-wave", f"#!/bin/sh\necho \"$*\" >>'{tmp_path}/started'\n")
    source.commit()
    plugin("marketplace", "update", "review-wave")
    plugin("update", "review-wave@review-wave")
    assert started() == {f"watch trigger --commit {project.git('rev-parse', 'HEAD')}"}
    plugin("uninstall", "review-wave@review-wave")
    assert started() == set() and not (project.path / ".git/review-wave/runs").exists()
