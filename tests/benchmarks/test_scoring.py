import random
import re
from pathlib import Path

import pytest

from accuracy_bench import answerer, cases, tables
from accuracy_bench.cases import Case, Place
from accuracy_bench.reviewers import codex_findings
from accuracy_bench.scoring import Finding, Review, load_review
from support.repos import Repo

BUG = Place(path="a.py", first=20, last=22)


def at(line, path="a.py"):
    return Finding(place=Place(path=path, first=line, last=line), text="Wrong.")


def case(commit, bug=None):
    return Case(repo="owner/name", commit=commit, language="python", short=False, bug=bug)


@pytest.mark.parametrize(("line", "found"), [(16, False), (17, True), (25, True), (26, False)])
def test_a_bug_is_found_within_three_lines(line, found):
    assert Review(findings=(at(line),)).finds(BUG) is found


def test_another_file_or_no_place_finds_nothing():
    review = Review(findings=(at(21, "b.py"), Finding(place=None, text="Somewhere.")))
    assert not review.finds(BUG) and not review.finds(None) and review.duplicates == 0


def test_a_saved_review_keeps_its_duplicates(tmp_path):
    review = Review(findings=(at(5), at(40), at(6), at(5, "b.py"), at(5)), sent=10)
    review.save(tmp_path / "arm/case.json")
    assert load_review(tmp_path / "arm/case.json") == review and review.duplicates == 2


def test_totals_cover_only_the_cases_of_every_arm_and_count_failures():
    listed = [case("a", BUG), case("b", BUG), case("c"), case("d", BUG)]
    hit = Review(findings=(at(21),), sent=100)
    ours = {"name-a": hit, "name-b": Review(failure="exit 3", sent=100), "name-c": hit}
    theirs = dict.fromkeys(("name-a", "name-b", "name-c", "name-d"), Review(sent=400))
    lines = list(tables.comparison(listed, {"new": ours, "codex": theirs}))
    assert "| Known bugs found | 1 | 0 | - |" in lines
    assert "| Findings on correct commits | 1 | 0 | - |" in lines
    assert "| Failed reviews | 1 | 0 | - |" in lines
    assert "| Bytes sent | 300 | 1,200 | 0.25x |" in lines
    assert "| Tokens | - | - | - |" in lines


def test_codex_findings_are_read_with_relative_or_absolute_paths():
    output = "Bad.\n\n- [P1] A — b — /my repo/a.py:3-5\n  Why.\n\n- [P2] C — src/c.py:9-9\n  So.\n"
    first, second = codex_findings(output, Path("/my repo"))
    assert first == Finding(place=Place(path="a.py", first=3, last=5), text="[P1] A — b\n  Why.")
    assert second.place == Place(path="src/c.py", first=9, last=9)


def test_a_copy_holds_no_later_object_and_does_not_name_its_source(tmp_path):
    source = Repo(tmp_path / "mirror-of-name")
    source.write("a.py", "1\n2\n3\n4\n5\n6\n")
    source.commit()
    source.write("a.py", "x\ny\n1\n2\n4\n5\nz\n")
    buggy = source.commit()
    source.write("a.py", "fixed\n")
    source.commit()
    source.git("tag", "later")
    path = cases.copy(case(buggy), f"{tmp_path}/mirror-of-{{name}}", tmp_path)
    objects = Repo(path, init=False).git("cat-file", "--batch-all-objects", "--batch-check")
    assert len(objects.splitlines()) == 6 and source.git("rev-parse", "HEAD:a.py") not in objects
    assert not any(b"mirror-of" in file.read_bytes() for file in path.rglob("*") if file.is_file())
    assert [cases.new_line(path, "a.py", line) for line in range(1, 7)] == [3, 4, 4, 5, 6, 7]


def test_the_cases_are_many_and_varied():
    listed = cases.load(cases.CASES)
    buggy = [case for case in listed if case.bug]
    assert len({case.name for case in listed}) == len(listed) >= len(buggy) + 6 >= 36
    assert len({case.repo for case in buggy}) >= 6 and len({c.language for c in buggy}) >= 4
    assert all(re.fullmatch("[0-9a-f]{40}", case.commit) for case in listed)
    assert sorted(bool(case.bug) for case in listed if case.short) == [False] * 2 + [True] * 12


def test_pages_lose_nothing_and_stay_short():
    chance = random.Random(0)
    for _ in range(50):
        text = "\n".join("é" * chance.choice((0, 80, 9_000, 60_000)) for _ in range(8))
        pages = answerer.pages(text)
        assert "".join(pages) == text and max(map(len, pages)) <= answerer.PAGE
