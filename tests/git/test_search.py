import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.errors import BadInput, Stopped
from review_wave.git import search
from review_wave.git.search import Search, plain_words
from support.changes import frozen, started

LINES = ["def page(items):", "\tsize = 25", "pager[0] = a-b", "paged d w", "x\\y", "Größe", "]"]


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    files = {"a.txt": "\n".join(LINES), "odd\n:name": "x" * 200_000 + " needle\nneedle\n"}
    repo = started(tmp_path_factory.mktemp("search") / "repo", files)
    for setting in ("grep.patternType=fixed", "color.grep=always", "grep.fullName=true"):
        repo.git("config", *setting.split("="))
    return frozen(repo).trees


def hits(trees, pattern, folder="a.txt"):
    with Search(trees.git, trees.new, pattern, folder, False) as running:
        return list(running)


@pytest.mark.parametrize(
    "pattern",
    [
        r"\bpage\b",
        r"\d+$",
        r"^\s+\w+",
        r"^\S+$",
        r"(?:def|size)\s",
        r"page.*?:",
        r"[\w\-]{3}$",
        r"[\]\d]",
        r"[^\w\s]",
        r"^\t",
        r"x\\y",
        r"page\(",
        r"ö",
        r"-b",
        r"\d{2}",
        r"pager?\[",
    ],
)
def test_a_pattern_means_what_it_does_in_python(trees, pattern):
    expected = [n for n, line in enumerate(LINES, 1) if re.search(pattern, line, re.ASCII)]
    assert expected and [hit.line for hit in hits(trees, pattern)] == expected


@pytest.mark.parametrize(
    "pattern",
    [r"(a)\1", "(?=a)", "(?i)a", "a\nb", r"a\nb", "(a{99}){99}", "(" * 12 + "a" + ")+" * 12],
)
def test_what_posix_would_misread_or_choke_on_is_refused(trees, pattern):
    with pytest.raises(BadInput, match="Cannot search"):
        hits(trees, pattern)


def test_odd_names_and_long_lines_are_parsed(trees):
    assert hits(trees, "needle", "") == [("odd\n:name", 1, 200_002), ("odd\n:name", 2, 1)]


def test_a_slow_pattern_is_stopped(trees, monkeypatch):
    monkeypatch.setattr(search, "MAX_SECONDS", 0.05)
    with pytest.raises(Stopped, match="stopped after"):
        hits(trees, "(x|y)*x.{300}z", "")


@given(st.text(r"ab.|\()[ *", max_size=8))
def test_plain_words_always_match_their_pattern(pattern):
    assert all(re.fullmatch(pattern, word) for word in plain_words(pattern))
