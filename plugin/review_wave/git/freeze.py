"""Freezing a target into two trees, with no change to the user's repository."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from review_wave.git.index import filter_names, list_filters, private_index, write_tree
from review_wave.git.process import Git, Job
from review_wave.git.repository import Repository, within
from review_wave.git.status import LeftOut
from review_wave.git.target import Kind, Target, resolve
from review_wave.git.trees import Trees
from review_wave.git.worktree import store_work_tree

MAX_MESSAGES = 50


class Frozen(NamedTuple):
    trees: Trees
    kind: Kind
    label: str
    base_commit: str | None
    head_commit: str | None
    branch: str | None
    paths: tuple[str, ...]
    messages: str  # newest first, and neither screened for secrets nor cut
    left_out: tuple[LeftOut, ...]


def freeze(repository: Repository, target: Target, paths: Sequence[str], objects: Path) -> Frozen:
    """The new tree holds all of the target, so that reviewers can read beyond the filters."""
    filters = tuple(dict.fromkeys(repository.relative(path) for path in paths))
    objects = objects.absolute()
    objects.mkdir(mode=0o700, parents=True, exist_ok=True)
    git = repository.git(objects)
    left_out: list[LeftOut] = []
    with ExitStack() as jobs:
        committed = target.kind in ("commit", "range")
        listing = None if committed else jobs.enter_context(list_filters(git))
        kind, label, base, head, branch = resolve(repository, git, target)
        old = base.tree if base else repository.empty_tree
        log = None
        if head and head != base:
            log = jobs.enter_context(_start_log(git, head.id, base.id if base else None))
        if listing:
            new, left_out = _store_uncommitted(repository, git, listing, old, kind == "staged")
        else:
            new = head.tree if head else old
        messages = log.finish().decode(errors="backslashreplace").strip() if log else ""
    return Frozen(
        trees=Trees(repository.common_dir, objects, old, new),
        kind=kind,
        label=label,
        base_commit=base.id if base else None,
        head_commit=head.id if head else None,
        branch=branch,
        paths=filters,
        messages=messages,
        left_out=tuple(
            item
            for item in left_out
            if within(item.path, filters) or any(within(path, (item.path,)) for path in filters)
        ),
    )


def work_tree_matches(
    repository: Repository, trees: Trees, paths: Sequence[str] = (), *, staged: bool = False
) -> bool:
    """Whether freezing the work tree or index now gives the new tree, within `Frozen.paths`."""
    import tempfile

    with tempfile.TemporaryDirectory(prefix="review-wave-") as folder:
        now = trees._replace(objects=Path(folder))
        (now.objects / "info").mkdir()
        (now.objects / "info/alternates").write_bytes(bytes(trees.objects.absolute()) + b"\n")
        git = repository.git(now.objects)
        tree, _ = _store_uncommitted(repository, git, list_filters(git), trees.old, staged)
        if tree == trees.new or not paths:
            return tree == trees.new
        compare = ("diff-tree", "-r", "--name-only", "--ignore-submodules=none", trees.new, tree)
        return not now.git.run(*compare, "--", *paths)


def _store_uncommitted(
    repository: Repository, git: Git, filter_listing: Job, base: str, staged: bool
) -> tuple[str, list[LeftOut]]:
    drivers = filter_names(filter_listing)
    with private_index(repository, git, drivers) as indexed:
        return (write_tree(indexed), []) if staged else store_work_tree(indexed, base, drivers)


def _start_log(git: Git, head: str, base: str | None) -> Job:
    return git.start(
        *("rev-list", f"--max-count={MAX_MESSAGES}", "--no-commit-header", "--encoding=UTF-8"),
        *("--format=%B", f"{base}..{head}" if base else head, "--"),
    )
