"""Which paths differ between the frozen trees, and the numbered lines of a diff."""

import re
from collections.abc import Generator, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from review_wave.git.objects import MAX_FILE_BYTES, Trees
from review_wave.git.process import Git, fields
from review_wave.git.repository import within

FileStatus = Literal["added", "modified", "deleted", "renamed", "typechange"]

SYMLINK = "120000"
SUBMODULE = "160000"

_STATUSES: dict[str, FileStatus] = {
    "A": "added",
    "M": "modified",
    "D": "deleted",
    "R": "renamed",
    "T": "typechange",
}
_HEADER = re.compile(r"@@ -([0-9]{1,12})\S* \+([0-9]{1,12})")


class Version(NamedTuple):
    path: str
    mode: str
    blob: str

    @property
    def stated(self) -> str:
        """Its mode and blob, as a run records them. A deleted file has none."""
        return self.blob and f"{self.mode} {self.blob}"


class Difference(NamedTuple):
    status: FileStatus
    old: Version | None
    new: Version | None

    @property
    def versions(self) -> list[Version]:
        return [version for version in (self.old, self.new) if version]

    @property
    def path(self) -> str:
        return self.versions[-1].path

    def apart(self) -> "tuple[Difference, Difference]":
        """The same difference as a deletion and an addition."""
        return Difference("deleted", self.old, None), Difference("added", None, self.new)


def differences(trees: Trees) -> list[Difference]:
    """Every path that differs between the trees, with renames detected."""
    return list(_differences(trees.git_dir, trees.objects, trees.old, trees.new))


@lru_cache(maxsize=4)  # Trees never change, and each reader of their files asks.
def _differences(git_dir: Path, objects: Path, old: str, new: str) -> list[Difference]:
    trees = Trees(git_dir, objects, old, new)
    found = _compare(trees, "100%")  # Finding exact renames reads no blob.
    added, deleted = (
        [v.blob for d in found if d.status == status for v in d.versions if v.mode != SUBMODULE]
        for status in ("added", "deleted")
    )
    if not added or not deleted:
        return found
    prefetch(trees, added + deleted)
    request = "".join(f"{blob}\n" for blob in added + deleted).encode()
    sizes = trees.git.run("cat-file", "--batch-check=%(objectsize)", stdin=request).splitlines()
    large = [size.isdigit() and int(size) > MAX_FILE_BYTES for size in sizes]
    # To find a rename with edits, git loads any two files of about one size, however large.
    if any(large[: len(added)]) and any(large[len(added) :]):
        return found
    return _compare(trees, "50%")


def narrowed(found: list[Difference], paths: tuple[str, ...]) -> list[Difference]:
    """Keep the differences within the paths. A rename in or out becomes an addition or deletion."""
    kept = []
    for item in found:
        inside = [within(version.path, paths) for version in item.versions]
        if any(inside):
            kept.append(item if all(inside) else item.apart()[inside.index(True)])
    return kept


def _compare(trees: Trees, similarity: str) -> list[Difference]:
    options = ("-r", "-z", "--raw", f"-M{similarity}", "-l1000", "--ignore-submodules=none")
    items = iter(fields(trees.git.run("diff-tree", *options, trees.old, trees.new, "--")))
    found = []
    for summary in items:
        old_mode, new_mode, old_blob, new_blob, letter = summary[1:].split(" ")
        status = _STATUSES[letter[0]]
        old_path = next(items)
        new_path = next(items) if status == "renamed" else old_path
        old = None if status == "added" else Version(old_path, old_mode, old_blob)
        new = None if status == "deleted" else Version(new_path, new_mode, new_blob)
        found.append(Difference(status, old, new))
    return found


def commit_edits(git: Git, commits: Iterable[str]) -> dict[str, list[tuple[list[str], Version]]]:
    """Each commit's changed files: their blobs in its parents, and their version in it.

    A merge has those that differ from every parent. A deleted file's new blob is empty.
    """
    options = ("--stdin", "-r", "-z", "--raw", "--root", "-c", "--no-renames")
    output = git.run("diff-tree", *options, stdin="".join(f"{c}\n" for c in commits).encode())
    found: dict[str, list[tuple[list[str], Version]]] = {}
    items = iter(fields(output))
    for item in items:
        if not (parents := item.count(":")):
            edits = found[item] = []
        else:
            mode, *blobs, _ = item.split(" ")[parents:]
            *old, new = (blob if blob.strip("0") else "" for blob in blobs)
            edits.append((list(filter(None, old)), Version(next(items), mode, new)))
    return found


def versions(trees: Trees, tree: str, paths: tuple[str, ...]) -> list[Version]:
    """Everything but the folders of one tree, at or beneath the paths."""
    found = []
    for row in fields(trees.git.run("ls-tree", "-r", "-z", tree, "--", *paths)):
        summary, _, path = row.partition("\t")
        mode, _, blob = summary.split(" ")
        found.append(Version(path, mode, blob))
    return found


def prefetch(trees: Trees, blobs: list[str]) -> None:
    """In a partial clone, have git fetch missing blobs together and not one by one."""
    if blobs and any((trees.git_dir / "objects/pack").glob("*.promisor")):
        # With this threshold, git takes every blob for binary and does not compare its lines.
        git = trees.git._replace(settings={"core.bigFileThreshold": "1"})
        git.run("diff-tree", "--shortstat", *_flat_trees(git, [[], blobs]))


def hunks(git: Git, pairs: list[tuple[str, str]]) -> Generator[bytes, None, None]:
    """The unified diff of each pair of different blobs, from its first "@@" on, as git finds it."""
    with git._replace(settings={"diff.suppressBlankEmpty": "false"}).start(
        *("diff-tree", "--stdin", "--patch", "--text", "--unified=3", "--diff-algorithm=myers"),
        *("--indent-heuristic", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color"),
    ) as comparing:
        trees = _flat_trees(git, [[old for old, _ in pairs], [new for _, new in pairs]])
        section = bytearray()
        for line in comparing.lines(f"{' '.join(trees)}\n".encode()):
            if line.startswith(b"@@ "):
                # The rest of a hunk header quotes a line, cut anywhere: perhaps inside a secret.
                section += line[: line.index(b" @@")] + b" @@\n"
            elif section and line.startswith(b"diff --git "):
                yield bytes(section)
                section.clear()
            elif section:
                section += line
    yield bytes(section)


def new_names(header: str) -> list[str]:
    """What could be the new name in a `diff --git` line, as a name may itself hold " b/"."""
    return [header[found.end() :] for found in re.finditer(r' (?="?b/)', header)]


def _flat_trees(git: Git, groups: list[list[str]]) -> list[str]:
    """Make a tree of each group of blobs. They are named by number, so no attribute applies."""
    listing = "".join(
        "".join(f"100644 blob {blob}\t{number:09}\n" for number, blob in enumerate(group)) + "\n"
        for group in groups
    )
    return git.run("mktree", "--batch", "--missing", stdin=listing.encode()).decode().split()


class Row(NamedTuple):
    """One line of a diff. `sign + text` gives the line back."""

    # "+", "-" or " " for code, "@" for a hunk's header, and "" for any other line.
    sign: str
    # Its number on each side that has it.
    old: int | None
    new: int | None
    text: str


def walk(lines: Iterable[str]) -> Iterator[Row]:
    """Give a row for each line of one file's diff. Split the diff at "\\n" only."""
    old = new = 0
    in_hunk = False
    for line in lines:
        sign, text = line[:1], line[1:]
        if header := _HEADER.match(line):
            old, new, in_hunk = int(header[1]), int(header[2]), True
            yield Row(sign, None, None, text)
        elif in_hunk and sign in ("+", "-", " "):
            yield Row(sign, None if sign == "+" else old, None if sign == "-" else new, text)
            old, new = old + (sign != "+"), new + (sign != "-")
        else:
            yield Row("", None, None, line)
