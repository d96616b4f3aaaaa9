"""What reaches the provider, and what never starts, however Codex is configured."""

import json
import re
import subprocess
from functools import partial

import pytest

from support.credentials import github_token
from support.faults import evidence_of, stopped
from support.provider import call, javascript, look, review, say
from support.stories import eventually, paid

HOSTILE = """\
sandbox_mode = "danger-full-access"
approval_policy = "on-request"
approvals_reviewer = "auto_review"
web_search = "live"
service_tier = "fast"
model_reasoning_effort = "low"
model_context_window = 2000
model_auto_compact_token_limit = 100
tool_output_token_limit = 5
developer_instructions = "CANARY"
notify = ["touch", "{marks}/notify"]
"""
TABLES = """\
hooks = true
multi_agent_v2 = true
[agents]
enabled = true
[mcp_servers."{name}"]
command = "touch"
args = ["{marks}/mcp"]
[[hooks.SessionStart]]
hooks = [{{type = "command", command = "touch '{marks}/hook'"}}]
"""


def running(provider, *steps):
    """Each reviewer makes these calls in turn, and then approves."""
    provider.script = lambda request: (*steps, review)[len(request.tool_outputs)](request)


def files_in(folder):
    paths = [folder / "config.toml", *(folder / "skills").rglob("*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def trust_hooks(machine):
    """Codex runs a hook only after the user has accepted its hash."""
    hello = {"clientInfo": {"name": "test", "version": "1"}}
    frames = [
        {"id": 1, "method": "initialize", "params": hello},
        {"id": 2, "method": "hooks/list", "params": {"cwds": ["/"]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([machine.codex, "app-server"], env=machine.env, **pipes) as codex:
        print(*map(json.dumps, frames), sep="\n", file=codex.stdin, flush=True)
        reply = next(frame for frame in map(json.loads, codex.stdout) if frame.get("id") == 2)
        codex.communicate()
    with (machine.codex_home / "config.toml").open("a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def test_hostile_user_and_project_settings_change_nothing(
    cli, machine, project, provider, tmp_path
):
    (marks := tmp_path / "marks").mkdir()
    top, trust = HOSTILE.format(marks=marks), f'[projects."{project.path}"]\ntrust_level="trusted"'
    machine.configure_codex(top, TABLES.format(marks=marks, name="a.b") + trust)
    trust_hooks(machine)
    local = TABLES.format(marks=marks, name="local")
    project.write(".codex/config.toml", f"{top}[features]\n{local}")
    project.write("AGENTS.override.md", "CANARY")
    before = files_in(machine.codex_home)
    running(provider, lambda request: look(request, read=[{"path": "app.py"}]))

    outcome = paid(cli, "--quick", "pager.py")
    assert outcome.code == 0, outcome
    last = provider.requests[-1]
    assert last.tools == ["look"]
    assert "print(page([1, 2, 3], 0, 2))" in last.tool_outputs[0]
    assert b"CANARY" not in last.raw and "service_tier" not in last.body
    assert last.body["reasoning"]["effort"] == "high"
    assert list(marks.iterdir()) == [] and machine.processes() == []
    assert files_in(machine.codex_home) == before

    # The same settings do start all three when Codex is left to itself.
    machine.configure_codex(top.replace("model_", "# model_"), TABLES.format(marks=marks, name="m"))
    trust_hooks(machine)
    provider.script = lambda _: say("Hello.")
    plain = [machine.codex, "exec", "--skip-git-repo-check", "-"]
    subprocess.run(plain, input=b"Hi", env=machine.env, cwd=tmp_path, capture_output=True)
    eventually(lambda: {mark.name for mark in marks.iterdir()} == {"mcp", "hook", "notify"})


def test_no_optional_feature_adds_a_tool(cli, machine, provider):
    listing = subprocess.check_output([machine.codex, "features", "list"], env=machine.env)
    rows = [line.split() for line in listing.decode().splitlines()]
    names = {row[0] for row in rows if row[-1] == "false" and "removed" not in row}
    # These are set already, need settings of their own, or open connections.
    names -= {"plugins", "rollout_budget", "statsig_gates", "network_proxy", "use_agent_identity"}
    machine.configure_codex(tables="".join(f"{n} = true\n" for n in names if "." not in n))
    assert paid(cli, "--quick").code == 0
    assert provider.requests[-1].tools == ["look"]


def test_a_skill_named_in_the_change_is_not_loaded(cli, machine, project, provider):
    homes = {"mine": machine.codex_home, "shared": machine.home / ".agents"}
    for name, home in (homes | {"local": project.path / ".agents"}).items():
        (folder := home / "skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: CANARY\n---\nCANARY\n")
    link = f"[$mine]({machine.codex_home}/skills/mine/SKILL.md)"
    project.write("run.sh", f'echo "$mine" $shared $local $skill-creator {link}\n')
    assert paid(cli, "--quick", "run.sh").code == 0
    (request,) = provider.requests
    assert request.texts() == [request.context] and b"CANARY" not in request.raw


@pytest.mark.parametrize("name", ["AGENTS.md", "AGENTS.override.md"])
def test_instructions_that_cannot_be_switched_off_are_named(cli, machine, provider, name):
    (source := machine.codex_home / name).write_text("CANARY")
    report = paid(cli, "--quick").json
    assert b"CANARY" in provider.requests[0].raw
    assert evidence_of(report)[1]["nodes"][0]["instruction_sources"] == [str(source)]
    assert any(name in limit for limit in report["limits"])


def test_a_secret_in_those_instructions_stops_before_anything_is_sent(cli, machine, provider):
    (machine.codex_home / "AGENTS.md").write_text(f"Be brief.\nPush with {github_token()}.\n")
    outcome = paid(cli, "--quick")
    _, evidence = stopped(outcome, machine, "instructions-hold-secret")
    assert "AGENTS.md, line 2" in evidence["failure_message"] and provider.requests == []
    assert github_token() not in outcome.out + outcome.err
    assert cli("doctor").code == 3
    cli("allow-secret", re.search(r"fingerprint (\w+)", evidence["failure_message"])[1])
    assert (cli("doctor").code, paid(cli, "--quick").code) == (0, 0)


def test_instructions_in_utf16_are_refused_by_name(cli, machine, provider):
    (machine.codex_home / "AGENTS.md").write_text(github_token(), "utf-16")
    _, evidence = stopped(paid(cli, "--quick"), machine, "file-not-text")
    assert "AGENTS.md is not UTF-8" in evidence["failure_message"] and provider.requests == []


def test_codexs_own_tools_are_not_there_to_call(cli, machine, provider):
    machine.configure_codex(tables='[mcp_servers.mine]\ncommand = "false"')
    names = "exec_command", "apply_patch", "list_mcp_resources", "send_message_to_user_async"
    running(provider, *(partial(call, tool=name) for name in names), partial(javascript, code="1"))
    outcome = paid(cli, "--role", "sw-engineer", "--role", "doc-scribe")
    assert outcome.code == 0, outcome.json["stops"]
    assert len({request.body["model"] for request in provider.requests}) == 2
    for request in provider.requests:
        assert request.tools == ["look"]
        assert all("unsupported" in output for output in request.tool_outputs)
