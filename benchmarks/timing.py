"""Timing rivals side by side, and stating the outcome against a target."""

import statistics
import time
from collections.abc import Callable

HEADER = "| Work | Ours | Baseline | Its figure | Ratio | Target |\n|---|---|---|---|---|---|"


def race(*rivals: Callable[[], object], rounds: int) -> list[float]:
    """Each one's median in milliseconds. They take turns, so a busy machine treats them alike."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds + 1):
        for taken, rival in zip(times, rivals, strict=True):
            start = time.perf_counter()
            rival()
            taken.append((time.perf_counter() - start) * 1e3)
    return [statistics.median(taken[1:]) for taken in times]  # The first round warms the caches.


def row(
    work: str, ours: float, baseline: str, theirs: float, limit: float | None, unit: str = "ms"
) -> str:
    """`limit` is the largest ratio that meets the target."""
    ratio = ours / theirs
    target = f"{limit:.3g}x: {'met' if ratio <= limit else '**missed**'}" if limit else ""
    first, second = (f"{value:,.{2 if value < 10 else 0}f} {unit}" for value in (ours, theirs))
    return f"| {work} | {first} | {baseline} | {second} | {ratio:.2f}x | {target} |"
