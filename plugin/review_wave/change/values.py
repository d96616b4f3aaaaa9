"""A change, as the steps after freezing see it."""

from collections.abc import Sequence
from typing import NamedTuple

from review_wave.git.diff import Status
from review_wave.records.run import MaskedSecret, Omission


class Rules(NamedTuple):
    """Patterns in the style of .gitignore, and the fingerprints of cleared secrets."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    skip: Sequence[str] = ()
    cleared: frozenset[str] = frozenset()


class Source(NamedTuple):
    """One file's part of a snapshot."""

    path: str
    record: bytes  # in the header
    section: bytes


class ChangedFile(NamedTuple):
    path: str
    old_path: str | None  # only for a rename
    status: Status
    old_blob: str | None
    new_blob: str | None
    old_mode: str | None
    new_mode: str | None
    added: int
    removed: int
    patch: bytes
    source: Source
    size: int  # the bytes that it adds to the diff and the snapshot


class Change(NamedTuple):
    files: tuple[ChangedFile, ...]
    skipped: tuple[Omission, ...]
    unreviewed: tuple[Omission, ...]
    secrets: tuple[MaskedSecret, ...]
