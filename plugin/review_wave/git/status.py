"""What differs between a private index and the work tree, with nothing overlooked."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from review_wave.git.index import filter_names, list_filters, unfiltered
from review_wave.git.process import Git, fields, nul_separated

# Git would look inside submodules with their own filters turned on, so we look ourselves.
_STATUS = (
    *("status", "--porcelain=v2", "-z", "--no-renames"),
    *("--untracked-files=all", "--ignore-submodules=dirty"),
)
_SUBMODULE = "a submodule with changes of its own; review them inside it"
_STAGED = "changed in the index but not in the work tree; review it with --staged"


class LeftOut(NamedTuple):
    """A difference that the new tree does not hold.

    "staged" matters only if the trees agree on the path: the index then differs from both.
    """

    path: str
    cause: Literal["sensitive", "large", "lfs", "staged", "worktree", "other"]
    reason: str
    # For an edit to a tracked sensitive file, which is screened in place: it, and the index's blob.
    edit: tuple[Path, str] | None = None


class Pending(NamedTuple):
    present: dict[str, str]  # what differs from the index, and its blob there ("" if none)
    deleted: list[str]
    unmerged: set[str]
    left_out: list[LeftOut]


def read_status(git: Git) -> Pending:
    with git.start(*_STATUS) as job:
        entries = _entries(git)
        dirty = [path for path in _submodules(entries) if _is_dirty(git.cwd / path)]
        status = None if _unhide(git, entries) else _parse(job.finish(), job.errors)
    if status is None:
        job = git.start(*_STATUS)
        status = _parse(job.finish(), job.errors)
    status.left_out.extend(LeftOut(path, "other", _SUBMODULE) for path in dirty)
    return status


def _entries(git: Git) -> bytes:
    """Each index entry as NUL, tag, mode, blob, stage, a tab and the path."""
    return b"\0" + git.run("ls-files", "-z", "-v", "--stage")


def _submodules(entries: bytes) -> list[str]:
    found = re.findall(rb"\0. 160000 [^\t]+\t([^\0]+)", entries) if b" 160000 " in entries else []
    return [os.fsdecode(path) for path in found]


def _is_dirty(folder: Path) -> bool:
    if folder.is_symlink() or not os.path.exists(folder / ".git"):
        return False
    git = Git(folder).using(GIT_DIR=folder / ".git", GIT_WORK_TREE=folder)
    with list_filters(git) as listing:
        nested = _submodules(_entries(git))
        git = git._replace(settings=unfiltered(filter_names(listing)))
    changed = any(not row.startswith("#") for row in fields(git.run(*_STATUS)))
    return changed or any(_is_dirty(folder / path) for path in nested)


def _unhide(git: Git, entries: bytes) -> bool:
    """Clear the index bits that make git overlook an edit, and say whether there were any."""
    found = re.findall(rb"\0([hsS]) [^\t]+\t([^\0]+)", entries)
    marked = [(tag, os.fsdecode(path)) for tag, path in found]
    root = f"{git.cwd}/"
    hidden = {
        "--no-assume-unchanged": [path for tag, path in marked if tag != b"S"],
        "--no-skip-worktree": [p for tag, p in marked if tag != b"h" and os.path.lexists(root + p)],
    }
    for option, paths in hidden.items():
        if paths:
            git.run("update-index", "-z", option, "--stdin", stdin=nul_separated(paths))
    return any(hidden.values())


def _parse(output: bytes, warnings: bytes) -> Pending:
    status = Pending({}, [], set(), [])
    for row in fields(output):
        if row.startswith("? "):
            status.present[row[2:].removesuffix("/")] = ""
        elif row.startswith(("1 ", "u ")):
            kind, states, _, *rest, path = row.split(" ", 10 if row[0] == "u" else 8)
            on_disk, blob = (rest[3], "") if kind == "u" else (rest[2], rest[4])
            if kind == "u":
                status.unmerged.add(path)
            elif states[0] != ".":
                status.left_out.append(LeftOut(path, "staged", _STAGED))
            if states[1] == ".":
                continue
            if on_disk == "000000":
                status.deleted.append(path)
            elif on_disk == "160000":
                status.left_out.append(LeftOut(path, "other", _SUBMODULE))
            else:
                status.present[path] = blob
    for folder in re.findall(rb"(?s)could not open directory '(.*?)/': ", warnings):
        status.left_out.append(LeftOut(os.fsdecode(folder), "other", "the folder cannot be read"))
    return status
