"""Codex misbehaves: the real one, with a proxy that alters what it says."""

import json
import threading

import pytest

from support.faults import TWO, kept_outputs, roles, stopped, stored
from support.machine import Outcome
from support.provider import look, review
from support.proxy import event, interpose
from support.stories import eventually, module, paid, prepared

TURN_STARTED = '"method":"turn/started"'
COMMAND = {"type": "commandExecution", "id": "1", "command": "PAYLOAD"}
APPROVAL = event("item/commandExecution/requestApproval", command="PAYLOAD") | {"id": 0}
REJECTED = "app-server-event-rejected"


def after_start(*frames):
    return {"when": TURN_STARTED, "add": frames}


def altered(old, new):
    return {"when": old, "replace": [old, new]}


@pytest.fixture
def release():
    over = threading.Event()
    yield over
    over.set()


@pytest.mark.parametrize(
    ("rule", "code", "diagnosis"),
    [
        (after_start(APPROVAL), REJECTED, ("server-request", "unrecognized")),
        (after_start(event("PAYLOAD/new")), REJECTED, ("method-not-allowlisted", "unrecognized")),
        (
            after_start(event("item/started", item=COMMAND)),
            REJECTED,
            ("unsafe-item", "item/started"),
        ),
        (
            after_start(event("turn/plan/updated", threadId="PAYLOAD", plan=[])),
            REJECTED,
            ("foreign-thread", "turn/plan/updated"),
        ),
        (after_start('{"method": "PAYLOAD'), "app-server-frame-invalid", None),
        ({"when": TURN_STARTED, "then": "endless"}, "app-server-frame-too-large", None),
        ({"when": TURN_STARTED, "then": "die"}, "app-server-exited", None),
    ],
    ids=["approval", "unknown", "unsafe", "foreign", "broken", "endless", "death"],
)
def test_a_breach_stops_everyone_at_once(cli, machine, provider, release, rule, code, diagnosis):
    provider.script = lambda request: release.wait(120) and review(request)
    called = interpose(machine, rule)
    outcome = paid(cli, *roles(TWO))
    if rule.get("then") == "die":  # The proxy's own orphan leaves once it sees its input close.
        eventually(lambda: not machine.processes())
    _, evidence = stopped(outcome, machine, code)
    assert evidence["turn_dispatch"]["attempted"] == 2 >= called().count("turn/start")
    assert "reply" not in called() and called().count("initialize") == 1
    assert b"PAYLOAD" not in stored(outcome.json) and "PAYLOAD" not in outcome.out + outcome.err
    if diagnosis:
        diagnostic = evidence["failure_diagnostic"]
        assert diagnostic.keys() == {"stage", "reason", "method_category", "recovery"}
        assert (diagnostic["reason"], diagnostic["method_category"]) == diagnosis


@pytest.mark.parametrize(
    ("old", "new", "control"),
    [
        ('"approvalPolicy":"never"', '"approvalPolicy":"on-request"', "approval policy"),
        ('"features.shell_tool":false', '"features.shell_tool":true', "features.shell_tool"),
        ('"environments":[],"dynamicTools"', '"dynamicTools"', "no environment"),
        ('"networkAccess":false', '"networkAccess":true', "no network"),
    ],
)
def test_a_control_that_did_not_take_costs_nothing(cli, machine, provider, old, new, control):
    called = interpose(machine, altered(old, new))
    _, evidence = stopped(paid(cli, "--quick"), machine, "control-not-applied")
    assert control in evidence["failure_message"] and evidence["capabilities"] == {}
    assert evidence["turn_dispatch"] == {"attempted": 0, "acknowledged": 0}
    assert "turn/start" not in called() and provider.requests == []


@pytest.mark.parametrize(("policy", "status"), [("on-request", 3), ("never", 0)])
def test_managed_settings_that_forbid_never_are_named_unpaid(cli, machine, policy, status):
    managed = json.dumps({"allowedApprovalPolicies": [policy]})
    called = interpose(machine, altered('"requirements":null', f'"requirements":{managed}'))
    outcome = paid(cli, "--quick")
    assert outcome.code == status
    if status:
        _, evidence = stopped(outcome, machine, "control-forbidden")
        assert "`never`" in evidence["failure_message"] and "thread/start" not in called()


def test_a_rejected_request_leaves_only_a_safe_diagnostic(cli, machine):
    interpose(machine, altered('"outputSchema":', '"effort":["PAYLOAD"],"outputSchema":'))
    outcome = paid(cli, "--quick")
    _, evidence = stopped(outcome, machine, "app-server-rpc-rejected")
    expected = {"stage": "rpc-response", "method_category": "turn/start", "rpc_code": -32600}
    assert expected.items() < evidence["failure_diagnostic"].items()
    assert evidence["turn_dispatch"] == {"attempted": 1, "acknowledged": 0}
    assert b"PAYLOAD" not in stored(outcome.json)


@pytest.mark.parametrize(
    ("rule", "code"),
    [
        ({"when": '"method":"thread/start"', "then": "drop"}, "app-server-stalled"),
        ({"when": '"method":"mcpServerStatus/list"', "then": "deafen"}, "app-server-not-reading"),
    ],
)
def test_a_stuck_host_meets_the_deadline(cli, machine, project, rule, code):
    project.write("large.py", module("large", 1200))  # More than a pipe holds.
    interpose(machine, rule)
    stopped(paid(cli, "--quick", "--timeout", "6"), machine, code)


def test_a_breach_keeps_what_was_complete(machine, project, provider, tmp_path):
    gate = tmp_path / "gate"

    def script(request):
        if request.role == TWO[0] or request.tool_outputs:
            return review(request)
        eventually(lambda: kept_outputs(project))
        gate.touch()
        return look(request)

    provider.script = script
    interpose(machine, {"when": '"item/started"', "after": str(gate), "add": [APPROVAL]})
    outcome = machine.run("review", "--yes", "--format", "json", *roles(TWO), cwd=project.path)
    folder, evidence = stopped(outcome, machine, REJECTED)
    assert [node.get("terminal_status") for node in evidence["nodes"]] == ["completed", None]
    assert json.loads((folder / evidence["nodes"][0]["output_path"]).read_text())["findings"] == []


def test_a_tool_answer_that_codex_drops_fails_the_reviewer(cli, machine, provider):
    provider.script = lambda request: review(request) if request.tool_outputs else look(request)
    interpose(machine, altered('"success":true,"contentItems"', '"contentItems"'))
    stopped(paid(cli, "--quick"), machine, "tool-answer-lost")


def test_a_breach_after_the_last_answer_still_counts(cli, machine):
    interpose(machine, {"when": '"method":"turn/completed"', "add": [event("hook/started")]})
    _, evidence = stopped(paid(cli, "--quick"), machine, REJECTED)
    assert evidence["failure_diagnostic"]["method_category"] == "hook/started"
    assert evidence["nodes"][0]["output_path"]


def test_harmless_events_pass_and_are_not_kept(cli, machine):
    plan = {"type": "plan", "id": "p", "text": "PAYLOAD"}
    account = {"method": "account/updated", "params": {"planType": "PAYLOAD"}}
    harmless = after_start(
        event("turn/plan/updated", plan=[{"step": "PAYLOAD", "status": "pending"}]),
        event("item/started", item=plan),
        event("item/plan/delta", itemId="p", delta="PAYLOAD"),
        event("item/completed", item=plan),
        event("warning", message="PAYLOAD"),
        event("model/verification", verifications=["PAYLOAD"]),
        event("turn/moderationMetadata", metadata="PAYLOAD"),
        account,
    )
    interpose(machine, harmless, {"when": '"method":"turn/completed"', "add": [account]})
    outcome = paid(cli, "--quick")
    assert outcome.code == 0 and b"PAYLOAD" not in stored(outcome.json)


def test_a_backend_that_cannot_describe_the_account_does_not_stop_the_wave(cli, machine):
    interpose(machine, altered('"account/read","params":{}', '"account/read","params":1'))
    assert paid(cli, "--quick").code == 0


def test_a_codex_that_loses_the_race_for_its_database_is_started_again(cli, machine, provider):
    real, lost = machine.codex.resolve(), machine.bin / "lost"
    machine.codex.unlink()
    machine.codex.write_text(
        f'#!/bin/sh\n[ "$1" = app-server ] && mkdir "{lost}" && exit 1\nexec "{real}" "$@"\n'
    )
    machine.codex.chmod(0o755)
    assert paid(cli, "--quick").code == 0
    assert lost.exists() and len(provider.requests) == 1


def test_the_adapter_script_prints_the_diagnostic_and_exits_2(cli, machine, project):
    (plan,) = prepared(cli, "--quick")["plans"]
    interpose(machine, after_start(event("hook/started", run="PAYLOAD")))
    arguments = "--plan", plan, "--out", plan.removesuffix("plan.json") + "out"
    outcome = Outcome(machine.start(*arguments, script="local_reviewer_wave.py", cwd=project.path))
    assert (outcome.code, outcome.json["code"]) == (2, REJECTED)
    assert outcome.json["failure_diagnostic"]["method_category"] == "hook/started"
    assert "PAYLOAD" not in outcome.out + outcome.err and machine.processes() == []
