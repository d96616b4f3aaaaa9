"""Tells how much of the work that another branch's run reviewed is in this change.

A run is kin if it is an ancestor, or if this change makes most of its edit to each file, as a
squash or a cherry-pick onto another base does. An uncommitted new file may be a stray.
"""

from collections.abc import Mapping

from review_wave.findings.following import Lookups
from review_wave.records.run import FileVersion, Run


class Kinship:
    def __init__(self, run: Run, ask: Lookups) -> None:
        self._names, self._ask = run.changed_names, ask
        self._compared: dict[str, Mapping[str, tuple[set[bytes], set[bytes]]]] = {}

    def is_kin(self, other: Run) -> bool:
        if self._ask.is_ancestor(other):
            return True
        if self._names.isdisjoint(file.path for file in other.files) or self._lacked(other):
            return False
        pairs = self._both(other).values()
        is_copied = all(len(theirs & ours) * 2 > len(theirs) for theirs, ours in pairs)
        added = {(f.path, f.new) for f in other.files if not f.old and f.path not in self._names}
        return is_copied and not (added - self._ask.versions().items()) & self._ask.committed(other)

    def has_fix(self, kin: Run, raiser: Run) -> bool:
        """Whether this change has all that could have fixed a finding between two runs."""
        if self._lacked(kin):
            return False
        faulty = self._both(raiser)
        return self._ask.is_ancestor(kin) or all(
            theirs <= ours and (ours - theirs).isdisjoint(faulty[path][0] if path in faulty else ())
            for path, (theirs, ours) in self._both(kin).items()
        )

    def kept_files(self, other: Run) -> dict[str, bool]:
        """Give the files in which this change may keep a line of a run's edit, and if it does."""
        pairs = self._both(other).items()
        return {path: bool(theirs) for path, (theirs, ours) in pairs if not theirs or theirs & ours}

    def _lacked(self, other: Run) -> list[FileVersion]:
        """Give its edits to files that this change leaves alone, unless the base has them."""
        apart = (file for file in other.files if file.old and file.path not in self._names)
        return [file for file in apart if self._ask.versions().get(file.path, "") != file.new]

    def _both(self, other: Run) -> Mapping[str, tuple[set[bytes], set[bytes]]]:
        if other.id not in self._compared:
            self._compared[other.id] = self._ask.both_edits(other)
        return self._compared[other.id]
