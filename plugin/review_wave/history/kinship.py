"""Tells how much of the work that another branch's run reviewed is in this change.

A run is kin if it is an ancestor, or if this change makes most of its edit to each file, as a
squash or a cherry-pick onto another base does. An added file that this change lacks may be a stray.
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
        if self._names.isdisjoint(other.changed_names) or self._lacked(other):
            return False
        pairs = self._both(other).values()
        return bool(pairs) and all(len(theirs & ours) * 2 > len(theirs) for theirs, ours in pairs)

    def has_all_of(self, kin: Run) -> bool:
        """Whether nothing that could have fixed a finding in this run was left behind."""
        return not self._lacked(kin) and (
            self._ask.is_ancestor(kin)
            or all(theirs == ours for theirs, ours in self._both(kin).values())
        )

    def kept_files(self, other: Run) -> set[str]:
        """Give the files in which this change keeps any line of a run's edit, or may do so."""
        pairs = self._both(other).items()
        return {path for path, (theirs, ours) in pairs if not theirs or theirs & ours}

    def _lacked(self, other: Run) -> list[FileVersion]:
        """Give its edits to files that this change leaves alone, unless the base has them."""
        apart = (file for file in other.files if file.old and file.path not in self._names)
        return [file for file in apart if self._ask.versions().get(file.path, "") != file.new]

    def _both(self, other: Run) -> Mapping[str, tuple[set[bytes], set[bytes]]]:
        if other.id not in self._compared:
            self._compared[other.id] = self._ask.both_edits(other)
        return self._compared[other.id]
