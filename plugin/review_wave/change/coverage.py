"""Giving every changed path one fate: reviewable, skipped or unreviewed."""

from collections.abc import Iterator
from typing import NamedTuple

from review_wave.change.redactor import Redactor
from review_wave.change.skips import ATTRIBUTES, Fate, Judge, manifest_paths
from review_wave.change.values import Rules
from review_wave.errors import Stopped
from review_wave.git.attributes import attribute_files, attributes
from review_wave.git.diff import SUBMODULE, Difference, Version, prefetch
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Reader, Stored, too_large
from review_wave.git.status import LeftOut
from review_wave.records.run import Omission
from review_wave.secrets import masked
from review_wave.text import one_line, size

MAX_CHANGE_BYTES = 64_000_000


class Reviewable(NamedTuple):
    """Where a rename was taken apart, the side that `difference` lacks holds the other end."""

    difference: Difference
    old: bytes
    new: bytes


class Coverage:
    def __init__(
        self,
        frozen: Frozen,
        rules: Rules,
        reader: Reader,
        differences: list[Difference],
        redactor: Redactor,
    ) -> None:
        changed = {version.path for item in differences for version in item.versions}
        left_out = [
            item for item in frozen.left_out if item.cause != "staged" or item.path not in changed
        ]
        paths = sorted(changed.union(item.path for item in left_out))
        files = attribute_files(reader, frozen.trees.old, paths)
        marks = any(name.encode() in text for text in files.values() for name in ATTRIBUTES)
        given = attributes(frozen.trees.git, files, paths, *ATTRIBUTES) if marks else {}
        manifests = reader.files(frozen.trees.old, (m for p in paths for m in manifest_paths(p)))
        self._judge = Judge(rules, given, manifests)
        self.is_vendored = self._judge.is_vendored
        self._redactor, self._cleared = redactor, rules.cleared
        self._secret_names = {path for path in changed if masked(path, rules.cleared) != path}
        self._fates = {path: found for path in paths if (found := self._judge.by_name(path))}
        # "staged" goes last: a path that is also left out for another cause is listed for that.
        for item in sorted(left_out, key=lambda item: item.cause == "staged"):
            self._fates.setdefault(item.path, self._of_left_out(item))
        parts = [part for item in differences for part in self._candidates(item)]
        self._unread = sorted(parts, key=lambda item: item.path)
        self._trees = frozen.trees

    def omitted(self, *, skipped: bool) -> tuple[Omission, ...]:
        """Complete once `reviewable` has been read to its end."""
        fates = sorted(self._fates.items())
        return tuple(
            Omission(path=masked(path, self._cleared), reason=masked(item.reason, self._cleared))
            for path, item in fates
            if item.skipped == skipped
        )

    def _of_left_out(self, item: LeftOut) -> Fate:
        if item.cause == "large":
            return self._judge.unread(item.path, item.reason)
        is_lfs = item.cause == "lfs" and not self._judge.included(item.path)
        return Fate(is_lfs or item.cause == "worktree", item.reason)

    def _candidates(self, item: Difference) -> list[Difference]:
        """What remains to be read. Each end of a rename that is not left out stands alone."""
        old, new = item.old, item.new
        if new and new.mode == SUBMODULE:
            reason = f"a submodule, now at {new.blob[:8]}; review its commits inside it"
            self._fates.setdefault(new.path, Fate(False, reason))
        if old and old.mode == SUBMODULE:
            if new and new.path == old.path:
                return [] if new.path in self._fates else [item.apart()[1]]
            self._fates.setdefault(old.path, Fate(True, "a removed submodule"))
        if (
            new
            and (why := self._redactor.withheld(new.path))
            and not self._judge.included(new.path)
        ):
            self._fates.setdefault(new.path, Fate(False, f"{why}; --include sends it"))
        if item.status != "renamed" or not old or not new:
            return [] if item.path in self._fates else [item]
        if new.path in self._secret_names:
            return [part for part in item.apart() if part.path not in self._fates]
        if old.path in self._secret_names and new.path not in self._fates:
            self._fates.setdefault(old.path, Fate(True, "renamed; this name held a secret"))
        if old.path in self._fates or new.path in self._fates:
            return [part for part in item.apart() if part.path not in self._fates]
        return [item]

    def reviewable(self, reader: Reader) -> Iterator[Reviewable]:
        twins = [self._other_end(item) for item in self._unread]
        wanted = [
            version.blob
            for item, twin in zip(self._unread, twins, strict=True)
            for version in (*item.versions, twin)
            if version
        ]
        prefetch(self._trees, wanted)
        blobs = reader.fetch(wanted)
        room = MAX_CHANGE_BYTES
        for item, twin in zip(self._unread, twins, strict=True):
            sides = [present(version, next(blobs)) for version in item.versions]
            other = (twin and present(twin, next(blobs)).content) or b""
            old = sides[0].content if item.old else None
            new = sides[-1].content if item.new else None
            needed = sum(side.size for side in sides)
            fate: Fate | None
            if any(side.content is None for side in sides):
                fate = self._judge.unread(item.path, too_large(max(s.size for s in sides)))
            elif not (fate := self._judge.by_content(item.path, old, new)) and needed > room:
                reason = f"the changed files are over the limit of {size(MAX_CHANGE_BYTES)} in all"
                fate = Fate(False, reason)
            if not fate and item.path in self._secret_names:
                fate = Fate(False, "its name holds a secret; rename it, or clear the alarm")
            if fate:
                self._fates.update((version.path, fate) for version in item.versions)
            else:
                room -= needed
                yield Reviewable(item, other if old is None else old, other if new is None else new)

    def _other_end(self, item: Difference) -> Version | None:
        is_whole = item.old and item.new
        return None if is_whole else self._redactor.twin("old" if item.old else "new", item.path)

    def is_left_out(self, path: str) -> bool:
        return path in self._fates


def present(version: Version, stored: Stored | None) -> Stored:
    if stored is None:
        raise Stopped(
            "object-missing",
            f"The repository lacks object {version.blob[:8]}, for {one_line(version.path)}.",
            "Fetch again, or check the repository with `git fsck`.",
        )
    return stored
