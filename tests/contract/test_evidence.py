"""Each rule of evidence, broken in the records of one real wave."""

import json
import shutil

import pytest

from review_wave.result.integrity import verify
from support.handmade import FOUR
from support.held import refused

OTHER = "0" * 64


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("schema_version", 2, "schema_version"),
        ("route", "native", "route"),
        ("plan_sha256", OTHER, "another plan"),
        ("consumer_id", "develop", "consumer_id"),
        ("review_run_id", "another", "review_run_id"),
        ("parent_thread_id", "another", "parent_thread_id"),
        ("review_input_sha256", OTHER, "review_input_sha256"),
        ("status", "failed", "evidence-failed"),
        ("status", "running", "status"),
        ("failure_code", "interrupted", "names a failure"),
        ("failure_diagnostic", {"stage": "turn"}, "names a failure"),
        ("cleanup", "unproven", "clean-up"),
        ("capabilities", {}, "capability"),
        ("capabilities", {"apps": False, "mcp_servers": True}, "capability"),
        ("nodes", [], "roles"),
    ],
)
def test_a_field_of_evidence(held, name, value, said):
    held.evidence[name] = value
    assert said in refused(held.validate)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("role_id", FOUR[0], "roles"),
        ("role_card_sha256", OTHER, "role_card_sha256"),
        ("context_path", "source.txt", "context_path"),
        ("context_sha256", OTHER, "context_sha256"),
        ("output_path", None, "output_path"),
        ("output_path", f"./outputs/{FOUR[0]}.json", "its own output_path"),
        ("output_path", "../source.txt", "path-escape"),
        ("output_sha256", OTHER, "digest-mismatch"),
        ("output_sha256", None, "digest-mismatch"),
        ("thread_id", None, "thread_id"),
        ("thread_id", "the-parent", "thread_id"),
        ("turn_id", None, "turn did not complete"),
        ("terminal_status", "interrupted", "turn did not complete"),
        ("failure_code", "answer-empty", "names a failure"),
        ("observed_controls", None, "controls"),
        ("started_at_ms", None, "times"),
        ("finished_at_ms", 1, "times"),
        ("tool_log_path", "tools/gone.json", "file-unreadable"),
    ],
)
def test_a_field_of_a_reviewer(held, name, value, said):
    held.node[name] = value
    assert said in refused(held.validate)


@pytest.mark.parametrize(
    "control",
    [
        {"sandbox": {"type": "workspaceWrite", "networkAccess": False}},
        {"sandbox": {"type": "readOnly", "networkAccess": True}},
        {"approval_policy": "on-request"},
        {"model": "another-sol"},
        {"reasoning_effort": "low"},
    ],
)
def test_a_control_that_was_not_observed(held, control):
    held.node["observed_controls"] |= control
    assert "controls" in refused(held.validate)


def test_two_reviewers_in_one_thread(held):
    held.node["thread_id"] = held.first["thread_id"]
    assert "its own thread_id" in refused(held.validate)


def test_evidence_outside_the_plans_folder(held, tmp_path):
    outside = (held.folder / "out").rename(tmp_path / "outside")
    (held.folder / "out").symlink_to(outside)
    assert "path-escape" in refused(held.validate)


def test_extra_and_null_fields_and_a_cwd_that_is_gone_are_no_fault(held):
    held.wave.plan["cwd"] = "/no/such/folder"
    held.replan()
    held.evidence |= {"host": "another", "failure_code": None, "failure_diagnostic": None}
    held.node |= {"context_delivery": None, "usage": None, "note": 1}
    held.node["observed_controls"]["approvals_reviewer"] = "user"
    assert held.validate()["status"] == "valid"
    assert held.conclude().status == "complete"


@pytest.mark.parametrize(
    ("change", "is_valid"),
    [
        ({}, True),
        (None, False),
        ({"acknowledged": False}, False),
        ({"acknowledged": 1}, False),
        ({"method": "turn/start"}, False),
        ({"context_sha256": OTHER}, False),
        ({"note": "an extra field"}, False),
    ],
)
@pytest.mark.parametrize("version", [1, 2])
def test_a_large_context_needs_its_exact_delivery(held, change, is_valid, version):
    planned = held.wave.plan["nodes"][-1]
    held.wave.set_context(planned, held.wave.read(planned["context_path"]).ljust(1_100_000))
    held.wave.set_capacity(planned, 2_000_000, 2_000_000)
    held.wave.plan["schema_version"] = version
    held.replan()
    held.node["context_sha256"] = bound = planned["context_sha256"]
    if change is not None:
        delivery = {"method": "thread/inject_items", "context_sha256": bound, "acknowledged": True}
        held.node["context_delivery"] = delivery | change
    if is_valid:
        assert held.validate()["status"] == "valid"
    else:
        assert "context_delivery" in refused(held.validate)


FINDING = {"signature": "s", "tier": "low", "structural": False, "disposition": "open"}
FINDING["evidence"] = ["src/pager.py:2: return items[:9]"]


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("answer", {"summary": "extra"}),
        ("answer", {"findings": None}),
        ("answer", {"assessment": {"rating": 1, "rationale": "The historical shape."}}),
        ("assessment", {"confidence": 1}),
        ("assessment", {"source_rating_version": 2}),
        *(("assessment", {"rating": rating}) for rating in (0, 6, "1", 1.0, True)),
        ("assessment", {"verification_readiness": "partial"}),
        ("assessment", {"rationale": " \n"}),
        ("finding", {"line": 2}),
        ("finding", {"signature": ""}),
        ("finding", {"tier": "major"}),
        ("finding", {"structural": 0}),
        ("finding", {"disposition": "fixed"}),
        ("finding", {"evidence": []}),
        ("finding", {"evidence": ["Why.", " "]}),
    ],
)
def test_a_stored_answer_is_held_to_the_output_contract(held, part, change):
    answer = held.answer() | {"findings": [finding := dict(FINDING)]}
    {"answer": answer, "assessment": answer["assessment"], "finding": finding}[part].update(change)
    held.set_answer(answer)
    assert "answer-invalid" in refused(held.validate)


def test_the_size_and_digests_of_a_stored_answer(held):
    answer = held.answer()
    held.set_answer(json.dumps(answer).encode().ljust(128 * 1024))
    assert held.validate()["status"] == "valid"
    held.set_answer(json.dumps(answer).encode().ljust(128 * 1024 + 1))
    assert "too-large" in refused(held.validate)
    held.set_answer(answer | {"source_sha256": OTHER})
    assert "answer-wrong-digests" in refused(held.validate)


@pytest.mark.parametrize(
    ("span", "mode"),
    [
        ((19, 30), "parallel"),
        ((20, 30), "independent-spawned"),
        ((15, 15), "independent-spawned"),
    ],
)
def test_parallel_is_claimed_only_for_overlap(held, span, mode):
    for node, (start, end) in ((held.first, (10, 20)), (held.node, span)):
        node |= {"started_at_ms": start, "finished_at_ms": end}
    assert held.validate()["execution_mode"] == mode
    said = held.conclude().metadata
    assert (said.execution_mode, said.write_parallel_eligible) == (mode, False)
    assert said.execution_evidence_level == "app-server-parent-observed"


@pytest.mark.parametrize(
    ("rating", "readiness", "outcome"),
    [
        (1, "blocked", ("incomplete", None, "blocked")),
        (1, "incomplete", ("incomplete", None, "incomplete")),
        (None, "blocked", ("incomplete", None, "blocked")),
        (None, "complete", ("incomplete", None, "incomplete")),
        (4, "complete", ("complete", "insufficient", "complete")),
        (5, "incomplete", ("incomplete", "block", "incomplete")),
    ],
)
def test_an_approving_reviewer_improves_nothing_of_another(held, rating, readiness, outcome):
    answer = held.answer()
    answer["assessment"] |= {"rating": rating, "verification_readiness": readiness}
    held.set_answer(answer)
    assert held.validate()["readiness"] == {FOUR[0]: "complete", FOUR[1]: readiness}
    result = held.conclude()
    assert (result.status, result.verdict, result.readiness) == outcome


def test_an_answer_with_a_lone_surrogate_is_concluded(held):
    odd = FINDING | {"signature": "\ud800", "evidence": ["\ud800\0.py:1: \udfff", "Why: \ud800"]}
    held.set_answer(held.answer() | {"findings": [odd]})
    assert held.conclude() == verify(held.folder)[1]


def test_a_plan_from_before_the_rating_marker_keeps_its_own_contract(held):
    del held.wave.plan["source_rating_version"]
    held.replan()
    assert "answer-invalid" in refused(held.validate)
    answer = held.answer() | {"assessment": {"rating": 4, "rationale": "On the old scale."}}
    for node in held.evidence["nodes"]:
        held.set_answer(answer, node)
    summary = held.validate()
    assert (summary["historical"], set(summary["ratings"].values())) == (True, {4})
    assert "insufficient" not in json.dumps(summary).lower()
    assert "plan-historical" in refused(held.conclude, held.manifest())
    assert not (held.folder / "result.json").exists()


def test_a_schema_1_plan_is_read_without_source_receipts_or_cards(held):
    plan = held.wave.plan
    for name in (
        "source_rating_version",
        "source_path",
        "source_sha256",
        "diff_path",
        "diff_sha256",
    ):
        del plan[name]
    plan["schema_version"] = 1
    for planned, node in zip(plan["nodes"], held.evidence["nodes"], strict=True):
        del planned["capacity_receipt"]
        held.set_answer(b"## Findings\nNone.\n", node)
    shutil.rmtree(held.folder / "role-cards")
    held.replan()
    assert held.validate()["historical"] is True
    assert "plan-historical" in refused(held.conclude)
    held.wave.write(plan["nodes"][0]["context_path"], b"changed")
    assert "digest-mismatch" in refused(held.validate)
