"""What differs between a private index and the work tree, with nothing overlooked."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from review_wave.git.attributes import clean_filters, unfiltered
from review_wave.git.process import Git, fields, from_git, nul_separated, to_system

# Git would look inside submodules with their own filters turned on, so we look ourselves.
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=dirty"),
)
_SUBMODULE = "a submodule with changes of its own; review them inside it"
_STAGED = "changed in the index but not in the work tree; review it with --staged"


class LeftOut(NamedTuple):
    """A difference that the new tree does not hold.

    The cause "staged" matters only if both trees agree on the path, so that the diff hides it.
    """

    path: str  # A whole folder ends with a slash.
    cause: Literal["sensitive", "large", "lfs", "staged", "worktree", "other"]
    reason: str
    # An edited sensitive file is screened on disk. This is its location and its blob in the index.
    edit: tuple[Path, str] | None = None


class Pending(NamedTuple):
    present: dict[str, str]  # Each file that differs from the index, with its blob there or "".
    deleted: list[str]
    unmerged: set[str]
    left_out: list[LeftOut]


def read_status(git: Git) -> Pending:
    """List what differs between the index and the work tree."""
    entries = _entries(git)
    _unhide(git, entries)
    job = git.start(*_STATUS)
    status = _parse(job.finish(), job.errors)
    dirty = [path for path in _submodules(entries) if _is_dirty(git.cwd / to_system(path))]
    status.left_out.extend(LeftOut(path, "other", _SUBMODULE) for path in dirty)
    return status


def _entries(git: Git) -> bytes:
    """Each index entry as NUL, tag, mode, blob, stage, a tab and the path."""
    return b"\0" + git.run("ls-files", "-z", "-v", "--stage")


def _submodules(entries: bytes) -> list[str]:
    return [from_git(path) for path in re.findall(rb"\0. 160000 [^\t]+\t([^\0]+)", entries)]


def _is_dirty(folder: Path) -> bool:
    if folder.is_symlink() or not os.path.exists(folder / ".git"):
        return False
    git = Git(folder).using(GIT_DIR=folder / ".git", GIT_WORK_TREE=folder)
    nested = _submodules(_entries(git))
    git = git._replace(settings=unfiltered(clean_filters(git)))
    changed = any(not row.startswith("#") for row in fields(git.run(*_STATUS)))
    return changed or any(_is_dirty(folder / to_system(path)) for path in nested)


def _unhide(git: Git, entries: bytes) -> None:
    """Clear the index bits that make git overlook an edit."""
    found = re.findall(rb"\0([hsS]) [^\t]+\t([^\0]+)", entries)
    marked = [(tag, from_git(path)) for tag, path in found]
    present = [(tag, path) for tag, path in marked if os.path.lexists(git.cwd / to_system(path))]
    hidden = {
        "--no-assume-unchanged": [path for tag, path in marked if tag != b"S"],
        "--no-skip-worktree": [path for tag, path in present if tag != b"h"],
    }
    for option, paths in hidden.items():
        if paths:
            git.run("update-index", "-z", option, "--stdin", stdin=nul_separated(paths))


def _parse(output: bytes, warnings: bytes) -> Pending:
    status, staged = Pending({}, [], set(), []), []
    for row in fields(output):
        if row.startswith("? "):
            status.present[row[2:].removesuffix("/")] = ""
        elif row.startswith(("1 ", "u ")):
            kind, states, _, *rest, path = row.split(" ", 10 if row[0] == "u" else 8)
            on_disk, blob = (rest[3], "") if kind == "u" else (rest[2], rest[4])
            if kind == "u":
                status.unmerged.add(path)
            elif states[0] != ".":
                staged.append(path)
            if states[1] == ".":
                continue
            if on_disk == "000000":
                status.deleted.append(path)
            elif on_disk == "160000":
                status.left_out.append(LeftOut(path, "other", _SUBMODULE))
            else:
                status.present[path] = blob
    undone = {*status.present, *status.deleted}.intersection(staged)
    status.left_out.extend(LeftOut(path, "staged", _STAGED) for path in sorted(undone))
    for folder in re.findall(rb"(?s)could not open directory '(.*?)/': ", warnings):
        status.left_out.append(LeftOut(from_git(folder), "other", "the folder cannot be read"))
    return status
