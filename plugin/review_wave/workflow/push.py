"""What a push sends, from git's input to a pre-push hook or from pre-commit's variables."""

import re
from collections.abc import Mapping
from typing import IO, NamedTuple

from review_wave import files
from review_wave.change.leaks import certain
from review_wave.config import cleared_secrets
from review_wave.digest import sha256
from review_wave.errors import BadInput, Stopped
from review_wave.git.base import BaseFinder
from review_wave.git.branches import HEADS, REMOTES, branch_named, remote_urls
from review_wave.git.process import Git, from_git, from_system, to_git
from review_wave.git.repository import Repository
from review_wave.git.target import Target, holders
from review_wave.secrets import screen
from review_wave.text import one_line, size

MAX_INPUT_BYTES = 16_000_000

_ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?"
_FIRST_COMMAND = (
    rb"(?>(?:[ \t]*(?:#.*|set [-\w ]*|(?:export )?\w+=[^\s`(]*)?\r?\n)*)[^\n;|&`(<]* --pushed\b"
)
_HOOK = "Use --pushed in a pre-push hook, before any other command reads the hook's input."


class _Update(NamedTuple):
    """One line of the hook's input. An id of zeros means that there is no such ref."""

    local_ref: str
    local_id: str
    remote_ref: str
    remote_id: str


def pushed_targets(
    repository: Repository, environment: Mapping[str, str], stdin: IO[bytes] | None
) -> list[Target]:
    """One target for each line of work in the push. Empty if the push sends no commit."""
    git = repository.git()
    remote = _remote(git, environment)
    if "PRE_COMMIT_TO_REF" in environment or "PRE_COMMIT_REMOTE_NAME" in environment:
        return [_from_pre_commit(repository, environment)._replace(remote=remote)]
    updates = _read_updates(stdin)
    # Git gives no lines when all is up to date, but so does an input that was already read.
    unpushed = ("rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--")
    if not updates and not _is_first_reader(repository, stdin) and git.run(*unpushed):
        raise BadInput(
            "push-invalid",
            "Nothing was reviewed: there are unpushed commits, but the hook's input is empty.",
            _HOOK,
        )
    if remote and _is_another(repository, remote, updates):
        remote = f"{remote} at its new address"
    updates = [update for update in updates if update.local_id.strip("0")]
    request = "".join(f"{update.local_id}^{{commit}}\n" for update in updates).encode()
    commits = (
        git.run("cat-file", "--batch-check=%(objectname)", stdin=request).decode().splitlines()
    )
    targets: dict[tuple[str, str], Target] = {}
    tagged = {}
    for update, commit in zip(updates, commits, strict=True):
        if update.remote_ref.startswith(("refs/tags/", "refs/notes/")):
            _require_no_secret(repository, update)
        if commit.endswith(" missing") or update.remote_ref.startswith("refs/notes/"):
            continue  # Notes, and tags of a blob or a tree, are not code.
        if update.remote_ref.startswith("refs/tags/"):
            tagged[commit] = Target("push", None, commit, remote=remote)
            continue
        before = update.remote_id if update.remote_id.strip("0") else None
        branch = branch_named(repository, update.local_ref)
        targets.setdefault((before or "", commit), Target("push", before, commit, branch, remote))
    # A tag needs a review of its own only for commits that no branch has taken to the remote.
    revisions = "".join([*(f"{c}\n" for c in tagged), *(f"^{c}\n" for _, c in targets)]).encode()
    held = [f"--remotes={name}" for name in holders(remote)] if remote else ["--remotes"]
    listing = git.run("rev-list", "--parents", "--stdin", "--not", *held, stdin=revisions)
    rows = [row.split() for row in listing.decode().splitlines()]
    tips = {row[0] for row in rows} - {parent for row in rows for parent in row[1:]}
    return [*targets.values(), *(target for commit, target in tagged.items() if commit in tips)]


def _require_no_secret(repository: Repository, update: _Update) -> None:
    """Screen an annotated tag's message, or new notes. No review would see them."""
    git, name = repository.git(), update.local_id
    if update.remote_ref.startswith("refs/notes/"):
        options = ("--ignore-missing", "--patch", "--no-ext-diff", "--no-textconv")
        text = git.run("log", *options, name, f"^{update.remote_id}", "--")
    else:
        text = git.run("cat-file", "tag", name, ok=(0, 128))
    secrets = screen(text, cleared_secrets(repository.common_dir)).secrets
    for mark in sorted(certain("", secrets)):
        message = f"{one_line(update.remote_ref)} holds a secret (fingerprint {mark})."
        step = (
            "Write it again without that, or clear a false alarm with `review-wave allow-secret`."
        )
        raise Stopped("push-holds-secret", message, step)


def _remote(git: Git, environment: Mapping[str, str]) -> str | None:
    """The remote that the hook names, or else the only one. Any other URL has no known branches."""
    remotes = {url: name for name, url in remote_urls(git)}
    if named := environment.get("REVIEW_WAVE_REMOTE") or environment.get("PRE_COMMIT_REMOTE_NAME"):
        return remotes.get(from_system(named), from_system(named))
    names = from_git(git.run("remote")).split()
    return names[0] if len(names) == 1 else None


def _is_another(repository: Repository, remote: str, updates: list[_Update]) -> bool:
    """Whether a remote's tracking branches may be of a repository that it no longer points to.

    It is so if it lacks the default branch that we track, or if its address has changed and neither
    a fetch nor this push has found its branches where we knew them to be.
    """
    git = repository.git()
    listing = ("for-each-ref", "--format=%(refname) %(objectname)", f"{REMOTES}{remote}/")
    rows = (row.removeprefix(f"{REMOTES}{remote}/") for row in git.line(*listing).splitlines())
    tracked = dict(map(str.split, rows))
    said = {u.remote_ref.removeprefix(HEADS): u.remote_id for u in updates}
    default = BaseFinder(repository, git, [], None).default_branch()
    if default in tracked.keys() & said.keys() and not said[default].strip("0"):
        return True
    address = _address(dict(remote_urls(git)).get(remote, ""))
    fetched = {row.split()[0] for row in repository.state("FETCH_HEAD") if _address(row) == address}
    seen = repository.common_dir / "review-wave" / "remotes" / sha256(to_git(remote))
    if not seen.exists() or said.items() & tracked.items() or fetched >= {*tracked.values()}:
        files.write(seen, address)
    return seen.read_bytes() != address


def _address(url: str) -> bytes:
    """Give a digest of a URL's owner and name, which a change of protocol or login leaves alone."""
    names = re.split("[/:]", url.rstrip("/").removesuffix(".git"))[-2:]
    return sha256(to_git("/".join(names))).encode()


def _is_first_reader(repository: Repository, stdin: IO[bytes] | None) -> bool:
    """Whether the input is git's pipe, and the hook runs no command before this one."""
    hook = repository.hooks_folder() / "pre-push"
    is_piped = stdin and not stdin.seekable()
    return bool(is_piped and hook.is_file() and re.match(_FIRST_COMMAND, hook.read_bytes()))


def _read_updates(stdin: IO[bytes] | None) -> list[_Update]:
    if stdin is None or stdin.isatty():
        raise BadInput("push-invalid", "--pushed: no push is in progress.", _HOOK)
    if len(data := stdin.read(MAX_INPUT_BYTES + 1)) > MAX_INPUT_BYTES:
        message = f"--pushed: the hook's input is over the limit of {size(MAX_INPUT_BYTES)}."
        raise BadInput("push-invalid", message, "Push fewer refs at a time.")
    updates = []
    for number, line in enumerate(from_git(data).replace("\r\n", "\n").split("\n"), 1):
        # The local ref is as the user typed it, and may hold spaces: `HEAD@{1 day ago}`.
        if found := re.fullmatch(rf"(.+) ({_ID}) ([^ ]+) ({_ID})", line):
            updates.append(_Update(*found.groups()))
        elif line:
            message = f"--pushed: line {number} of the input is not from git: '{line[:80]}'."
            raise BadInput("push-invalid", one_line(message), _HOOK)
    return updates


def _from_pre_commit(repository: Repository, environment: Mapping[str, str]) -> Target:
    before, after = (environment.get(f"PRE_COMMIT_{end}_REF") for end in ("FROM", "TO"))
    if not before or not after:
        raise BadInput(
            "push-invalid",
            "Nothing was reviewed: pre-commit named no commits, as when a push starts a history.",
            "To push without a review: `SKIP=review-wave git push`.",
        )
    local_ref = from_system(environment.get("PRE_COMMIT_LOCAL_BRANCH") or after)
    return Target("push", before, after, branch_named(repository, local_ref))
