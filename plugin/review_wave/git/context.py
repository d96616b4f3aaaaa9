"""Asking git where the code around a change is: enclosing functions, and the uses of names.

Both answers only help a reviewer. So a git that fails or runs out of time gives what it has.
"""

import posixpath
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from review_wave.errors import Stopped
from review_wave.git.process import Git, from_git

SECONDS = 5.0

# Git has no driver for JavaScript. This takes a function, a class or a method for a heading.
_JAVASCRIPT = "\n".join(
    [
        r"!^[[:space:]]*(if|else|for|while|switch|catch|return|await)[^[:alnum:]_$]",
        r"^([[:alpha:]_$].*)$",
        r"^[[:space:]]*((async )?function[ *].*)$",
        r"^[[:space:]]*(([a-z]+ )*[#[:alnum:]_$]+(<[^(]*>)?\([^()'\"]*\)(: .*)? \{)[[:space:]]*$",
    ]
)
_SETTINGS = {
    "core.attributesFile": str(Path(__file__).with_name("languages.attributes")),
    "diff.javascript.xfuncname": _JAVASCRIPT,
}


def functions(git: Git, pairs: Sequence[tuple[str, str, str]]) -> dict[str, list[range]]:
    """For each path with its old and new blob, the new lines of the functions that changed."""
    # The blobs are named by number and extension, so that no attribute of the change applies.
    names = [f"{number:09}{_extension(path)}" for number, (path, _, _) in enumerate(pairs)]
    listing = "".join(
        "".join(f"100644 blob {p[side]}\t{name}\n" for name, p in zip(names, pairs, strict=True))
        + "\n"
        for side in (1, 2)
    )
    found: dict[str, list[range]] = {}
    if not pairs:
        return found
    trees = git.run("mktree", "--batch", "--missing", stdin=listing.encode()).decode().split()
    for line in _lines(
        git,
        *("diff-tree", "--patch", "--text", "--function-context", "--unified=0", "--no-renames"),
        *("--diff-algorithm=myers", "--indent-heuristic", "--no-ext-diff", "--no-textconv", *trees),
    ):
        if line.startswith(b"diff --git a/"):
            spans = found[pairs[int(line[13:22])][0]] = []
        elif header := re.match(rb"@@ \S+ \+(\d+)(?:,(\d+))?", line):
            spans.append(range(int(header[1]), int(header[1]) + int(header[2] or 1)))
    return found


def mentions(git: Git, tree: str, words: Sequence[str]) -> Iterator[tuple[str, int, str]]:
    """The path, number and text of each line that holds one of the words. Nothing is masked."""
    for line in _lines(
        git,
        *("grep", "-z", "-I", "--line-number", "--no-column", "--no-color", "--no-textconv"),
        *("--no-recurse-submodules", "--fixed-strings", "--word-regexp"),
        *(f"-e{word}" for word in words),
        tree,
    ):
        # This passes over a file whose name holds a line break.
        if hit := re.match(rb"%b:([^\0]+)\0(\d+)\0(.*)" % tree.encode(), line):
            yield from_git(hit[1]), int(hit[2]), from_git(hit[3])


def _extension(path: str) -> str:
    extension = posixpath.splitext(path)[1].lower()
    return extension if re.fullmatch(r"\.[a-z]+", extension) else ""


def _lines(git: Git, *args: str) -> Iterator[bytes]:
    git = git._replace(settings=_SETTINGS).using(GIT_NO_LAZY_FETCH="1")
    with git.start(*args) as job, suppress(Stopped):
        timer = threading.Timer(SECONDS, job.process.kill)
        timer.start()
        try:
            yield from (line for line in job.lines(b"") if line.endswith(b"\n"))
        finally:
            timer.cancel()
