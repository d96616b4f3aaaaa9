"""Storing the index or the work tree as a git tree, and naming whatever cannot go into it."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from review_wave.digest import measure_file
from review_wave.errors import BadInput, Stopped
from review_wave.git.attributes import attribute_files, attributes, clean_filters, unfiltered
from review_wave.git.objects import Reader, size_limit, too_large
from review_wave.git.process import Git, fields, from_system, nul_separated, to_system
from review_wave.git.repository import Repository
from review_wave.git.status import LeftOut, Pending, read_status
from review_wave.secrets import sensitive_name
from review_wave.secrets.copies import copies
from review_wave.text import count, one_line, size

MAX_STORED_BYTES = 256_000_000
# Git stores each untracked file on its own, which takes minutes for a folder of packages.
MAX_UNTRACKED = 5_000

_OTHERS = ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
_SETTINGS = {
    # Each of these could hide an edit, refuse a file or write into the user's git directory.
    "core.checkStat": "default",
    "core.ignoreStat": "false",
    "core.safecrlf": "false",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.trustctime": "true",
    "core.untrackedCache": "false",
    "index.sparse": "false",
    # The private objects are a working copy: speed matters more than size or durability.
    "core.fsync": "none",
    "core.looseCompression": "0",
}


def store_uncommitted(
    repository: Repository, git: Git, base: str, *, staged: bool
) -> tuple[str, list[LeftOut]]:
    """Write the index or the work tree as a tree, and list what that tree leaves out.

    `base` is the tree whose attributes say which files need a clean filter.
    """
    filters = clean_filters(git)
    with _private_index(repository, git, filters) as private:
        left_out = [] if staged else _add_work_tree(private, base, filters)
        return _write_tree(private), left_out


@contextmanager
def _private_index(repository: Repository, git: Git, filters: frozenset[str]) -> Iterator[Git]:
    """Git on a copy of the index, with every clean filter turned off."""
    copy = Path(git.environment["GIT_OBJECT_DIRECTORY"], f"index-{os.getpid()}")
    try:
        if repository.index_file.exists():
            with repository.index_file.open("rb") as source:
                copy.write_bytes(source.read())
                # Git compares this time with each file's to catch an edit within the same tick.
                modified = os.fstat(source.fileno()).st_mtime_ns
            os.utime(copy, ns=(modified, modified))
        yield git.using(GIT_INDEX_FILE=copy)._replace(settings=_SETTINGS | unfiltered(filters))
    finally:
        copy.unlink(missing_ok=True)


def _write_tree(git: Git) -> str:
    try:
        return git.run("write-tree", "--missing-ok").decode().strip()
    except Stopped:
        rows = fields(git.run("ls-files", "-z", "--unmerged"))
        if not (paths := sorted({row.partition("\t")[2] for row in rows})):
            raise
    raise BadInput(
        "merge-conflict",
        f"--staged: the index has {count(len(paths), 'unmerged file')}"
        f" ({one_line(', '.join(paths[:5]))}).",
        "Resolve and `git add` them, or review the work tree with --uncommitted.",
    )


def _add_work_tree(git: Git, base: str, filters: frozenset[str]) -> list[LeftOut]:
    """Bring the private index up to date with the work tree, and list what cannot go in."""
    status = read_status(git)
    crowded = _leave_out_crowds(git, status)
    sizes, left_out = _admit(git, status.present)
    merged = {path: length for path, length in sizes.items() if path not in status.unmerged}
    for path, original in _copies(git, status.present, merged).items():
        left_out.append(LeftOut(path, "sensitive", f"a copy of {one_line(original)}"))
        del sizes[path]
    tracked = {i.path for i in left_out if i.cause == "sensitive" and status.present[i.path]}
    if filters and (blobs := {path: status.present[path] for path in (*sizes, *tracked)}):
        for path, item in _filtered(git, base, filters, blobs):
            tracked.discard(path)  # As with git-crypt, git would not store what is on disk.
            if sizes.pop(path, None) is not None and item:
                left_out.append(item)
    left_out = [
        item._replace(edit=(git.cwd / to_system(item.path), status.present[item.path]))
        if item.path in tracked
        else item
        for item in left_out
    ]
    stored, total = set(), 0
    for path, length in sorted(sizes.items(), key=lambda item: item[1]):
        total += length
        if length > size_limit(path):
            left_out.append(LeftOut(path, "large", too_large(length, path)))
        elif total > MAX_STORED_BYTES:
            reason = f"uncommitted files are over the limit of {size(MAX_STORED_BYTES)} in all"
            left_out.append(LeftOut(path, "large", reason))
        else:
            stored.add(path)
    if removed := [*status.deleted, *(status.unmerged - stored)]:
        git.run("update-index", "-z", "--force-remove", "--stdin", stdin=nul_separated(removed))
    return status.left_out + crowded + left_out + _add(git, sorted(stored))


def _leave_out_crowds(git: Git, status: Pending) -> list[LeftOut]:
    """Take the fullest untracked folders out of `status`, until the rest is within the limit."""
    untracked = {path for path, blob in status.present.items() if not blob} - status.unmerged
    if len(untracked) <= MAX_UNTRACKED:
        return []
    # Git names a folder that holds no tracked file with a last slash, and other files one by one.
    outermost, groups = set(fields(git.run(*_OTHERS))), defaultdict(list)
    for path in sorted(untracked):
        folders = (path[: slash.end()] for slash in re.finditer("/", path))
        groups[next(filter(outermost.__contains__, folders), path)].append(path)
    left_out, room = [], MAX_UNTRACKED
    reason = f"over {MAX_UNTRACKED:,} files are untracked; ignore or `git add` them"
    for name, paths in sorted(groups.items(), key=lambda group: len(group[1])):
        if (room := room - len(paths)) < 0:
            left_out.append(LeftOut(name, "large", reason))
            for path in paths:
                del status.present[path]
    return left_out


def _add(git: Git, paths: list[str]) -> list[LeftOut]:
    """Add files to the index, and list those that are not in their `working-tree-encoding`."""
    update = ("update-index", "-z", "--add", "--remove", "--replace", "--stdin")
    try:
        git.run(*update, stdin=nul_separated(paths))
        return []
    except Stopped:
        ask = ("check-attr", "-z", "--stdin", "working-tree-encoding")
        items = fields(git.run(*ask, stdin=nul_separated(paths)))
    left_out = {}
    for path, encoding in zip(items[::3], items[2::3], strict=True):
        if encoding not in ("unspecified", "unset"):
            try:
                git.run("hash-object", "-w", "--", path)
            except Stopped:
                reason = f"git cannot read it as {one_line(encoding)}, its working-tree-encoding"
                left_out[path] = LeftOut(path, "other", reason)
    git.run(*update, stdin=nul_separated([path for path in paths if path not in left_out]))
    return list(left_out.values())


def _admit(git: Git, present: dict[str, str]) -> tuple[dict[str, int], list[LeftOut]]:
    """The sizes of the files and symlinks that may be read, and the rest."""
    sizes, left_out = {}, []
    for path in present:
        if rule := sensitive_name(path):
            left_out.append(LeftOut(path, "sensitive", rule))
            continue
        location = git.cwd / to_system(path)
        try:
            found = os.lstat(location)
        except OSError as error:
            left_out.append(LeftOut(path, "other", f"cannot be read: {error.strerror}"))
            continue
        if stat.S_ISDIR(found.st_mode) and _is_linked_worktree(git, location):
            left_out.append(LeftOut(path, "worktree", "another worktree of this repository"))
        elif stat.S_ISDIR(found.st_mode):
            left_out.append(LeftOut(path, "other", "a nested repository; review it inside it"))
        elif stat.S_ISLNK(found.st_mode) or (
            stat.S_ISREG(found.st_mode) and os.access(location, os.R_OK)
        ):
            sizes[path] = found.st_size
        elif present[path] or not stat.S_ISCHR(found.st_mode):
            # An untracked device is no change: an agent's sandbox mounts /dev/null over some names.
            left_out.append(LeftOut(path, "other", "not a regular file that can be read"))
    return sizes, left_out


def _copies(git: Git, present: dict[str, str], sizes: dict[str, int]) -> dict[str, str]:
    """Map each untracked copy of an ignored or uncommitted sensitive file to that file."""
    untracked = {to_system(path): length for path, length in sizes.items() if not present[path]}
    if not untracked:
        return {}
    found = copies(git.cwd, untracked, [*map(to_system, present), *ignored_files(git)])
    return {from_system(path): from_system(original) for path, original in found.items()}


def ignored_files(git: Git) -> list[str]:
    """List what git ignores. A folder may be huge, so only the files directly in it are given."""
    paths = [to_system(path) for path in fields(git.run(*_OTHERS, "--ignored"))]
    for folder in [path for path in paths if path.endswith("/")]:
        with suppress(OSError):
            paths += [folder + name for name in os.listdir(git.cwd / folder)]
    return paths


def _is_linked_worktree(git: Git, folder: Path) -> bool:
    """Whether the repository lists a folder as its worktree. A change cannot forge that list."""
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
            if name not in filters or (git.cwd / to_system(path)).is_symlink():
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
    file = git.cwd / to_system(path)
    return (
        b"\nsize %d\n" % file.stat().st_size in pointer
        and f"\noid sha256:{measure_file(file).sha256}\n".encode() in pointer
    )
