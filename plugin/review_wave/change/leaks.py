"""The secrets in a change, whether or not their files are sent, and which of them it brings in."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from review_wave.change.coverage import MAX_CHANGE_BYTES, Fates
from review_wave.change.kinds import kind_of
from review_wave.change.redactor import Redactor
from review_wave.change.text import content_of, is_text
from review_wave.git.diff import SUBMODULE, SYMLINK, Difference, prefetch
from review_wave.git.freeze import Frozen
from review_wave.git.objects import MAX_FILE_BYTES, Reader
from review_wave.records.run import MaskedSecret
from review_wave.secrets import Secret, masked, screen, sensitive_name
from review_wave.secrets.names import credential_lines, is_often_harmless
from review_wave.secrets.tokens import ANONYMOUS_JWT, UNCERTAIN, fingerprint

# Other people's tests are full of these, and none is the project's to rotate.
_FIXTURES = ("private-key", "encoded-private-key", "json-web-token", ANONYMOUS_JWT, "url-password")


class Unsent(NamedTuple):
    path: str
    old: bytes
    new: bytes | None  # None if it is binary or over a limit
    first_blob: str  # its blob, unless a sensitive file was tracked in its place
    is_vendored: bool


class _Wanted(NamedTuple):
    path: str
    old: str  # a blob, if there is one
    new: str | Path  # a blob, or an uncommitted edit that is not stored
    first_blob: str = ""


def read_unsent(
    frozen: Frozen,
    differences: list[Difference],
    coverage: Fates,
    redactor: Redactor,
    reader: Reader,
) -> Iterator[Unsent]:
    """Past the limit on all, `reader` is left with answers unread: ask it nothing afterwards."""
    wanted: dict[str, _Wanted] = {}
    for _, _, new in differences:
        if new and new.mode not in (SYMLINK, SUBMODULE) and coverage.is_unsent(new.path):
            twin = redactor.twin("new", new.path)
            first = "" if twin and sensitive_name(twin.path) else new.blob
            wanted[new.path] = _Wanted(new.path, twin.blob if twin else "", new.blob, first)
    edits = [
        _Wanted(item.path, wanted[item.path].old if item.path in wanted else blob, location)
        for item in frozen.left_out
        for location, blob in filter(None, [item.edit])
    ]
    rows = sorted(
        [*wanted.values(), *edits],
        key=lambda row: (coverage.is_vendored(row.path), not sensitive_name(row.path)),
    )
    blobs = [side for row in rows for side in (row.old, row.new) if side and isinstance(side, str)]
    prefetch(frozen.trees, [blob for blob in blobs if blob.strip("0")])  # zeros: `git add -N`
    contents = (blob and blob.content for blob in reader.fetch(blobs))
    room = MAX_CHANGE_BYTES
    for row in rows:
        before = after = None
        if room > 0:
            before = readable(next(contents)) if row.old else None
            after = readable(next(contents) if isinstance(row.new, str) else _on_disk(row.new))
            room -= len(before or b"") + len(after or b"")
        yield Unsent(row.path, before or b"", after, row.first_blob, coverage.is_vendored(row.path))


def readable(data: bytes | None) -> bytes | None:
    """Give text in a form that can be screened, or None for anything else."""
    if data and content_of(data) == "utf-16":
        return data.decode("utf-16", "replace").encode()
    return None if data is None or not is_text(data) else data


def _on_disk(path: Path) -> bytes | None:
    with suppress(OSError):
        if not path.is_symlink() and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return path.read_bytes()
    return None


class FileSecrets(NamedTuple):
    """The secrets on each side of a file or of its name."""

    path: str
    old: Sequence[Secret]
    new: Sequence[Secret]


def found_secrets(
    sent: list[FileSecrets],
    unsent: Iterable[Unsent],
    differences: list[Difference],
    cleared: Collection[str],
) -> tuple[MaskedSecret, ...]:
    """A value that only moves is not brought in, unless it leaves a sensitive file."""
    others = [of_unsent(item, cleared) for item in unsent]
    names = list(_of_names(differences, cleared))
    known = known_before((*sent, *others, *names))
    found = set()
    for items, is_masked in ((sent, True), (names, True), (others, False)):
        for path, old, new in items:
            brought, kept = certain(path, new) - certain(path, old), {s.fingerprint for s in new}
            for rule, line, mark in (*new, *(s for s in old if s.fingerprint not in kept)):
                added = mark in brought and mark not in known
                if added or is_masked:
                    found.add(
                        MaskedSecret(
                            path=masked(path, cleared),
                            line=line,
                            rule=rule,
                            fingerprint=mark,
                            added=added,
                        )
                    )
    return tuple(sorted(found))


def certain(path: str, secrets: Iterable[Secret]) -> set[str]:
    """The fingerprints of those that raise a finding. Tests make up tokens that name nobody."""
    sure = (secret for secret in secrets if secret.rule not in UNCERTAIN)
    return {s.fingerprint for s in sure if s.rule != ANONYMOUS_JWT or kind_of(path) != "test"}


def known_before(files: Iterable[FileSecrets]) -> set[str]:
    """The fingerprints that were already in a file whose name does not keep it private."""
    return {
        m for path, old, _ in files if old and not sensitive_name(path) for m in certain(path, old)
    }


def in_name(path: str, cleared: Collection[str]) -> tuple[Secret, ...]:
    return screen(path.encode(errors="surrogatepass"), cleared).secrets


def _of_names(differences: list[Difference], cleared: Collection[str]) -> Iterator[FileSecrets]:
    for item in differences:
        old, new = (in_name(side.path, cleared) if side else () for side in (item.old, item.new))
        yield FileSecrets(item.path, old, new)


def of_unsent(item: Unsent, cleared: Collection[str]) -> FileSecrets:
    path, old, new, first_blob, is_vendored = item
    before, after = screen(old, cleared).secrets, screen(new or b"", cleared).secrets
    if is_vendored:
        return FileSecrets(
            path, before, [secret for secret in after if secret.rule not in _FIXTURES]
        )
    if rule := sensitive_name(path):
        lines = []
        if first_blob and (new is None or not is_often_harmless(path)):
            after, lines = (), [1]
        elif new:
            had = credential_lines(path, old)
            lines = [line for text, line in credential_lines(path, new).items() if text not in had]
        if lines and (mark := fingerprint(new or first_blob.encode())) not in cleared:
            after = (*after, Secret(rule, lines[0], mark))
    return FileSecrets(path, before, after)
