"""Finding the commit at which a branch's own work starts.

Any copy of the base branch can be stale, and the merge base with a stale copy takes in other
people's commits. So several refs are tried, and the one that leaves the fewest commits wins:

1. The base branch itself, the branch that it tracks (or else origin's copy) and its copy on the
   remote named `upstream` always count.
2. Its copies on other remotes count unless they hold a commit that was made on this branch. A
   fork or a deployment remote may have been sent this very work.
3. When the user named no base, so do the branch that this one tracks and the one that it was cut
   from, provided that they hold somebody else's work.

A remote branch with this branch's present or former name is its pushed copy, and never counts.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from review_wave.git import branches
from review_wave.git.branches import HEADS, REMOTES
from review_wave.git.process import Git, from_git, to_git
from review_wave.git.repository import Repository

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


class Base(NamedTuple):
    name: str  # The short name of the ref that gave it.
    commit: str
    authors: dict[str, str]  # The author's address for each commit that is left to review.


class BaseFinder:
    """Finds a base for `heads`: one commit, or several while a merge is in progress."""

    def __init__(
        self, repository: Repository, git: Git, heads: Sequence[str], branch: str | None
    ) -> None:
        self._repository = repository
        self._git = git
        self._heads = heads
        self._branch = branch
        self._refs = branches.list_refs(git)
        named = {name for name, _ in branches.remote_urls(git)}
        fetched = {ref.split("/")[2] for ref in self._refs if ref.startswith(REMOTES)}
        self._remotes = sorted(named | fetched, key=lambda name: (name != "origin", name))

    def default_branch(self) -> str | None:
        """The name of the default branch. None if there is none, or nothing says which it is."""
        configured = [value for _, value in self._git.configured(r"^init\.defaultbranch$")]
        names = [self._declared("origin"), *_USUAL_DEFAULTS, *configured[-1:]]
        others = [self._declared(remote) for remote in self._remotes]
        if "origin" not in self._remotes:
            names.insert(0, self._declared("upstream") or next(filter(None, others), ""))
        found = (n for n in (*names, *others) if HEADS + n in self._refs or self._copies(n))
        return next(found, None)

    def is_only_branch(self) -> bool:
        return not self._remotes and list(self._refs) == [f"{HEADS}{self._branch}"]

    def published(self, name: str) -> list[str]:
        """The remote copies of a base branch that always count."""
        tracked, copies = self._upstream(name), self._copies(name)
        refs = [*([tracked] if tracked else copies[:1]), f"{REMOTES}upstream/{name}"]
        return [
            r for r in refs if r in self._refs and (name == self._branch or not self._is_own(r))
        ]

    def with_local(self, name: str) -> list[str]:
        """The local and remote copies of a base branch that always count."""
        published = self.published(name)
        if name == self._branch or HEADS + name not in self._refs:
            return published
        # A sole remote that the local branch does not track may be only for deployment.
        usual = (self._upstream(name), f"{REMOTES}origin/{name}", f"{REMOTES}upstream/{name}")
        return [HEADS + name, *(ref for ref in published if ref in usual)]

    def nearest(self, revisions: Iterable[str]) -> Base | None:
        """The merge base that leaves the fewest commits. None if there is no common ancestor."""
        found = (base for revision in revisions for base in self._bases(revision))
        return min(found, key=lambda base: len(base.authors), default=None)

    def last_pushed(self, remotes: Sequence[str], known: Sequence[str]) -> list[str]:
        """The commits at which this work leaves the other branches of these remotes."""
        folders = tuple(f"{REMOTES}{remote}/" for remote in remotes)
        theirs = (ref for ref in self._refs if ref.startswith(folders) and not self._is_own(ref))
        held = "".join(f"^{ref}\n" for ref in (*known, *theirs))
        rows = self._git.run("rev-list", "--boundary", *self._heads, "--stdin", stdin=to_git(held))
        return (
            [row[1:] for row in rows.decode().split() if row[0] == "-"] if rows else [*self._heads]
        )

    def past_copies(self, base: Base, name: str) -> Base:
        """Move a base past the commits that other copies of the base branch hold (rule 2)."""
        copies = [
            ref for ref in self._copies(name) if name == self._branch or not self._is_own(ref)
        ]
        for ref in copies:
            base = self._advance(base, self._bases(ref))
        # After a force push to the base branch, only its reflog knows the commits that it lost.
        for ref in self.published(name):
            lost = self._git.line("merge-base", "--fork-point", ref, self._heads[0], ok=(0, 1, 128))
            if lost and lost != base.commit:
                base = self._advance(base, [Base(_short(ref), lost, self._authors(lost))])
        return base

    def past_sources(self, base: Base) -> Base:
        """Move a base past the commits of the branches that this one builds on (rule 3)."""
        refs = [f"{REMOTES}{remote}/{self._declared(remote)}" for remote in self._remotes]
        if self._branch:
            refs.append(self._upstream(self._branch))
            if source := branches.cut_from(self._repository, self._branch):
                refs += [source, HEADS + source, REMOTES + source]
                refs += [self._upstream(source), *self._copies(source)]
                refs += self._git.line("tag", "--list", "--format=%(refname)", "--", source).split()
        for ref in dict.fromkeys(refs):
            if (ref in self._refs or ref.startswith("refs/tags/")) and not self._is_own(ref):
                base = self._advance(base, self._bases(ref), only_past_others=True)
        return base

    def _advance(self, base: Base, found: Iterable[Base], only_past_others: bool = False) -> Base:
        for other in found:
            passed = base.authors.keys() - other.authors.keys()
            if len(other.authors) >= len(base.authors) or passed & self._made_here:
                continue
            if not only_past_others or any(base.authors[commit] != self._user for commit in passed):
                base = other
        return base

    def _bases(self, revision: str) -> list[Base]:
        commits = filter(None, (self._git.merge_base(head, revision) for head in self._heads))
        return [Base(_short(revision), commit, self._authors(commit)) for commit in commits]

    def _authors(self, base: str) -> dict[str, str]:
        options = ("--no-commit-header", "--encoding=UTF-8", "--format=%H %ae")
        output = from_git(self._git.run("rev-list", *options, *self._heads, f"^{base}", "--"))
        rows = (row.lower().partition(" ") for row in output.split("\n")[:-1])
        return {commit: address for commit, _, address in rows}

    def _declared(self, remote: str) -> str:
        """The branch that a remote's HEAD names, or the empty string."""
        head = self._refs.get(f"{REMOTES}{remote}/HEAD")
        return head.points_to.removeprefix(f"{REMOTES}{remote}/") if head else ""

    def _copies(self, name: str) -> list[str]:
        refs = (f"{REMOTES}{remote}/{name}" for remote in self._remotes)
        return [ref for ref in refs if ref in self._refs]

    def _upstream(self, name: str) -> str:
        local = self._refs.get(HEADS + name)
        return local.upstream if local and local.upstream in self._refs else ""

    def _is_own(self, ref: str) -> bool:
        return any(ref == HEADS + name or ref in self._copies(name) for name in self._own_names)

    @cached_property
    def _own_names(self) -> list[str]:
        if not self._branch:
            return []
        # `git branch -m main topic` moves work off the default branch, whose copies still count.
        former = set(branches.former_names(self._repository, self._branch))
        return [self._branch, *(former - {self.default_branch()})]

    @cached_property
    def _made_here(self) -> set[str]:
        return branches.commits_made_on(self._repository, self._branch)

    @cached_property
    def _user(self) -> str:
        """The user's address. Where git has none, as in CI, that of the newest commit's author."""
        newest = ("rev-list", "--max-count=1", "--no-commit-header", "--format=%ae", self._heads[0])
        address = self._git.line("config", "user.email", ok=(0, 1)) or self._git.line(*newest, "--")
        return address.lower()


def _short(ref: str) -> str:
    return ref.split("/", 2)[-1] if ref.startswith("refs/") else ref
