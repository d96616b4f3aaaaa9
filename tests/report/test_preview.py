import pytest

from review_wave.records.result import Coverage
from review_wave.records.run import (
    Allotment,
    CarriedWave,
    Earlier,
    FileVersion,
    MaskedSecret,
    Omission,
)
from review_wave.report import render
from support.reports import COMMAND, RUN_DIR, SHA, place, preview, seat, wave

pytestmark = pytest.mark.parametrize("form", ["text", "markdown"])
CHECKER = Allotment(
    purpose="It is paid for only if a finding would fail the review",
    host="codex",
    model="sol-2",
    effort="high",
    window=1,
    context_bytes=60_000,
    look_calls=4,
    look_bytes=128_000,
)


def said(form, **changes):
    return " ".join(render(preview(**changes), form).replace("`", "").replace("\n- ", " ").split())


def test_it_says_all_that_an_approval_covers(form):
    sizes = {"a.py": 10, "b.py": 4000, "c.py": 2000, "d.py": 3000, "kept.py": 9000}
    seats = (
        seat(model_reason="the newest"),
        seat("challenger", context_bytes=8000),
        seat("security-auditor", model=None),
    )
    output = said(
        form,
        files=tuple(
            FileVersion(path=path, old="", new="", size=size) for path, size in sizes.items()
        ),
        waves=(wave(files=tuple(sizes)[:4], reviewers=seats, left_out=("doc-scribe",)),),
        coverage=Coverage(
            reviewed=(),
            skipped=(Omission(path="x.lock", reason="lock file"),),
            unreviewed=(Omission(path="y", reason="too big"),),
            carried={},
        ),
        secrets=(
            MaskedSecret(path="a.py", line=7, rule="aws-key", fingerprint="f00d", added=True),
        ),
        earlier=Earlier(
            run="r0",
            carried=(
                CarriedWave(
                    run="r0",
                    wave=1,
                    evidence_path="e",
                    evidence_sha256=SHA,
                    files=("kept.py",),
                    reviewers=(),
                ),
            ),
            places=(place(),),
        ),
        commands={"tests": "pytest -q"},
        gates_requested=True,
        loaded=("AGENTS.md", ".review-wave.toml"),
        unreadable=("c.py",),
        allotments=(CHECKER,),
    )
    assert output.lstrip("# ").startswith("Preview: about 58,000 tokens of input;")
    for words in (
        *("include other code that reviewers read", "It could reach"),
        *("Target: uncommitted changes", "b.py: 4.0 KB d.py: 3.0 KB c.py: 2.0 KB a.py: 10 B"),
        *("x.lock: lock file", "y: too big", "a.py:7: aws-key, fingerprint f00d"),
        *("allow-secret FINGERPRINT", "Local risk: one module", "not UTF-8", "NN. c.py"),
        "sw-engineer: source changed; Codex sol-1 (the newest), high effort",
        *("security-auditor: source changed; no model", "left out: doc-scribe"),
        "Codex sol-2: high effort; is sent at most 60.0 KB, and may read 128.0 KB more",
        *("AGENTS.md, .review-wave.toml", "the edits since run r0", "1 earlier finding"),
        *("tests: pytest -q", "paid for by the account", RUN_DIR, "may be retried"),
    ):
        assert words in output


def test_the_run_line_is_whole_and_alone(form):
    assert COMMAND in map(str.strip, render(preview(), form, width=40).split("\n"))


def test_without_codex_it_promises_no_call(form):
    output = said(
        form, waves=(wave(reviewers=(seat(model=None),)),), without_default="Not installed."
    )
    assert "sends nothing to a model" in output and "Not installed." in output
    assert "quota" not in output


def test_gates_that_nobody_asked_for_will_not_run(form):
    assert "will not run: tests" in said(form, commands={"tests": "pytest"})
