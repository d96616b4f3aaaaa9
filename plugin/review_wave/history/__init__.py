"""What earlier reviews mean for this one. Nothing here reads a file or starts a process.

Reuse (`reuse.py`). A file's bugs depend on the other files, so no file is ever carried alone.

1. A complete run reviewed the same two trees with the same settings, and had every reader that is
   now called for. Its result is stated again, unless a finding that it did not judge is open.
2. A complete run of this branch had the same old tree, settings and readers. They are sent the
   whole difference between its new tree and this one, if that is cheaper than case 3.
3. Otherwise the whole change is sent.

Findings (`findings.py`) are kept apart from reuse, for each branch or pull request.

- The latest review that spoke of a finding decides its state, unless someone decided later.
- An open finding goes to a reviewer whenever its code is under review, and waits otherwise.
  Whatever was open in the run that a review builds on is open again, whatever was said since.
- A fixed finding is listed to reviewers, and is open again if its line comes back.
- A person's rejection lasts while the code around the finding is unchanged. A model's rejection
  may rest on any other file, so it holds only for the trees that it was made on.
- Another branch's finding, or its rejection, applies only if this change makes the same edit.
"""

from typing import NamedTuple

from review_wave import store
from review_wave.records.result import Result
from review_wave.records.run import Run


class EarlierRun(NamedTuple):
    run: Run
    # None if it was paid for and is at work, was killed or is damaged.
    result: Result | None
    # The pull request, or the branch by its present name, or else the commit.
    branch: str

    @property
    def is_complete(self) -> bool:
        return bool(self.result and self.result.status == "complete")

    @property
    def was_attempted(self) -> bool:
        return not self.result or self.result.status not in ("prepared", "empty")

    @property
    def reviewed_at(self) -> str:
        """When it was paid for, which need not be the order in which runs were prepared."""
        attempted = self.result.attempted_at_ms if self.result else None
        return max(self.run.id, store.stamp(attempted / 1000) if attempted else "")


def edits_of(run: Run) -> set[tuple[str, str, str]]:
    """Each changed file's path, with its old and new version."""
    return {(file.path, file.old, file.new) for file in run.files}
