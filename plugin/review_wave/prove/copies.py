"""Writes a frozen tree to a scratch folder, as a reviewer may see it, with its dependencies."""

import os
import re
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from review_wave import files
from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.text import content_of
from review_wave.errors import Stopped
from review_wave.git.diff import SUBMODULE, SYMLINK, prefetch, versions
from review_wave.git.objects import Reader, Trees
from review_wave.git.process import to_system
from review_wave.records.fields import Side
from review_wave.records.review import Patch
from review_wave.secrets import screen

_FILES_AT_ONCE = 64


# Before 3.11.8, Python's own clean-up changes the mode of what a symlink leads to.
_REMOVE = 'chmod -R u+rwx "$1"; rm -rf "$1"'


@contextmanager
def scratch(at: Path | None = None) -> Iterator[Path]:
    """Give a private folder. A shell removes it when its input ends, even if we are killed."""
    folder = at or files.real(Path(tempfile.mkdtemp(prefix="review-wave-")))
    folder.mkdir(exist_ok=not at)
    argv = ["/bin/sh", "-c", f"read _; {_REMOVE} || (sleep 1; {_REMOVE})", "sh", str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ):
        yield folder


def edit(copy: Path, name: str, patch: Patch | None) -> bool:
    """Patch a file of a copy, or with None break it. Say whether that could be done."""
    path = copy / to_system(name)
    if not (path.is_file() and files.real(path).is_relative_to(copy)):
        return False
    data = path.read_bytes()
    ending = b"\r\n" if b"\r\n" in data else b"\n"
    old, new = data, b")]} broken \0"
    if patch:
        old, new = (
            re.sub(rb"\r?\n", ending, t.encode(errors="replace")) for t in (patch.old, patch.new)
        )
    path.write_bytes(data.replace(old, new, 1))
    return data.count(old) == 1


def write_copy(trees: Trees, side: Side, cleared: Collection[str], copy: Path) -> None:
    """Leave out sensitive files, files over the size limit and symlinks that lead out."""
    redactor, links = Redactor(trees), {}
    wanted = [
        file
        for file in versions(trees, trees.tree(side), ())
        if file.mode != SUBMODULE and not redactor.withheld(file.path)
        if {"", ".", "..", ".git"}.isdisjoint(file.path.lower().split("/"))
    ]
    prefetch(trees, [file.blob for file in wanted])
    copy.mkdir()
    with Reader(trees.git) as reader:
        for start in range(0, len(wanted), _FILES_AT_ONCE):
            some, raw = wanted[start : start + _FILES_AT_ONCE], {}
            for file, blob in zip(some, reader.fetch([file.blob for file in some]), strict=True):
                if blob is None:
                    message = f"The content of {file.path} is no longer in git."
                    raise Stopped("frozen-objects-gone", message, "Review again.")
                if blob.content is not None and not _hides_secret(blob.content, cleared):
                    raw[file.path] = blob.content
            contents = masked_files(reader, redactor, side, raw, cleared, to_run=True)
            for file in (file for file in some if file.path in contents):
                (path := copy / to_system(file.path)).parent.mkdir(parents=True, exist_ok=True)
                if file.mode == SYMLINK:
                    links[path] = os.fsdecode(contents[file.path])
                else:
                    path.write_bytes(contents[file.path])
                    path.chmod(0o755 if file.mode == "100755" else 0o644)
    _add_links(links, copy)


def _hides_secret(data: bytes, cleared: Collection[str]) -> bool:
    """Whether this is UTF-16 text with a secret in it, which masking would miss."""
    return content_of(data) == "utf-16" and bool(screen(data.replace(b"\0", b""), cleared).secrets)


def link_dependencies(roots: Mapping[str, Path], copy: Path) -> None:
    """Put each dependency folder, from its checkout, at its place in a copy."""
    for name, root in roots.items():
        place = copy / name
        if files.real(place) == place and not os.path.lexists(place):
            with suppress(NotADirectoryError, FileExistsError):  # This tree has a file there.
                place.parent.mkdir(parents=True, exist_ok=True)
                if place.name == "node_modules":
                    _link_packages(root / name, place, root, copy)
                else:
                    place.symlink_to(root / name)


def import_path(roots: Mapping[str, Path], copy: Path) -> list[Path]:
    """Give Python the copy's folders in place of those that an editable install names."""
    found = [copy]
    for name, root in roots.items():
        for file in sorted((root / name).glob("lib/python*/site-packages/*.pth")):
            with suppress(OSError):
                paths = (Path(os.fsdecode(line)) for line in file.read_bytes().splitlines())
                found += [copy / p.relative_to(root) for p in paths if p.is_relative_to(root)]
    return list(dict.fromkeys((*found, copy / "src")))


def _add_links(links: dict[Path, str], copy: Path) -> None:
    """Links come last, so that nothing is written through one."""
    made = set()
    for path, target in links.items():
        with suppress(OSError, ValueError):
            if files.real(path.parent) == path.parent:
                path.symlink_to(target)
                made.add(path)
    # Without one link, another that went through it may lead somewhere else.
    while leading_out := {path for path in made if not files.real(path).is_relative_to(copy)}:
        for path in leading_out:
            path.unlink()
        made -= leading_out


def _link_packages(source: Path, place: Path, root: Path, copy: Path) -> None:
    """Link each package by itself, so that a workspace's own packages come from the copy."""
    place.mkdir()
    for entry in source.iterdir():
        real = files.real(entry)
        if entry.name.startswith("@") and real == entry and entry.is_dir():
            _link_packages(entry, place / entry.name, root, copy)
        elif real.is_relative_to(root) and "node_modules" not in real.relative_to(root).parts:
            (place / entry.name).symlink_to(copy / real.relative_to(root))
        elif entry.name != ".cache":
            (place / entry.name).symlink_to(entry)
