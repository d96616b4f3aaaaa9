"""Sorting every changed path into reviewable, skipped or unreviewed, by the rules of skips.py."""

from collections.abc import Iterator
from typing import NamedTuple

from review_wave.change import Rules
from review_wave.change.redactor import Redactor
from review_wave.change.skips import (
    ATTRIBUTES,
    LOCK_FILE,
    TOO_LONG,
    Fate,
    SkipRules,
    is_too_long,
    manifest_paths,
    skipped,
    unreviewed,
)
from review_wave.errors import Stopped
from review_wave.git.attributes import attribute_files, attributes
from review_wave.git.diff import SUBMODULE, Difference, Version, prefetch
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Reader, Stored, too_large
from review_wave.records.run import Omission
from review_wave.secrets import masked
from review_wave.text import one_line, size

MAX_CHANGE_BYTES = 64_000_000


class Reviewable(NamedTuple):
    """A file to review, with its two sides.

    For half of a rename, the side that `difference` lacks holds the other half, for masking.
    """

    difference: Difference
    old: bytes
    new: bytes


class Fates:
    """The fate of each path of a change. It is complete once `reviewable` has been called."""

    def __init__(
        self,
        frozen: Frozen,
        rules: Rules,
        reader: Reader,
        differences: list[Difference],
        redactor: Redactor,
    ) -> None:
        changed = {version.path for item in differences for version in item.versions}
        # "staged" goes last: a path that is also left out for another cause is listed for that.
        self._left_out = sorted(
            (
                item
                for item in frozen.left_out
                if item.cause != "staged" or item.path not in changed
            ),
            key=lambda item: item.cause == "staged",
        )
        paths = sorted(changed.union(item.path for item in self._left_out))
        files = attribute_files(reader, frozen.trees.old, paths)
        marks = any(name.encode() in text for text in files.values() for name in ATTRIBUTES)
        given = attributes(frozen.trees.git, files, paths, *ATTRIBUTES) if marks else {}
        manifests = reader.files(frozen.trees.old, (m for p in paths for m in manifest_paths(p)))
        self._rules = SkipRules(rules, given, manifests)
        self.is_vendored = self._rules.is_vendored
        self._redactor, self._cleared = redactor, rules.cleared
        self._secret_names = {path for path in changed if masked(path, rules.cleared) != path}
        self._fates = {path: found for path in paths if (found := self._rules.by_name(path))}
        self._differences = differences
        self._trees = frozen.trees
        self._is_whole_change = rules.reviewed is None

    def reviewable(self, reader: Reader) -> list[Reviewable]:
        """Read the files to review. Lock files are among them only if there is no other."""
        found = list(self._read(reader, self._differences))
        locks = {path for path, fate in self._fates.items() if fate == LOCK_FILE}
        if found or not locks or not self._is_whole_change:
            return found
        self._fates = {path: fate for path, fate in self._fates.items() if path not in locks}
        touched = [d for d in self._differences if any(v.path in locks for v in d.versions)]
        return list(self._read(reader, touched))

    def omitted(self, *, skipped: bool) -> tuple[Omission, ...]:
        """The skipped paths, or else the unreviewed ones."""
        fates = sorted(self._fates.items())
        return tuple(
            Omission(path=masked(path, self._cleared), reason=masked(item.reason, self._cleared))
            for path, item in fates
            if item.skipped == skipped
        )

    def _candidates(self, item: Difference) -> list[Difference]:
        """The parts of a difference to read. If half of a rename is left out, that is the other."""
        old, new = item.old, item.new
        if new and new.mode == SUBMODULE:
            reason = f"a submodule, now at {new.blob[:8]}; review its commits inside it"
            self._fates.setdefault(new.path, unreviewed(reason))
        if old and old.mode == SUBMODULE:
            if new and new.path == old.path:
                return [] if new.path in self._fates else [item.apart()[1]]
            self._fates.setdefault(old.path, skipped("a removed submodule"))
        for path, _, _ in item.versions:
            if (why := self._redactor.withheld(path)) and not self._rules.is_included(path):
                fate = unreviewed if new and path == new.path else skipped
                self._fates.setdefault(path, fate(f"{why}; --include sends it"))
        if item.status != "renamed" or not old or not new:
            return [] if item.path in self._fates else [item]
        if new.path in self._secret_names:
            return [part for part in item.apart() if part.path not in self._fates]
        if old.path in self._secret_names and new.path not in self._fates:
            self._fates.setdefault(old.path, skipped("renamed; this name held a secret"))
        if old.path in self._fates or new.path in self._fates:
            return [part for part in item.apart() if part.path not in self._fates]
        return [item]

    def _read(self, reader: Reader, differences: list[Difference]) -> Iterator[Reviewable]:
        for absent in self._left_out:
            self._fates.setdefault(absent.path, self._rules.left_out(absent))
        parts = [part for item in differences for part in self._candidates(item)]
        parts.sort(key=lambda item: item.path)
        twins = [self._other_end(item) for item in parts]
        wanted = [
            version
            for item, twin in zip(parts, twins, strict=True)
            for version in (*item.versions, twin)
            if version
        ]
        ids = [version.blob for version in wanted]
        prefetch(self._trees, ids)
        blobs = reader.fetch(ids, [version.path for version in wanted])
        room = MAX_CHANGE_BYTES
        for item, twin in zip(parts, twins, strict=True):
            sides = [present(version, next(blobs)) for version in item.versions]
            other = (twin and present(twin, next(blobs)).content) or b""
            old = sides[0].content if item.old else None
            new = sides[-1].content if item.new else None
            needed = sum(side.size for side in sides)
            if any(side.content is None for side in sides):
                reason = too_large(max(side.size for side in sides), item.path)
                fate: Fate | None = self._rules.too_large(item.path, reason)
            elif not (fate := self._rules.by_content(item.path, old, new)) and needed > room:
                reason = f"the changed files are over the limit of {size(MAX_CHANGE_BYTES)} in all"
                fate = unreviewed(reason)
            if not fate and is_too_long(item.path, old or b"", new or b""):
                fate = TOO_LONG
            if not fate and item.path in self._secret_names:
                fate = unreviewed("its name holds a secret; rename it, or clear the alarm")
            if fate:
                self._fates.update((version.path, fate) for version in item.versions)
            else:
                room -= needed
                yield Reviewable(item, other if old is None else old, other if new is None else new)

    def _other_end(self, item: Difference) -> Version | None:
        is_whole = item.old and item.new
        return None if is_whole else self._redactor.twin("old" if item.old else "new", item.path)

    def is_unsent(self, path: str) -> bool:
        """Whether a file is left out, and not for a size that would make screening it slow."""
        return self._fates.get(path, TOO_LONG) != TOO_LONG


def present(version: Version, stored: Stored | None) -> Stored:
    """Return a blob that was fetched, or raise if the repository lacks it."""
    if stored is None:
        raise Stopped(
            "object-missing",
            f"The repository lacks object {version.blob[:8]}, for {one_line(version.path)}.",
            "Fetch again, or check the repository with `git fsck`.",
        )
    return stored
