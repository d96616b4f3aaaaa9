"""Storing the work tree as a git tree, and naming whatever cannot go into it."""

import os
import stat
from pathlib import Path

from review_wave.digest import measure_file
from review_wave.git.attributes import attribute_files, attributes
from review_wave.git.index import write_tree
from review_wave.git.objects import MAX_FILE_BYTES, Reader, too_large
from review_wave.git.process import Git, nul_separated
from review_wave.git.status import LeftOut, read_status
from review_wave.secrets import sensitive_name
from review_wave.text import one_line, size

MAX_STORED_BYTES = 256_000_000


def store_work_tree(git: Git, base: str, filters: frozenset[str]) -> tuple[str, list[LeftOut]]:
    """`git` is on a private index. `base` is the tree whose attributes say what is filtered."""
    status = read_status(git)
    sizes, left_out = _admit(git, status.present)
    tracked = {i.path for i in left_out if i.cause == "sensitive" and status.present[i.path]}
    if filters and (blobs := {path: status.present[path] for path in (*sizes, *tracked)}):
        for path, item in _filtered(git, base, filters, blobs):
            tracked.discard(path)  # as with git-crypt, what is on disk is not what git would store
            if sizes.pop(path, None) is not None and item:
                left_out.append(item)
    left_out = [
        i._replace(edit=(git.cwd / i.path, status.present[i.path])) if i.path in tracked else i
        for i in left_out
    ]
    stored, total = set(), 0
    for path, length in sorted(sizes.items(), key=lambda item: item[1]):
        total += length
        if length > MAX_FILE_BYTES:
            left_out.append(LeftOut(path, "large", too_large(length)))
        elif total > MAX_STORED_BYTES:
            reason = f"uncommitted files are over the limit of {size(MAX_STORED_BYTES)} in all"
            left_out.append(LeftOut(path, "large", reason))
        else:
            stored.add(path)
    if removed := [*status.deleted, *(status.unmerged - stored)]:
        git.run("update-index", "-z", "--force-remove", "--stdin", stdin=nul_separated(removed))
    if stored:
        update = ("update-index", "-z", "--add", "--remove", "--replace", "--stdin")
        git.run(*update, stdin=nul_separated(sorted(stored)))
    return write_tree(git), status.left_out + left_out


def _admit(git: Git, present: dict[str, str]) -> tuple[dict[str, int], list[LeftOut]]:
    """The sizes of the files and symlinks that may be read, and the rest."""
    sizes, left_out = {}, []
    for path in present:
        if rule := sensitive_name(path):
            left_out.append(LeftOut(path, "sensitive", rule))
            continue
        location = f"{git.cwd}/{path}"
        try:
            found = os.lstat(location)
        except OSError as error:
            left_out.append(LeftOut(path, "other", f"cannot be read: {error.strerror}"))
            continue
        if stat.S_ISDIR(found.st_mode) and _is_linked_worktree(git, Path(location)):
            left_out.append(LeftOut(path, "worktree", "another worktree of this repository"))
        elif stat.S_ISDIR(found.st_mode):
            left_out.append(LeftOut(path, "other", "a nested repository; review it inside it"))
        elif stat.S_ISLNK(found.st_mode) or (
            stat.S_ISREG(found.st_mode) and os.access(location, os.R_OK)
        ):
            sizes[path] = found.st_size
        else:
            left_out.append(LeftOut(path, "other", "not a regular file that can be read"))
    return sizes, left_out


def _is_linked_worktree(git: Git, folder: Path) -> bool:
    """By the repository's own register, which nothing in a change can write to."""
    own = Path(git.environment["GIT_DIR"])
    register = own.parent if (own / "commondir").exists() else own / "worktrees"
    return any(
        (entry.parent / os.fsdecode(entry.read_bytes()).removesuffix("\n")).resolve()
        == folder / ".git"
        for entry in register.glob("*/gitdir")
    )


def _filtered(
    git: Git, base: str, filters: frozenset[str], blobs: dict[str, str]
) -> list[tuple[str, LeftOut | None]]:
    """The paths that git would store through a clean filter; None marks one that is unchanged."""
    found: list[tuple[str, LeftOut | None]] = []
    with Reader(git) as reader:
        given = attributes(git, attribute_files(reader, base, blobs), list(blobs), "filter")
        for path, values in given.items():
            name = values["filter"]
            if name not in filters or (git.cwd / path).is_symlink():
                continue
            if name != "lfs":
                reason = f"needs the clean filter '{one_line(name)}'; `git add` it first"
                found.append((path, LeftOut(path, "other", reason)))
            elif _matches_pointer(git, reader, path, blobs[path]):
                found.append((path, None))
            else:
                found.append((path, LeftOut(path, "lfs", "stored in Git LFS")))
    return found


def _matches_pointer(git: Git, reader: Reader, path: str, blob: str) -> bool:
    (stored,) = reader.fetch([blob]) if blob else (None,)
    pointer = (stored and stored.content) or b""
    file = git.cwd / path
    return (
        b"\nsize %d\n" % file.stat().st_size in pointer
        and f"\noid sha256:{measure_file(file).sha256}\n".encode() in pointer
    )
