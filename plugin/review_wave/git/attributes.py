"""Git attributes as the base revision sets them, and the clean filters that they can name."""

import posixpath
import tempfile
from collections.abc import Iterable
from pathlib import Path

from review_wave.git.objects import Reader
from review_wave.git.process import Git, fields, nul_separated, to_system
from review_wave.git.repository import folders_above

Attributes = dict[str, dict[str, str]]


def attribute_files(reader: Reader, tree: str, paths: Iterable[str]) -> dict[str, bytes]:
    """The .gitattributes files of a tree that govern these paths."""
    names = [posixpath.join(folder, ".gitattributes") for folder in folders_above(paths)]
    return reader.files(tree, names)


def attributes(git: Git, files: dict[str, bytes], paths: list[str], *names: str) -> Attributes:
    """For each path, those of the named attributes that are set or have a value."""
    # `check-attr --source` needs git 2.40, so the files are laid out as a work tree of their own.
    with tempfile.TemporaryDirectory(dir=git.environment["GIT_OBJECT_DIRECTORY"]) as folder:
        for name, content in files.items():
            file = Path(folder, to_system(name))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        there = git._replace(cwd=Path(folder)).using(
            GIT_WORK_TREE=folder, GIT_INDEX_FILE=f"{folder}.no-index"
        )
        items = fields(there.run("check-attr", "-z", "--stdin", *names, stdin=nul_separated(paths)))
    found: Attributes = {}
    for path, name, value in zip(items[::3], items[1::3], items[2::3], strict=True):
        if value not in ("unspecified", "unset", "false"):
            found.setdefault(path, {})[name] = value
    return found


def clean_filters(git: Git) -> frozenset[str]:
    """The names of the clean filters that are configured."""
    settings = git.configured(r"^filter\..*\.(clean|process)$")
    return frozenset(key.removeprefix("filter.").rpartition(".")[0] for key, _ in settings)


def unfiltered(filters: frozenset[str]) -> dict[str, str]:
    """Settings that turn these clean filters off."""
    off = {"clean": "", "process": "", "required": "false"}
    return {f"filter.{name}.{key}": value for name in filters for key, value in off.items()}
