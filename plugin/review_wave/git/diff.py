"""Which paths differ between the frozen trees, and which lines between two blobs."""

import re
from typing import Literal, NamedTuple

from review_wave.git.process import Git, fields
from review_wave.git.trees import Trees

Status = Literal["added", "modified", "deleted", "renamed", "typechange"]

SYMLINK = "120000"
SUBMODULE = "160000"

_STATUSES: dict[str, Status] = {
    "A": "added",
    "M": "modified",
    "D": "deleted",
    "R": "renamed",
    "T": "typechange",
}


class Version(NamedTuple):
    path: str
    mode: str
    blob: str


class Difference(NamedTuple):
    status: Status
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


def differences(trees: Trees, paths: tuple[str, ...]) -> list[Difference]:
    options = ("-r", "-z", "--raw", "--find-renames", "-l1000", "--ignore-submodules=none")
    items = iter(fields(trees.git.run("diff-tree", *options, trees.old, trees.new, "--", *paths)))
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


def versions(trees: Trees, tree: str, paths: tuple[str, ...]) -> list[Version]:
    """Everything but the folders of one tree, at or beneath the paths."""
    found = []
    for row in fields(trees.git.run("ls-tree", "-r", "-z", tree, "--", *paths)):
        summary, _, path = row.partition("\t")
        mode, _, blob = summary.split(" ")
        found.append(Version(path, mode, blob))
    return found


def hunks(git: Git, pairs: list[tuple[str, str]]) -> list[bytes]:
    """The unified diff of each pair of different blobs, from its first "@@" on.

    The blobs go into two flat trees under numbers, so git reads no other file, and no name
    selects a diff driver.
    """
    if not pairs:
        return []
    listing = "\n".join(
        "".join(f"100644 blob {pair[side]}\t{number:09}\n" for number, pair in enumerate(pairs))
        for side in (0, 1)
    )
    with git._replace(settings={"diff.suppressBlankEmpty": "false"}).start(
        *("diff-tree", "--stdin", "--patch", "--text", "--unified=3", "--diff-algorithm=myers"),
        *("--indent-heuristic", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color"),
    ) as comparing:
        trees = git.run("mktree", "--batch", "--missing", stdin=listing.encode())
        patch = comparing.finish(b" ".join(trees.split()) + b"\n")
    # After its line numbers, a hunk header quotes a line, cut anywhere: perhaps inside a secret.
    patch = re.sub(rb"(\n@@ [^@]+@@)[^\n]*", rb"\1", patch)
    sections = re.split(rb"\n(?=diff --git )", patch[:-1])[1:]
    return [section[section.index(b"\n@@ ") + 1 :] + b"\n" for section in sections]
