import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.records.review import CodeLine
from review_wave.report import diffs
from review_wave.report.findings import card
from support.reports import finding, report, wave
from support.repos import Repo

PATCH = b"diff --git a/pager.py b/pager.py\n@@ -2,2 +2,2 @@\n same\n-before\n+after\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "waves/1").mkdir(parents=True)
    (tmp_path / "waves/1/diff.patch").write_bytes(PATCH)

    def read(*findings, **changes):
        waves = (wave(**{"diff_sha256": hashlib.sha256(PATCH).hexdigest()} | changes),)
        whole = report(run_dir=str(tmp_path), waves=waves)
        return diffs.read(whole, [card(each, whole) for each in findings])

    return read


def test_rows_of_a_real_diff_have_the_numbers_of_their_lines(tmp_path):
    repo = Repo(tmp_path / "repo")
    names = ["a b/c b/d.py", 'q"uote\n.py', "café.py"]
    old = [f"line {n}\f" for n in range(40)]
    new = ["++ b/x", *old[:20], "diff --git a/y b/y", "@@ -1 +1 @@", *old[23:]]
    for lines in (old, new):
        if lines is new:
            repo.commit()
        for name in names:
            repo.write(name, "\r\n".join([*lines, "end"]))
    parsed = dict(diffs.parse(repo.git("diff"), names))
    assert set(parsed) == set(names)
    for rows in parsed.values():
        assert [row.sign for row in rows].count("+") == 3
        for row in rows:
            text = row.text.replace("\\x0c", "\f")
            assert row.old is None or old[row.old - 1] == text
            assert row.new is None or new[row.new - 1] == text


def test_a_finding_follows_the_line_on_its_side(read):
    added = finding(1, excerpt=(CodeLine(number=3, text="after"),))
    removed = finding(2, side="old", excerpt=(CodeLine(number=3, text="before"),))
    (file,) = read(added, removed).files
    found = [(part.rows[-1].text, [each.finding for each in part.cards]) for part in file.stretches]
    assert found == [("before", [removed]), ("after", [added])]


def test_a_finding_is_never_put_beside_other_code(read):
    stale = finding(1, since="r0", excerpt=(CodeLine(number=3, text="what was there once"),))
    astray = [stale, finding(2, citation="unverified", excerpt=()), finding(3, line=90)]
    shown = read(*astray, other := finding(4, path="app.py"))
    assert [each.finding for each in shown.files[0].outside] == astray
    assert [each.finding for each in shown.elsewhere] == [other]


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"diff_sha256": "0" * 64}, "diff-changed"),
        ({"diff_path": "gone"}, "file-unreadable"),
        ({"folder": "../other"}, "path-escape"),
    ],
)
def test_only_the_reviewed_diff_is_shown(read, changes, code):
    shown = read(finding(), **changes)
    assert (shown.files, len(shown.elsewhere)) == ([], 1)
    assert code in shown.problems[0]


@given(st.lists(st.sampled_from(["diff --git ", "@@ -1 +", "2", "\n", "+", " b/a", "\x1b"])))
def test_any_text_parses_to_inert_rows(pieces):
    for _, rows in diffs.parse("".join(pieces), ["a"]):
        assert all(row.sign in "+- @" and row.text.isprintable() for row in rows)
