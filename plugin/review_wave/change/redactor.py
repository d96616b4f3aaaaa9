"""Withholding sensitive files and masking secrets, alike in the diff, the tools and citations."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from review_wave.change.skips import SIDECAR, SIDECAR_ENDINGS
from review_wave.git.diff import SUBMODULE, Version, differences
from review_wave.git.objects import Reader, Trees
from review_wave.records.fields import Side
from review_wave.secrets import Secret, screen, sensitive_name
from review_wave.text import one_line


class MaskedText(NamedTuple):
    raw: bytes
    masked: bytes
    secrets: tuple[Secret, ...]


class Redactor:
    """Knows which files are withheld, and each changed file's twin on the other side."""

    def __init__(self, trees: Trees) -> None:
        # These are all the differences, so that a PATH cannot hide a rename.
        self.differences = differences(trees)
        self._copies = trees.copies
        self._twins: dict[tuple[Side, str], Version] = {}
        for _, old, new in self.differences:
            if old and new and SUBMODULE not in (old.mode, new.mode):
                self._twins["old", old.path], self._twins["new", new.path] = new, old

    def twin(self, side: Side, path: str) -> Version | None:
        """A changed file as it is on the other side."""
        return self._twins.get((side, path))

    def withheld(self, path: str) -> str | None:
        """Why none of this file is shown, if so."""
        if rule := sensitive_name(path):
            return f"sensitive file ({rule})"
        if path.endswith(SIDECAR_ENDINGS):
            return SIDECAR
        if original := self._copies.get(path):
            return f"a copy of {one_line(original)}"
        old = self.twin("new", path)
        if old and (sensitive_name(old.path) or old.path in self._copies):
            return f"renamed from the sensitive file {one_line(old.path)}"
        return None


def masked_alike(
    one: bytes, other: bytes, cleared: Collection[str]
) -> tuple[MaskedText, MaskedText]:
    """Mask a file and its twin, so that a line masked in one is masked in both.

    An edit can make a key unrecognisable on one side, as by removing its first line.
    """
    texts = MaskedText(one, *screen(one, cleared)), MaskedText(other, *screen(other, cleared))
    if not any(text.secrets for text in texts):
        return texts
    sides = [list(zip(t.raw.split(b"\n"), t.masked.split(b"\n"), strict=True)) for t in texts]
    masks = {raw: line for side in sides for raw, line in side if raw != line and raw.strip()}
    first, second = (
        text._replace(masked=b"\n".join(masks.get(line, line) for _, line in side))
        for text, side in zip(texts, sides, strict=True)
    )
    return first, second


def masked_files(
    reader: Reader,
    redactor: Redactor,
    side: Side,
    files: Mapping[str, bytes],
    cleared: Collection[str],
) -> dict[str, bytes]:
    """Mask these files of one side as they are masked in the diff."""
    twins = {path: twin.blob for path in files if (twin := redactor.twin(side, path))}
    found = zip(twins, reader.fetch(list(twins.values())), strict=True)
    others = {path: blob.content for path, blob in found if blob}
    return {
        path: masked_alike(data, others.get(path) or b"", cleared)[0].masked
        for path, data in files.items()
    }
