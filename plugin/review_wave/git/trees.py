"""The two frozen trees that every target comes down to."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from review_wave.errors import Stopped
from review_wave.git.objects import Reader
from review_wave.git.process import Git
from review_wave.records.fields import Side

COPIES = "info/sensitive-copies.json"


class Trees(NamedTuple):
    git_dir: Path  # The repository's common directory.
    objects: Path  # The run's private object directory.
    old: str
    new: str

    @property
    def git(self) -> Git:
        """Git that sees these trees, and neither the user's index nor their work tree."""
        git_dir, objects = self.git_dir.absolute(), self.objects.absolute()
        git = Git(objects).borrowing(git_dir, objects)
        return git.using(
            GIT_DIR=git_dir, GIT_WORK_TREE=objects, GIT_INDEX_FILE=objects / "no-index"
        )

    @property
    def copies(self) -> dict[str, str]:
        """Each path that held a copy of a sensitive file when it was frozen, with that file."""
        file = self.objects / COPIES
        return json.loads(file.read_bytes()) if file.exists() else {}

    def tree(self, side: Side) -> str:
        return self.old if side == "old" else self.new

    def read(self, side: Side, paths: Iterable[str]) -> dict[str, bytes]:
        """Raw contents, unscreened. What is missing, not a blob or too large is absent."""
        with Reader(self.git) as reader:
            return reader.files(self.tree(side), paths)

    def exist(self) -> bool:
        """Whether all of both trees is still there; `git gc` can prune what they borrow."""
        try:
            self.git.run(
                "rev-list", "--objects", "--quiet", "--missing=allow-promisor", self.old, self.new
            )
        except Stopped:
            return False
        return True
