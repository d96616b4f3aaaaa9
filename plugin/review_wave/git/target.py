"""What the user asked to review, and the commits that it means."""

import os
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from review_wave.errors import BadInput, Stopped
from review_wave.git.base import Base, BaseFinder
from review_wave.git.branches import branch_named, current_branch, cut_from, list_refs
from review_wave.git.objects import Reader
from review_wave.git.process import Git, from_system
from review_wave.git.repository import PROJECT_FILE, Repository
from review_wave.text import one_line

TargetKind = Literal[
    "default", "uncommitted", "staged", "base", "commit", "commits", "range", "push"
]

_DEEPEN = "This clone is shallow: run `git fetch --unshallow` (in CI, fetch the full history)."
# A shallow clone follows one branch, and deepening it brings no other.
_WIDEN = (
    "This clone is shallow: run `git remote set-branches origin '*' && git fetch --unshallow` (in "
    "CI, fetch the full history). A branch that was never checked out is then origin/NAME."
)


class Target(NamedTuple):
    """A range goes from `ref` to `head`. So does a push, whose `ref` is what the remote has.

    "commits" are the newest work of a branch, from `ref` to `head` and with both.
    """

    kind: TargetKind
    ref: str | None = None
    head: str | None = None
    branch: str | None = None  # The local branch that a push sends, or that commits were made on.
    remote: str | None = None  # Where a push goes, if that is known.

    @property
    def is_narrow(self) -> bool:
        """Whether it may be less than a branch's work, so that other findings can wait."""
        return self.kind not in ("default", "base", "commits")


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]


class Resolved(NamedTuple):
    kind: TargetKind  # Never "default", "commits" or "push", which resolve to one of the others.
    label: str
    base: Commit | None  # None before a root commit.
    head: Commit | None  # None when there are no commits yet.
    branch: str | None
    pushed: tuple[str, ...] = ()  # For a push, revisions that hold all that the remote has.


def parse_range(text: str) -> Target | None:
    """Read `A..B` or `A...B`, where a missing end is HEAD. None if the text is no range."""
    # No ref starts or ends with a dot or a slash, or holds a bracket as `[...id].js` does.
    end = r"((?:[^./:\[](?:[^\[]*?[^./\[])??)?)"
    found = re.fullmatch(rf"{end}\.{{2,3}}{end}", text) if len(text) < 1000 else None
    if not found or not any(found.groups()) or any(".." in part for part in found.groups()):
        return None
    return Target("range", found[1] or "HEAD", found[2] or "HEAD")


def split_ranges(arguments: Sequence[str]) -> tuple[list[Target], list[str]]:
    """Sort a command's arguments into ranges and PATHs. The name of an existing file is a PATH."""
    found = [(text, None if os.path.lexists(text) else parse_range(text)) for text in arguments]
    return [target for _, target in found if target], [text for text, target in found if not target]


def holders(remote: str | None) -> list[str]:
    """The remotes whose commits are not new in a push to this one. A fork's are its upstream's."""
    return [remote, "upstream"] if remote else ["upstream"]


def resolve(repository: Repository, git: Git, target: Target) -> Resolved:
    """Find the commits that a target stands for."""
    with Reader(git) as reader:
        return _Resolver(repository, git, reader).resolve(target)


class _Resolver:
    def __init__(self, repository: Repository, git: Git, reader: Reader) -> None:
        self.repository = repository
        self.git = git
        self.reader = reader

    def resolve(self, target: Target) -> Resolved:
        if target.kind == "commit":
            target = parse_range(target.ref or "") or target
        ref, tip = from_system(target.ref or ""), from_system(target.head or "")
        if target.kind == "commits":
            return self.newest(ref, tip, target.branch)
        if target.kind == "commit":
            return self.one_commit(ref)
        if target.kind == "range":
            return self.range(ref, tip)
        if target.kind == "push":
            return self.push(ref, tip, target.branch, target.remote)
        head, branch = self.find("HEAD"), current_branch(self.repository)
        if target.kind == "staged":
            return Resolved("staged", "staged changes", head, head, branch)
        if target.kind == "base" and not head:
            self.require(ref, "--base")
            message = "--base: this branch has no commits yet."
            raise BadInput("no-merge-base", message, "Use --uncommitted.")
        if head and target.kind != "uncommitted":
            # During a merge, the work tree already holds the commits that are being merged.
            heads = [head.id, *self.repository.state("MERGE_HEAD")]
            finder = BaseFinder(self.repository, self.git, heads, branch)
            if target.kind == "base":
                base: Base | None = self.named_base(finder, ref, "--base", with_copies=True)
            else:
                base = self.default_base(finder, branch)
            if base:
                label = one_line(f"{branch or head.id[:8]} against {base.name}")
                return Resolved("base", label, self.find(base.commit), head, branch)
        return Resolved("uncommitted", "uncommitted changes", head, head, branch)

    def default_base(self, finder: BaseFinder, branch: str | None) -> Base | None:
        """The base when the user names none. None if only uncommitted work is new."""
        name = finder.default_branch()
        if name is None and not finder.is_only_branch():
            raise BadInput(
                "no-default-branch",
                "No default branch was found, so it is not known which commits are new.",
                "Give --base REF to review the commits since REF too, or --uncommitted."
                + f" {_WIDEN}" * self.repository.is_shallow,
            )
        if name is None or not (refs := finder.with_local(name)):
            return self.watched_base(finder)
        base = finder.past_sources(finder.past_copies(self.nearest(finder, refs, refs[0]), name))
        return base if base.authors or name != branch else None

    def watched_base(self, finder: BaseFinder) -> Base | None:
        """With no upstream to go by, the commits since `watch on` are new."""
        path = self.repository.watch_folder / "began"
        began = self.find(path.read_text(errors="replace")) if path.exists() else None
        base = began and finder.nearest([began.id])
        return base._replace(name="where watching began") if base and base.authors else None

    def named_base(self, finder: BaseFinder, ref: str, option: str, with_copies: bool) -> Base:
        """A local branch stands for its remote copies too. Any other revision is taken as it is."""
        commit = self.require(ref, option)
        name = branch_named(self.repository, ref) if with_copies else None
        base = self.nearest(finder, [commit.id, *(finder.with_local(name) if name else ())], ref)
        if base.name == commit.id:
            base = base._replace(name=ref)
        return finder.past_copies(base, name) if name else base

    def range(self, start: str, end: str) -> Resolved:
        option = f"{start}..{end}"
        tip, branch = self.require(end, option), branch_named(self.repository, end)
        finder = BaseFinder(self.repository, self.git, [tip.id], branch)
        # `main..origin/main` asks for the very commits that a copy of main would leave out.
        return self.commits(self.named_base(finder, start, option, bool(branch)), tip, branch)

    def push(self, before: str, after: str, branch: str | None, remote: str | None) -> Resolved:
        tip = self.require(after, "--pushed")
        finder = BaseFinder(self.repository, self.git, [tip.id], branch)
        # The remote's commit is unknown here if a force push replaces work that was never fetched.
        theirs = [before] if self.find(before) else []
        name, remotes = finder.default_branch() or "", holders(remote)
        known = [*theirs, *finder.published(name)]
        # What lands on the default branch is new there, whichever other branch has it.
        starts = known if branch == name else [*known, *finder.last_pushed(remotes, known)]
        if not (base := finder.nearest(starts)) and self.repository.is_shallow:
            message = f"It is not known where the pushed commits up to {tip.id[:8]} start."
            raise BadInput("shallow-history", message, _DEEPEN)
        # A tracking branch may be stale, so it never counts against what the remote itself says.
        is_landing = branch == name and bool(theirs)
        pushed = [*(theirs if remote else known)]
        pushed += (
            [f"--exclude={remote}/{branch}"] if branch and branch != name and not before else []
        )
        pushed += [f"--remotes={each}" for each in remotes if not (is_landing and each == remote)]
        found = self.commits(base, tip, branch)._replace(pushed=tuple(pushed))
        if found.base and (tree := self.merged(starts, tip)):
            label = f"{found.label}, beyond git's own merge"
            return found._replace(base=found.base._replace(tree=tree), label=label)
        return found

    def merged(self, starts: Sequence[str], tip: Commit) -> str:
        """If a push joins two published lines of work, give their merge. Git needs to be 2.38."""
        forks = filter(None, (self.git.merge_base(tip.id, start) for start in starts))
        if len(pair := self.git.line("merge-base", "--independent", *forks).split()) != 2:
            return ""
        merge = ("merge-tree", "--write-tree", "--no-messages", "--name-only", *pair)
        tree, *conflicts = self.git.line(*merge, ok=(0, 1, 128, 129)).split("\n")
        return "" if PROJECT_FILE in conflicts else tree  # The review's rules are read from it.

    def commits(self, base: Base | None, tip: Commit, branch: str | None) -> Resolved:
        if not base:
            return Resolved("range", f"all commits up to {tip.id[:8]}", None, tip, branch)
        label = f"commits {base.commit[:8]}..{tip.id[:8]}"
        return Resolved("range", label, self.find(base.commit), tip, branch)

    def one_commit(self, revision: str) -> Resolved:
        commit = self.require(revision, "--commit")
        label = f"commit {commit.id[:8]}"
        # Parents come from the commit itself: at a shallow boundary, git would claim it has none.
        parent = self.find(commit.parents[0]) if commit.parents else None
        if commit.parents and parent is None:
            raise BadInput("shallow-history", f"The parent of {label} is not here.", _DEEPEN)
        if len(commit.parents) > 1:
            label = f"merge {label} against its first parent"
        branch, head = branch_named(self.repository, revision), self.find("HEAD")
        if not branch and head and self.git.merge_base(commit.id, head.id) == commit.id:
            branch = current_branch(self.repository)
        return Resolved("commit", label, parent, commit, branch)

    def newest(self, first: str, last: str, branch: str | None) -> Resolved:
        found = self.one_commit(first)
        if last != first:
            label = f"commits {first[:8]}^..{last[:8]}"
            found = found._replace(kind="range", label=label, head=self.require(last, "--commit"))
        # A branch that the user has cut since does not answer for them.
        is_source = found.branch and branch and cut_from(self.repository, found.branch) == branch
        return found._replace(branch=branch) if is_source else found

    def nearest(self, finder: BaseFinder, revisions: list[str], name: str) -> Base:
        if base := finder.nearest(revisions):
            return base
        message = f"'{one_line(name)}' and the commits to review have no ancestor in common here."
        if self.repository.is_shallow:
            raise BadInput("shallow-history", message, _DEEPEN)
        step = "Name another --base, or use --commit or --uncommitted."
        raise BadInput("no-merge-base", message, step)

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
            step = _WIDEN if self.repository.is_shallow else "Check the name, or fetch it first."
        except Stopped as error:  # Git dies of some revisions, such as "@{upstream}" with none.
            step = error.message
        refs = list_refs(self.git)
        names = [name.split("/", 2)[2] for name, ref in refs.items() if not ref.points_to]
        if copies := [name for name in names if name.partition("/")[2] == revision]:
            step = f"Did you mean {one_line(copies[0])}?"
        names.sort(key=lambda name: (name[0] != revision[:1], len(name), name))
        shown = ", ".join(names[:8]) + (", ..." if len(names) > 8 else "")
        message = f"{option}: no revision '{revision}' (branches: {shown or 'none'})."
        raise BadInput("no-such-revision", one_line(message), step)
