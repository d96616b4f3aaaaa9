"""A run's frozen code: from its trees while git has them, and otherwise from its snapshots."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from review_wave import files, limits, store
from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.snapshot import read_snapshot, split_lines
from review_wave.change.text import decode
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.findings.following import Lookups
from review_wave.git import diff
from review_wave.git.branches import Held, cut_from, names_held
from review_wave.git.freeze import work_tree_matches
from review_wave.git.objects import Reader, Trees
from review_wave.git.repository import Repository
from review_wave.records.fields import Side
from review_wave.records.run import Run
from review_wave.secrets import sensitive_name


def trees_of(folder: Path, run: Run) -> Trees | None:
    old, new = run.target.old_tree, run.target.new_tree
    if run.git_dir and old and new and Path(run.git_dir).is_dir():
        return Trees(Path(run.git_dir), folder / store.OBJECTS, old, new)
    return None


def require_trees(folder: Path, run: Run) -> Trees:
    if not (trees := trees_of(folder, run)) or not trees.exist():
        raise Stopped("frozen-objects-gone", "Git no longer has the frozen trees.", "Review again.")
    return trees


def read_lines(folder: Path, run: Run, side: Side, paths: set[str]) -> dict[str, list[str]]:
    """Read files masked, as reviewers saw them. A withheld file is left out."""
    trees, blobs = trees_of(folder, run), {}
    # Reviewers are shown a renamed file's removed lines under its new name.
    former = {file.path: file.renamed_from for file in run.files if side == "old"}
    names = {path: former.get(path) or path for path in paths}
    if trees and trees.objects.is_dir():
        with suppress(Stopped), Reader(trees.git) as reader:  # `git gc` may have pruned a tree.
            redactor = Redactor(trees)
            shown = {name for path, name in names.items() if not redactor.withheld(path)}
            raw = reader.files(trees.tree(side), shown)
            blobs = masked_files(reader, redactor, side, raw, run.cleared_secrets)
    found = {
        path: split_lines(decode(blobs[name])) for path, name in names.items() if name in blobs
    }
    wanted = {path for path in paths if not sensitive_name(path)}  # A snapshot may be handmade.
    for wave in run.waves if side == "new" else ():
        if missing := wanted.intersection(wave.files) - found.keys():
            source = files.read(folder / wave.folder / wave.source_path, limits.SNAPSHOT)
            contents = read_snapshot(source).contents
            found |= {path: contents[path] for path in missing & contents.keys()}
    return found


def lookups(folder: Path, run: Run) -> Lookups:
    """Git is asked for the versions and the commits once, and only if they are needed."""
    trees = trees_of(folder, run)

    @cache
    def versions() -> dict[str, str]:
        listed = diff.versions(trees, trees.new, ()) if trees else ()
        return {path: f"{mode} {blob}" for path, mode, blob in listed}

    @cache
    def own_trees() -> set[str]:
        span = "..".join(filter(None, (run.target.base_commit, run.target.head_commit)))
        listing = ("rev-list", "--no-commit-header", "--format=%T", span, "--")
        return set(trees.git.line(*listing).split()) if trees and span else set()

    @cache
    def source() -> list[Held]:
        repository, branch = Repository.discover(Path(run.repository)), run.target.branch
        name = branch and cut_from(repository, branch)
        return [Held(name, 0, names_held(repository, branch)[-1].since)] if branch and name else []

    def is_ancestor(other: Run) -> bool:
        is_source = store.was_made_as(other.id, other.target.branch or "", source())
        return is_source or other.target.new_tree in own_trees()

    return Lookups(partial(read_lines, folder, run), versions, is_ancestor)


def is_work_tree(
    folder: Path, run: Run, paths: tuple[str, ...] = (), *, staged: bool = False
) -> bool | None:
    """Whether the work tree or index equals the frozen one; None when that cannot be told."""
    try:
        trees, repository = trees_of(folder, run), Repository.discover(Path(run.repository))
        return trees and work_tree_matches(repository, trees, paths, staged=staged)
    except (ReviewWaveError, OSError):
        return None


def has_moved_on(folder: Path, run: Run) -> bool:
    kind, paths = run.target.kind, run.target.paths
    is_live = kind in ("uncommitted", "base", "staged")
    return is_live and is_work_tree(folder, run, paths, staged=kind == "staged") is False
