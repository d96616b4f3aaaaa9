"""Markdown as GitHub's own parser reads it."""

import re
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import example, given, settings
from hypothesis import strategies as st

from review_wave.report import render
from review_wave.report.markdown import block, code, escape
from review_wave.text import inert, one_line
from support.reports import HOSTILE, crowded, finding, report

PIECES = [
    *"`*_~\\[]()<>!#&|$:@-+=.a1 \n\t\r",
    *("```", "@octocat", "#12", "GH-3", "http://a.example", "www.a.example", "a@b.example"),
    *("&#64;", "<b>", "<!--", "![i](u)", "[^1]", "[ ] ", "1. ", "1)", ":tada:", "---", "\u202e"),
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text, self.prose, self.in_code = [], "", "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(source, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self.in_code = tag == "code"

    def handle_endtag(self, _):
        self.in_code = False

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self.in_code else data


@settings(max_examples=1500)
@given(TEXT)
@example(HOSTILE)
def test_escaped_text_is_shown_as_written_and_nothing_in_it_is_live(text):
    page = Page(escape(text))
    assert set(page.tags) <= {"p", "code"}
    assert re.sub(r"[`\s]", "", page.text) == re.sub(r"[`\s]", "", inert(text))
    assert not re.search(r"@|#\d|GH-\d|://|www\.|:tada:|\$", page.prose)


@given(TEXT.filter(str.strip))
def test_code_cannot_be_left(text):
    span, fenced = Page(code(text)), Page(block(text))
    assert (span.tags, span.text) == (["p", "code"], f"{one_line(text)}\n")
    assert (fenced.tags, fenced.text) == (["pre", "code"], f"{inert(text)}\n\n")


@settings(max_examples=150)
@given(TEXT)
@example(HOSTILE)
def test_outside_text_adds_no_markup_to_a_report(text):
    page = Page(render(crowded(2, 2, text), "markdown"))
    assert set(page.tags) <= {"h1", "h2", "p", "ul", "li", "strong", "code", "pre", "hr"}
    assert page.tags.count("h1") == 1 and "@" not in page.prose


def test_ordinary_prose_stays_readable_as_source():
    prose = "Call `page(x)` from snake_case code (see `a`'s docs): it returns 1.5, not 2."
    assert escape(prose) == prose


def test_a_suggested_fix_keeps_its_lines():
    fix = finding(fix="Use\n```python\nif a:\n    b()\n```\ninstead.")
    output = render(report(findings=(fix,)), "markdown")
    assert "**Fix:** Use\n\n```text\nif a:\n    b()\n```\n\ninstead." in output


def test_limits_are_given_in_full():
    assert "## Limits\n\n- No code was run.\n" in render(report(), "markdown")
