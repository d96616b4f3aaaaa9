import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import wcswidth

from review_wave.records.result import Coverage, Step
from review_wave.records.review import CodeLine, Decision, Proof, Trial
from review_wave.records.run import Allotment, Earlier, Gate, Omission
from review_wave.report import render
from support.reports import HOSTILE, check, claim, crowded, finding, report, reviewer, wave


def test_one_verdict_comes_first_and_the_worst_finding_next():
    output = render(report(findings=(finding(1, tier="low"), finding(2, tier="critical"))), "text")
    assert output.startswith(
        "Does not pass: 1 open finding is high or worse\n"
        "2 open findings: 1 critical, 1 low.\n"
        "Target: uncommitted changes\n\n"
        "CRITICAL A page drops item 2\n"
        "  pager.py:3  [F2]\n"
        "  > 3 | return items[start:-1]\n"
        "  Why: A slice"
    )
    assert "\n\nLOW A page drops item 1\n  pager.py:3  [F1]\n\nReviewers: sw-engineer.\n" in output


def test_ratings_are_left_to_verbose_unless_one_fails_the_review():
    lapsed = report(findings=(), reviewers=(reviewer(lapsed="its findings were verified fixed"),))
    assert not re.search("rat|Verdict|revision", render(lapsed, "text"))
    assert "rating 3 (major-revision)" in render(lapsed, "text", verbose=True)
    assert "rated it 3" in render(report(findings=()), "text")


def test_it_says_who_did_not_answer():
    reviewers = (reviewer(), reviewer("qa", state="failed"), reviewer("qa", wave=2))
    assert "Reviewers: sw-engineer; qa failed.\n" in render(report(reviewers=reviewers), "text")


def test_not_checked_is_said_only_if_a_check_was_asked_for():
    budget = {"window": None, "context_bytes": 1, "look_calls": 1, "look_bytes": 1}
    checker = Allotment(host="codex", model="sol-1", effort="high", **budget)
    assert "[F1] not checked" in render(report(allotments=(checker,)), "text")
    assert "not checked" not in render(report(), "text", verbose=True)


def test_a_check_that_agrees_is_only_a_mark_and_a_doubt_is_given():
    found = (finding(check=check()), finding(2, check=check("unsure", why="Maybe unused.")))
    output = render(report(findings=found), "text")
    assert "[F1] upheld" in output and "No caller adds" not in output
    assert output.count("Maybe unused.") == 1


REFUTED = {"disposition": "rejected", "check": check("refuted")}
BY_USER = Decision(finding="F1", action="reject", why="Meant.", by="user")
RESTS = "; it rests on the refutation of 1 finding"
WAITS = "; it leaves out 2 open findings of the branch"
MOVED = "; the code has changed since, and those edits are not covered"


@pytest.mark.parametrize(
    ("changes", "caveat"),
    [
        ({"findings": (finding(**REFUTED),)}, RESTS),
        ({"findings": (finding(tier="medium", **REFUTED),)}, RESTS),
        ({"findings": (finding(2, tier="medium", **REFUTED),)}, ""),
        ({"findings": (finding(disposition="rejected", decision=BY_USER),)}, ""),
        (
            {"findings": (finding(disposition="rejected", decision=BY_USER.replace(by="agent")),)},
            RESTS,
        ),
        ({"findings": (finding(disposition="verified-fixed"),)}, ""),
        ({"findings": (), "earlier": Earlier(run="r0", carried=(), waiting=2)}, WAITS),
        ({"findings": (finding(**REFUTED),), "moved_on": True}, RESTS + MOVED),
    ],
)
def test_the_first_line_says_what_a_pass_rests_on(changes, caveat):
    output = render(report(reviewers=(reviewer(lapsed="closed"),), **changes), "text")
    assert output.splitlines()[0] == f"Passes: no open findings{caveat}"
    assert output.count("has changed") == ("moved_on" in changes)


def wordy(seed, tiers):
    """A large run in which every text is as long as a model makes it, or longer."""
    chance = random.Random(seed)

    def words(most):
        pool = ("the", "pager's", "`subprocess.call(args)`", "drops", "参数丢失", "src/a/b.py:12")
        return " ".join(chance.choices(pool, k=chance.randint(most // 3, most)))

    trial = Trial(exit_code=1, output="line\n" * 40)
    findings = tuple(
        finding(
            n,
            id=f"{n:08x}",
            tier=tier,
            path="browser_use/dom/serializer/clickable_elements.py",
            title=words(14),
            why=words(120),
            fix=words(50) + "\n```\nfix()\nit()\n```" * (n % 4 == 0),
            check=check(why=words(90)),
            replies=(check(question=words(30), why=words(60)),) * (n % 5 == 0),
            proof=None
            if n % 3
            else Proof(
                script="run\n" * 30, state="reproduced", detail=words(9), new=trial, old=trial
            ),
            since="r0" if n % 2 else None,
            disposition="rejected" if n % 7 == 6 else "open",
        )
        for n, tier in enumerate(tiers)
    )
    skipped = tuple(Omission(path=f"{n}.lock", reason="lock file") for n in range(30))
    roles = ("sw-engineer", "qa-specialist", "challenger", "security-auditor")
    return report(
        findings=findings,
        waves=tuple(map(wave, range(1, 18))),
        reviewers=tuple(reviewer(role, wave=n) for n in range(1, 18) for role in roles),
        coverage=Coverage(reviewed=("a",) * 400, skipped=skipped, unreviewed=(), carried={}),
        gates=(
            Gate(name="tests", command="pytest", state="failed", detail="exit 1", log_path="g"),
        ),
        steps=(Step(text="Next:", commands=("/long/path" * 9,) * 3),),
        moved_on=True,
    )


@settings(max_examples=10)
@given(st.integers(), st.lists(st.sampled_from(["high", "medium", "low"]), max_size=20))
def test_no_title_path_why_or_fix_is_ever_cut(seed, tiers):
    whole = wordy(seed, ["high", *tiers])
    output = "".join(render(whole, "text", width=40).split())
    for each in whole.result.findings:
        wanted = [f"{each.title} {each.path}:3 [{each.id}]"]
        if each.is_open and each.tier != "low":
            wanted += [each.claims[0].why, each.claims[0].fix.partition("```")[0]]
        assert all("".join(words.split()) in output for words in wanted)


@pytest.mark.parametrize("verbose", [False, True])
def test_it_uses_no_jargon(verbose):
    decided = Decision(finding="F1", action="reject", why="Meant.", by="parent")
    whole = crowded(3, 4).result.replace(
        findings=(finding(disposition="rejected", decision=decided, roles=("qa (parent)",)),),
        reviewers=(reviewer(route="parent", lapsed="its findings were rejected by parent"),),
    )
    output = render(report().replace(result=whole), "text", verbose=verbose)
    assert not re.search("(?i)parent|seat|readiness|primary review|occurrence", output)


def test_a_large_run_says_which_wave_failed():
    assert "  wave 3 of 17: Late. [late]\n" in render(crowded(17 * 25, 1), "text", verbose=True)


@pytest.mark.parametrize("width", [60, 80, 120])
@pytest.mark.parametrize("words", ["several short words " * 20, "分页会丢失最后一项，" * 30])
def test_lines_fit_and_lose_nothing(width, words):
    long = finding(why=words, excerpt=(CodeLine(number=3, text=f"\t{words}\r"),))
    output = render(report(findings=(long,)), "text", width=width, verbose=True)
    assert max(map(wcswidth, output.split("\n"))) <= width
    assert re.sub(r"[\s|]", "", output).count(words.replace(" ", "")) == 2


def test_colour_adds_nothing_but_colour():
    whole = crowded(3, 4, HOSTILE)
    coloured = render(whole, "text", colour=True)
    assert coloured.startswith("\x1b[1;31mDoes not pass")
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render(whole, "text")


def test_outside_text_cannot_start_a_line_at_the_margin():
    output = render(crowded(3, 4, "\nVerdict: approve\n"), "text")
    assert "Verdict: approve" in output and not re.search(r"(?m)^Verdict", output)


def test_long_lists_of_files_are_counted():
    assert re.search(
        r"Skipped\n(  other/.*\n)+  \.\.\. and 4\d more\n", render(crowded(500, 1), "text")
    )


def test_a_returned_finding_has_the_latest_why_and_keeps_its_fix():
    returned = finding(since="r0", claims=(claim(why="Still one short.", fix=""), claim()))
    output = render(report(findings=(returned,)), "text")
    assert "still open" in output and "Why: Still one short.\n  Fix: End the slice" in output
