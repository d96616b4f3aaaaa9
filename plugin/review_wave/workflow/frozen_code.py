"""A run's frozen code: from its trees while git has them, and otherwise from its snapshots."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from review_wave import files, limits, store
from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.snapshot import read_snapshot, split_lines
from review_wave.change.text import decode
from review_wave.errors import BadInput, ReviewWaveError, Stopped
from review_wave.findings.following import Lookups
from review_wave.git import diff
from review_wave.git.branches import Held, cut_from, names_held
from review_wave.git.freeze import work_tree_matches
from review_wave.git.objects import Reader, Trees
from review_wave.git.repository import Repository
from review_wave.records.fields import Side
from review_wave.records.run import FileVersion, Run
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


def lookups(folder: Path, run: Run, runs: Path) -> Lookups:
    """Git is asked for the versions and the commits once, and only if they are needed."""
    trees = trees_of(folder, run)
    changed = {name: file for file in run.files for name in (file.renamed_from, file.path)}
    ends = {(name, version) for name, file in changed.items() for version in (file.old, file.new)}

    @cache
    def versions() -> dict[str, str]:
        listed = diff.versions(trees, trees.new, ()) if trees else ()
        return {version.path: version.stated for version in listed}

    @cache
    def between(base: str | None, head: str | None) -> set[tuple[str, str]]:
        """Give each file's versions in these commits, or none if git has dropped them."""
        if not (trees and head):
            return set()
        span = trees.git.line("rev-list", f"{base}..{head}" if base else head, "--", ok=(0, 128))
        edits = diff.commit_edits(trees.git, span.split()).values()
        return {(version.path, version.stated) for files in edits for _, version in files}

    def committed(each: Run) -> set[tuple[str, str]]:
        return between(each.target.base_commit, each.target.head_commit)

    @cache
    def source() -> list[Held]:
        with suppress(BadInput):  # The work tree may be gone.
            repository, branch = Repository.discover(Path(run.repository)), run.target.branch
            if branch and (name := cut_from(repository, branch)):
                return [Held(name, 0, names_held(repository, branch)[-1].since)]
        return []

    def is_ancestor(other: Run) -> bool:
        seen = {(file.path, file.new) for file in other.files}
        if store.was_made_as(other.id, other.target.branch or "", source()):
            return True
        lacked = seen - ends - committed(run)
        if lacked == seen or any(path in changed for path, _ in lacked):
            return False
        # Its other files must be in the base by now, or be strays that were never committed.
        lacked = {(path, new) for path, new in lacked if versions().get(path, "") != new}
        return not (lacked and lacked & committed(other))

    def both_edits(other: Run) -> dict[str, tuple[set[bytes], set[bytes]]]:
        shared = [file for file in other.files if file.path in changed]
        theirs = _edited_lines(trees_of(runs / other.id, other), shared)
        ours = _edited_lines(trees, [changed[file.path] for file in shared])
        return {file.path: (a, b) for file, a, b in zip(shared, theirs, ours, strict=True)}

    return Lookups(partial(read_lines, folder, run), versions, is_ancestor, committed, both_edits)


def _edited_lines(trees: Trees | None, edits: list[FileVersion]) -> list[set[bytes]]:
    """Give each file's added and removed lines, with their signs. Empty if its blobs are gone."""
    if trees and edits and trees.objects.is_dir():
        names = [version.partition(" ")[2] for file in edits for version in (file.old, file.new)]
        with suppress(Stopped), Reader(trees.git) as reader:
            texts = [(blob and blob.content) or b"" for blob in reader.fetch(names)]
            sides = [set(map(bytes.rstrip, text.split(b"\n"))) for text in texts]
            return [
                {b"-" + line for line in old - new} | {b"+" + line for line in new - old}
                for old, new in zip(sides[::2], sides[1::2], strict=True)
            ]
    return [set() for _ in edits]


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
