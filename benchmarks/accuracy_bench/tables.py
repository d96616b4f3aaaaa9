"""Markdown tables of saved reviews, scored by what judges made of their claims."""

from collections.abc import Iterable, Iterator
from statistics import median

from accuracy_bench.cases import GROUPS, Case
from accuracy_bench.pool import Defect, claim_id, claimed, label, one_line, wording
from accuracy_bench.reviews import Arms, Review

Judged = dict[str, list[Defect]]  # By the name of the case.
Figures = dict[str, float | None]
BASELINE = "codex"
FOR_EACH_CASE = ("Findings", "Real defects found", "Real defects missed", "Price", "Output")


def figures(review: Review, defects: list[Defect], peer: Review | None) -> Figures:
    """Measure one review. Score it by meaning once its claims and the peer's are judged."""
    claims = set(map(claim_id, review.findings))
    real = [defect for defect in defects if defect.verdict == "real"]
    missed = [defect for defect in real if claims.isdisjoint(defect.claims)]
    blocking = [defect for defect in missed if defect.blocking]
    theirs = set(map(claim_id, peer.findings)) if peer else None
    unjudged, not_real = claims - claimed(defects), claims - claimed(real)
    trivial = not_real & claimed(defect for defect in defects if defect.verdict == "trivial")
    by_meaning: Figures = {
        "Real defects found": len(real) - len(missed),
        "Real defects missed": len(missed),
        "Blocking defects missed": len(blocking),
        f"Of those, found by {BASELINE}": None
        if theirs is None
        else sum(not theirs.isdisjoint(defect.claims) for defect in blocking),
        "Trivial claims": len(trivial),
        "False claims": len(not_real - trivial),
    }
    is_judged = claims.union(theirs or ()) <= claimed(defects)
    return (by_meaning if is_judged else dict.fromkeys(by_meaning)) | {
        "Claims not judged": len(unjudged),
        "Findings": len(review.findings),
        "Failing findings": sum(finding.fails for finding in review.findings),
        "Failed reviews": bool(review.failure),
        "Price": review.total("price"),
        "Output": review.total("output"),
        "Input": review.total("input"),
        "Of that, cached": review.total("cached"),
        "Conversations": len(review.conversations),
        "Requests": review.total("requests"),
        "Seconds": review.seconds,
    }


def comparison(cases: list[Case], arms: Arms, judged: Judged) -> Iterator[str]:
    """For each group of cases, a row for each review and then the totals."""
    for group in GROUPS:
        members = [case for case in cases if case.group == group]
        present = {arm: arms[arm] for arm in arms if any(c.name in arms[arm] for c in members)}
        if present:
            yield f"## The {group} cases\n"
            yield from _group(members, present, judged)
    yield "Price is tokens of input, with cached input at a tenth. Cases are model-labelled."
    if any(review.relayed for _, _, review in _reviews(cases, arms)):
        yield "Relayed reviews compare the tools on a stand-in model, and are not hosted accuracy."
        yield "Their tokens are estimated from bytes, their output is only what is visible, all"
        yield "resent input counts as cached, and their time includes waiting for answers."


def _group(cases: list[Case], arms: Arms, judged: Judged) -> Iterator[str]:
    measured: dict[tuple[str, str], Figures] = {}
    yield from header("Case", "Arm", *FOR_EACH_CASE, f"Price / {BASELINE}")
    for case, arm, review in _reviews(cases, arms):
        peer = arms.get(BASELINE, {}).get(case.name)
        own = measured[case.name, arm] = figures(review, judged.get(case.name, []), peer)
        numbers = (_number(own[title]) for title in FOR_EACH_CASE)
        ratio = _ratio(own["Price"], peer.total("price") if peer else None)
        yield row(case.name, arm + (" (FAILED)" if review.failure else ""), *numbers, ratio)
    shared = [case.name for case in cases if all(case.name in arm for arm in arms.values())]
    real = [d for name in shared for d in judged.get(name, ()) if d.verdict == "real"]
    yield f"\nCases in every arm: {len(shared)} of {len(cases)}."
    yield f"Real defects in their pool: {len(real)}. Blocking: {sum(d.blocking for d in real)}.\n"
    compared = [arm for arm in arms if arm != BASELINE and BASELINE in arms]
    yield from header("Total", *arms, *(f"{arm} / {BASELINE}" for arm in compared))
    for title in next(iter(measured.values())):
        totals = {arm: _sum(measured[name, arm][title] for name in shared) for arm in arms}
        ratios = (_ratio(totals[arm], totals[BASELINE]) for arm in compared)
        yield row(title, *map(_number, totals.values()), *ratios)
    yield ""


def findings(cases: list[Case], arms: Arms, judged: Judged) -> Iterator[str]:
    """Every finding in words with its verdict, and the real defects that each review missed."""
    for case, arm, review in _reviews(cases, arms):
        yield f"\n## {case.name}, {arm}"
        if review.failure:
            yield f"FAILED: {one_line(review.failure)}"
        defects, claims = judged.get(case.name, []), set(map(claim_id, review.findings))
        for finding in review.findings:
            verdicts = [label(defect) for defect in defects if claim_id(finding) in defect.claims]
            marks = filter(None, [finding.role, finding.tier, *(verdicts or ["not judged"])])
            yield one_line(f"- [{'; '.join(marks)}] {wording(finding)}")
        for defect in defects if claims <= claimed(defects) else ():
            if defect.verdict == "real" and claims.isdisjoint(defect.claims):
                yield one_line(f"- MISSED [{label(defect)}] {defect.summary}")


def first_requests(sizes: dict[str, tuple[int, int]]) -> Iterator[str]:
    """`sizes` has, for each case, the bytes of our first requests and of the baseline."""
    baseline = "Twice `codex review`'s opening request, plus the diff"
    yield from header("Case", "Our first requests", baseline, "Ratio")
    total = (sum(ours for ours, _ in sizes.values()), sum(base for _, base in sizes.values()))
    for name, (ours, base) in (sizes | {"Sum": total}).items():
        yield row(name, _number(ours), _number(base), _ratio(ours, base))
    yield row("Median", "", "", _ratio(median(ours / base for ours, base in sizes.values()), 1))


def _reviews(cases: list[Case], arms: Arms) -> Iterator[tuple[Case, str, Review]]:
    for case in sorted(cases, key=lambda case: case.name):
        yield from ((case, arm, arms[arm][case.name]) for arm in arms if case.name in arms[arm])


def _sum(values: Iterable[float | None]) -> float | None:
    known = list(values)
    return None if None in known else sum(filter(None, known))


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def _ratio(ours: float | None, theirs: float | None) -> str:
    return f"{ours / theirs:.2f}x" if ours is not None and theirs else "-"


def header(*titles: str) -> tuple[str, str]:
    return row(*titles), "|---" * len(titles) + "|"


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
