"""The secrets in unpushed commits, which a push sends even if a later commit removes them."""

from collections.abc import Callable, Collection, Iterator

from review_wave.change.leaks import (
    FileSecrets,
    Unsent,
    certain,
    in_name,
    known_before,
    of_unsent,
    readable,
)
from review_wave.git.diff import SUBMODULE, SYMLINK, commit_edits
from review_wave.git.freeze import Frozen
from review_wave.git.objects import MAX_LOCK_FILE_BYTES, Reader
from review_wave.git.repository import within
from review_wave.records.run import MaskedSecret
from review_wave.secrets import masked, screen

MESSAGE = "(commit message)"


def with_commits(
    found: Collection[MaskedSecret],
    frozen: Frozen,
    is_vendored: Callable[[str], bool],
    cleared: Collection[str],
) -> tuple[MaskedSecret, ...]:
    """Give each added secret the commit that brings it in, and add those that are gone since."""
    first: dict[str, MaskedSecret] = {}
    known: set[str] = set()
    for commit, files in _screened(frozen, is_vendored, cleared):
        known |= known_before(files)
        for path, old, new in files:
            added = certain(path, new) - certain(path, old) - known - first.keys()
            first |= {
                mark: MaskedSecret(
                    path=masked(path, cleared),
                    line=line,
                    rule=rule,
                    fingerprint=mark,
                    added=True,
                    commit=commit,
                )
                for rule, line, mark in reversed(new)
                if mark in added
            }
    dated = [
        secret.replace(commit=first[secret.fingerprint].commit)
        if secret.added and secret.fingerprint in first
        else secret
        for secret in found
    ]
    still = {secret.fingerprint for secret in found if secret.added}
    return tuple(sorted([*dated, *(first[mark] for mark in first.keys() - still)]))


def _screened(
    frozen: Frozen, is_vendored: Callable[[str], bool], cleared: Collection[str]
) -> Iterator[tuple[str, list[FileSecrets]]]:
    """The secrets in each commit's message, its files and their names."""
    edits = commit_edits(frozen.trees.git, frozen.unpushed)
    with Reader(frozen.trees.git) as reader:

        def read(name: str) -> bytes | None:
            (found,) = reader.fetch([name], limit=MAX_LOCK_FILE_BYTES) if name else [None]
            return found and found.content

        for commit in frozen.unpushed:
            message = (read(commit) or b"").partition(b"\n\n")[2]
            files = [FileSecrets(MESSAGE, (), screen(message, cleared).secrets)]
            own = [edit for edit in edits.get(commit, ()) if within(edit[1].path, frozen.paths)]
            moved = {blob for before, _ in own for blob in before}
            for before, (path, mode, blob) in own:
                name = in_name(path, cleared)
                files.append(FileSecrets(path, name if before else (), name))
                if mode not in (SUBMODULE, SYMLINK) and blob not in moved:
                    old = b"\n".join(readable(read(each)) or b"" for each in before)
                    new, first_blob = readable(read(blob)), "" if before else blob
                    unsent = Unsent(path, old, new, first_blob, is_vendored(path))
                    files.append(of_unsent(unsent, cleared))
            yield commit, files
