"""From two frozen trees to the patch and source that reviewers read."""

from review_wave.change.read import read_change
from review_wave.change.snapshot import (
    Snapshot,
    numbered,
    read_snapshot,
    require_leaf_scope,
    split_lines,
    write_snapshot,
)
from review_wave.change.text import decode
from review_wave.change.values import Change, ChangedFile, Rules

__all__ = [
    "Change",
    "ChangedFile",
    "Rules",
    "Snapshot",
    "decode",
    "numbered",
    "read_change",
    "read_snapshot",
    "require_leaf_scope",
    "split_lines",
    "write_snapshot",
]
