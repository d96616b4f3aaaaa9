"""Finding the repository that a folder belongs to."""

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from review_wave.errors import BadInput
from review_wave.git.process import Git, fields, from_git, from_system, nul_separated, to_system
from review_wave.text import one_line

PROJECT_FILE = ".review-wave.toml"


class Repository(NamedTuple):
    root: Path
    git_dir: Path
    common_dir: Path
    index_file: Path
    prefix: str  # The current directory within the root: "" or "src/app/".
    object_format: str

    @classmethod
    def discover(cls, cwd: Path) -> "Repository":
        """Find the repository whose work tree holds a folder."""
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
            raise _not_opened(where, os.fsdecode(job.errors).strip())
        root, git_dir, common_dir, object_format, prefix = output[:-1].split("\n", 4)
        if object_format not in ("sha1", "sha256"):
            raise BadInput(
                "repository-unreadable",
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
    def own_folder(self) -> Path:
        """Where we keep what belongs to this work tree alone."""
        return self.git_dir / "review-wave"

    @property
    def watch_folder(self) -> Path:
        """Where `watch on` keeps its approval. No checkout can plant one there."""
        return self.common_dir / "review-wave" / "watch"

    @property
    def empty_tree(self) -> str:
        if self.object_format == "sha1":
            return "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
        return "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"

    def git(self, objects: Path | None = None) -> Git:
        """Git at the root. Given `objects`, it writes new objects to that folder only."""
        git = Git(self.root).using(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.root)
        return git.borrowing(self.common_dir, objects) if objects else git

    def hooks_folder(self) -> Path:
        """Where the user's git looks for hooks. Ours is told on its command line to run none."""
        asked = ("config", "-z", "--show-scope", "--type=path", "--get-all", "core.hooksPath")
        rows = fields(self.git().run(*asked))
        scoped = zip(rows[::2], rows[1::2], strict=True)
        chosen = [path for scope, path in scoped if scope != "command"]
        return self.root / to_system(chosen[-1]) if chosen else self.common_dir / "hooks"

    def state(self, name: str) -> list[str]:
        """The lines of a file that git keeps during an operation, such as MERGE_HEAD."""
        path = self.git_dir / name
        return from_git(path.read_bytes()).split("\n")[:-1] if path.is_file() else []

    def refuse_ignored_folder(self) -> None:
        """Raise if git ignores all of the current directory, as it may a copy or a jj workspace."""
        if not (folder := from_system(self.prefix)):
            return
        git = self.git()
        ask = ("check-ignore", "--no-index", "--verbose", "-z", "--stdin")
        asking = git.using(GIT_LITERAL_PATHSPECS="0")  # This command accepts no other setting.
        rule = fields(asking.run(*ask, stdin=nul_separated([f"./{folder}"]), ok=(0, 1)))
        if not rule or rule[2].startswith("!"):
            return
        if not git.run("ls-files", "--cached", "--others", "--exclude-standard", "--", folder):
            message = (
                f"Git ignores the current directory, {folder} ('{rule[2]}' in {rule[0]}, line "
                f"{rule[1]}), so a review would be of {self.root} and of nothing in here."
            )
            step = "Run this in a git checkout of the code to review (see `git worktree add`)."
            raise BadInput("folder-ignored", one_line(message), step)

    def relative(self, typed: str) -> str:
        """A path as typed in the current directory, from the root. The root itself is "."."""
        path = Path(os.path.normpath(self.root / self.prefix / typed))
        if not path.is_relative_to(self.root):  # It may be reached through a symlink, like /tmp.
            path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        if not typed or not path.is_relative_to(self.root):
            raise BadInput(
                "no-such-path",
                f"PATH '{one_line(typed)}' is not inside {one_line(str(self.root))}.",
                "Name a file or folder of this repository.",
            )
        return from_system(path.relative_to(self.root).as_posix())


def _not_opened(where: str, said: str) -> BadInput:
    """The error for a folder in which git found no work tree that it would use."""
    # The second wording is that of git before 2.37.1.
    owned = r"(?m)dubious ownership in repository at '(.*)'$|unsafe repository \('(.*)' is owned"
    if found := re.search(owned, said):
        root = found[1] or found[2]
        command = f"git config --global --add safe.directory {shlex.quote(root)}"
        return BadInput(
            "repository-not-trusted",
            f"Git refuses to open {one_line(root)}, because another user owns it.",
            f"If you trust that user, run `{one_line(command)}`.",
        )
    cause = one_line(said.removeprefix("fatal: "))
    if "not a git repository" in said or "work tree" in said or "bare repository" in said:
        message = f"{where} is not in a git work tree (git: {cause})."
        return BadInput("not-a-repository", message, "Run this inside the repository to review.")
    message = f"Git cannot open the repository of {where}: {cause}."
    return BadInput("repository-unreadable", message, "Fix that, so that `git status` works there.")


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
        scope in (".", path) or path.startswith(scope.removesuffix("/") + "/") for scope in filters
    )
