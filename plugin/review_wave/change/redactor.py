"""Withholding sensitive files and masking secrets, alike in the diff, the tools and citations."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from review_wave import files, store
from review_wave.change.notebook import is_notebook, without_outputs
from review_wave.change.skips import SIDECAR, SIDECAR_ENDINGS
from review_wave.git.diff import SUBMODULE, Version, differences
from review_wave.git.objects import Reader, Trees
from review_wave.records.fields import Side
from review_wave.secrets import Secret, screen, sensitive_name, with_stand_ins
from review_wave.text import one_line

_KEY = "info/marker-key"  # in a run's objects, which hold the values themselves too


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
        self.key = key.read_bytes() if (key := trees.objects / _KEY).exists() else b""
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
    one: bytes, other: bytes, cleared: Collection[str], key: bytes = b""
) -> tuple[MaskedText, MaskedText]:
    """Mask a file and its twin, so that a line masked in one is masked in both.

    An edit can make a key unrecognisable on one side, as by removing its first line.
    """
    old, new = (MaskedText(raw, *screen(raw, cleared, key)) for raw in (one, other))
    if not old.secrets and not new.secrets:
        return old, new
    sides = [list(zip(t.raw.split(b"\n"), t.masked.split(b"\n"), strict=True)) for t in (old, new)]
    masks = {raw: line for side in sides for raw, line in side if raw != line and raw.strip()}
    first, second = (b"\n".join(masks.get(line, line) for _, line in side) for side in sides)
    return old._replace(masked=first), new._replace(masked=second)


def for_reading(path: str, text: MaskedText, cleared: Collection[str], key: bytes) -> MaskedText:
    """Also take out what tells a reviewer nothing: random literals and a notebook's outputs."""
    data = without_outputs(text.masked) if is_notebook(path, text.raw) else text.masked
    return text._replace(masked=with_stand_ins(data, cleared, key))


def inherit_key(objects: Path, runs: Path) -> None:
    """Give a run the key of other runs' markers, so that a masked line stays the same line."""
    for other in store.all_runs(runs):
        with suppress(OSError):
            return files.write(objects / _KEY, (other / store.OBJECTS / _KEY).read_bytes())
    return files.write(objects / _KEY, os.urandom(32))


def masked_files(
    reader: Reader,
    redactor: Redactor,
    side: Side,
    raw: Mapping[str, bytes],
    cleared: Collection[str],
    *,
    to_run: bool = False,
) -> dict[str, bytes]:
    """Mask these files of one side as in the diff. Code that is to run loses only its secrets."""
    twins = {path: twin.blob for path in raw if (twin := redactor.twin(side, path))}
    found = zip(twins, reader.fetch(list(twins.values()), list(twins)), strict=True)
    others = {path: blob.content for path, blob in found if blob}
    key = b"" if to_run else redactor.key
    texts = {
        path: masked_alike(raw[path], others.get(path) or b"", cleared, key)[0] for path in raw
    }
    return {p: (t if to_run else for_reading(p, t, cleared, key)).masked for p, t in texts.items()}
