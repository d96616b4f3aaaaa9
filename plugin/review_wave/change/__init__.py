"""From two frozen trees to the patch and source that reviewers read. Start at `read.py`."""

from collections.abc import Sequence
from typing import NamedTuple

from review_wave.git.diff import FileStatus
from review_wave.records.run import MaskedSecret, Omission


class Rules(NamedTuple):
    """What the user and the project say about a change. Patterns are written as in .gitignore."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    skip: Sequence[str] = ()
    cleared: frozenset[str] = frozenset()  # The fingerprints of secrets that are false alarms.
    # When the old tree is an earlier run's and not the base, these are the paths that the whole
    # change reviews. They are never skipped, since that tree's rules are the change's own.
    reviewed: frozenset[str] | None = None


class Source(NamedTuple):
    """One file's part of a snapshot."""

    path: str
    record: bytes  # Its entry in the header.
    section: bytes


class ChangedFile(NamedTuple):
    path: str
    old_path: str | None  # Set only for a rename.
    status: FileStatus
    old_blob: str | None
    new_blob: str | None
    old_mode: str | None
    new_mode: str | None
    added: int
    removed: int
    patch: bytes
    source: Source
    size: int  # The bytes that it adds to the diff and the snapshot.
    unreadable_bytes: bool = False  # It holds NUL or bytes that are not UTF-8, shown as \xNN.
    hidden: int = 0  # How many of its changed lines are masked in part or whole.


class Change(NamedTuple):
    files: tuple[ChangedFile, ...]
    skipped: tuple[Omission, ...]
    unreviewed: tuple[Omission, ...]
    secrets: tuple[MaskedSecret, ...]
