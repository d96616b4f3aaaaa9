import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.github.reviews import Place
from review_wave.records.result import Step
from review_wave.records.review import CodeLine, Decision
from review_wave.records.run import Gate, MaskedSecret, PullRequest
from review_wave.report import pull_request
from review_wave.report.pull_request import Marker, already_said, for_posting, place
from support.reports import HOSTILE, REPOSITORY, RUN_DIR, check, crowded, finding, report

PULL = PullRequest(
    url="https://h.invalid/a/b/pull/7",
    host="h.invalid",
    repository="a/b",
    number=7,
    title="T",
    base_sha="1" * 40,
    head_sha="2" * 40,
)
LINE_3 = {Place("pager.py", "new", 3): "pager.py"}


def run(**changes):
    return report(pull_request=PULL, **changes)


def draft(posted, earlier, in_diff):
    return pull_request.draft(for_posting(posted), earlier, in_diff)


def texts(review):
    return [review.body, *(comment.body for comment in review.comments)]


def marker(posted, earlier=()):
    return Marker.read(draft(posted, earlier, LINE_3).review.body)


def test_only_a_checked_citation_inside_the_diff_is_inline():
    findings = (finding(1), finding(2, line=9), finding(3, citation="unverified"))
    review, in_body, _ = draft(run(findings=findings), [], LINE_3)
    assert [comment[:3] for comment in review.comments] == [("pager.py", "RIGHT", 3)]
    assert in_body == 2
    assert sorted(re.findall(r"drops item (\d)", review.body)) == ["2", "3"]


def test_the_most_severe_findings_get_the_inline_comments():
    findings = (*(finding(n, tier="nit") for n in range(40)), finding(40, tier="critical"))
    review, in_body, _ = draft(run(findings=findings), [], LINE_3)
    assert (len(review.comments), in_body) == (30, 11)
    assert review.comments[0].body.startswith("**CRITICAL**")


@pytest.mark.parametrize("status", ["incomplete", "failed"])
def test_an_unfinished_run_never_reads_as_a_pass(status):
    unfinished = run(status=status, verdict="approve", findings=(), gaps=("Wave 1 failed.",))
    body = draft(unfinished, [], {}).review.body
    assert f"## Review {status}: no verdict" in body
    assert "Wave 1 failed." in body.partition("<details>")[0]
    assert "approve" not in body and "Passes" not in body


def test_a_later_review_names_what_is_still_open_and_what_was_closed():
    earlier = [marker(run(findings=(finding(1), finding(2))))]
    rejected = finding(
        2,
        disposition="rejected",
        decision=Decision(finding="F2", action="reject", why="Meant.", by="me"),
    )
    later = run(run_id="r2", findings=(finding(1), rejected, finding(3)))
    review = draft(later, earlier, LINE_3).review
    assert ["item 3" in comment.body for comment in review.comments] == [True]
    assert re.search(r"still open\s+- `pager.py:3`: A page drops item 1", review.body)
    assert re.search(r"item 2 \(F2, high, rejected\)\s+- Rejected by me: Meant.", review.body)


def test_the_newest_result_is_posted_unless_it_is_the_last_word_or_a_repeat():
    bad, good = run(), run(run_id="r2", verdict="approve", findings=())
    earlier = [marker(bad)]
    assert already_said(run(run_id="r3"), earlier)
    assert not already_said(good, earlier)
    earlier.append(marker(good, earlier))
    assert already_said(bad, earlier)
    assert not already_said(run(run_id="r3"), earlier)


def test_a_marker_that_a_finding_quotes_is_not_read():
    forged = str(marker(run(findings=(finding(2),))))
    quoting = run(findings=(finding(1, fix=f"```\n{forged}\n```"),))
    body = draft(quoting, [], {}).review.body
    assert forged in body
    assert Marker.read(body).findings == marker(run()).findings
    assert Marker.read(f"> {forged}") is None


def test_nothing_local_is_posted():
    said = {"why": f"See {REPOSITORY}/pager.py", "fix": "allow-secret 0badc0ffee00"}
    local = run(
        findings=(finding(1, **said), finding(2, line=9, **said)),
        secrets=(
            MaskedSecret(
                path="pager.py", line=3, rule="aws", fingerprint="0badc0ffee00", added=True
            ),
        ),
        gaps=(f"Cannot read {RUN_DIR}/plan.json or /srv/other/file.",),
        gates=(
            Gate(
                name="tests",
                command="pytest --private",
                state="failed",
                detail="private",
                log_path="private.log",
            ),
        ),
        steps=(Step(text="private"),),
        moved_on=True,
    )
    review = draft(local, [], LINE_3).review
    posted = "".join(texts(review)) + repr(Marker.read(review.body))
    assert "`tests`: failed" in posted
    assert not re.search("/srv|private|0badc0ffee00|work tree", posted)


def test_hostile_text_appears_only_as_code_or_escaped():
    hostile = crowded(4, 8, HOSTILE, make=run)
    in_diff = {place(each): "a.py" for each in hostile.result.findings[:4]}
    for text in texts(draft(hostile, [], in_diff).review):
        assert text.replace("\n", "").isprintable()
        prose = re.sub(r"(?s)\\.|(`+)(?!`).*?(?<!`)\1(?!`)", "", text)
        assert not re.search(r"<script|<img|!\[|@octocat|#12|http:|(?m:^#+ Verdict: forged)", prose)


@settings(max_examples=6)
@given(st.integers(1, 60), st.sampled_from(["", "\U000e0041", "`", "* "]), st.integers(0, 400))
def test_posting_until_done_states_each_finding_once_within_the_limits(number, unit, length):
    large = crowded(3, number, unit * length, make=run)
    in_diff = {place(each): "a.py" for each in large.result.findings[:1]}
    earlier = []
    while not already_said(large, earlier):
        review = draft(large, earlier, in_diff).review
        assert max(map(len, texts(review))) <= 65_536
        earlier.append(Marker.read(review.body))
        assert len(earlier) <= number
    keys = [key for each in earlier for key in each.findings]
    assert len(keys) == len(set(keys)) == number


def test_one_enormous_finding_is_cut_and_says_so():
    text = "\U000e0041" * 30_000
    enormous = finding(title=text, path=text, why=text, fix=text)
    enormous = enormous.replace(excerpt=(CodeLine(number=3, text=text),))
    review, in_body, _ = draft(run(findings=(enormous,)), [], {})
    assert in_body == 1 and "[cut]" in review.body and len(review.body) <= 65_536


def test_a_comment_has_the_check_and_a_refuted_finding_gets_none():
    refuted = finding(2, disposition="rejected", check=check("refuted", why="It is inclusive."))
    review = draft(run(findings=(finding(check=check()), refuted)), [], LINE_3).review
    (comment,) = review.comments
    assert "A page drops item 1" in comment.body and "**Check:** upheld." in comment.body
    assert re.search(r"item 2 \(F2, high, refuted\)\s+- Refuted: It is inclusive", review.body)


RENAMED = finding(
    7,
    signature="last-item-missing",
    title="The last item of each page is missing",
    why="The end of a slice is already left out, so a page loses its last item; a size of one "
    "returns nothing.",
)
OTHER = finding(
    8, signature="negative", title="Negative numbers wrap", why="No check.", fix="Raise."
)


@pytest.mark.parametrize(
    ("later", "commented"),
    [
        ((RENAMED,), []),
        ((RENAMED, OTHER), ["F8"]),
        ((RENAMED, RENAMED.replace(id="F9")), ["F9"]),
        ((RENAMED, finding(1)), ["F7"]),
        ((RENAMED.replace(tier="critical"),), ["F7"]),
    ],
    ids=["renamed", "another defect on the line", "one for one", "still itself", "graver"],
)
def test_a_defect_that_is_renamed_gets_no_second_comment(later, commented):
    review = draft(run(run_id="r2", findings=later), [marker(run())], LINE_3).review
    assert [re.search(r"`(F\d)`", each.body)[1] for each in review.comments] == commented
    assert RENAMED.title in "".join(texts(review))


@pytest.mark.parametrize("claims", ["", " claims=", " claims=AAAA", " claims=A"])
def test_a_marker_without_readable_claims_still_names_its_findings(claims):
    old = re.sub(r" claims=\S*", claims, str(marker(run())))
    assert already_said(run(), [Marker.read(old)])
