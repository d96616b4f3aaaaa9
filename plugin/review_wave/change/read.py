"""Reading a frozen target as a change: masked patches and sources, and what they leave out."""

from contextlib import closing
from typing import NamedTuple

from review_wave.change import Change, ChangedFile, Rules, patch
from review_wave.change.commits import with_commits
from review_wave.change.coverage import Fates, Reviewable
from review_wave.change.leaks import FileSecrets, found_secrets, read_unsent
from review_wave.change.redactor import MaskedText, Redactor, for_reading, masked_alike
from review_wave.change.snapshot import SourceKind, source, source_size
from review_wave.change.text import has_unreadable_bytes
from review_wave.errors import BadInput
from review_wave.git import diff
from review_wave.git.diff import SYMLINK, Difference
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Reader, is_lock_file
from review_wave.git.repository import within
from review_wave.records.run import Run
from review_wave.text import one_line


class _Screened(NamedTuple):
    difference: Difference
    old: MaskedText
    new: MaskedText

    @property
    def secrets(self) -> FileSecrets:
        new = self.new.secrets if self.difference.new else ()
        return FileSecrets(self.difference.path, self.old.secrets, new)

    @property
    def blobs_to_compare(self) -> tuple[str, str] | None:
        _, old, new = self.difference
        if old and new and patch.comparable(self.difference, self.old.raw, self.new.raw):
            return None if old.blob == new.blob else (old.blob, new.blob)
        return None


def read_change(frozen: Frozen, rules: Rules) -> Change:
    """Sort the paths that differ between two trees, and write the patches of those to review."""
    git = frozen.trees.git
    with Reader(git) as reader:
        redactor = Redactor(frozen.trees)
        differences = diff.narrowed(redactor.differences, frozen.paths)
        _require_matches(frozen, differences)
        coverage = Fates(frozen, rules, reader, differences, redactor)
        items = [_screened(i, rules.cleared, redactor.key) for i in coverage.reviewable(reader)]
        unsent = read_unsent(frozen, differences, coverage, redactor, reader)
        secrets = found_secrets(
            [item.secrets for item in items], unsent, differences, rules.cleared
        )
    if frozen.unpushed and rules.reviewed is None:
        secrets = with_commits(secrets, frozen, coverage.is_vendored, rules.cleared)
    pairs = [pair for item in items if (pair := item.blobs_to_compare)]
    with closing(diff.hunks(git, pairs)) as hunks:
        files = [_changed_file(i, next(hunks) if i.blobs_to_compare else b"") for i in items]
    return Change(
        files=tuple(files),
        skipped=coverage.omitted(skipped=True),
        unreviewed=coverage.omitted(skipped=False),
        secrets=secrets,
    )


def read_again(frozen: Frozen, run: Run) -> list[ChangedFile]:
    """Read and mask the files that a run reviews, as `prepare` did."""
    names = run.changed_names
    change = read_change(frozen, Rules(cleared=frozenset(run.cleared_secrets), reviewed=names))
    return [file for file in change.files if file.path in names]


def no_match(frozen: Frozen, path: str) -> BadInput:
    return BadInput(
        "no-such-path",
        f"PATH '{one_line(path)}' matches nothing in {frozen.label}.",
        "A PATH is a literal file or folder that git does not ignore.",
    )


def _require_matches(frozen: Frozen, differences: list[Difference]) -> None:
    """Refuse a PATH that does not exist, so that a typing error never reads as no change."""
    seen = [version.path for item in differences for version in item.versions]
    seen += [item.path for item in frozen.left_out]

    def unmatched(scopes: tuple[str, ...]) -> tuple[str, ...]:
        folders = {path.rsplit("/", up)[0] for path in seen for up in range(path.count("/") + 1)}
        inside = tuple(item.path for item in frozen.left_out) or ("",)
        return tuple(s for s in scopes if s != "." and s not in folders and not within(s, inside))

    if frozen.paths and (quiet := unmatched(frozen.paths)):
        seen = [version.path for version in diff.versions(frozen.trees, frozen.trees.new, quiet)]
        if absent := unmatched(quiet):
            raise no_match(frozen, absent[0])


def _screened(item: Reviewable, cleared: frozenset[str], key: bytes) -> _Screened:
    path, sides = item.difference.path, masked_alike(item.old, item.new, cleared, key)
    return _Screened(item.difference, *(for_reading(path, side, cleared, key) for side in sides))


def _changed_file(item: _Screened, hunks: bytes) -> ChangedFile:
    difference, old, new = item
    status, before, after = difference
    if patch.comparable(difference, old.raw, new.raw):
        data, added, removed, hidden = patch.compared(difference, old, new, hunks)
    else:
        data, added, removed, hidden = patch.replaced(difference, old, new)
    kind: SourceKind = "file"
    if not after:
        kind = "missing"
    elif after.mode == SYMLINK:
        kind = "symlink"
    elif is_lock_file(after.path):
        kind = "lock"
    part = source(difference.path, kind, new.raw, new.masked)
    sides = [text.raw for text, version in ((old, before), (new, after)) if version]
    return ChangedFile(
        path=difference.path,
        old_path=before.path if before and status == "renamed" else None,
        status=status,
        old_blob=before.blob if before else None,
        new_blob=after.blob if after else None,
        old_mode=before.mode if before else None,
        new_mode=after.mode if after else None,
        added=added,
        removed=removed,
        patch=data,
        source=part,
        size=len(data) + source_size(part),
        unreadable_bytes=any(map(has_unreadable_bytes, sides)),
        hidden=hidden,
    )
