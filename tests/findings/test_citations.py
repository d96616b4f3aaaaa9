import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.findings.citations import check

NEW = ["\ufeffimport os\r", "", "def total(items):", "    return sum(items) - 1", "}", "}"]
FILES = {"new": {"a b/é.py": NEW}, "old": {"a b/é.py": ["import os", "assert items, 'empty'"]}}


def read(side, paths):
    return {path: lines for path, lines in FILES[side].items() if path in paths}


@pytest.mark.parametrize(
    ("text", "state", "line", "side"),
    [
        ("a b/é.py:4:     return sum(items) - 1", "exact", 4, "new"),
        ("`a b/é.py:4`: `return  sum(items) - 1`", "exact", 4, "new"),
        ('./a b/é.py:4-5: "return sum(items) - 1"', "exact", 4, "new"),
        ("b/a b/é.py:4: +    return sum(items) - 1", "exact", 4, "new"),
        ("a b/é.py:4: 4|     return sum(items) - 1", "exact", 4, "new"),
        ("a b/é.py:1: import os", "exact", 1, "new"),
        ("a b/é.py:6: }", "exact", 6, "new"),
        ("a b/é.py:900: sum(items) - 1", "moved", 4, "new"),
        ("a b/é.py:2: assert items, 'empty'", "exact", 2, "old"),
        ("a b/é.py:1: }", "unverified", 1, "new"),
        ("a b/é.py:4: sum", "unverified", 4, "new"),
        ("a b/é.py:2: ", "unverified", 2, "new"),
        ("a b/é.py:4: return sum(items) + 1", "unverified", 4, "new"),
        ("other.py:4: return sum(items) - 1", "unverified", 4, "new"),
        ("The total is wrong.", "unverified", None, "new"),
    ],
)
def test_a_quote_is_looked_up(text, state, line, side):
    found = check([text], read)[text]
    assert (found.state, found.line, found.side) == (state, line, side)
    assert bool(found.excerpt) == (state != "unverified")


@given(st.text() | st.builds("a b/é.py:{}:{}".format, st.integers(0, 9), st.text()))
def test_any_text_gets_a_state_and_a_checked_line_exists(text):
    found = check([text], read)[text]
    assert found.state == "unverified" or found.line in [row.number for row in found.excerpt]


@pytest.mark.parametrize(
    ("new", "place"),
    [
        (["a()", "b()", "c()", "lock.release()"], ("exact", "old", 2)),
        (["z()", "a()", "lock.release()", "b()", "c()", "lock.release()"], ("moved", "new", 3)),
    ],
)
def test_a_removed_line_is_not_taken_for_its_twin_that_stays(new, place):
    sides = {"old": ["a()", "lock.release()", "b()", "c()", "lock.release()"], "new": new}
    (found,) = check(["a.py:2: lock.release()"], lambda side, _: {"a.py": sides[side]}).values()
    assert (found.state, found.side, found.line) == place


@pytest.mark.parametrize("code", ['total = df["price"].sum()', "y = 2"])
def test_a_notebooks_line_may_be_quoted_as_code(code):
    lines = ['"source": [', f" {json.dumps('    ' + code + chr(10))},", ' "print(y)"', "]"]
    (found,) = check([f"a.ipynb:2: {code}"], lambda side, paths: {"a.ipynb": lines}).values()
    assert (found.state, found.line, found.side) == ("exact", 2, "new")
