"""The diff, or the snapshot of named files and folders, for a plan that is made by hand."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path

from review_wave import files, records
from review_wave.change import Rules, Source
from review_wave.change.coverage import MAX_CHANGE_BYTES, present
from review_wave.change.read import no_match, read_change
from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.skips import is_binary
from review_wave.change.snapshot import SourceKind, assemble, source
from review_wave.change.text import is_text
from review_wave.errors import BadInput
from review_wave.git.diff import SUBMODULE, SYMLINK, Version, versions
from review_wave.git.freeze import Frozen, freeze
from review_wave.git.objects import Reader, too_large
from review_wave.git.process import spelled
from review_wave.git.repository import Repository, within
from review_wave.git.target import Target
from review_wave.records.run import Omission
from review_wave.text import count, one_line, size


def write(
    repository: Path, commit: str | None, paths: list[str], out: Path, as_snapshot: bool
) -> tuple[list[str], str]:
    """Write a commit, or the uncommitted work. Gives notes on what is not there, and a summary."""
    if out.exists() and out.is_dir() == as_snapshot:
        wanted = "a file" if as_snapshot else "a folder"
        raise BadInput("out-invalid", f"--out: {one_line(str(out))} must be {wanted}.")
    target = Target("uncommitted") if commit is None else Target("commit", commit)
    with tempfile.TemporaryDirectory(prefix="review-wave-") as objects:
        frozen = freeze(Repository.discover(repository), target, paths, Path(objects))
        if not as_snapshot:
            return _write_diff(frozen, out)
        data, withheld = _snapshot(frozen)
    files.write(out, data)
    return _notes("left out", withheld), f"Wrote {out}."


def _write_diff(frozen: Frozen, out: Path) -> tuple[list[str], str]:
    change = read_change(frozen, Rules())
    paths = [file.path for file in change.files]
    coverage = {
        "reviewed": paths,
        "skipped": records.plain(change.skipped),
        "unreviewed": records.plain(change.unreviewed),
    }
    files.write(out / "diff.patch", *(file.patch for file in change.files))
    files.write(out / "files.txt", *(f"{spelled(path)}\n".encode() for path in paths))
    files.write(out / "coverage.json", json.dumps(coverage, indent=1).encode(), b"\n")
    notes = _notes("skipped", change.skipped) + _notes("unreviewed", change.unreviewed)
    notes += [f"masked: {secret.path}:{secret.line}: {secret.rule}" for secret in change.secrets]
    return notes, f"Wrote {out}: {count(len(paths), 'file')} of {frozen.label}."


def _notes(fate: str, items: Iterable[Omission]) -> list[str]:
    return [f"{fate}: {item.path}: {item.reason}" for item in items]


def _snapshot(frozen: Frozen) -> tuple[bytes, list[Omission]]:
    """The snapshot of `frozen.paths`, and what it withholds from the folders among them."""
    trees = frozen.trees
    current = {item.path: item for item in versions(trees, trees.new, frozen.paths)}
    known = {*current, *(item.path for item in versions(trees, trees.old, frozen.paths))}
    known.update(item.path for item in frozen.left_out)
    for scope in frozen.paths:
        if scope not in known and not any(within(path, (scope,)) for path in known):
            raise no_match(frozen, scope)
    withheld = {item.path: item.reason for item in frozen.left_out if item.cause != "staged"}
    withheld |= {path: "a submodule" for path, item in current.items() if item.mode == SUBMODULE}
    redactor = Redactor(trees)
    withheld |= {path: why for path in known if (why := redactor.withheld(path))}
    parts = [source(path, "missing") for path in known - current.keys() - withheld.keys()]
    wanted = [item for path, item in current.items() if path not in withheld]
    total = 0
    with Reader(trees.git) as reader, Reader(trees.git) as twins:
        for item, blob in zip(wanted, reader.fetch([item.blob for item in wanted]), strict=True):
            _, _, length, content = present(item, blob)
            if content is None:
                withheld[item.path] = too_large(length)
                continue
            shown = masked_files(twins, redactor, "new", {item.path: content}, ())
            parts.append(_source(item, content, shown[item.path]))
            if (total := total + len(parts[-1].section)) > MAX_CHANGE_BYTES:
                message = f"The snapshot would be over the limit of {size(MAX_CHANGE_BYTES)}."
                raise BadInput("scope-too-large", message, "Name fewer files.")
    if named := [path for path in frozen.paths if path in withheld]:
        message = f"{one_line(named[0])} cannot go into a snapshot: {withheld[named[0]]}."
        raise BadInput("scope-withheld", message, "Leave it out of --scope-path.")
    omitted = [Omission(path=path, reason=why) for path, why in sorted(withheld.items())]
    return assemble(sorted(frozen.paths), sorted(parts)), omitted


def _source(item: Version, content: bytes, masked: bytes) -> Source:
    if is_binary(item.path, content) or not is_text(content):
        return source(item.path, "binary", content)
    kind: SourceKind = "symlink" if item.mode == SYMLINK else "file"
    return source(item.path, kind, content, masked)
