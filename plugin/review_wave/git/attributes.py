"""The attributes that the base revision gives to paths, whatever the change says about them."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from review_wave.git.objects import Reader
from review_wave.git.process import Git, fields, nul_separated
from review_wave.git.repository import folders_above

Attributes = dict[str, dict[str, str]]


def attribute_files(reader: Reader, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
    """The .gitattributes files of a tree that govern these paths."""
    names = [posixpath.join(folder, ".gitattributes") for folder in folders_above(paths)]
    return reader.files(tree, names)


def attributes(git: Git, files: dict[str, bytes], paths: list[str], *names: str) -> Attributes:
    """For each path, those of the named attributes that are set or have a value."""
    import tempfile

    # `check-attr --source` needs git 2.40, so the files are laid out as a work tree of their own.
    with tempfile.TemporaryDirectory(dir=git.environment["GIT_OBJECT_DIRECTORY"]) as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        there = git._replace(cwd=Path(folder)).using(
            GIT_WORK_TREE=folder, GIT_INDEX_FILE=f"{folder}.no-index"
        )
        items = fields(there.run("check-attr", "-z", "--stdin", *names, stdin=nul_separated(paths)))
    found: Attributes = {}
    for path, name, value in zip(items[::3], items[1::3], items[2::3], strict=True):
        if value not in ("unspecified", "unset", "false"):
            found.setdefault(path, {})[name] = value
    return found
