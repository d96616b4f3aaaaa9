"""Markdown tables of saved reviews. An arm is one tool's reviews, by the name of the case."""

from collections.abc import Callable, Iterable, Iterator
from statistics import median

from accuracy_bench.cases import Case
from accuracy_bench.scoring import Review, near

Arms = dict[str, dict[str, Review]]
BASELINE = "codex"
MEASURES: dict[str, Callable[[Case, Review], float | None]] = {
    "Known bugs found": lambda case, review: review.finds(case.bug),
    "Findings on commits with a bug": lambda case, review: len(review.findings) * bool(case.bug),
    "Findings on correct commits": lambda case, review: len(review.findings) * (not case.bug),
    "Duplicates": lambda _, review: review.duplicates,
    "Failed reviews": lambda _, review: bool(review.failure),
    "Requests": lambda _, review: review.requests,
    "Bytes sent": lambda _, review: review.sent,
    "Tokens": lambda _, review: review.tokens,
    "Seconds": lambda _, review: review.seconds,
}


def comparison(cases: list[Case], arms: Arms) -> Iterator[str]:
    """A row for each review, then totals over the cases that every arm has reviewed."""
    counts = ("Findings", "Duplicates", "Requests", "Bytes sent", "Tokens", "Seconds")
    yield from _header("Case", "Arm", "Known bug", *counts, f"Sent / {BASELINE}")
    for case, arm, review in _reviews(cases, arms):
        outcome = "none" if not case.bug else "found" if review.finds(case.bug) else "missed"
        outcome += " (FAILED)" if review.failure else ""
        costs = (review.requests, review.sent, review.tokens, review.seconds)
        numbers = map(_number, (len(review.findings), review.duplicates, *costs))
        theirs = arms.get(BASELINE, {}).get(case.name, Review())
        yield _row(case.name, arm, outcome, *numbers, _ratio(review.sent, theirs.sent))
    shared = [case for case in cases if all(case.name in arm for arm in arms.values())]
    buggy = sum(bool(case.bug) for case in shared)
    yield f"\nIn every arm: {buggy} with a known bug, {len(shared) - buggy} correct.\n"
    compared = [arm for arm in arms if arm != BASELINE and BASELINE in arms]
    yield from _header("Total", *arms, *(f"{arm} / {BASELINE}" for arm in compared))
    for title, measure in MEASURES.items():
        totals = {arm: _sum(measure(c, arms[arm][c.name]) for c in shared) for arm in arms}
        ratios = (_ratio(totals[arm], totals[BASELINE]) for arm in compared)
        yield _row(title, *map(_number, totals.values()), *ratios)
    yield "\nCases are model-labelled. Bugs and duplicates are matched by place, not by meaning."
    if any(review.relayed for _, _, review in _reviews(cases, arms)):
        yield "Relayed reviews compare the tools on a stand-in model, and are not hosted accuracy."
        yield "Their tokens are estimated from bytes, and their time includes waiting for answers."


def findings(cases: list[Case], arms: Arms) -> Iterator[str]:
    """Every finding in words, so that a reader can check what was matched by place."""
    for case, arm, review in _reviews(cases, arms):
        yield f"\n## {case.name}, {arm}"
        if review.failure:
            yield f"FAILED: {_one_line(review.failure)}"
        for finding in review.findings:
            place = f"{finding.place.path}:{finding.place.first}" if finding.place else "no place"
            mark = " (AT THE KNOWN BUG)" if near(finding.place, case.bug) else ""
            yield _one_line(f"- {place}{mark} {finding.text}")


def first_requests(sizes: dict[str, tuple[int, int]]) -> Iterator[str]:
    """`sizes` has, for each case, the bytes of our first requests and of the baseline."""
    baseline = "Twice `codex review`'s opening request, plus the diff"
    yield from _header("Case", "Our first requests", baseline, "Ratio")
    total = (sum(ours for ours, _ in sizes.values()), sum(base for _, base in sizes.values()))
    for name, (ours, base) in (sizes | {"Sum": total}).items():
        yield _row(name, _number(ours), _number(base), _ratio(ours, base))
    yield _row("Median", "", "", _ratio(median(ours / base for ours, base in sizes.values()), 1))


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


def _one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in text)


def _header(*titles: str) -> tuple[str, str]:
    return _row(*titles), "|---" * len(titles) + "|"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
