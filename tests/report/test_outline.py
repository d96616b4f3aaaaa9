"""Output for an agent stays under its limit."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.report import render
from support.reports import COMMAND, HOSTILE, RUN_DIR, crowded, finding, preview, report

pytestmark = pytest.mark.parametrize("form", ["text", "markdown"])


@pytest.mark.parametrize(
    ("text", "files", "number"),
    [("", 300, 400), (" long" * 3000, 10, 12), (HOSTILE, 300, 400)],
    ids=["plain", "long", "hostile"],
)
def test_a_huge_handoff_keeps_what_matters(form, text, files, number):
    whole = crowded(files, number, text)
    findings = (*whole.result.findings, finding(999, tier="security"))
    whole = whole.replace(result=whole.result.replace(findings=findings))
    output = render(whole, form, limit=10_000)
    assert 5000 < len(output) < 10_000
    for words in (
        *("Verdict: major-revision", f"{number + 1} open findings: 1 security, {number // 4} high"),
        *("F999", "End the slice", f"{files} of {files * 6 // 5} changed files"),
        *("failed: exit 1", "No code was run."),
        *("Fix the open findings.", "Shortened to fit", " more", f"{RUN_DIR}/notes.md"),
    ):
        assert words in output


def test_a_huge_preview_keeps_its_terms_and_command(form):
    output = render(crowded(3000, 0, make=preview), form, limit=10_000)
    assert len(output) < 10_000
    for words in (
        COMMAND,
        f"{RUN_DIR}/run.json",
        "may be retried",
        "3,000 files",
        "3,500,000 tokens",
    ):
        assert words in output


def test_what_fits_is_not_cut(form):
    output = render(report(), form, limit=10_000)
    assert "Shortened" not in output and "def page" in output and "notes.md" in output


@settings(max_examples=30)
@given(st.integers(1, 12_000), st.integers(1, 60), st.integers(0, 60), st.text(max_size=300))
def test_any_limit_holds(form, limit, files, findings, text):
    assert len(render(crowded(files, findings, text), form, limit=limit)) < limit
