"""Reading a frozen target as a change: masked patches and sources, and what they leave out."""

from review_wave.change import patch
from review_wave.change.coverage import Coverage, Reviewable
from review_wave.change.patch import Text
from review_wave.change.snapshot import source, source_size
from review_wave.change.values import Change, ChangedFile, FoundSecret, Rules
from review_wave.errors import BadInput
from review_wave.git import diff
from review_wave.git.diff import SUBMODULE, SYMLINK, Difference
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Reader
from review_wave.git.repository import within
from review_wave.secrets import screen, sensitive_name
from review_wave.secrets.tokens import fingerprint
from review_wave.text import one_line


def read_change(frozen: Frozen, rules: Rules) -> Change:
    git = frozen.trees.git
    with Reader(git) as reader:
        differences = diff.differences(frozen.trees, frozen.paths)
        _require_matches(frozen, differences)
        coverage = Coverage(frozen, rules, reader, differences)
    reviewable = sorted(coverage.reviewable, key=lambda item: item.difference.path)
    pairs = {
        item.path: (item.versions[0].blob, item.versions[1].blob)
        for item, old, new in reviewable
        if old != new and patch.comparable(item, old, new)
    }
    hunks = dict(zip(pairs, diff.hunks(git, list(pairs.values())), strict=True))
    files, before, after = [], [], []
    for item in reviewable:
        old, new = screen(item.old, rules.cleared), screen(item.new, rules.cleared)
        path = item.difference.path
        kept = {secret.fingerprint for secret in new.secrets}
        before += [(path, secret, secret.fingerprint in kept) for secret in old.secrets]
        after += [(path, secret) for secret in new.secrets]
        texts = patch.masked_alike(Text(item.old, old.data), Text(item.new, new.data))
        files.append(_changed_file(item, *texts, hunks.get(path, b"")))
    # A value that only moves from one changed file to another is not brought in by the change.
    known = {secret.fingerprint for _, secret, _ in before}
    secrets = [
        *(
            FoundSecret(p, s.line, s.rule, s.fingerprint, s.fingerprint not in known)
            for p, s in after
        ),
        *(
            FoundSecret(p, s.line, s.rule, s.fingerprint, False)
            for p, s, kept in before
            if not kept
        ),
        *_sensitive_files(differences, rules),
    ]
    return Change(
        files=tuple(files),
        skipped=coverage.omitted(skipped=True),
        unreviewed=coverage.omitted(skipped=False),
        secrets=tuple(sorted(secrets)),
    )


def no_match(frozen: Frozen, path: str) -> BadInput:
    return BadInput(
        "no-such-path",
        f"PATH '{one_line(path)}' matches nothing in {frozen.label}.",
        "A PATH is a literal file or folder that git does not ignore.",
    )


def _require_matches(frozen: Frozen, differences: list[Difference]) -> None:
    """A filter may name something unchanged, but a typing error must not read as no change."""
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


def _changed_file(item: Reviewable, old: Text, new: Text, hunks: bytes) -> ChangedFile:
    difference = item.difference
    status, before, after = difference
    if patch.comparable(difference, old.raw, new.raw):
        data, added, removed = patch.compared(difference, old, new, hunks)
    else:
        data, added, removed = patch.replaced(difference, old, new)
    if after:
        part = source(after.path, "symlink" if after.mode == SYMLINK else "file", *new)
    else:
        part = source(difference.path, "missing")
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
    )


def _sensitive_files(differences: list[Difference], rules: Rules) -> list[FoundSecret]:
    """Those that the change starts to track. An untracked one is never in the trees."""
    found = []
    for _, old, new in differences:
        if not new or new.mode in (SYMLINK, SUBMODULE) or (old and sensitive_name(old.path)):
            continue
        if rule := sensitive_name(new.path):
            mark = fingerprint(new.blob.encode())
            if mark not in rules.cleared:
                found.append(FoundSecret(new.path, 1, rule, mark, True))
    return found
