"""The snapshot: one JSON header line, then each file with numbered lines."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from review_wave import records
from review_wave.change import ChangedFile, Source
from review_wave.change.text import decode
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.records import Exchanged, Record
from review_wave.records.fields import Count, Sha256
from review_wave.text import one_line

SourceKind = Literal["file", "symlink", "binary", "lock", "missing"]
Name = Annotated[str, Meta(min_length=1)]

_WITH_LINES = ("file", "symlink")
_COLLECT_AGAIN = "Write it again with collect_diff.py --snapshot."


class FileRecord(Record):
    path: Name
    kind: SourceKind
    sha256: Sha256 | None = None
    lines: Count | None = None


class SnapshotHeader(Exchanged):
    """The first line of a snapshot. A digest is of the file's raw bytes, before any masking."""

    version: Literal[1]
    scope_paths: tuple[Name, ...]
    records: tuple[FileRecord, ...]


class Snapshot(NamedTuple):
    scope_paths: tuple[str, ...]
    records: tuple[FileRecord, ...]
    contents: dict[str, list[str]]


def split_lines(text: str) -> list[str]:
    """Lines as git counts them: only "\\n" ends one."""
    return text.removesuffix("\n").split("\n") if text else []


def numbered(lines: Iterable[str], start: int = 1) -> str:
    return "".join([f"{number}| {line}\n" for number, line in enumerate(lines, start)])


def source(path: str, kind: SourceKind, raw: bytes = b"", masked: bytes = b"") -> Source:
    """Make one file's part of a snapshot."""
    name = _json(path)
    record, section = f'"path":{name},"kind":"{kind}"', ""
    if kind != "missing":
        record += f',"sha256":"{sha256(raw)}"'
    if kind in _WITH_LINES:
        lines = split_lines(decode(masked))
        record += f',"lines":{len(lines)}'
        section = f"=== {name}\n{numbered(lines)}"
    return Source(path, f"{{{record}}}".encode(), section.encode())


def source_size(part: Source) -> int:
    """The bytes that a file adds to a snapshot, with its place in scope_paths and two commas."""
    return len(_json(part.path).encode()) + len(part.record) + len(part.section) + 2


def assemble(scope_paths: Iterable[str], parts: Sequence[Source]) -> bytes:
    scope = ",".join(map(_json, scope_paths)).encode()
    records = b",".join(part.record for part in parts)
    header = b'{"version":1,"scope_paths":[%b],"records":[%b]}\n' % (scope, records)
    return b"".join([header, *(part.section for part in parts)])


def write_snapshot(files: Sequence[ChangedFile]) -> bytes:
    return assemble([file.path for file in files], [file.source for file in files])


def read_snapshot(data: bytes) -> Snapshot:
    """Parse a snapshot, and refuse one whose header and text disagree."""
    try:
        first, *rest = data.decode().split("\n")
        header = records.load(SnapshotHeader, first, "its header")
    except UnicodeDecodeError as error:
        raise _invalid(f"byte {error.start} is not UTF-8") from None
    except BadInput as error:
        raise _invalid(error.message.removesuffix(".")) from None
    if not rest or rest.pop():
        raise _invalid("its last line is cut off")
    if len({record.path for record in header.records}) < len(header.records):
        raise _invalid("a path has two records")
    rows, contents = iter(rest), {}
    for record in header.records:
        path, kind, digest, length = record.path, record.kind, record.sha256, record.lines
        if (digest is None) != (kind == "missing") or (length is None) == (kind in _WITH_LINES):
            raise _invalid(f"the record of {path} has the wrong fields for its kind")
        if length is None:
            continue
        heading, section = next(rows, None), list(islice(rows, min(length, len(rest))))
        contents[path] = [row.partition("| ")[2] for row in section]
        intact = split_lines(numbered(contents[path])) == section and len(section) == length
        if heading != f"=== {_json(path)}" or not intact:
            raise _invalid(f"the lines of {path} do not match its record")
    if next(rows, None) is not None:
        raise _invalid("it has text that no record accounts for")
    return Snapshot(header.scope_paths, header.records, contents)


def require_leaf_scope(snapshot: Snapshot) -> None:
    """Refuse a scope that names a folder, since nothing proves that its listing is complete."""
    paths = [record.path for record in snapshot.records]
    literal = all({"", ".", ".."}.isdisjoint(path.split("/")) for path in paths)
    if not paths or not literal or sorted(snapshot.scope_paths) != sorted(paths):
        raise BadInput(
            "source-scope-not-leaf",
            "The snapshot's scope_paths must name each of its files, at least one, and no folder.",
            "Give every file to collect_diff.py --snapshot with its own --scope-path.",
        )


def _json(path: str) -> str:
    """A path as a JSON string, in which only a byte that is not UTF-8 is escaped to ASCII."""
    return json.encoder.encode_basestring(path).encode(errors="backslashreplace").decode()


def _invalid(cause: str) -> BadInput:
    message = f"The snapshot is not valid: {one_line(cause)}."
    return BadInput("snapshot-invalid", message, _COLLECT_AGAIN)
