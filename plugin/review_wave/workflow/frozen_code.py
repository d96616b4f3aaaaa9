"""A run's frozen code: from its trees while git has them, and otherwise from its snapshots."""

from pathlib import Path

from review_wave import files, limits, store
from review_wave.change import decode, read_snapshot, split_lines
from review_wave.errors import ReviewWaveError
from review_wave.git.freeze import work_tree_matches
from review_wave.git.repository import Repository
from review_wave.git.trees import Trees
from review_wave.records.review import Side
from review_wave.records.run import Run
from review_wave.secrets import screen, sensitive_name


def trees_of(folder: Path, run: Run) -> Trees | None:
    old, new = run.target.old_tree, run.target.new_tree
    if run.git_dir and old and new and Path(run.git_dir).is_dir():
        return Trees(Path(run.git_dir), folder / store.OBJECTS, old, new)
    return None


def read_lines(folder: Path, run: Run, side: Side, paths: set[str]) -> dict[str, list[str]]:
    """Masked, as reviewers saw them. Citing a sensitive file does not bring it into a report."""
    trees, wanted = trees_of(folder, run), {path for path in paths if not sensitive_name(path)}
    blobs = trees.read(side, wanted) if trees and trees.objects.is_dir() else {}
    found = {
        path: split_lines(decode(screen(blob, run.cleared_secrets).data))
        for path, blob in blobs.items()
    }
    for wave in run.waves if side == "new" else ():
        if missing := wanted.intersection(wave.files) - found.keys():
            source = files.read(folder / wave.folder / wave.source_path, limits.CONTEXT)
            contents = read_snapshot(source).contents
            found |= {path: contents[path] for path in missing & contents.keys()}
    return found


def is_work_tree(folder: Path, run: Run, paths: tuple[str, ...] = ()) -> bool | None:
    """Whether the work tree equals the frozen one; None when that can no longer be told."""
    try:
        trees = trees_of(folder, run)
        return trees and work_tree_matches(Repository.discover(Path(run.repository)), trees, paths)
    except (ReviewWaveError, OSError):
        return None


def has_moved_on(folder: Path, run: Run) -> bool:
    is_live = run.target.kind in ("uncommitted", "base")
    return is_live and is_work_tree(folder, run, run.target.paths) is False
