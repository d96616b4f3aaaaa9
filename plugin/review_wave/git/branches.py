"""The repository's branches, and what their reflogs say about where they came from."""

import math
import re
from typing import NamedTuple

from review_wave.git.process import Git, from_git
from review_wave.git.repository import Repository

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"


class Ref(NamedTuple):
    points_to: str  # Empty unless the ref is symbolic, as origin/HEAD is.
    upstream: str  # Empty unless it is a local branch that tracks another.


class Held(NamedTuple):
    """A branch's name, with the first and last second in which it had it."""

    name: str
    since: float
    until: float


def list_refs(git: Git) -> dict[str, Ref]:
    """Every local and remote-tracking branch, by its full name."""
    output = git.run("for-each-ref", "--format=%(refname):%(symref):%(upstream)", HEADS, REMOTES)
    rows = (row.split(":") for row in from_git(output).split("\n")[:-1])
    return {name: Ref(points_to, upstream) for name, points_to, upstream in rows}


def remote_urls(git: Git) -> list[tuple[str, str]]:
    """Each remote's name with each of its URLs."""
    urls = git.configured(r"^remote\..*\.url$")
    return [(key.removeprefix("remote.").removesuffix(".url"), url) for key, url in urls]


def local_branches(repository: Repository) -> frozenset[str]:
    """The names of the local branches. The current one counts even before its first commit."""
    names = [
        ref.removeprefix(HEADS) for ref in list_refs(repository.git()) if ref.startswith(HEADS)
    ]
    return frozenset(filter(None, [*names, current_branch(repository)]))


def current_branch(repository: Repository) -> str | None:
    """The branch that is checked out, or that a rebase or bisect in progress will return to."""
    git = repository.git()
    if ref := git.line("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)):
        return ref.removeprefix(HEADS)
    for name in ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"):
        # These files hold a commit id or "detached HEAD" if the work began on no branch.
        for line in repository.state(name):
            if HEADS + (branch := line.removeprefix(HEADS)) in list_refs(git):
                return branch
    return None


def branch_named(repository: Repository, revision: str) -> str | None:
    """The local branch that a revision such as `topic`, `refs/heads/topic` or `HEAD` names."""
    if revision in ("HEAD", "@"):
        return current_branch(repository)
    options = ("--verify", "--quiet", "--symbolic-full-name", "--end-of-options")
    ref = repository.git().line("rev-parse", *options, revision, ok=(0, 1, 128))
    return ref.removeprefix(HEADS) if ref.startswith(HEADS) else None


def former_names(repository: Repository, branch: str) -> list[str]:
    """The names that `git branch -m` has taken from a branch, newest first."""
    names = dict.fromkeys(held.name for held in names_held(repository, branch))
    return [name for name in names if name != branch]


def names_held(repository: Repository, branch: str) -> list[Held]:
    """Each name that a branch has had and when, newest first. A name can pass to another branch."""
    found, name, until = [], branch, math.inf
    for _, seconds, message in _reflog(repository, HEADS + branch):
        moved = re.fullmatch(rf"(?i:branch): (renamed|copied) {HEADS}(.+) to {HEADS}(.+)", message)
        # A branch that is made from its namesake on a remote goes on with the same work.
        is_new = message.startswith("branch: Created from ") and not message.endswith(f"/{name}")
        if is_new or (moved and moved[3] == name):
            found.append(Held(name, seconds, until))
            if not moved or moved[1] == "copied":
                return found
            name, until = moved[2], seconds
    return [*found, Held(name, 0, until)]


def checked_out_commits(repository: Repository) -> list[str]:
    """The commit that each work tree is at."""
    listing = from_git(repository.git().run("worktree", "list", "--porcelain"))
    return re.findall(r"(?m)^HEAD (\w+)$", listing)


def commits_made_on(repository: Repository, branch: str | None) -> set[str]:
    """The commits that were made on a branch in this clone, or with None on any branch."""
    moved = r"(?i)(branch|checkout|clone|fetch|reset):|.*(: fast-forward$|\(start\):)|$"
    return {
        commit
        for commit, _, message in _reflog(repository, HEADS + branch if branch else "HEAD")
        # A rebase that had nothing to replay ends on the commit that it was "onto".
        if not re.match(moved, message) and not message.endswith(f" onto {commit}")
    }


def cut_from(repository: Repository, branch: str) -> str | None:
    """The name from which a branch was created, as it was typed or checked out at the time."""
    entries = _reflog(repository, HEADS + branch)
    commit, _, message = entries[-1] if entries else ("", 0, "")
    if not message.startswith("branch: Created from "):
        return None
    if (source := message.removeprefix("branch: Created from ")) != "HEAD":
        return source
    first_name = [branch, *former_names(repository, branch)][-1]
    moving = re.compile(rf"checkout: moving from (.+) to {re.escape(first_name)}")
    for at, _, message in reversed(_reflog(repository, "HEAD")):
        if at == commit and (found := moving.fullmatch(message)):
            return found[1]
    return None


def _reflog(repository: Repository, ref: str) -> list[tuple[str, int, str]]:
    """Each commit that a ref has been at, newest first, with when and how it got there."""
    options = ("--walk-reflogs", "--no-show-signature", "--encoding=UTF-8", "--date=unix")
    output = repository.git().run("log", *options, "--format=%H %gd %gs", ref, "--", ok=(0, 128))
    rows = re.findall(r"(?m)^(\w+) [^ ]*@\{(\d+)\} (.*)$", from_git(output))
    return [(commit, int(seconds), message) for commit, seconds, message in rows]
