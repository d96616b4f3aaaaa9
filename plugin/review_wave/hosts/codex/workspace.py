"""The folder that a plan reviewer may read, and the paths in it that it may not."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from review_wave.errors import BadInput
from review_wave.secrets import sensitive_name

# Codex passes its rules on as one argument, which Linux limits to 128 KiB.
_RULES_BYTES = 100_000
_RULE_OVERHEAD = 80
_CROWD = 32


def codex_home() -> str:
    return os.path.realpath(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def workspace_of(folder: Path) -> Path | None:
    """The work tree around a folder, or else the folder, unless that would expose a whole home."""
    folder, home = folder.resolve(), Path.home().resolve()
    below_home = [path for path in (folder, *folder.parents) if not home.is_relative_to(path)]
    work_trees = (path for path in below_home if os.path.lexists(path / ".git"))
    return next(work_trees, folder) if below_home else None


def private_paths(workspace: Path, check: Callable[[], None]) -> Iterator[str]:
    """Files with sensitive names, ignored ones included, and the folders that could reveal them.

    Codex can expand globs itself, but they mind case, have no exceptions for templates, miss
    symbolic links, and scan the whole tree again for every command.
    """
    settings, pending = codex_home(), [str(workspace)]
    while pending:
        check()
        folder = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:
            yield folder  # What cannot be listed may still be opened by name.
            continue
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                # Git's folder holds every committed secret, and often a token in its remotes.
                if entry.name == ".git" or entry.path == settings:
                    yield entry.path
                else:
                    pending.append(entry.path)
            elif sensitive_name(entry.path) and os.path.isfile(entry.path):
                yield os.path.realpath(entry.path)


def hidden_paths(workspace: Path, private: Iterable[str]) -> list[Path]:
    """Paths that cover `private` and fit in a profile, at need by closing folders full of keys."""
    paths = _outermost({path for path in map(Path, private) if workspace in path.parents})
    while sum(len(bytes(path)) + _RULE_OVERHEAD for path in paths) > _RULES_BYTES:
        above = Counter(folder for path in paths for folder in path.parents)
        crowded = [f for f, held in above.items() if held >= _CROWD and workspace in f.parents]
        if not crowded:
            raise BadInput(
                "workspace-unsupported",
                f"{workspace} has {len(paths):,} sensitive files, too many to hide.",
                "Work in a fresh clone, or move them into one folder.",
            )
        depth = max(len(folder.parts) for folder in crowded)
        paths = _outermost(paths | {folder for folder in crowded if len(folder.parts) == depth})
    return sorted(paths)


def _outermost(paths: set[Path]) -> set[Path]:
    """Nothing can be masked beneath a folder that is masked already."""
    return {path for path in paths if paths.isdisjoint(path.parents)}
