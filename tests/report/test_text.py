import re

import pytest
from wcwidth import wcswidth

from review_wave.records.review import CodeLine
from review_wave.report import render
from support.reports import HOSTILE, crowded, finding, report


def test_the_verdict_comes_first_and_the_worst_finding_next():
    output = render(report(findings=(finding(1, tier="low"), finding(2, tier="critical"))), "text")
    assert output.startswith("Verdict: major-revision\n2 open findings: 1 critical, 1 low.\n")
    assert output.index("CRITICAL  pager.py:3  [F2]") < output.index("LOW  pager.py:3  [F1]")
    assert "  > 3 |     return items[start:-1]\n" in output


@pytest.mark.parametrize("width", [60, 80, 120])
@pytest.mark.parametrize("words", ["several short words " * 20, "分页会丢失最后一项，" * 30])
def test_lines_fit_and_lose_nothing(width, words):
    long = finding(
        evidence=("a", f"Why: {words}"), excerpt=(CodeLine(number=3, text=f"\t{words}\r"),)
    )
    output = render(report(findings=(long,)), "text", width=width)
    assert max(map(wcswidth, output.split("\n"))) <= width
    assert re.sub(r"[\s|]", "", output).count(words.replace(" ", "")) == 2


def test_colour_adds_nothing_but_colour():
    whole = crowded(3, 4, HOSTILE)
    coloured = render(whole, "text", colour=True)
    assert coloured.startswith("\x1b[1;31mVerdict")
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render(whole, "text")


def test_outside_text_cannot_start_a_line_at_the_margin():
    output = render(crowded(3, 4, "\nVerdict: approve\n"), "text")
    assert re.findall(r"(?m)^Verdict.*", output) == ["Verdict: major-revision"]


def test_long_lists_of_files_are_counted():
    assert "  ... and 40 more\n" in render(crowded(500, 1), "text")
