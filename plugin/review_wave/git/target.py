"""What the user asked to review, and the commits that it means."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from review_wave.errors import BadInput, Stopped
from review_wave.git.objects import Reader
from review_wave.git.process import Git
from review_wave.git.repository import Repository
from review_wave.text import one_line

Kind = Literal["default", "uncommitted", "staged", "base", "commit", "range"]

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_DEEPEN = "This clone is shallow: run `git fetch --unshallow` (in CI, fetch the full history)."


class Target(NamedTuple):
    kind: Kind
    ref: str | None = None
    head: str | None = None


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]


class Resolved(NamedTuple):
    kind: Kind
    label: str
    base: Commit | None  # None before a root commit
    head: Commit | None  # None when there are no commits yet
    branch: str | None


def resolve(repository: Repository, git: Git, target: Target) -> Resolved:
    patterns = [f"refs/remotes/*/{name}" for name in ("HEAD", *_USUAL_DEFAULTS)]
    listing = ("for-each-ref", "--format=%(refname):%(symref):%(HEAD)", "refs/heads", *patterns)
    with git.start(*listing) as refs, Reader(git) as reader:
        rows = [row.split(":") for row in os.fsdecode(refs.finish()).split("\n")[:-1]]
        return _History(repository, git, reader, rows).resolve(target)


def _copies(branch: str) -> list[str]:
    return [f"refs/{place}/{branch}" for place in ("heads", "remotes/origin", "remotes/upstream")]


class _History:
    def __init__(
        self, repository: Repository, git: Git, reader: Reader, rows: list[list[str]]
    ) -> None:
        self.git = git
        self.reader = reader
        self.shallow = repository.is_shallow
        self.refs = {name: points_to for name, points_to, _ in rows}
        current = (name.removeprefix("refs/heads/") for name, _, mark in rows if mark == "*")
        self.branch = next(current, None)

    def resolve(self, target: Target) -> Resolved:
        ref = target.ref or ""
        if target.kind == "commit":
            return self.one_commit(self.require(ref, "--commit"))
        if target.kind == "range":
            tip = self.require(target.head or "", "--pr")
            base = self.merge_base(tip, [self.require(ref, "--pr")], ref)
            return Resolved("range", f"commits {base.id[:8]}..{tip.id[:8]}", base, tip, None)
        head = self.find("HEAD")
        if target.kind == "staged":
            return Resolved("staged", "staged changes", head, head, self.branch)
        if target.kind == "base":
            return self.since(head, [self.require(ref, "--base")], ref)
        if target.kind == "default" and head:
            name, tips = self.default_branch()
            if tips and name != self.branch:
                return self.since(head, tips, name)
        return Resolved("uncommitted", "uncommitted changes", head, head, self.branch)

    def default_branch(self) -> tuple[str, list[Commit]]:
        """Its name and its tips. The local or the remote one can be behind, so both count."""
        declared = self.refs.get("refs/remotes/origin/HEAD", "")
        for name in (declared.removeprefix("refs/remotes/origin/"), *_USUAL_DEFAULTS):
            if tips := self.tips(r for r in _copies(name) if r in self.refs or r == declared):
                return name, tips
        settings = dict(self.git.configured(r"^(init\.defaultbranch|remote\..*\.url)$"))
        if (name := settings.pop("init.defaultbranch", "")) and (tips := self.tips(_copies(name))):
            return name, tips
        if settings or list(self.refs) != [f"refs/heads/{self.branch}"]:
            raise BadInput(
                "no-default-branch",
                "No default branch was found, so it is not known which commits are new.",
                "Give --base REF to review the commits since REF too, or --uncommitted.",
            )
        return "", []

    def tips(self, refs: Iterable[str]) -> list[Commit]:
        return list(filter(None, map(self.find, refs)))

    def since(self, head: Commit | None, tips: list[Commit], name: str) -> Resolved:
        if head is None:
            raise BadInput(
                "no-merge-base", "--base: this branch has no commits yet.", "Use --uncommitted."
            )
        label = f"{self.branch or head.id[:8]} against {name}, with uncommitted changes"
        base = self.merge_base(head, tips, name)
        return Resolved("base", one_line(label), base, head, self.branch)

    def one_commit(self, commit: Commit) -> Resolved:
        # Parents come from the commit itself: at a shallow boundary, git would claim it has none.
        label = f"commit {commit.id[:8]}"
        parent = self.find(commit.parents[0]) if commit.parents else None
        if commit.parents and parent is None:
            raise BadInput("shallow-history", f"The parent of {label} is not here.", _DEEPEN)
        if len(commit.parents) > 1:
            label = f"merge {label} against its first parent"
        return Resolved("commit", label, parent, commit, self.branch)

    def merge_base(self, head: Commit, tips: list[Commit], name: str) -> Commit:
        if head in tips:
            return head
        if base := self.find(self.git.merge_base(head.id, *(tip.id for tip in tips))):
            return base
        raise BadInput(
            "shallow-history" if self.shallow else "no-merge-base",
            f"'{one_line(name)}' and commit {head.id[:8]} have no ancestor in common here.",
            _DEEPEN if self.shallow else "Name another --base, or use --commit or --uncommitted.",
        )

    def find(self, revision: str) -> Commit | None:
        if not revision:
            return None
        # In ":/text", a suffix would become part of the text.
        name = revision if revision.startswith(":/") else revision + "^{commit}"
        (found,) = self.reader.fetch([name])
        if found is None or found.kind != "commit" or found.content is None:
            return None
        lines = found.content.partition(b"\n\n")[0].split(b"\n")
        headers = [line.partition(b" ") for line in lines]
        parents = tuple(value.decode() for key, _, value in headers if key == b"parent")
        return Commit(found.id, headers[0][2].decode(), parents)

    def require(self, revision: str, option: str) -> Commit:
        try:
            if commit := self.find(revision):
                return commit
            cause = ""
        except Stopped as error:  # git dies of some revisions, such as "@{upstream}" with none
            cause = error.message
        names = [name.split("/", 2)[2] for name, points_to in self.refs.items() if not points_to]
        names.sort(key=lambda name: (name[0] != revision[:1], len(name), name))
        shown = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        raise BadInput(
            "no-such-revision",
            one_line(f"{option}: no revision '{revision}' (branches: {shown or 'none'})."),
            cause or (_DEEPEN if self.shallow else "Check the name, or fetch it first."),
        )
