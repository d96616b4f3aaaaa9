from hypothesis import given
from hypothesis import strategies as st

from review_wave.records.answer import RawFinding
from review_wave.records.fields import DISPOSITIONS, TIERS
from review_wave.records.review import Citation
from review_wave.result.findings import Source, reconcile
from review_wave.result.verdict import reaches

CITATIONS = {
    f"a.py:{line}": Citation(state="exact", path="a.py", line=line) for line in range(1, 100)
}


def raw(signature, line, why="Why: unstated", tier="high", disposition="open"):
    return RawFinding(
        signature=signature,
        tier=tier,
        structural=False,
        disposition=disposition,
        evidence=(f"a.py:{line}", why),
    )


def merged(*answers):
    sources = [Source(f"role-{number}", found) for number, found in enumerate(answers)]
    return reconcile(sources, CITATIONS).findings


def test_one_defect_in_other_words_is_one_finding_at_its_worst_tier():
    first = raw("page-drops-last-item", 3, "Why: the slice drops the last item of a page", "low")
    second = raw("short-page", 3, "Why: each page drops its last item in the slice")
    (found,) = merged([first], [second])
    assert (found.roles, found.tier, len(found.evidence)) == (("role-0", "role-1"), "high", 3)


def test_different_defects_stay_apart():
    injection = raw("sql-injection", 3, "Why: name reaches the query unescaped")
    assert len(merged([injection], [raw("slow-scan", 3, "Why: no index covers it")])) == 2
    assert len(merged([raw("no-null-check", 3)], [raw("no-null-check", 60)])) == 2
    assert len({found.id for found in merged([raw("twice", 3), raw("twice", 3)])}) == 2


def test_one_reviewer_saying_open_keeps_an_earlier_finding_open():
    (earlier,) = merged([raw("bug", 3)])
    answers = [[raw("bug", 9, disposition=d)] for d in ("verified-fixed", "open")]
    for ordered in (answers, answers[::-1]):
        sources = [Source(str(n), found, [earlier.id]) for n, found in enumerate(ordered)]
        (found,) = reconcile(sources, CITATIONS, [earlier]).findings
        assert (found.id, found.disposition, found.line) == (earlier.id, "open", 9)


def test_earlier_findings_with_one_name_are_returned_one_by_one():
    earlier = merged([raw("bug", 3), raw("bug", 60)])
    source = Source("r", [raw("bug", 60, disposition="verified-fixed")], [f.id for f in earlier])
    found = reconcile([source], CITATIONS, earlier).findings
    assert [(f.line, f.disposition) for f in found] == [(3, "open"), (60, "verified-fixed")]


RAW = st.builds(
    raw,
    st.sampled_from(["a", "b", "c"]),
    st.integers(1, 9),
    st.text(min_size=1),
    st.sampled_from(TIERS),
    st.sampled_from(DISPOSITIONS),
)


@given(st.lists(st.lists(RAW, max_size=6), max_size=4))
def test_merging_never_loses_softens_or_closes_a_finding(answers):
    sources = [Source(str(number), found) for number, found in enumerate(answers)]
    findings, ids = reconcile(sources, CITATIONS)
    by_id = {finding.id: finding for finding in findings}
    for source, own in zip(sources, ids, strict=True):
        for given_, id_ in zip(source.findings, own, strict=True):
            kept = by_id[id_]
            assert source.role in kept.roles and set(given_.evidence) <= set(kept.evidence)
            assert reaches(kept.tier, given_.tier) and kept.is_open >= given_.is_open
