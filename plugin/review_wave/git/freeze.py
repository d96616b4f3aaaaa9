"""Freezing a target into two trees, with no change to the user's repository."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from review_wave.git.process import Git
from review_wave.git.repository import Repository, within
from review_wave.git.status import LeftOut
from review_wave.git.target import Kind, Target, resolve
from review_wave.git.trees import Trees
from review_wave.git.worktree import store_uncommitted

MAX_MESSAGES = 50


class Frozen(NamedTuple):
    trees: Trees
    kind: Kind
    label: str
    base_commit: str | None
    head_commit: str | None
    branch: str | None  # The local branch whose work this is.
    paths: tuple[str, ...]
    messages: str  # Newest first, and neither screened for secrets nor cut.
    left_out: tuple[LeftOut, ...]


def freeze(
    repository: Repository,
    target: Target,
    paths: Sequence[str],
    objects: Path,
    max_untracked: int | None = None,
) -> Frozen:
    """Turn a target into two trees, writing any new object to the folder `objects`.

    The new tree holds all of the target, so that reviewers can read beyond `paths`. Past
    `max_untracked` untracked files, the deepest are left out.
    """
    repository.refuse_ignored_folder()
    filters = tuple(dict.fromkeys(repository.relative(path) for path in paths))
    objects = objects.absolute()
    objects.mkdir(mode=0o700, parents=True, exist_ok=True)
    git = repository.git(objects)
    kind, label, base, head, branch = resolve(repository, git, target)
    old = base.tree if base else repository.empty_tree
    new = committed = head.tree if head else old
    left_out: list[LeftOut] = []
    if kind not in ("commit", "range"):
        new, left_out = store_uncommitted(
            repository, git, old, staged=kind == "staged", max_untracked=max_untracked
        )
    if kind == "base" and new != committed:
        label += ", with uncommitted changes"
    return Frozen(
        trees=Trees(repository.common_dir, objects, old, new),
        kind=kind,
        label=label,
        base_commit=base.id if base else None,
        head_commit=head.id if head else None,
        branch=branch,
        paths=filters,
        messages=_messages(git, head.id, base.id if base else None) if head else "",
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
    with tempfile.TemporaryDirectory(prefix="review-wave-") as folder:
        now = trees._replace(objects=Path(folder))
        (now.objects / "info").mkdir()
        (now.objects / "info/alternates").write_bytes(bytes(trees.objects.absolute()) + b"\n")
        git = repository.git(now.objects)
        tree, _ = store_uncommitted(repository, git, trees.old, staged=staged)
        if tree == trees.new or not paths:
            return tree == trees.new
        compare = ("diff-tree", "-r", "--name-only", "--ignore-submodules=none", trees.new, tree)
        return not now.git.run(*compare, "--", *paths)


def _messages(git: Git, head: str, base: str | None) -> str:
    output = git.run(
        *("rev-list", f"--max-count={MAX_MESSAGES}", "--no-commit-header", "--encoding=UTF-8"),
        *("--format=%B", f"{base}..{head}" if base else head, "--"),
    )
    return output.decode(errors="backslashreplace").strip()
