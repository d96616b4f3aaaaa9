"""What reviewers may see of the frozen trees: masked text, and no sensitive file."""

import threading
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, contextmanager
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.snapshot import split_lines
from review_wave.change.text import decode, has_unreadable_bytes, is_text
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.git.diff import SUBMODULE, SYMLINK, Version, versions
from review_wave.git.objects import Reader, Trees, too_large
from review_wave.git.repository import within
from review_wave.git.search import Search, globs, plain_words
from review_wave.records.fields import Side
from review_wave.secrets import masked, unmasked_parts
from review_wave.text import size

_KEPT_FILES = 16


class File(NamedTuple):
    raw: bytes
    # The masked text, in which a line that holds nothing to hide is as it is in `raw`.
    masked: bytes

    @property
    def lines(self) -> list[str]:
        return split_lines(decode(self.masked))


class Found(NamedTuple):
    path: str
    lines: list[str]
    # Where each matching line's match begins, in characters, by the line's number.
    hits: dict[int, int]
    has_escapes: bool


def refusal(message: str) -> BadInput:
    return BadInput("tool-refused", message)


class View:
    """Reads the trees for any thread. A path is relative and normal, and the root is ""."""

    def __init__(self, trees: Trees, cleared: Collection[str]) -> None:
        self._trees = trees
        self._git = trees.git
        self._cleared = cleared
        self._lock = threading.Lock()
        self._closed = False
        self._running = ExitStack()
        self._reader: Reader | None = None
        self._searches: set[Search] = set()
        self.file = lru_cache(_KEPT_FILES)(self._file)
        self.listing = cache(self._listing)
        self.redactor = cache(self._redactor)

    def close(self) -> None:
        self._closed = True
        for search in list(self._searches):
            search.stop()
        self._running.close()  # A stalled read may hold the lock, so this comes first.
        with self._lock:
            self._running.close()

    def masked(self, text: str) -> str:
        return masked(text, self._cleared, errors="replace")

    def matching(self, side: Side, path: str) -> list[Version]:
        """List the files that a path, folder or glob stands for, and refuse one that has none."""
        files = self.listing(side)
        if patterns := globs(path):
            found = [file for file in files if any(fnmatchcase(file.path, p) for p in patterns)]
        else:
            found = [file for file in files if not path or within(file.path, (path,))]
        if path and not found:
            raise self._absent(side, path)
        return found

    def is_symlink(self, side: Side, path: str) -> bool:
        # Asking for the mode costs a process, and the name of a target is one unended line.
        return not self.file(side, path).raw.endswith(b"\n") and any(
            version.mode == SYMLINK
            for version in versions(self._trees, self._trees.tree(side), (path,))
        )

    def search(
        self, side: Side, pattern: str, scope: str, ignore_case: bool
    ) -> Generator[Found, None, None]:
        """Give each file that has hits. Which hits appear never depends on a hidden value."""
        if scope and not globs(scope):
            self._refuse_withheld(scope)
        if scope:
            self.matching(side, scope)
        words = [word.encode() for word in plain_words(pattern)]
        fold = bytes.lower if ignore_case else bytes
        with Search(self._git, self._trees.tree(side), pattern, scope, ignore_case) as search:
            self._searches.add(search)
            try:
                self._require_open()
                for path, hits in groupby(search, lambda hit: hit.path):
                    try:
                        file = self.file(side, path)
                    except BadInput:
                        continue
                    raw, masked, shown = file.raw.split(b"\n"), file.masked.split(b"\n"), {}
                    for _, number, column in hits:
                        if (line := masked[number - 1]) == raw[number - 1]:
                            shown[number] = len(line[: column - 1].decode(errors="replace"))
                        # Git matched the raw line. That may show only if the visible text alone
                        # explains it, which is certain for plain words.
                        elif any(fold(w) in fold(p) for p in unmasked_parts(line) for w in words):
                            shown[number] = 0
                    if shown:
                        yield Found(path, file.lines, shown, has_unreadable_bytes(file.raw))
            finally:
                self._searches.discard(search)

    def _absent(self, side: Side, path: str) -> ReviewWaveError:
        """Say why nothing was found at a path. Raises if the tree itself is gone."""
        for name, mode, _ in self.listing(side):
            if name == path and mode != SUBMODULE:
                return Stopped("frozen-objects-gone", f"The content of {path} is no longer in git.")
            if within(path, (name,)):
                kind = {SUBMODULE: "submodule", SYMLINK: "symlink"}.get(mode, "file")
                return refusal(f"{name} is a {kind}, and nothing beneath it is available.")
        return refusal(f"This path matched no file on the {side} side. Ignored files are left out.")

    def _listing(self, side: Side) -> list[Version]:
        self._require_open()
        return versions(self._trees, self._trees.tree(side), ())

    def _file(self, side: Side, path: str) -> File:
        self._refuse_withheld(path)
        with self._reading() as reader:
            (found,) = reader.fetch(
                [f"{self._trees.tree(side)}:{path}"], [path] if path.endswith(".ipynb") else []
            )
        if not found:
            raise self._absent(side, path)
        if found.kind != "blob":
            raise refusal(f"{path or '.'} is not a file. List it instead.")
        if found.content is None:
            raise refusal(f"{path} is {too_large(found.size)}.")
        if not is_text(found.content):
            raise refusal(f"{path} is a binary file of {size(found.size)}.")
        redactor, raw = self.redactor(), {path: found.content}
        with self._reading() as reader:
            return File(raw[path], masked_files(reader, redactor, side, raw, self._cleared)[path])

    def _redactor(self) -> Redactor:
        self._require_open()
        return Redactor(self._trees)

    def _refuse_withheld(self, path: str) -> None:
        if reason := self.redactor().withheld(path):
            raise refusal(f"{path} is withheld: {reason}.")

    @contextmanager
    def _reading(self) -> Iterator[Reader]:
        with self._lock:
            self._require_open()
            self._reader = self._reader or self._running.enter_context(Reader(self._git))
            try:
                yield self._reader
            except (ReviewWaveError, OSError, ValueError):
                self._running.close()
                self._reader = None  # The next call starts a new one.
                raise

    def _require_open(self) -> None:
        if self._closed:
            raise Stopped("tools-closed", "The review has ended.")
