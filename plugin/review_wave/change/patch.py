"""One file's part of diff.patch, with the lines of its masked blobs."""

import re
from typing import NamedTuple

from review_wave.change.redactor import Text
from review_wave.change.skips import has_nul
from review_wave.change.snapshot import decode
from review_wave.git.diff import Difference, Version
from review_wave.git.process import spelled


class Patch(NamedTuple):
    data: bytes
    added: int
    removed: int


def comparable(difference: Difference, old: bytes, new: bytes) -> bool:
    """Whether the sides are compared line by line, as opposed to one replacing the other."""
    both = difference.status in ("modified", "renamed")
    return both and (has_nul(new) or not has_nul(old))


def compared(difference: Difference, old: Text, new: Text, hunks: bytes) -> Patch:
    if hunks and (old.raw, new.raw) != (old.masked, new.masked):
        hunks = _carry(hunks, old.masked.split(b"\n"), new.masked.split(b"\n"))
    return _section(difference, hunks)


def replaced(difference: Difference, old: Text, new: Text) -> Patch:
    """An addition, a deletion, or one after the other as git shows a change of type."""
    deletion, addition = difference.apart()
    parts = []
    if difference.old:
        # Binary content that goes away tells a reviewer nothing.
        parts.append(_section(deletion, None if has_nul(old.raw) else _whole(b"-", old.masked)))
    if difference.new:
        parts.append(_section(addition, _whole(b"+", new.masked)))
    return Patch(b"".join(part.data for part in parts), parts[-1].added, parts[0].removed)


def _carry(hunks: bytes, old: list[bytes], new: list[bytes]) -> bytes:
    """Take each line from the masked blobs: a hunk alone may not show that it is in a secret."""
    rows = hunks.split(b"\n")
    left = right = 0
    for place, row in enumerate(rows):
        sign = row[:1]
        if sign == b"@":
            left, right = (int(start) - 1 for start in re.findall(rb"[-+](\d+)", row))
        elif sign == b"-":
            rows[place] = sign + old[left]
        elif sign in (b"+", b" "):
            rows[place] = sign + new[right]
        left += sign in (b"-", b" ")
        right += sign in (b"+", b" ")
    return b"\n".join(rows)


def _whole(sign: bytes, data: bytes) -> bytes:
    if not data:
        return b""
    body = data.removesuffix(b"\n")
    length = body.count(b"\n") + 1
    span = b"1" if length == 1 else b"1,%d" % length
    header = (b"@@ -0,0 +%b @@\n" if sign == b"+" else b"@@ -%b +0,0 @@\n") % span
    ending = b"\n" if data.endswith(b"\n") else b"\n\\ No newline at end of file\n"
    return header + sign + body.replace(b"\n", b"\n" + sign) + ending


def _section(difference: Difference, hunks: bytes | None) -> Patch:
    _, old, new = difference
    first, last = difference.versions[0], difference.versions[-1]
    lines = [f"diff --git {_name('a/', first)} {_name('b/', last)}"]
    if not old or not new:
        lines.append(f"{'deleted' if old else 'new'} file mode {first.mode}")
    if first.mode != last.mode:
        lines += [f"old mode {first.mode}", f"new mode {last.mode}"]
    if first.path != last.path:
        lines += [f"rename from {_name('', first)}", f"rename to {_name('', last)}"]
    names = _name("a/", old), _name("b/", new)
    if hunks is None:
        lines.append(f"Binary files {names[0]} and {names[1]} differ")
    elif hunks:
        for mark, name in zip(("---", "+++"), names, strict=True):
            lines.append(f"{mark} {name}\t" if " " in name else f"{mark} {name}")
    body = decode(hunks or b"")
    return Patch("\n".join([*lines, body]).encode(), body.count("\n+"), body.count("\n-"))


def _name(prefix: str, version: Version | None) -> str:
    return spelled(prefix + version.path) if version else "/dev/null"
