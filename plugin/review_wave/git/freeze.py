"""Freezing a target into two trees, with no change to the user's repository."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from review_wave import files
from review_wave.git.diff import versions
from review_wave.git.objects import COPIES, Trees
from review_wave.git.process import Git, from_system, to_system
from review_wave.git.repository import Repository, within
from review_wave.git.status import LeftOut
from review_wave.git.target import Target, TargetKind, resolve
from review_wave.git.worktree import ignored_files, store_uncommitted
from review_wave.secrets.copies import blob_ids
from review_wave.secrets.names import is_template

MAX_MESSAGES = 50


class Frozen(NamedTuple):
    trees: Trees
    kind: TargetKind = "range"
    label: str = ""
    base_commit: str | None = None
    head_commit: str | None = None
    branch: str | None = None  # The local branch whose work this is.
    paths: tuple[str, ...] = ()
    messages: str = ""  # Newest first, and neither screened for secrets nor cut.
    left_out: tuple[LeftOut, ...] = ()
    unpushed: tuple[str, ...] = ()  # Its commits that have yet to leave the machine, oldest first.


def freeze(
    repository: Repository,
    target: Target,
    paths: Sequence[str],
    objects: Path,
) -> Frozen:
    """Turn a target into two trees, writing any new object to the folder `objects`.

    The new tree holds all of the target, so that reviewers can read beyond `paths`.
    """
    repository.refuse_ignored_folder()
    filters = tuple(dict.fromkeys(repository.relative(path) for path in paths))
    objects = objects.absolute()
    objects.mkdir(mode=0o700, parents=True, exist_ok=True)
    git = repository.git(objects)
    kind, label, base, head, branch, pushed = resolve(repository, git, target)
    old = base.tree if base else repository.empty_tree
    new = committed = head.tree if head else old
    left_out: list[LeftOut] = []
    if kind not in ("commit", "range"):
        new, left_out = store_uncommitted(repository, git, old, staged=kind == "staged")
    if kind == "base" and new != committed:
        label += ", with uncommitted changes"
    trees = Trees(repository.common_dir, objects, old, new)
    _note_copies(repository, trees, left_out)
    return Frozen(
        trees=trees,
        kind=kind,
        label=label,
        base_commit=base.id if base else None,
        head_commit=head.id if head else None,
        branch=branch,
        paths=filters,
        messages=_messages(git, head.id, base.id if base else None) if head else "",
        unpushed=_unpushed(git, head.id, pushed or ("--remotes", base.id if base else ""))
        if head
        else (),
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


def _note_copies(repository: Repository, trees: Trees, left_out: list[LeftOut]) -> None:
    """Record the files of the trees that have the bytes of an ignored or uncommitted secret one."""
    others = [*(to_system(item.path) for item in left_out), *ignored_files(repository.git())]
    if originals := blob_ids(repository.root, others, repository.object_format):
        found = {
            path: from_system(originals[blob])
            for tree in (trees.old, trees.new)
            for path, _, blob in versions(trees, tree, ())
            if blob in originals and not is_template(path)
        }
        if found:
            files.write(trees.objects / COPIES, json.dumps(found).encode())


def _unpushed(git: Git, head: str, pushed: Sequence[str]) -> tuple[str, ...]:
    options = ("--topo-order", "--reverse", head, "--not", *filter(None, pushed), "--")
    return tuple(git.line("rev-list", *options).split())


def _messages(git: Git, head: str, base: str | None) -> str:
    output = git.run(
        *("rev-list", f"--max-count={MAX_MESSAGES}", "--no-commit-header", "--encoding=UTF-8"),
        *("--format=%B", f"{base}..{head}" if base else head, "--"),
    )
    return output.decode(errors="backslashreplace").strip()
