"""Reading the files that are left out of a change, so that they are screened all the same."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from review_wave.change.coverage import MAX_CHANGE_BYTES, Coverage
from review_wave.change.redactor import Redactor
from review_wave.change.text import is_text
from review_wave.git.diff import SUBMODULE, SYMLINK, Difference, prefetch
from review_wave.git.freeze import Frozen
from review_wave.git.objects import MAX_FILE_BYTES, Reader
from review_wave.secrets import sensitive_name


class Unsent(NamedTuple):
    path: str
    old: bytes
    new: bytes | None  # None if it is binary or over a limit
    first_blob: str  # its blob, unless a sensitive file was tracked in its place
    is_vendored: bool


class _Wanted(NamedTuple):
    path: str
    old: str  # a blob, if there is one
    new: str | Path  # a blob, or an uncommitted edit that is not stored
    first_blob: str = ""


def read_unsent(
    frozen: Frozen,
    differences: list[Difference],
    coverage: Coverage,
    redactor: Redactor,
    reader: Reader,
) -> Iterator[Unsent]:
    """Past the limit on all, `reader` is left with answers unread: ask it nothing afterwards."""
    wanted: dict[str, _Wanted] = {}
    for _, _, new in differences:
        if new and new.mode not in (SYMLINK, SUBMODULE) and coverage.is_left_out(new.path):
            twin = redactor.twin("new", new.path)
            first = "" if twin and sensitive_name(twin.path) else new.blob
            wanted[new.path] = _Wanted(new.path, twin.blob if twin else "", new.blob, first)
    edits = [
        _Wanted(item.path, wanted[item.path].old if item.path in wanted else blob, location)
        for item in frozen.left_out
        for location, blob in filter(None, [item.edit])
    ]
    rows = sorted(
        [*wanted.values(), *edits],
        key=lambda row: (coverage.is_vendored(row.path), not sensitive_name(row.path)),
    )
    blobs = [side for row in rows for side in (row.old, row.new) if side and isinstance(side, str)]
    prefetch(frozen.trees, [blob for blob in blobs if blob.strip("0")])  # zeros: `git add -N`
    contents = (blob and blob.content for blob in reader.fetch(blobs))
    room = MAX_CHANGE_BYTES
    for row in rows:
        before = after = None
        if room > 0:
            before = _text(next(contents)) if row.old else None
            after = _text(next(contents) if isinstance(row.new, str) else _on_disk(row.new))
            room -= len(before or b"") + len(after or b"")
        yield Unsent(row.path, before or b"", after, row.first_blob, coverage.is_vendored(row.path))


def _text(data: bytes | None) -> bytes | None:
    return None if data is None or not is_text(data) else data


def _on_disk(path: Path) -> bytes | None:
    with suppress(OSError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_bytes()
    return None
