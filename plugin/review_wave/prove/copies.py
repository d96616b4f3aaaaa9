"""Writes a frozen tree to a scratch folder, as a reviewer may see it, with its dependencies."""

import os
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Sequence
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
from review_wave.secrets import screen

_FILES_AT_ONCE = 64


@contextmanager
def scratch() -> Iterator[Path]:
    """Give a private folder, and remove it whatever a script has done to it."""
    folder = files.real(Path(tempfile.mkdtemp(prefix="review-wave-")))
    try:
        yield folder
    finally:
        # Before 3.11.8, Python's own clean-up changes the mode of what a symlink leads to.
        for command in (("chmod", "-R", "u+rwx"), ("rm", "-rf")):
            subprocess.run([*command, folder], capture_output=True, start_new_session=True)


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
            contents = masked_files(reader, redactor, side, raw, cleared)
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


def link_dependencies(root: Path, names: Sequence[str], copy: Path) -> None:
    """Put the work tree's dependency folders at their places in a copy."""
    for name in map(to_system, names):
        place = copy / name
        if files.real(place) == place and not os.path.lexists(place):
            with suppress(NotADirectoryError, FileExistsError):  # This tree has a file there.
                place.parent.mkdir(parents=True, exist_ok=True)
                if place.name == "node_modules":
                    _link_packages(root / name, place, root, copy)
                else:
                    place.symlink_to(root / name)


def import_path(root: Path, names: Sequence[str], copy: Path) -> list[Path]:
    """Give Python the copy's folders in place of those that an editable install names."""
    found = [copy]
    for name in map(to_system, names):
        for file in sorted((root / name).glob("lib/python*/site-packages/*.pth")):
            with suppress(OSError):
                paths = (Path(os.fsdecode(line)) for line in file.read_bytes().splitlines())
                found += [copy / p.relative_to(root) for p in paths if p.is_relative_to(root)]
    return list(dict.fromkeys(found))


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
