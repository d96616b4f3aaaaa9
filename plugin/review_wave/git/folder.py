"""Freezing a folder that is in no repository, under the rules of a work tree.

The walk goes level by level, so that a folder past the limits loses only its deepest files.
"""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from review_wave import files
from review_wave.errors import ReviewWaveError
from review_wave.git.objects import MAX_FILE_BYTES, Trees
from review_wave.git.process import Git, fields, from_system, nul_separated, quoted
from review_wave.secrets import sensitive_name
from review_wave.secrets.copies import copies

MAX_ENTRIES = 20_000
MAX_BYTES = 64_000_000
_WALK_SECONDS = 15
# The first five keep old copies of files under other names. The others are not the project's own.
_NEVER_ENTERED = frozenset({".git", ".hg", ".svn", ".jj", ".bzr", "node_modules", ".venv"})


class _Level(NamedTuple):
    """Folders of one depth, and the git that knows what is ignored in them."""

    git: Git
    folders: list[Path]


def freeze_folder(folder: Path | None, scratch: Path) -> tuple[Trees, bool]:
    """Store a folder's files in a new repository at `scratch`. None gives an empty tree.

    The flag says whether the folder was within the limits.
    """
    Git(scratch).run("init", "--quiet", "--template=")
    git = Git(scratch, settings={"core.compression": "0"}).using(GIT_DIR=scratch / ".git")
    stream, is_whole = [b"commit refs/frozen\ncommitter - <> 0 +0000\ndata 0\n"], True
    if folder:
        sizes, seen, is_whole = _walk(git._replace(cwd=folder).using(GIT_WORK_TREE=folder))
        room, copied = MAX_BYTES, copies(folder, sizes, seen)
        for path in sorted(sizes.keys() - copied.keys(), key=sizes.__getitem__):
            if (room := room - sizes[path]) < 0:
                is_whole = False
                break
            with suppress(ReviewWaveError, OSError):  # It is unreadable, or has gone meanwhile.
                stream.append(_entry(folder / path, from_system(path.removeprefix(f"{folder}/"))))
    git.run("fast-import", "--quiet", "--depth=0", stdin=b"".join(stream))
    tree = git.line("rev-parse", "refs/frozen^{tree}")
    return Trees(scratch / ".git", scratch / ".git/objects", tree, tree), is_whole


def _walk(top: Git) -> tuple[dict[str, int], list[str], bool]:
    """Give the sizes of the files to store, every path that was seen, and whether that was all.

    Paths are absolute, because a name such as `.aws/credentials` may begin above the folder.
    """
    sizes, seen = dict[str, int](), list[str]()
    levels, deadline = [_Level(top, [top.cwd])], time.monotonic() + _WALK_SECONDS
    for git, folders in levels:
        if len(seen) >= MAX_ENTRIES or time.monotonic() > deadline:
            return sizes, seen, False
        entries = list(islice(_entries(folders), MAX_ENTRIES - len(seen)))
        seen += entries
        deeper = []
        for path in _not_ignored(git, entries):
            with suppress(OSError):
                found = os.lstat(path)
                if stat.S_ISDIR(found.st_mode) and os.path.lexists(own := Path(path, ".git")):
                    inner = Git(own.parent).using(GIT_DIR=own, GIT_WORK_TREE=path)
                    levels.append(_Level(inner, [own.parent]))
                elif stat.S_ISDIR(found.st_mode):
                    deeper.append(Path(path))
                elif found.st_size <= MAX_FILE_BYTES and not sensitive_name(path):
                    sizes[path] = found.st_size
        if deeper:
            levels.append(_Level(git, deeper))
    return sizes, seen, len(seen) < MAX_ENTRIES


def _entries(folders: list[Path]) -> Iterator[str]:
    for folder in folders:
        is_git_dir = all(os.path.lexists(folder / name) for name in ("HEAD", "objects", "refs"))
        with suppress(OSError), os.scandir(folder) as found:
            for entry in () if is_git_dir else found:
                if entry.name.lower() not in _NEVER_ENTERED:
                    yield entry.path


def _not_ignored(git: Git, paths: list[str]) -> list[str]:
    """Leave out what git ignores, or everything if git cannot tell, as in a broken repository."""
    names = [from_system("." + path.removeprefix(str(git.cwd))) for path in paths]
    asking = git.using(GIT_LITERAL_PATHSPECS="0")  # This command accepts no other setting.
    try:
        ask = ("check-ignore", "--no-index", "-z", "--stdin")
        ignored = set(fields(asking.run(*ask, stdin=nul_separated(names), ok=(0, 1))))
    except ReviewWaveError:
        return []
    return [path for path, name in zip(paths, names, strict=True) if name not in ignored]


def _entry(file: Path, name: str) -> bytes:
    """Write a file as a command of `git fast-import`, which applies no filter to it."""
    if file.is_symlink():
        mode, data = "120000", os.readlink(bytes(file))
    else:
        mode, data = "100644", files.read(file, MAX_FILE_BYTES)
    return f"M {mode} inline {quoted(name)}\ndata {len(data)}\n".encode() + data + b"\n"
