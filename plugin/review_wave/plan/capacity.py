"""How much fits a model, and splitting a larger change into waves of related files. Pure."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from review_wave.change import ChangedFile
from review_wave.hosts.base import Model
from review_wave.records.plan import Receipt

# The instructions, the tool and the schema come to about 4 KB; a token is at least a byte.
HOST_RESERVE = 6_000
OUTPUT_RESERVE = 32_000
TOOL_CALLS = 4
# A reviewer fills whatever budget it has for looking, and finds no more with a larger one.
LEAST_TOOL_BYTES, TOOL_BYTES = 12_000, 32_000
WAVE_BYTES = 200_000

_TEST_MARK = r"^tests?_|(_tests?|_spec|\.test|\.spec|(?<=[a-z])Tests?)(?=\.\w+$)"


def tool_bytes(model: Model | None, change_bytes: int = WAVE_BYTES) -> int:
    """Give the budget for looking, which grows with the change."""
    most = min(TOOL_BYTES, model.max_window // 6) if model else TOOL_BYTES
    return min(LEAST_TOOL_BYTES + change_bytes // 2, most)


def reserves(model: Model) -> tuple[int, int]:
    """Tokens kept for instructions with tool answers, and for output."""
    eighth = model.max_window // 8
    return min(HOST_RESERVE, eighth) + tool_bytes(model), min(OUTPUT_RESERVE, eighth)


def room(model: Model) -> int:
    """The largest context that the model admits, in bytes."""
    return _usable(model.max_window, model.effective_percent) - sum(reserves(model))


def admits(receipt: Receipt, window: int | None) -> bool:
    selected = window or receipt.default_context_window
    needed = receipt.input_tokens + receipt.instruction_reserve_tokens
    needed += receipt.output_reserve_tokens
    is_supported = selected <= receipt.supported_capacity_tokens
    return is_supported and needed <= _usable(selected, receipt.effective_window_percent)


def _usable(window: int, percent: int) -> int:
    return window * percent // 100


def group(changed: Sequence[ChangedFile], room: int) -> list[list[ChangedFile]]:
    """Split files into waves. One that is larger than a wave gets its own, and is not cut."""
    # A change just over the size is not worth a second wave.
    if _size(changed) <= min(room, WAVE_BYTES * 5 // 4):
        return [list(changed)] if changed else []
    target, homes = min(room, WAVE_BYTES), _homes(changed)
    waves: list[list[ChangedFile]] = [[]]
    used = 0
    for unit in _units(sorted(changed, key=lambda f: homes[f.path]), homes, target):
        if used and used + _size(unit) > target:
            waves.append([])
            used = 0
        waves[-1] += unit
        used += _size(unit)
    return waves


def _homes(changed: Sequence[ChangedFile]) -> dict[str, tuple[str, str, str]]:
    """Each file's folder, subject and path. A test takes the first two from its source."""
    places, tests = {}, set()
    for file in changed:
        folder, name = posixpath.split(file.path)
        bare = re.sub(_TEST_MARK, "", name)
        places[file.path] = folder, bare.partition(".")[0]
        if bare != name:
            tests.add(file.path)
    sources = {place[1]: place for path, place in places.items() if path not in tests}
    # Where sources share a name, prefer the one whose folder is named as the test's is.
    near = {(posixpath.basename(f), s): (f, s) for p, (f, s) in places.items() if p not in tests}
    for path in tests:
        folder, subject = places[path]
        fallback = sources.get(subject, places[path])
        places[path] = near.get((posixpath.basename(folder), subject), fallback)
    return {path: (*place, path) for path, place in places.items()}


def _units(
    changed: list[ChangedFile], homes: dict[str, tuple[str, str, str]], target: int, depth: int = 0
) -> Iterator[list[ChangedFile]]:
    """The largest pieces that fit: a folder, else a source with its tests, else one file."""
    for _, members in groupby(changed, key=lambda file: homes[file.path][depth]):
        unit = list(members)
        if len(unit) == 1 or _size(unit) <= target:
            yield unit
        else:
            yield from _units(unit, homes, target, depth + 1)


def _size(changed: Sequence[ChangedFile]) -> int:
    return sum(file.size for file in changed)
