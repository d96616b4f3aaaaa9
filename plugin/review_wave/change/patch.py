"""One file's part of diff.patch, with the lines of its masked blobs."""

import re
from typing import NamedTuple

from review_wave.change.redactor import MaskedText
from review_wave.change.text import decode, is_text
from review_wave.git.diff import Difference, Version
from review_wave.git.objects import is_lock_file
from review_wave.git.process import spelled


class Patch(NamedTuple):
    data: bytes
    added: int
    removed: int


def comparable(difference: Difference, old: bytes, new: bytes) -> bool:
    """Whether the sides are compared line by line, as opposed to one replacing the other."""
    both = difference.status in ("modified", "renamed")
    return both and (is_text(old) or not is_text(new))


def compared(difference: Difference, old: MaskedText, new: MaskedText, hunks: bytes) -> Patch:
    """The patch of a file that is on both sides, from git's hunks of its raw blobs."""
    before, after = _shown(old), _shown(new)
    if hunks and (old.raw, new.raw) != (before, after):
        hunks = _with_lines_of(hunks, before.split(b"\n"), after.split(b"\n"))
    return _section(difference, hunks)


def replaced(difference: Difference, old: MaskedText, new: MaskedText) -> Patch:
    """The patch of an addition, a deletion, or both in turn as git shows a change of type."""
    deletion, addition = difference.apart()
    parts = []
    # The lines of a binary file or a lock file that goes away would tell a reviewer nothing.
    if difference.old and not is_text(old.raw):
        parts.append(_section(deletion, None))
    elif difference.old:
        lines = b"" if is_lock_file(deletion.path) else _shown(old)
        parts.append(_section(deletion, _whole(b"-", lines)))
    if difference.new:
        parts.append(_section(addition, _whole(b"+", _shown(new))))
    return Patch(b"".join(part.data for part in parts), parts[-1].added, parts[0].removed)


def _shown(text: MaskedText) -> bytes:
    return decode(text.masked).encode()


def _with_lines_of(hunks: bytes, old: list[bytes], new: list[bytes]) -> bytes:
    """Fill hunks with the lines as they are shown. Only a whole file tells how to mask a line."""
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
    body = (hunks or b"").decode()
    return Patch("\n".join([*lines, body]).encode(), body.count("\n+"), body.count("\n-"))


def _name(prefix: str, version: Version | None) -> str:
    return spelled(prefix + version.path) if version else "/dev/null"
