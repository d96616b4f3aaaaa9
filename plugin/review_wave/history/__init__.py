"""What earlier reviews mean for this one. Nothing here reads a file or starts a process.

Reuse (`reuse.py`). A file's bugs depend on the other files, so no file is ever carried alone.

1. A complete run reviewed the same two trees with the same settings, and had every reader that is
   now called for. Its result is stated again, unless a place is open that nobody judged on them.
2. A complete run of this branch, or else of its own earlier code on another, had the same old tree,
   settings and readers. They are sent the whole difference between its new tree and this one, if
   that is cheaper than case 3.
3. Otherwise the whole change is sent.

Places (`owed.py`) are kept apart from reuse, for each branch or pull request. A place's events are
those of all the branch's runs, and `findings` says what follows from them.

- Every place that is not fixed goes with every review of its branch. Only a review that the user
  narrowed to other files leaves one waiting.
- Whatever was open in the run that a review builds on is open again, whatever fixed it elsewhere.
- A branch that this one was cut, merged or copied from (`kinship.py`) brings the places that it
  had then, if this change keeps any line of the edits that they were raised against. A fix comes
  too, unless it was seen beside an edit that this change lacks.
- Another branch's place applies if this change makes the same edit. One that the user closed also
  applies wherever its file is changed and its code still stands, so that it outlasts a merge.
"""

from typing import NamedTuple

from review_wave import store
from review_wave.records.ledger import Place
from review_wave.records.result import Result
from review_wave.records.run import Run


class EarlierRun(NamedTuple):
    run: Run
    # None if it was paid for and is at work, was killed or is damaged.
    result: Result | None
    # The pull request, or the branch by its present name, or else the commit.
    branch: str

    @property
    def ledger(self) -> tuple[Place, ...]:
        return self.result.ledger if self.result else ()

    @property
    def is_complete(self) -> bool:
        return bool(self.result and self.result.status == "complete")

    @property
    def was_attempted(self) -> bool:
        return not self.result or self.result.status not in ("prepared", "empty")

    @property
    def reviewed_at(self) -> str:
        """When its review ended, which need not be the order in which runs were prepared."""
        result = self.result
        ended = result and (result.ended_at_ms or result.attempted_at_ms)
        return max(self.run.id, store.stamp(ended / 1000) if ended else "")


def edits_of(run: Run) -> set[tuple[str, str, str]]:
    """Each changed file's path, with its old and new version."""
    return {(file.path, file.old, file.new) for file in run.files}


def edited(before: Run, after: Run) -> set[str]:
    """The files that joined the change, left it or differ in it."""
    return {path for path, _, _ in edits_of(before) ^ edits_of(after)}
