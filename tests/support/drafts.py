"""Changed files for the pure planning functions, which need no repository."""

from review_wave.change import ChangedFile
from review_wave.change.snapshot import source


def changed(path, lines=10, size=1000, patch=b"+x\n"):
    part = source(path, "file", b"x\n", b"x\n")
    return ChangedFile(path, None, "added", None, "b", None, "100644", lines, 0, patch, part, size)
