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
from support.provider import Reply, answer
from support.stories import approving, paid, prepared, with_banner

pytestmark = pytest.mark.npm
OPUS, OUTPUT = "claude-opus-5-6", "StructuredOutput"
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


def strict(raw):
    if not isinstance(number := json.loads(raw).get("n"), int):
        raise Stopped("answer-invalid", "n is no number.")
    return number


def test_no_ordinary_form_of_a_call_or_an_answer_costs_another_response(claude, api):
    steps = [
        output(read={"a": 1}, answer=None),
        event_stream("toolu_1", ("read", {"a": 2})),
        event_stream("toolu_2", (OUTPUT, {"read": {"a": 3}}), more=[(OUTPUT, {"read": {"a": 4}})]),
    ]
    finals = {
        "text": event_stream("", '{"n": 1}'),
        "bare": output(n=1),
        "gateway": event_stream("toolu_3", (OUTPUT, {"answer": {"n": 1}}), "end_turn"),
    }
    api.script = lambda r: [*steps, finals[r.texts()[0]]][len(r.texts("assistant"))]
    each = (task(name, name=name, read=strict, tools=(tool("read", "seen"),)) for name in finals)
    batch = tasks.run(claude, *each)
    assert [batch.answer(n) for n in range(3)] == [1, 1, 1] and len(api.requests) == 12
    assert [json.loads(call.arguments)["a"] for call in batch.outcomes[0].calls] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (event_stream("", "Looks good to me."), "answer-missing"),
        (EMPTY, "answer-missing"),
        (output(answer={"n": "one"}), "answer-invalid"),
        (event_stream("toolu_1", ("Bash", {"command": "true"})), "answer-missing"),
    ],
    ids=["prose", "empty", "shape", "bash"],
)
def test_a_misshapen_response_gets_one_repair_and_no_second(claude, api, reply, code):
    steps = {"mends": [reply, ANSWER], "repeats": [reply] * 3}
    api.script = lambda r: steps["mends" if "mends" in r.texts()[0] else "repeats"].pop(0)
    mends, repeats = tasks.run(claude, *(task(n, name=n, read=strict) for n in steps)).outcomes
    assert (mends.failure, mends.parsed, repeats.failure.code) == (None, 1, code)
    assert mends.usage.input_tokens == repeats.usage.input_tokens == 20
    assert steps["repeats"] or reply is EMPTY  # Claude Code may have asked before we ended it.


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (event_stream("", "No.", "refusal"), "provider-policy"),
        (TOO_LONG, "provider-output-limit"),
        (Reply(ANSWER.body.partition(b"event: content_block_stop")[0]), "provider-stream-cut"),
    ],
    ids=["refusal", "too-long", "cut"],
)
def test_a_response_that_is_cut_short_fails_and_is_not_paid_for_twice(claude, api, reply, code):
    api.script = lambda _: reply
    (outcome,) = tasks.run(claude, task()).outcomes
    assert (outcome.status, outcome.failure.code, outcome.answer) == ("failed", code, None)
    # After this one, Claude Code asks again at once, and its request may leave before we end it.
    is_a_race = reply is TOO_LONG
    assert len(api.requests) <= 1 + is_a_race
    assert outcome.usage.input_tokens == 10


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (error(401, "authentication_error"), "provider-unauthorized"),
        (error(403, "permission_error"), "provider-forbidden"),
        (error(400, "invalid_request_error", "tools.0.input_schema"), "provider-schema-refused"),
        (error(404, "not_found_error"), "provider-unknown-model"),
        (error(429, "rate_limit_error"), "provider-rate-limited"),
        (error(529, "overloaded_error"), "provider-unavailable"),
        (error(400, "invalid_request_error", "prompt is too long"), "provider-context-overflow"),
    ],
    ids=["401", "403", "schema", "404", "429", "529", "400"],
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
    assert claude.offer().usual["sol"][0].startswith("claude-opus")
    assert "from apiKeyHelper" in claude.offer().payer
    assert not tasks.run(claude, task(), ready=lambda: False).failure
    assert not api.requests


@pytest.fixture
def subscribed(api, machine):
    login = {"accessToken": "made-up", "expiresAt": 4e12, "subscriptionType": "max"}
    login["scopes"] = ["user:inference", "user:profile"]
    (machine.home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))


def test_the_account_that_the_preview_names_is_the_one_that_pays(subscribed, api, cli, machine):
    said = cli("prepare", "--host", "claude").unwrapped
    assert "ANTHROPIC_API_KEY, billed by the token, and not by your subscription" in said
    assert paid(cli, "--host", "claude").code == 0
    assert api.requests[0].headers["x-api-key"] == machine.env.pop("ANTHROPIC_API_KEY")
    preview = prepared(cli, "--host", "claude", "--full")
    assert "paid for by your Claude Max subscription" in cli("show", preview["run_dir"]).unwrapped
    machine.env["ANTHROPIC_API_KEY"] = "made-up"
    outcome = cli(*approving(preview))
    assert (outcome.code, len(api.requests)) == (3, 1) and "payer-changed" in outcome.err


def test_a_subscriptions_limit_comes_with_its_reset_time(subscribed, claude, api, machine):
    del machine.env["ANTHROPIC_API_KEY"]
    limit = {"status": "rejected", "reset": "4000000000", "representative-claim": "five_hour"}
    headers = [(f"anthropic-ratelimit-unified-{name}", value) for name, value in limit.items()]
    api.script = lambda _: error(429, "rate_limit_error")._replace(headers=headers)
    assert "resets at 2096-10-0" in tasks.run(claude, task()).outcomes[0].failure.message


def test_a_subscriptions_windows_are_noted(subscribed, claude, api, machine):
    del machine.env["ANTHROPIC_API_KEY"]
    limit = {"status": "allowed", "5h-utilization": "0.82", "5h-reset": str(int(time.time()) + 900)}
    headers = [(f"anthropic-ratelimit-unified-{name}", value) for name, value in limit.items()]
    api.script = lambda _: output(answer={})._replace(headers=headers)
    quotas = tasks.run(claude, task()).outcomes[0].quotas.values()
    assert {(round(q.percent_used), q.resets_at) for q in quotas} == {(82, int(limit["5h-reset"]))}


def test_a_login_that_the_calling_session_withholds_is_named(subscribed, claude, machine):
    del machine.env["ANTHROPIC_API_KEY"]
    machine.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1"}
    with pytest.raises(Stopped, match=r"MANAGED_BY_HOST.*terminal of your own"):
        claude.offer()
    del machine.env["CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST"]
    (machine.home / ".claude/.credentials.json").unlink()
    with pytest.raises(Stopped, match="CLAUDE_CODE_OAUTH_TOKEN"):
        claude.offer()


def test_doctor_tries_a_wrapped_claude_code_in_earnest(api, cli, machine):
    machine.codex.unlink()
    with_banner(machine.bin / "claude")
    api.script = lambda r: (
        output(answer=answer(r, rationale=r.tool_outputs[0]))
        if r.tool_outputs
        else output(look={"read": [{"path": "limits.py"}]})
    )
    assert "ok    claude live review" in cli("doctor", "--live", "--yes").out
