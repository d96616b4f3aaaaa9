"""Finding the repository that a folder belongs to."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from review_wave.errors import BadInput
from review_wave.git.process import Git
from review_wave.text import one_line


class Repository(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path
    index_file: Path
    prefix: str  # the current directory within the root: "" or "src/app/"
    object_format: str

    @classmethod
    def discover(cls, cwd: Path) -> "Repository":
        where = one_line(str(cwd))
        if not cwd.is_dir():
            raise BadInput("not-a-repository", f"{where} is not a folder.")
        # A hook's GIT_DIR alone would make any current directory the top of the work tree.
        pair = {key: os.environ.get(key, "") for key in ("GIT_DIR", "GIT_WORK_TREE")}
        job = Git(cwd, pair if all(pair.values()) else {}).start(
            *("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir"),
            *("--git-common-dir", "--show-object-format", "--show-prefix"),
        )
        output = os.fsdecode(job.finish(ok=(0, 128)))
        if job.process.returncode:
            said = one_line(os.fsdecode(job.errors).strip().removeprefix("fatal: "))
            raise BadInput(
                "not-a-repository",
                f"{where} is not in a git work tree (git: {said}).",
                "Run this inside the repository to review.",
            )
        root, git_dir, common_dir, object_format, prefix = output[:-1].split("\n", 4)
        if object_format not in ("sha1", "sha256"):
            raise BadInput(
                "repository-unsupported",
                f"Cannot locate the repository of {where}.",
                "Use git 2.34 or later, in a folder whose path has no line break.",
            )
        # During `git commit --all` or `git commit PATH`, a hook is given the index being committed.
        index = Path(root, os.environ.get("GIT_INDEX_FILE", ""))
        if index.parent.resolve() != Path(git_dir):
            index = Path(git_dir, "index")
        return cls(Path(root), Path(git_dir), Path(common_dir), index, prefix, object_format)

    @property
    def is_shallow(self) -> bool:
        return (self.common_dir / "shallow").exists()

    @property
    def empty_tree(self) -> str:
        if self.object_format == "sha1":
            return "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
        return "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"

    def git(self, objects: Path) -> Git:
        """Git at the root, reading the repository's objects and writing only to `objects`."""
        git = Git(self.root).using(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.root)
        return git.borrowing(self.common_dir, objects)

    def relative(self, typed: str) -> str:
        """A path as typed in the current directory, from the root. The root itself is "."."""
        path = Path(os.path.normpath(self.root / self.prefix / typed))
        if not path.is_relative_to(self.root):  # perhaps reached through a symlink, as /tmp can be
            path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not typed or not path.is_relative_to(self.root):
            raise BadInput(
                "path-outside",
                f"PATH '{one_line(typed)}' is not inside {one_line(str(self.root))}.",
                "Name a file or folder of this repository.",
            )
        return path.relative_to(self.root).as_posix()


def folders_above(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of the paths, however deep. The root is the empty string."""
    folders = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in folders:
            folders.add(path)
    return folders


def within(path: str, filters: tuple[str, ...]) -> bool:
    """Whether a path is one of the filters or beneath one. No filters admit every path."""
    return not filters or any(
        scope in (".", path) or path.startswith(scope + "/") for scope in filters
    )
