import ast
import inspect
import json.decoder

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.change.blocks import definition, openers

BODIES = {
    "go": "func (s *Set) total(a int) int {\n\tif a {\n\t}\n\treturn a\n}",
    "rust": "#[inline]\npub fn total<T>(\n    a: T,\n) -> T\nwhere\n    T: Add,\n{\n    a\n}",
    "python": "@cache\nasync def total(\n    a,\n):\n\n    return a",
    "c": "static int total(int a)\n{\nout:\n\treturn a;\n}",
    "c#": "    public async Task<int> total(int a)\n    {\n        return a;\n    }",
    "kotlin": "private suspend fun Cart.total(): Int {\n    return 1\n}",
    "typescript": "export const total = (a: number) => {\n  return a\n}",
    "raw string": '    fn total() -> &str {\n        r"\nText\n"\n    }',
    "method": "  async total(a) {\n    return a\n  }",
    "ruby": "  def self.total(a)\n    a\n  end",
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_a_definition_is_found_whole_and_a_call_is_none(body):
    own = body.split("\n")
    lines = ["before()", "", *own, "", "total(1);", "if total(2) {", "}"]
    found = [definition(lines, n, "total") for n, line in enumerate(lines, 1) if "total" in line]
    assert found == [range(3, 3 + len(own)), None, None]


def test_python_definitions_end_where_its_parser_says():
    lines = (text := inspect.getsource(json.decoder)).split("\n")
    nodes = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef | ast.ClassDef)]
    assert nodes
    for node in nodes:
        assert definition(lines, node.lineno, node.name) == range(node.lineno, node.end_lineno + 1)


def test_openers_are_the_types_and_functions_around_a_place_but_no_loop():
    lines = ["class A:", "  def a():", "    x", "  def b():", "    for c in d:", "      y"]
    assert list(openers(lines, [(3, 4), (6, 6)])) == [1, 2, 1, 4]


def test_a_row_of_dots_is_no_definition():
    assert definition(["page " + "." * 390 + " 3"], 1, "page") is None


LINES = st.lists(st.text(" \t{}()@#:=fdéeg", max_size=9) | st.just("def f():"), min_size=1)


@given(LINES, st.data())
def test_any_text_gives_lines_inside_it(lines, data):
    number = data.draw(st.integers(1, len(lines)))
    span = definition(lines, number, "f")
    assert span is None or 1 <= span.start <= number < span.stop <= len(lines) + 1
    assert all(1 <= opener < number for opener in openers(lines, [(number, 4)]))
