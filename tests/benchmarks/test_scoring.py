import json
import os
import random
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from click import ClickException

from accuracy_bench import answerer, cases, pool, tables
from accuracy_bench.cases import Case
from accuracy_bench.model import Traffic
from accuracy_bench.reviewers import codex_findings, our_findings
from accuracy_bench.reviews import Finding, Review, Usage
from support.machine import ROOT
from support.repos import Repo

CRASH = Finding(place="a.py:3", text="It `crashes`.", tier="high", fails=True, role="opener")
LEAK = Finding(place="a.py:4", text="It leaks.", tier="medium", role="sweeper")
WRONG = Finding(place="a.py:3", text="It hangs.", tier="low", role="opener")
DIES = Finding(place="b.py:90", text="The caller dies.", tier="P1", fails=True)
NAME = Finding(place="", text="A poor name.", tier="P3")


def case(commit, **more):
    return Case(repo="owner/name", commit=commit, language="python", **more)


def costing(*prices):
    return tuple(Usage(input=price, cached=0, output=10) for price in prices)


def defect(verdict, *findings, **more):
    claims = [pool.claim_id(finding) for finding in findings]
    return {"summary": f"About {findings[0].place}", "verdict": verdict, "claims": claims} | more


def test_claims_are_pooled_blind_judged_once_and_scored_by_meaning(tmp_path):
    def accuracy(*words):
        env = os.environ | {"PYTHONPATH": f"{ROOT}/benchmarks{os.pathsep}{ROOT}/tests"}
        argv = [sys.executable, "-m", "accuracy_bench", *words]
        done = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)
        return done.stdout + done.stderr

    name = "hono-3ed40d5"
    packet, judgement = tmp_path / f"pool/{name}.md", tmp_path / f"pool/{name}.json"
    theirs = Review(findings=(DIES, NAME), conversations=costing(1000))
    theirs.save(tmp_path / f"results/codex/{name}.json")
    assert "2 to judge" in accuracy("pool", "results", "pool")
    assert "`alg` option" in packet.read_text() and DIES.text in packet.read_text()
    defects = [defect("real", DIES, blocking=True), defect("trivial", NAME)]
    judgement.write_text(json.dumps({"defects": defects}))

    ours = Review(findings=(CRASH, LEAK, WRONG), conversations=costing(500, 700))
    replace(ours, roles=("opener", "sweeper")).save(tmp_path / f"results/deep/{name}.json")
    assert "3 to judge" in accuracy("pool", "results", "pool")
    text = packet.read_text()
    assert "real, blocking: About b.py:90" in text and DIES.text not in text
    assert not re.search("codex|deep|opener|sweeper|high|medium|P1|`crashes`", text.split("##")[-1])
    assert pool.claim_id(LEAK) in accuracy("check", "pool", name)
    assert "| Real defects missed | 0 | - | - |" in accuracy("table", "results", "--pool=pool")

    defects[0]["claims"].append(pool.claim_id(CRASH))
    defects += [defect("real", LEAK, blocking=False), defect("false", WRONG)]
    judgement.write_text("\ufeff" + json.dumps({"defects": defects}), "utf-8")
    assert accuracy("check", "pool") == "Every claim is judged.\n"
    table = accuracy("table", "results", "--pool=pool", "--first=deep")
    assert "## The held-out cases" in table and "## The tuned" not in table
    for row in (
        "| Total | codex | deep | deep:first | deep / codex | deep:first / codex |",
        "| Real defects found | 1 | 2 | 1 | 2.00x | 1.00x |",
        "| Real defects missed | 1 | 0 | 1 | 0.00x | 1.00x |",
        "| Trivial claims | 1 | 0 | 0 |",
        "| False claims | 0 | 1 | 1 |",
        "| Price | 1,000 | 1,200 | 500 | 1.20x | 0.50x |",
    ):
        assert row in table
    assert "MISSED [real] About a.py:4" in accuracy("table", "results", "--pool=pool", "--findings")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("{", "not JSON"),
        ([], "not of type 'object'"),
        ({"defects": [defect("true", CRASH)]}, r"defects\[0\].verdict"),
        ({"defects": [defect("real", CRASH)]}, 'needs "blocking"'),
        ({"defects": [defect("false", CRASH, blocking=True)]}, "only a real defect"),
        ({"defects": [defect("false", CRASH, claims=[])]}, r"defects\[0\].claims"),
        ({"defects": [defect("false", LEAK)]}, f"no claim has the id {pool.claim_id(LEAK)}"),
    ],
)
def test_a_wrong_judgement_is_refused_with_its_cause(tmp_path, written, cause):
    pool.write_packet(tmp_path, case("a"), "source", [CRASH])
    (tmp_path / "name-a.json").write_text(written if written == "{" else json.dumps(written))
    with pytest.raises(ClickException, match=cause):
        pool.judged(tmp_path, "name-a")


def test_a_damaged_judgement_is_read_or_refused_and_never_crashes(tmp_path):
    chance, refused = random.Random(0), 0
    pool.write_packet(tmp_path, case("a"), "source", [CRASH])
    for _ in range(200):
        written = defect("real", CRASH, blocking=True)
        written[chance.choice([*written, "why", "x"])] = chance.choice(
            [None, 1, "", [[]], {}, True]
        )
        (tmp_path / "name-a.json").write_text(json.dumps({"defects": [written]}))
        try:
            assert pool.judged(tmp_path, "name-a")[0].claims == [pool.claim_id(CRASH)]
        except ClickException:
            refused += 1
    assert 100 < refused < 200


def test_totals_are_apart_for_each_group_and_cover_only_the_cases_of_every_arm():
    listed = [case("a", hard="large"), case("b", hard="large"), case("c")]
    theirs = Review(findings=(DIES,), conversations=costing(400))
    ours = {"name-a": Review(failure="exit 3", conversations=costing(100)), "name-c": Review()}
    arms = {"new": ours, "codex": {case.name: theirs for case in listed}}
    judged = {"name-a": [pool.Defect(**defect("real", DIES, blocking=True))]}
    tuned, correct = "\n".join(tables.comparison(listed, arms, judged)).split("## The correct")
    assert "| Blocking defects missed | 1 | 0 |" in tuned and "found by codex | 1 | 0 |" in tuned
    assert "| Failed reviews | 1 | 0 |" in tuned and "| Price | 100 | 400 | 0.25x |" in tuned
    assert "| Failing findings | 0 | 1 |" in correct and "| Price | - | 400 | - |" in correct
    assert "| Real defects missed | - | - |" in correct


def test_a_relayed_price_is_the_last_request_and_a_tenth_of_the_earlier_ones():
    traffic = Traffic({"b": [400, 800, 4000], "a": [40]}, {"b": [4, 8, 12]})
    assert [(usage.price, usage.output) for usage in traffic.conversations] == [(1030, 6), (10, 0)]


def test_a_finding_of_two_roles_keeps_the_tier_of_each_and_fails_once():
    def claim(role, tier):
        words = {"title": "T", "why": f"By {role}.", "more": [], "path": "a.py", "line": 1}
        return words | {"role": role, "tier": tier, "disposition": "open"}

    claims = [claim("second", "critical"), claim("third", "high"), claim("first", "medium")]
    report = {"findings": [{"disposition": d, "claims": claims} for d in ("open", "rejected")]}
    assert [
        (f.text, f.tier, f.fails) for f in our_findings(report, ("first", "second", "third"))
    ] == [
        ("T. By first.", "medium", False),
        ("T. By second.", "critical", True),
        ("T. By third.", "high", False),
    ]


def test_the_first_reviewer_alone_keeps_what_no_reviewer_raised():
    secret = Finding(place="a.py:1", text="A secret.", role="screen")
    review = Review(findings=(secret, LEAK, CRASH), roles=("opener", "sweeper"))
    assert review.first_reviewer().findings == (secret, CRASH)


def test_codex_findings_are_read_without_their_tag_or_the_path_of_the_copy():
    output = "Bad.\n\n- [P1] A — b — /my repo/a.py:3-5\n  Why.\n\n- [P2] C — src/c.py:9-9\n  So.\n"
    assert codex_findings(output, Path("/my repo")) == (
        Finding(place="a.py:3", text="A — b. Why.", tier="P1", fails=True),
        Finding(place="src/c.py:9", text="C. So.", tier="P2"),
    )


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


def test_the_cases_are_many_and_varied_and_held_out_by_commit_id():
    listed = cases.load(cases.CASES)
    hard = [case for case in listed if case.hard]
    assert len({case.name for case in listed}) == len(listed)
    assert len(hard) >= 12 and sum(case.group == "correct" for case in listed) >= 6
    assert len({case.repo for case in hard}) >= 6 and len({c.language for c in hard}) >= 4
    for kind, fixes in (("large", 2), ("outside", 1)):
        of_kind = [case for case in hard if case.hard == kind]
        assert [case.held_out for case in of_kind] == [False, True] * (len(of_kind) // 2)
        assert min(len(case.fixes) for case in of_kind) >= fixes
    ids = [commit for case in listed for commit in (case.commit, *dict(case.fixes))]
    assert all(re.fullmatch("[0-9a-f]{40}", commit) for commit in ids)
    assert sorted(bool(case.fixes) for case in listed if case.short) == [False] * 2 + [True] * 12


def test_pages_lose_nothing_and_stay_short():
    chance = random.Random(0)
    for _ in range(50):
        text = "\n".join("é" * chance.choice((0, 80, 9_000, 60_000)) for _ in range(8))
        pages = answerer.pages(text)
        assert "".join(pages) == text and max(map(len, pages)) <= answerer.PAGE
