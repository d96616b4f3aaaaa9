"""A private copy of the user's index, through which uncommitted work becomes a tree."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from review_wave.errors import BadInput, Stopped
from review_wave.git.process import Git, Job, fields
from review_wave.git.repository import Repository
from review_wave.text import count, one_line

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


def list_filters(git: Git) -> Job:
    return git.start(
        "config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$"
    )


def filter_names(listing: Job) -> frozenset[str]:
    keys = fields(listing.finish(ok=(0, 1)))
    return frozenset(key.removeprefix("filter.").rpartition(".")[0] for key in keys)


def unfiltered(filters: frozenset[str]) -> dict[str, str]:
    """Settings that turn these clean filters off."""
    off = {"clean": "", "process": "", "required": "false"}
    return {f"filter.{name}.{key}": value for name in filters for key, value in off.items()}


@contextmanager
def private_index(repository: Repository, git: Git, filters: frozenset[str]) -> Iterator[Git]:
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


def write_tree(git: Git) -> str:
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
