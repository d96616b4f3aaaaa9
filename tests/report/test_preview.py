import pytest

from review_wave.records.result import Coverage
from review_wave.records.run import CarriedWave, Earlier, FileVersion, MaskedSecret, Omission
from review_wave.report import render
from support.reports import COMMAND, RUN_DIR, SHA, finding, preview, seat, wave

pytestmark = pytest.mark.parametrize("form", ["text", "markdown"])


def said(form, **changes):
    return " ".join(render(preview(**changes), form).replace("`", "").replace("\n- ", " ").split())


def test_it_says_all_that_an_approval_covers(form):
    sizes = {"a.py": 10, "b.py": 4000, "c.py": 2000, "d.py": 3000, "kept.py": 9000}
    seats = (seat(), seat("challenger", context_bytes=8000), seat("security-auditor", model=None))
    output = said(
        form,
        files=tuple(
            FileVersion(path=path, old="", new="", size=size) for path, size in sizes.items()
        ),
        waves=(wave(files=tuple(sizes)[:4], seats=seats, left_out=("doc-scribe",)),),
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
            findings=(finding(),),
        ),
        commands={"tests": "pytest -q"},
        gates_requested=True,
    )
    for words in (
        *("Target: uncommitted changes", "4 files a.py b.py c.py d.py", "x.lock: lock file"),
        *("y: too big", "a.py:7: aws-key, fingerprint f00d", "allow-secret FINGERPRINT"),
        *("local risk: one module", "challenger: sol-1, high effort; source changed"),
        *("security-auditor: not through Codex", "left out: doc-scribe"),
        "20.0 KB across 2 reviewers. Largest files: b.py: 4.0 KB d.py: 3.0 KB c.py: 2.0 KB",
        *("kept.py: unchanged since its review in run r0", "1 open finding", "tests: pytest -q"),
        *("your own Codex login and quota", "read-only tools", RUN_DIR, "Nothing is retried"),
    ):
        assert words in output


def test_the_run_line_is_whole_and_alone(form):
    assert COMMAND in map(str.strip, render(preview(), form, width=40).split("\n"))


def test_without_codex_it_promises_no_call(form):
    output = said(form, waves=(wave(seats=(seat(model=None),)),), without_codex="Not installed.")
    assert "Nothing goes to Codex" in output and "Not installed." in output
    assert "quota" not in output


def test_gates_that_nobody_asked_for_will_not_run(form):
    assert "will not run: tests" in said(form, commands={"tests": "pytest"})
