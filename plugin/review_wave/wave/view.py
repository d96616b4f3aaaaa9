"""What reviewers may see of the frozen trees: masked text, and no sensitive file."""

import threading
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.text import is_text
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.git.diff import SUBMODULE, SYMLINK, Version, differences, versions
from review_wave.git.objects import Reader, Stored, too_large
from review_wave.git.repository import within
from review_wave.git.search import Hit, Search, globs, plain_words
from review_wave.git.trees import Trees
from review_wave.records.fields import Side
from review_wave.secrets import may_span_lines, screen, unmasked_parts
from review_wave.text import size

_KEPT_FILES = 16


class File(NamedTuple):
    data: bytes
    is_symlink: bool = False


def refusal(message: str) -> BadInput:
    return BadInput("tool-refused", message)


class View:
    """Safe to use from several threads. A path is relative and normal; the root is ""."""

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
        self._running.close()  # first without the lock, which a stalled read may hold
        with self._lock:
            self._running.close()

    def search(
        self, tree: str, pattern: str, scope: str, ignore_case: bool
    ) -> Generator[tuple[Hit, bytes], None, None]:
        """Each hit with its masked line. Which hits appear never depends on a hidden value."""
        if scope and not globs(scope):
            self._refuse_withheld(scope)
            if not self._fetch(tree, scope):
                raise self.absent(tree, scope)
        words = [word.encode() for word in plain_words(pattern)]
        fold = bytes.lower if ignore_case else bytes
        path = None
        with Search(self._git, tree, pattern, scope, ignore_case) as search:
            self._searches.add(search)
            try:
                self._require_open()
                for hit in search:
                    if hit.path != path:
                        path = hit.path
                        raw, masked = self._lines(tree, path)
                    if not raw:
                        continue
                    line = screen((masked or raw)[hit.line - 1], self._cleared).data
                    if line == raw[hit.line - 1]:
                        yield hit, line
                    # Git matched the raw line. That may show only if the visible text alone
                    # explains it, which is certain for plain words.
                    elif any(fold(w) in fold(p) for p in unmasked_parts(line) for w in words):
                        yield hit._replace(column=1), line
            finally:
                self._searches.discard(search)

    def absent(self, tree: str, path: str) -> BadInput:
        """Why nothing was found at a path. Raises if the tree itself is gone."""
        for name, mode, _ in self.listing(tree):
            if name == path and mode != SUBMODULE:
                return refusal(f"{path} is in the tree, but git no longer has its content.")
            if within(path, (name,)):
                kind = {SUBMODULE: "submodule", SYMLINK: "symlink"}.get(mode, "file")
                return refusal(f"{name} is a {kind}, and nothing beneath it is available.")
        return refusal(
            f"{path} is not on this side of the reviewed tree, which leaves out ignored files. "
            "Try list_files."
        )

    def _listing(self, tree: str) -> list[Version]:
        self._require_open()
        return versions(self._trees, tree, ())

    def _file(self, tree: str, path: str) -> File:
        self._refuse_withheld(path)
        found = self._fetch(tree, path)
        if not found:
            raise self.absent(tree, path)
        if found.kind != "blob":
            raise refusal(f"{path or '.'} is not a file. Try list_files.")
        if found.content is None:
            raise refusal(f"{path} is {too_large(found.size)}.")
        if not is_text(found.content):
            raise refusal(f"{path} is a binary file of {size(found.size)}.")
        # Asking for the mode costs a process, and the name of a target is one unended line.
        is_symlink = not found.content.endswith(b"\n") and any(
            version.mode == SYMLINK for version in versions(self._trees, tree, (path,))
        )
        return File(self._masked(tree, path, found.content), is_symlink)

    def _lines(self, tree: str, path: str) -> tuple[list[bytes], list[bytes]]:
        """A file's lines, if it is served; and the same masked, if that needs the whole file."""
        found = None if self.redactor().withheld(path) else self._fetch(tree, path)
        if not found or not found.content or not is_text(found.content):
            return [], []
        raw = found.content.split(b"\n")
        if not may_span_lines(found.content) and not self.redactor().twin(self._side(tree), path):
            return raw, []
        return raw, self._masked(tree, path, found.content).split(b"\n")

    def _redactor(self) -> Redactor:
        self._require_open()
        return Redactor(differences(self._trees))

    def _refuse_withheld(self, path: str) -> None:
        if reason := self.redactor().withheld(path):
            raise refusal(f"{path} is withheld: {reason}.")

    def _side(self, tree: str) -> Side:
        return "new" if tree == self._trees.new else "old"

    def _masked(self, tree: str, path: str, data: bytes) -> bytes:
        redactor, side = self.redactor(), self._side(tree)
        with self._reading() as reader:
            return masked_files(reader, redactor, side, {path: data}, self._cleared)[path]

    def _fetch(self, tree: str, path: str) -> Stored | None:
        with self._reading() as reader:
            (found,) = reader.fetch([f"{tree}:{path}"])
            return found

    @contextmanager
    def _reading(self) -> Iterator[Reader]:
        with self._lock:
            self._require_open()
            self._reader = self._reader or self._running.enter_context(Reader(self._git))
            try:
                yield self._reader
            except (ReviewWaveError, OSError, ValueError):
                self._running.close()
                self._reader = None  # the next call starts a new one
                raise

    def _require_open(self) -> None:
        if self._closed:
            raise Stopped("tools-closed", "The review has ended.")
