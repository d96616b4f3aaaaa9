"""Each rule of a plan, broken in a plan that was made by hand."""

import json
import os

import pytest

from review_wave.errors import ReviewWaveError
from review_wave.plan.reading import read_plan
from review_wave.records.settings import UserConfig
from review_wave.wave.admission import admit
from support.handmade import FOUR, MAX_CONTEXT, Handmade, collect, listed

OTHER = "0" * 64
METADATA = 256 * 1024
GONE = ...  # Not object(), whose address would give each worker other test ids.


def refusal(wave, save=True):
    """The code with which the plan is refused, or None."""
    if save:
        wave.save()
    try:
        admit(read_plan(wave.path), UserConfig())
    except ReviewWaveError as error:
        return error.code
    return None


def last(wave):
    return wave.plan["nodes"][-1]


def put(record, name, value):
    record[name] = value
    if value is GONE:
        del record[name]


@pytest.mark.parametrize("roles", [FOUR[:1], FOUR, ("cicd-steward", "oss-shepherd")])
def test_one_to_four_roles_are_admitted(plan_for, roles):
    assert refusal(plan_for(roles)) is None


@pytest.mark.parametrize(
    ("roles", "code"),
    [
        ((), "plan-invalid"),
        ((*FOUR, "data-steward"), "plan-invalid"),
        (("challenger", "challenger"), "role-repeated"),
        (("challenger", "security-auditor"), "role-is-advisor"),
        (("solution-architect",), "role-is-advisor"),
    ],
)
def test_a_wrong_roster(plan_for, roles, code):
    assert refusal(plan_for(roles)) == code


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("schema_version", 1, "plan-historical"),
        ("schema_version", 3, "plan-invalid"),
        ("schema_version", 2.0, "plan-invalid"),
        ("consumer_id", "develop", "plan-invalid"),
        ("source_rating_version", GONE, "plan-historical"),
        ("source_rating_version", None, "plan-historical"),
        ("source_rating_version", True, "plan-invalid"),
        ("source_rating_version", 2, "plan-invalid"),
        ("task_sensitivity", "sensitive", "plan-invalid"),
        ("review_run_id", " ", "plan-invalid"),
        ("parent_thread_id", GONE, "plan-invalid"),
        ("review_input_sha256", OTHER, "plan-invalid"),
        ("cwd", ".", "plan-invalid"),
        ("cwd", "/no/such/folder", "plan-invalid"),
        ("source_path", GONE, "plan-invalid"),
        ("source_path", "../source.txt", "path-escape"),
        ("source_path", "\ud800", "path-escape"),
        ("source_path", "contexts", "file-unreadable"),
        ("source_sha256", None, "plan-invalid"),
        ("source_sha256", OTHER, "digest-mismatch"),
        ("diff_path", "source.txt", "digest-mismatch"),
        ("diff_sha256", OTHER, "plan-invalid"),
        ("comment", {"an": "extra field"}, None),
        ("tools", None, None),
    ],
)
def test_a_field_of_the_plan(wave, name, value, code):
    put(wave.plan, name, value)
    assert refusal(wave) == code


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("role_id", "../challenger", "plan-invalid"),
        ("reasoning_effort", "low", "model-not-canonical"),
        ("reasoning_effort", "ultra", "plan-invalid"),
        ("role_card_sha256", OTHER, "digest-mismatch"),
        ("context_sha256", OTHER, "digest-mismatch"),
        ("context_path", "a\0b", "path-escape"),
        ("capacity_receipt", GONE, "receipt-mismatch"),
        ("capacity_receipt", None, "receipt-mismatch"),
        ("model_context_window", 0, "plan-invalid"),
        ("model_context_window", 10**9, "window-unsupported"),
        ("model_context_window", None, None),
        ("project_card", "cards/mine.md", "role-card-invalid"),
        ("note", "an extra field", None),
    ],
)
def test_a_field_of_a_node(wave, name, value, code):
    put(last(wave), name, value)
    assert refusal(wave) == code


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("note", "an extra field", "plan-invalid"),
        ("tokenizer", "o200k_base", "plan-invalid"),
        ("effective_window_percent", 101, "plan-invalid"),
        ("effective_window_percent", 100, None),
        ("context_sha256", OTHER, "receipt-mismatch"),
        ("model", "another-sol", "receipt-mismatch"),
        ("source_path", "diff.patch", "receipt-mismatch"),
        ("source_sha256", OTHER, "receipt-mismatch"),
        ("supported_capacity_tokens", 10**7, "receipt-mismatch"),
        ("default_context_window", 100_000, "receipt-mismatch"),
        ("capacity_evidence_path", "../capacity.json", "path-escape"),
        ("capacity_evidence_sha256", OTHER, "digest-mismatch"),
    ],
)
def test_a_field_of_a_receipt(wave, name, value, code):
    put(last(wave)["capacity_receipt"], name, value)
    assert refusal(wave) == code


def test_a_receipt_needs_every_field_and_positive_integers(wave):
    receipt = last(wave)["capacity_receipt"]
    assert len(receipt) == 13
    for name, value in dict(receipt).items():
        for wrong in (GONE, None, *((0, True, float(value)) if type(value) is int else ())):
            put(receipt, name, wrong)
            assert refusal(wave) == "plan-invalid", (name, wrong)
        receipt[name] = value


def test_input_tokens_are_bytes_and_not_characters(wave):
    node = last(wave)
    node["capacity_receipt"]["input_tokens"] = len(wave.read(node["context_path"]).decode())
    assert refusal(wave) == "receipt-mismatch"


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("schema_version", 2, "capacity-evidence-invalid"),
        ("note", "an extra field", "capacity-evidence-invalid"),
        ("observed_default_context_window", GONE, "capacity-evidence-invalid"),
        ("model", "another-sol", "receipt-mismatch"),
        ("model", "x" * METADATA, "file-too-large"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_field_of_capacity_evidence(wave, name, value, code):
    receipt = last(wave)["capacity_receipt"]
    observed = json.loads(wave.read(where := receipt["capacity_evidence_path"]))
    put(observed, name, value)
    receipt["capacity_evidence_sha256"] = wave.write(where, observed)
    assert refusal(wave) == code


# 95% of 100,001 is 95,000.95, and of 200,019 is 190,018.05.
@pytest.mark.parametrize(
    ("window", "usable"), [(None, 95_000), (200_019, 190_018), (40_000, 38_000)]
)
@pytest.mark.parametrize("reserve", ["instruction_reserve_tokens", "output_reserve_tokens"])
def test_admission_at_its_boundary(wave, window, usable, reserve):
    node = last(wave)
    wave.set_capacity(node, supported=200_019, default=100_001)
    node["model_context_window"], receipt = window, node["capacity_receipt"]
    receipt[reserve] = usable - receipt["input_tokens"] - 16_000
    assert refusal(wave) is None
    receipt[reserve] += 1
    assert refusal(wave) == "capacity-exceeded"


@pytest.mark.parametrize(("window", "default"), [(200_001, 100_000), (None, 200_001)])
def test_the_selected_window_may_not_exceed_the_evidenced_capacity(wave, window, default):
    wave.set_capacity(last(wave), supported=200_000, default=default)
    last(wave)["model_context_window"] = window
    assert refusal(wave) == "window-unsupported"


def test_a_model_of_the_other_family(wave):
    node = last(wave)
    node["model"] = node["capacity_receipt"]["model"] = listed("luna")["slug"]
    wave.set_capacity(node, 200_000, 200_000)
    assert refusal(wave) == "model-not-canonical"


@pytest.mark.parametrize(
    ("compose", "code"),
    [
        (lambda card, source, diff: card + diff + b"between" + source, None),
        (lambda card, source, diff: b"\n" + card + source + diff, "context-invalid"),
        (lambda card, source, diff: card[:-1] + source + diff, "context-invalid"),
        (lambda card, source, diff: source + card + diff, "context-invalid"),
        (lambda card, source, diff: card + b"See source.txt.\n" + diff, "context-invalid"),
        (lambda card, source, diff: card + source[:-1] + diff, "context-invalid"),
        (lambda card, source, diff: card + source + diff[:-1], "context-invalid"),
        (lambda card, source, diff: card + source + diff + b"\xff", "context-invalid"),
        (lambda card, source, diff: card + source + diff + b"\xed\xa0\x80", "context-invalid"),
    ],
)
def test_what_a_context_must_hold(wave, compose, code):
    card = wave.read(f"role-cards/{last(wave)['role_id']}/ROLE.md")
    wave.set_context(last(wave), compose(card, wave.source, wave.diff))
    assert refusal(wave) == code


@pytest.mark.parametrize("place", range(3))
def test_a_secret_anywhere_in_a_context(wave, place):
    card = wave.read(f"role-cards/{last(wave)['role_id']}/ROLE.md")
    parts = [wave.source, wave.diff]
    parts.insert(place, b"token = " + b"gh" + b"p_" + b"aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iL1oR3\n")
    wave.set_context(last(wave), card + b"".join(parts))
    assert refusal(wave) == "context-holds-secret"


@pytest.mark.parametrize(("over", "code"), [(0, None), (1, "file-too-large")])
def test_the_size_of_a_context(plan_for, over, code):
    assert refusal(plan_for(FOUR[:1], MAX_CONTEXT + over)) == code


@pytest.mark.parametrize(("over", "code"), [(0, None), (1, "file-too-large")])
def test_the_size_of_a_plan(wave, over, code):
    wave.write("plan.json", wave.read("plan.json").ljust(METADATA + over))
    assert refusal(wave, save=False) == code


@pytest.mark.parametrize(
    ("size", "code"), [(METADATA, "input-drift"), (METADATA + 1, "file-too-large")]
)
def test_a_card_that_is_not_the_installed_one(wave, size, code):
    node, name = last(wave), f"role-cards/{last(wave)['role_id']}/ROLE.md"
    node["role_card_sha256"] = wave.write(name, card := wave.read(name).ljust(size))
    wave.set_context(node, card + wave.source + wave.diff)
    wave.set_capacity(node, 500_000, 500_000)
    assert refusal(wave) == code


def test_a_role_that_is_not_installed(wave):
    cards = wave.folder / "role-cards"
    (cards / last(wave)["role_id"]).rename(cards / "oracle")
    last(wave)["role_id"] = "oracle"
    assert refusal(wave) == "role-unknown"


def test_every_bound_file_must_be_there_be_regular_and_stay_inside(wave, tmp_path):
    paths = [path for path in wave.folder.rglob("*") if path.is_file()]
    paths = [path for path in paths if path.name not in ("plan.json", "files.txt", "coverage.json")]
    assert len(paths) == 8
    for path in paths:
        outside = path.rename(tmp_path / "outside")
        assert refusal(wave) == "file-unreadable", path
        os.mkfifo(path)
        assert refusal(wave) == "file-unreadable", path
        path.unlink()
        path.symlink_to(outside)
        assert refusal(wave) == "path-escape", path
        outside.replace(path)
    assert refusal(wave) is None


def test_paths_are_relative_even_when_they_lead_inside(wave):
    last(wave)["context_path"] = str(wave.folder / last(wave)["context_path"])
    assert refusal(wave) == "path-escape"


def test_the_runs_diff_patch_is_the_review_input_wherever_diff_path_leads(wave):
    wave.write("frozen/change.diff", wave.diff)
    wave.plan["diff_path"] = "frozen/change.diff"
    assert refusal(wave) is None
    wave.write("diff.patch", wave.diff + b"\n")
    assert refusal(wave) == "digest-mismatch"


@pytest.mark.parametrize(
    ("resave", "code"),
    [
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"), None),
        (lambda text: text.replace(b"{", b'{"schema_version": 1,', 1), "json-invalid"),
        (lambda text: text[:-1], "json-invalid"),
        (lambda text: b"[" + text + b"]", "plan-invalid"),
    ],
)
def test_how_a_plan_is_saved(wave, resave, code):
    wave.write("plan.json", resave(wave.read("plan.json")))
    assert refusal(wave, save=False) == code


@pytest.mark.parametrize("junk", ["\0", "\ud800", "nowhere"])
@pytest.mark.parametrize("name", ["git_dir", "objects"])
def test_tools_without_their_trees(wave, name, junk):
    trees = {"git_dir": str(wave.folder), "objects": ".", "old_tree": OTHER, "new_tree": OTHER}
    wave.plan["tools"] = trees | {"max_calls": 1, "max_bytes": 1, name: junk}
    assert refusal(wave) == "frozen-objects-gone"


@pytest.mark.parametrize(
    ("scope", "code"),
    [
        (["app.py", "lib/a.py"], None),
        (["lib"], "source-scope-not-leaf"),
        (["."], "source-scope-not-leaf"),
    ],
)
def test_the_collectors_scopes(project, tmp_path, scope, code):
    project.write("lib/a.py", "a = 1\n")
    (project.path / "app.py").unlink()
    folder = tmp_path / "wave"
    collect(project.path, "--out", folder)
    collect(project.path, "--snapshot", "--scope-path", *scope, "--out", folder / "source.txt")
    assert refusal(Handmade(folder, project.path)) == code


@pytest.mark.parametrize(
    ("rewrite", "code"),
    [
        (lambda _: b'{"version":1,"scope_paths":[],"records":[]}\n', "source-scope-not-leaf"),
        (lambda old: old.replace(b'["src', b'["more.py","src'), "source-scope-not-leaf"),
        (lambda old: old[: old.rindex(b"2| ")], "snapshot-invalid"),
        (lambda _: b"", "snapshot-invalid"),
    ],
)
def test_a_snapshot_that_is_not_whole(wave, rewrite, code):
    wave.write("source.txt", rewrite(wave.source))
    assert refusal(Handmade(wave.folder, wave.folder)) == code
