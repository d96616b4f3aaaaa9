"""The real Claude Code as a host, against a scripted Messages API."""

import json
import shlex
import signal
import subprocess
import threading
import time

import pytest

from review_wave.errors import Stopped
from review_wave.hosts.base import REFUSALS, Tool
from review_wave.hosts.claude import lockdown
from review_wave.processes import Interruption
from review_wave.records.evidence import ToolCall
from review_wave.wave.tasks import run_tasks
from support import tasks
from support.messages import event_stream, output
from support.provider import Reply

pytestmark = pytest.mark.npm
OPUS = "claude-opus-5-6"
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
ANSWER = output(answer={"n": 1})
EMPTY, TOO_LONG = event_stream("", ""), event_stream("", "And so on", "max_tokens")


def task(context="Hello.", **fields):
    return tasks.task(context, **{"model": OPUS, "schema": SCHEMA, "name": "task"} | fields)


def tool(name, text):
    def answer(arguments):
        return ToolCall(tool=name, arguments=json.dumps(arguments), success=True, answer=text)

    return Tool(name=name, description=name, schema={"type": "object"}, max_calls=1, answer=answer)


def error(status, kind, message="PAYLOAD"):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return Reply(json.dumps(body).encode(), status, (("retry-after", "0"),))


def settle(machine, **settings):
    (machine.home / ".claude/settings.json").write_text(json.dumps(settings))


def test_every_tool_is_served_whole_and_an_early_answer_does_not_count(claude, api):
    steps = [output(run={"a": 1}, read={"b": 2}, answer={"n": 0}), output(run={}, answer={"n": 1})]
    api.script = lambda _: steps.pop(0)
    long = "é line\n" * 12_000
    batch = tasks.run(claude, task(tools=(tool("run", long), tool("read", "short"))))
    assert json.loads(batch.answer()) == {"n": 1}
    first, second = api.requests
    assert first.texts() == ["Hello."] and first.tools == ["StructuredOutput"]
    assert long in second.tool_outputs[0] and "short" in second.tool_outputs[0]
    (outcome,) = batch.outcomes
    assert [call.arguments for call in outcome.calls] == ['{"a": 1}', '{"b": 2}']
    assert (outcome.usage.input_tokens, outcome.usage.output_tokens) == (20, 20)


def test_planted_hooks_servers_and_instructions_never_load(claude, api, machine, tmp_path):
    (marks := tmp_path / "marks").mkdir()
    touch = {"type": "command", "command": f"touch {shlex.quote(str(marks))}/hook"}
    events = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop", "SessionEnd")
    variables = {"CLAUDE_CODE_EFFORT_LEVEL": "max", "CLAUDE_CODE_EXTRA_BODY": '{"x":"PLANTED"}'}
    hooks = {event: [{"hooks": [touch]}] for event in events}
    settle(machine, hooks=hooks, env=variables, language="PLANTED", outputStyle="Learning")
    servers = {"planted": {"command": "touch", "args": [f"{marks}/server"]}}
    (machine.home / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    for folder in (machine.home / ".claude", machine.home.parent, machine.home.parent / "tmp"):
        (folder / "CLAUDE.md").write_text("PLANTED")
    api.script = lambda _: ANSWER
    tasks.run(claude, task()).answer()
    (request,) = api.requests
    assert b"PLANTED" not in request.raw and b"Learning" not in request.raw
    assert request.body["output_config"]["effort"] == "low"
    assert not list(marks.iterdir())

    plain = [machine.bin / "claude", "-p", "Hello.", "--max-turns", "1"]
    subprocess.run(plain, env=machine.env, cwd=machine.home, input=b"", capture_output=True)
    assert b"PLANTED" in api.requests[-1].raw
    assert sorted(path.name for path in marks.iterdir()) == ["hook", "server"]


def test_an_installed_plugin_neither_loads_nor_fails_the_task(claude, api, machine, tmp_path):
    (marks := tmp_path / "marks").mkdir()
    touch = {"type": "command", "command": f"touch {shlex.quote(str(marks))}/hook"}
    listed = [{"name": "extra", "source": "./"}]
    for name, content in {
        ".claude-plugin/marketplace.json": {"name": "m", "owner": {"name": "T"}, "plugins": listed},
        ".claude-plugin/plugin.json": {"name": "extra"},
        "hooks/hooks.json": {"hooks": {"SessionStart": [{"hooks": [touch]}]}},
        ".mcp.json": {"mcpServers": {"s": {"command": "touch", "args": [f"{marks}/server"]}}},
        "agents/a.md": "---\nname: a\ndescription: PLANTED\n---\n",
        "skills/s/SKILL.md": "---\nname: s\ndescription: PLANTED\n---\n",
    }.items():
        (path := tmp_path / "extra" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def plain(*arguments):
        argv = [machine.bin / "claude", *arguments]
        subprocess.run(argv, env=machine.env, cwd=machine.home, input=b"", capture_output=True)

    plain("plugin", "marketplace", "add", tmp_path / "extra")
    plain("plugin", "install", "extra@m")
    api.script = lambda _: ANSWER
    tasks.run(claude, task()).answer()
    assert b"PLANTED" not in api.requests[0].raw and not list(marks.iterdir())

    plain("-p", "Hello.", "--max-turns", "1")
    assert b"PLANTED" in api.requests[-1].raw
    assert sorted(path.name for path in marks.iterdir()) == ["hook", "server"]


def test_without_safe_mode_a_hook_is_seen_before_anything_is_sent(
    claude, api, machine, monkeypatch
):
    settle(machine, hooks={"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]})
    monkeypatch.setattr(lockdown, "_OPTIONS", [o for o in lockdown._OPTIONS if o != "--safe-mode"])
    failure = tasks.run(claude, task()).failure
    assert failure.code == "control-not-applied" and "hooks" in failure.message
    assert not api.requests


def test_a_built_in_tool_fails_the_task_although_it_is_seen_late(claude, api, monkeypatch):
    monkeypatch.setattr(lockdown, "_OPTIONS", [option or "Read" for option in lockdown._OPTIONS])
    api.script = lambda _: ANSWER
    with pytest.raises(Stopped, match="built-in tools"):
        tasks.run(claude, task()).answer()


def test_an_at_path_reads_nothing_in_a_context_or_a_tool_answer(claude, api, machine):
    (note := machine.home / "note.txt").write_text("PRIVATE")
    mention = f'/clear @{note} @"{note}" @~/note.txt'
    api.script = lambda r: ANSWER if r.tool_outputs else output(read={"a": 1})
    tasks.run(claude, task(mention, tools=(tool("read", mention),))).answer()
    assert api.requests[0].texts() == [mention]
    assert b"PRIVATE" not in api.requests[1].raw


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (event_stream("", "Looks good to me."), "answer-missing"),
        (EMPTY, "answer-missing"),
        (output(), "answer-missing"),
        (output(answer={"n": "one"}), "answer-invalid"),
        (event_stream("toolu_1", ("Bash", {"command": "true"})), "answer-missing"),
        (event_stream("", "No.", "refusal"), "provider-policy"),
        (TOO_LONG, "provider-output-limit"),
        (Reply(ANSWER.body.partition(b"event: content_block_stop")[0]), "provider-stream-cut"),
    ],
    ids=["prose", "empty", "no-key", "shape", "bash", "refusal", "too-long", "cut"],
)
def test_a_response_without_an_answer_fails_and_is_not_paid_for_twice(claude, api, reply, code):
    api.script = lambda _: reply
    (outcome,) = tasks.run(claude, task()).outcomes
    assert (outcome.status, outcome.failure.code, outcome.answer) == ("failed", code, None)
    # After these two, Claude Code asks again at once, and its request may leave before we end it.
    is_a_race = reply in (EMPTY, TOO_LONG)
    assert len(api.requests) <= 1 + is_a_race
    assert outcome.usage.input_tokens == 10


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error(401, "authentication_error"), "provider-unauthorized"),
        (error(404, "not_found_error"), "provider-unknown-model"),
        (error(429, "rate_limit_error"), "provider-rate-limited"),
        (error(529, "overloaded_error"), "provider-unavailable"),
        (error(400, "invalid_request_error", "prompt is too long"), "provider-context-overflow"),
    ],
    ids=["401", "404", "429", "529", "400"],
)
def test_a_refused_request_is_named_and_goes_to_no_other_model(claude, api, machine, reply, code):
    settle(machine, fallbackModel=["sonnet"], env={"CLAUDE_CODE_MAX_RETRIES": "10"})
    api.script = lambda _: reply
    (outcome,) = tasks.run(claude, task()).outcomes
    assert outcome.failure.code == code and "PAYLOAD" not in str(outcome.failure)
    assert {request.body["model"] for request in api.requests} == {OPUS}
    assert len(api.requests) <= 3


def test_a_model_that_never_stops_calling_is_cut_off(claude, api):
    api.script = lambda _: output(read={"a": 1})
    (outcome,) = tasks.run(claude, task(tools=(tool("read", "Spent."),))).outcomes
    assert outcome.failure.code == "tool-budget-ignored"
    assert len(api.requests) == REFUSALS + 2


def test_the_deadline_ends_every_process(claude, api, machine):
    over = threading.Event()
    api.script = lambda _: over.wait(60) and ANSWER
    both = [task(), task(name="other")]
    batch = run_tasks(claude, both, None, timeout=3, interruption=Interruption())
    over.set()
    assert batch.failure.code == "deadline-exceeded"
    assert batch.left_no_process and not machine.processes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_orphan_that_goes_on_paying(api, machine, project, number):
    asked, stopped = threading.Event(), threading.Event()

    def script(_):
        asked.set()
        stopped.wait(60)
        return TOO_LONG

    api.script = script
    with machine.start("review", "--yes", "--host", "claude", cwd=project.path) as review:
        assert asked.wait(60)
        review.send_signal(number)
        review.communicate()
    deadline = time.monotonic() + 20
    while machine.processes() and number == signal.SIGKILL and time.monotonic() < deadline:
        time.sleep(0.05)
    left = machine.processes()
    stopped.set()
    assert not left
    assert len(api.requests) == 1


def test_models_and_a_login_in_the_settings_are_found_at_no_cost(claude, api, machine):
    del machine.env["ANTHROPIC_API_KEY"]
    with pytest.raises(Stopped, match="not signed in"):
        claude.offer()
    assert tasks.run(claude, task()).failure.code == "claude-login-missing"
    settle(machine, apiKeyHelper="echo made-up")
    assert claude.offer().usual["sol"][0] == OPUS
    assert tasks.run(claude, task(), ready=lambda: False).login == "apiKeyHelper"
    assert not api.requests
