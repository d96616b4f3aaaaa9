"""Concluding a wave that was planned by hand: its manifest, substitutes and folder."""

import json
import shutil

import pytest

from review_wave.result.integrity import verify
from support.handmade import FOUR, digest
from support.held import MANIFEST, refused

OTHER = "0" * 64
SUBSTITUTE = {"role": "challenger", "axis": "assumptions", "trigger": "no seat", "confidence": 0.5}
SUBSTITUTE |= {"mode": "substituted", "blocking_findings": 0}


def test_a_manifest_by_hand_is_kept_and_copied_into_the_result(held):
    manifest = held.manifest() | {"scope": "an extra field"}
    manifest["passes"][0] |= {"output_path": held.first["output_path"], "attempts": [], "note": 1}
    manifest["passes"][1]["output_path"] = str(held.folder / "out" / held.node["output_path"])
    manifest["app_server_execution"]["plan_path"] = str(held.wave.path)
    result = held.conclude(manifest)
    assert result.status == "complete"
    assert [(p.role, p.confidence) for p in result.metadata.passes] == [(r, 0.9) for r in FOUR[:2]]
    assert json.loads(held.wave.read(MANIFEST)) == manifest


@pytest.mark.parametrize(
    ("part", "change", "said"),
    [
        ("top", {"schema_version": 3}, "schema_version"),
        ("top", {"review_run_id": "another"}, "review_run_id"),
        ("top", {"parent_thread_id": "another"}, "parent_thread_id"),
        ("top", {"review_input_sha256": OTHER}, "review_input_sha256"),
        ("top", {"runtime_execution": {"plan_path": "x"}}, "runtime_execution"),
        ("execution", {"note": "an extra field"}, "note"),
        ("execution", {"plan_path": "../plan.json"}, "not a relative path beneath"),
        ("execution", {"evidence_path": "/evidence.json"}, "not a relative path beneath"),
        ("execution", {"evidence_sha256": OTHER}, "SHA-256"),
        ("pass", {"attempts": [{"number": 1}]}, "attempts"),
        ("pass", {"selected_attempt": 1}, "selected_attempt"),
        ("pass", {"mode": "spawned"}, "mode"),
        ("pass", {"mode": "substituted"}, "not the evidence's reviewers"),
        ("pass", {"role": "challenger"}, "not the evidence's reviewers"),
        ("pass", {"role": FOUR[0]}, "two passes"),
        ("pass", {"role_card_sha256": OTHER}, "another card"),
        ("pass", {"role_card_sha256": None}, "another card"),
        ("pass", {"output_path": f"out/outputs/{FOUR[0]}.json"}, "another output"),
        ("pass", {"output_path": None}, "another output"),
    ],
)
def test_a_claim_of_the_manifest(held, part, change, said):
    manifest = held.manifest()
    parts = {"execution": manifest["app_server_execution"], "pass": manifest["passes"][-1]}
    parts.get(part, manifest).update(change)
    assert said in refused(held.conclude, manifest)
    assert not (held.folder / "result.json").exists()


def test_a_manifest_cannot_accept_a_failed_wave(held):
    held.evidence |= {"status": "failed", "failure_code": "cleanup-unproven"}
    assert held.conclude().status == "failed"
    assert "records a failed wave" in refused(held.conclude, held.manifest())


def test_a_substitute_is_disclosed_and_bound_and_fills_no_seat(held):
    manifest = held.manifest()
    manifest["passes"].append(SUBSTITUTE | {"output_path": "own.md"})
    assert "own.md is missing" in refused(held.conclude, manifest)
    written = held.wave.write("own.md", b"Looks fine.")
    result = held.conclude(manifest)
    assert [reviewer.role for reviewer in result.reviewers] == list(FOUR[:2])
    assert result.bindings["own.md"] == written
    assert any("not independent" in limit for limit in result.limits)


def test_a_substitutes_blocking_finding_withholds_the_pass_until_it_is_recorded(held, cli):
    manifest = held.manifest()
    manifest["passes"].append(SUBSTITUTE | {"blocking_findings": 1})
    result = held.conclude(manifest)
    assert (result.status, result.verdict) == ("incomplete", None)
    found = "--tier", "high", "--title", "Short page", "--cite", "src/pager.py:2: return items[:9]"
    assert cli("add", held.folder, "--role", "challenger", *found, "--why", "One less.").code == 0
    result = verify(held.folder)[1]
    assert (result.status, result.verdict) == ("complete", "major-revision")


def test_what_else_a_folder_by_hand_holds_is_neither_a_fault_nor_lost(held):
    notes = b"My own notes.\n"
    held.wave.write("notes.md", notes)
    held.wave.write("capacity/evidence.json", {"not": "a wave's"})
    held.wave.write("earlier/evidence.json", held.evidence | {"plan_sha256": OTHER, "nodes": 0})
    held.wave.path.rename(held.folder / "second try.json")
    held.wave.write("plan.json", held.wave.plan | {"review_run_id": "abandoned"})
    assert held.conclude().status == held.conclude().status == "complete"
    kept = [path.name for path in held.folder.glob("notes.*.md")]
    assert (kept, held.wave.read(kept[0])) == ([f"notes.{digest(notes)[:8]}.md"], notes)


def test_of_two_completed_attempts_the_earlier_counts_whatever_its_name(held):
    shutil.copytree(held.folder / "out", held.folder / "a")
    held.evidence["began_at_ms"] -= 1
    answer = held.answer()
    answer["assessment"]["rating"] = 5
    held.set_answer(answer)
    assert held.conclude().verdict == "block"
