"""The two frozen trees of a target, and reading their objects through one git process."""

import json
import posixpath
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from review_wave.errors import Stopped
from review_wave.git.process import Git, from_git, to_git
from review_wave.records.fields import Side
from review_wave.secrets import sensitive_name
from review_wave.text import size

MAX_FILE_BYTES = 4_000_000
# A lock file or a notebook may be larger, because little of it is ever sent.
MAX_LOCK_FILE_BYTES = 30_000_000
_MAX_LINKS = 8
_LOCK_NAMES = """
    .terraform.lock.hcl Cargo.lock Cartfile.resolved Chart.lock Gemfile.lock Gopkg.lock
    MODULE.bazel.lock Package.resolved Pipfile.lock Podfile.lock bun.lock bun.lockb composer.lock
    conan.lock conda-lock.yml deno.lock flake.lock go.sum go.work.sum gradle.lockfile mix.lock
    npm-shrinkwrap.json package-lock.json packages.lock.json pdm.lock pixi.lock pnpm-lock.yaml
    poetry.lock pubspec.lock pylock.toml renv.lock uv.lock yarn.lock
"""
_LOCK_FILES = frozenset(_LOCK_NAMES.split())
COPIES = "info/sensitive-copies.json"


class Stored(NamedTuple):
    id: str
    kind: str
    size: int
    content: bytes | None  # None for a blob that is over its size limit.


class _Entry(NamedTuple):
    blob: str
    is_link: bool


class Reader:
    """A running `git cat-file --batch`. Use it as a context manager."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._start()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self._job.close()

    def fetch(
        self, names: list[str], paths: Sequence[str] = (), limit: int = MAX_FILE_BYTES
    ) -> Iterator[Stored | None]:
        """Yield the object for each name, or None. Read to the end before asking again.

        `paths`, if given, has the path of each object, which sets its size limit instead.
        """
        requests = [to_git(self._one_line(name)) for name in names]
        self._send(requests)
        for number in range(1, len(requests) + 1):
            found = self._answer(size_limit(paths[number - 1]) if paths else limit)
            if found and found.content is None:  # Restart git, so as not to read a huge blob.
                self._job.close()
                self._start()
                self._send(requests[number:])
            yield found

    def files(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of the paths that are blobs within the limit."""
        return self._contents(self._locate(tree, paths))

    def followed(self, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
        """Like `files`, through symlinks that stay in the tree and lead to no sensitive file."""
        found, targets = {}, {path: path for path in paths}
        for _ in range(_MAX_LINKS):
            entries = self._locate(tree, targets.values()) if targets else {}
            contents, pending, targets = self._contents(entries), targets, {}
            for path, target in pending.items():
                if target not in contents or sensitive_name(target):
                    continue
                if entries[target].is_link:
                    link = posixpath.join(posixpath.dirname(target), from_git(contents[target]))
                    targets[path] = posixpath.normpath(link)
                else:
                    found[path] = contents[target]
        return found

    def _contents(self, entries: dict[str, _Entry]) -> dict[str, bytes]:
        blobs = self.fetch([entry.blob for entry in entries.values()], list(entries))
        return {
            path: blob.content
            for path, blob in zip(entries, blobs, strict=True)
            if blob and blob.content is not None
        }

    def _one_line(self, name: str) -> str:
        """Replace a TREE:PATH that holds a line break with the id of its blob.

        Before git 2.38, `cat-file --batch` can only read one request from each line.
        """
        if "\n" not in name and "\r" not in name and "\0" not in name:
            return name
        tree, _, path = name.partition(":")
        entry = self._locate(tree, [path]).get(path) if path else None
        return entry.blob if entry else ""

    def _locate(self, tree: str, paths: Iterable[str]) -> dict[str, _Entry]:
        """Find the blobs at these paths, reading each folder once.

        Asked for each TREE:PATH, git would read a folder again for every file in it.
        """
        entry = re.compile(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree) // 2))
        found = {}
        level = [(tree, [(path, name) for path in set(paths) if (name := _encoded(path))])]
        while level:
            deeper = []
            folders = self.fetch([folder for folder, _ in level])
            for (_, wanted), folder in zip(level, folders, strict=True):
                rows = entry.findall((folder and folder.content) or b"")
                entries = {name: (mode, raw) for mode, name, raw in rows}
                beneath: dict[bytes, list[tuple[str, bytes]]] = {}
                for path, rest in wanted:
                    name, _, rest = rest.partition(b"/")
                    mode, raw = entries.get(name, (b"", b""))
                    if rest and mode.endswith(b"40000"):
                        beneath.setdefault(name, []).append((path, rest))
                    elif not rest and mode.startswith((b"100", b"120")):
                        found[path] = _Entry(raw.hex(), mode.startswith(b"120"))
                deeper += [(entries[name][1].hex(), inside) for name, inside in beneath.items()]
            level = deeper
        return dict(sorted(found.items()))

    def _start(self) -> None:
        self._job = self._git.start("cat-file", "--batch")
        self._output = cast(IO[bytes], self._job.process.stdout)

    def _send(self, requests: list[bytes]) -> None:
        pipe = cast(IO[bytes], self._job.process.stdin)
        lines = b"\n".join([*requests, b""])

        def feed() -> None:
            with suppress(OSError, ValueError):  # If git has ended, the reading side says so.
                pipe.write(lines)
                pipe.flush()

        # Writing from this thread could block while git waits for us to read its answers.
        threading.Thread(target=feed, daemon=True).start()

    def _answer(self, limit: int) -> Stored | None:
        header = self._output.readline()
        if header.endswith((b" missing\n", b" ambiguous\n", b" submodule\n")):
            return None
        if header.endswith(b"\n"):
            name, kind, length = header.decode().split()
            if kind == "blob" and int(length) > limit:
                return Stored(name, kind, int(length), None)
            content = self._output.read(int(length))
            if self._output.read(1):
                return Stored(name, kind, len(content), content)
        raise self._job.failure()


def is_lock_file(path: str) -> bool:
    return path.rpartition("/")[2] in _LOCK_FILES


def size_limit(path: str) -> int:
    return MAX_LOCK_FILE_BYTES if is_lock_file(path) or path.endswith(".ipynb") else MAX_FILE_BYTES


def too_large(length: int, path: str = "") -> str:
    return f"{size(length)}, over the limit of {size(size_limit(path))} for one file"


def _encoded(path: str) -> bytes | None:
    """A path as git stores it, or None if no well-formed tree could hold it."""
    with suppress(UnicodeEncodeError):
        if {"", ".", ".."}.isdisjoint(path.split("/")):
            return to_git(path)
    return None


class Trees(NamedTuple):
    git_dir: Path  # The repository's common directory.
    objects: Path  # The run's private object directory.
    old: str
    new: str

    @property
    def git(self) -> Git:
        """Git that sees these trees, and neither the user's index nor their work tree."""
        git_dir, objects = self.git_dir.absolute(), self.objects.absolute()
        git = Git(objects).borrowing(git_dir, objects)
        return git.using(
            GIT_DIR=git_dir, GIT_WORK_TREE=objects, GIT_INDEX_FILE=objects / "no-index"
        )

    @property
    def copies(self) -> dict[str, str]:
        """Each path that held a copy of a sensitive file when it was frozen, with that file."""
        file = self.objects / COPIES
        return json.loads(file.read_bytes()) if file.exists() else {}

    def tree(self, side: Side) -> str:
        return self.old if side == "old" else self.new

    def read(self, side: Side, paths: Iterable[str]) -> dict[str, bytes]:
        """Raw contents, unscreened. What is missing, not a blob or too large is absent."""
        with Reader(self.git) as reader:
            return reader.files(self.tree(side), paths)

    def exist(self) -> bool:
        """Whether all of both trees is still there; `git gc` can prune what they borrow."""
        try:
            self.git.run(
                "rev-list", "--objects", "--quiet", "--missing=allow-promisor", self.old, self.new
            )
        except Stopped:
            return False
        return True
