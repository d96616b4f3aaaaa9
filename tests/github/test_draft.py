import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.github.reviews import Place
from review_wave.records.review import CodeLine, Decision
from review_wave.records.run import Gate, MaskedSecret, PullRequest
from review_wave.report.pull_request import Marker, already_said, draft, place
from support.reports import HOSTILE, REPOSITORY, RUN_DIR, crowded, finding, report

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


def texts(review):
    return [review.body, *(comment.body for comment in review.comments)]


def marker(posted, earlier=()):
    return Marker.read(draft(posted, earlier, LINE_3).review.body)


def test_only_a_checked_citation_inside_the_diff_is_inline():
    findings = (finding(1), finding(2, line=9), finding(3, citation="unverified"))
    review, in_body, _ = draft(run(findings=findings), [], LINE_3)
    assert [comment[:3] for comment in review.comments] == [("pager.py", "RIGHT", 3)]
    assert in_body == 2
    assert re.findall(r"page-drops-item-(\d)", review.body) == ["2", "3"]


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
    assert "approve" not in body and "No open findings" not in body


def test_a_later_review_names_what_is_still_open_and_what_was_closed():
    earlier = [marker(run(findings=(finding(1), finding(2))))]
    rejected = finding(
        2,
        disposition="rejected",
        decision=Decision(finding="F2", action="reject", why="Meant.", by="me"),
    )
    later = run(run_id="r2", findings=(finding(1), rejected, finding(3)))
    review = draft(later, earlier, LINE_3).review
    assert ["item-3" in comment.body for comment in review.comments] == [True]
    assert re.search(r"still open\s+- `pager.py:3`: page-drops-item-1", review.body)
    assert re.search(r"item-2 \(F2, high, rejected\)\s+- Meant. \(by me\)", review.body)


def test_the_newest_result_is_posted_unless_it_is_the_last_word_or_a_repeat():
    bad, good = run(), run(run_id="r2", verdict="approve", findings=())
    earlier = [marker(bad)]
    assert already_said(run(run_id="r3").result, earlier)
    assert not already_said(good.result, earlier)
    earlier.append(marker(good, earlier))
    assert already_said(bad.result, earlier)
    assert not already_said(run(run_id="r3").result, earlier)


def test_a_marker_that_a_finding_quotes_is_not_read():
    forged = str(marker(run(findings=(finding(2),))))
    quoting = run(findings=(finding(1, evidence=("", f"```\n{forged}\n```")),))
    body = draft(quoting, [], {}).review.body
    assert forged in body
    assert Marker.read(body) == marker(run())
    assert Marker.read(f"> {forged}") is None


def test_nothing_local_is_posted():
    said = ("", f"Why: see {REPOSITORY}/pager.py", "Fix: allow-secret 0badc0ffee00")
    local = run(
        findings=(finding(1, evidence=said), finding(2, evidence=said, line=9)),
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
        next_step="private",
        moved_on=True,
    )
    posted = "".join(texts(draft(local, [], LINE_3).review))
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
    while not already_said(large.result, earlier):
        review = draft(large, earlier, in_diff).review
        assert max(map(len, texts(review))) <= 65_536
        earlier.append(Marker.read(review.body))
        assert len(earlier) <= number
    keys = [key for each in earlier for key in each.findings]
    assert len(keys) == len(set(keys)) == number


def test_one_enormous_finding_is_cut_and_says_so():
    text = "\U000e0041" * 30_000
    enormous = finding(signature=text, path=text, evidence=(text,) * 9)
    enormous = enormous.replace(excerpt=(CodeLine(number=3, text=text),))
    review, in_body, _ = draft(run(findings=(enormous,)), [], {})
    assert in_body == 1 and "[cut]" in review.body and len(review.body) <= 65_536
