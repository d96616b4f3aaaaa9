"""One file's part of diff.patch, with the lines of its masked blobs."""

import re
from typing import NamedTuple

from review_wave.change.redactor import MaskedText
from review_wave.change.text import decode, has_unreadable_bytes, is_text
from review_wave.git.diff import Difference, Version
from review_wave.git.objects import is_lock_file
from review_wave.git.process import spelled


class Patch(NamedTuple):
    data: bytes
    added: int
    removed: int
    hidden: int


def comparable(difference: Difference, old: bytes, new: bytes) -> bool:
    """Whether the sides are compared line by line, as opposed to one replacing the other."""
    both = difference.status in ("modified", "renamed")
    return both and (is_text(old) or not is_text(new))


def compared(difference: Difference, old: MaskedText, new: MaskedText, hunks: bytes) -> Patch:
    """The patch of a file that is on both sides, from git's hunks of its raw blobs."""
    return _section(difference, *_as_shown(hunks, old, new))


def replaced(difference: Difference, old: MaskedText, new: MaskedText) -> Patch:
    """The patch of an addition, a deletion, or both in turn as git shows a change of type."""
    deletion, addition = difference.apart()
    parts = []
    # The lines of a binary file or a lock file that goes away would tell a reviewer nothing.
    if difference.old and not is_text(old.raw):
        parts.append(_section(deletion, None))
    elif difference.old:
        lines = b"" if is_lock_file(deletion.path) else old.raw
        parts.append(compared(deletion, old, new, _whole(b"-", lines)))
    if difference.new:
        parts.append(compared(addition, old, new, _whole(b"+", new.raw)))
    data, hidden = b"".join(part.data for part in parts), sum(part.hidden for part in parts)
    return Patch(data, parts[-1].added, parts[0].removed, hidden)


def _as_shown(hunks: bytes, old: MaskedText, new: MaskedText) -> tuple[bytes, int]:
    """Fill hunks with the lines as they are shown, and count the changed ones that hide something.

    Only a whole file tells how to mask a line. A line that is emptied, as a notebook's outputs are,
    is left out, and splits its hunk.
    """
    texts = {b"-": old, b"+": new}
    if all(text.raw == text.masked and not has_unreadable_bytes(text.raw) for text in (old, new)):
        return hunks, 0
    masked = {sign: text.masked.split(b"\n") for sign, text in texts.items()}
    shown = {sign: decode(text.masked).encode().split(b"\n") for sign, text in texts.items()}
    at, hidden = dict.fromkeys(texts, 0), 0
    pieces: list[tuple[dict[bytes, int], list[bytes]]] = []
    for row in hunks.split(b"\n")[:-1]:
        sign, rows = row[:1], [row]
        if sign == b"@":
            at, rows = {s: max(int(n) - 1, 0) for s, n in re.findall(rb"([-+])(\d+)", row)}, []
        elif sign != b"\\":
            hidden += sign != b" " and masked[sign][at[sign]] != row[1:]
            lines = {side: shown[side][at[side]] for side in texts if sign in (side, b" ")}
            rows = [side + line for side, line in lines.items() if line or not row[1:]]
            if len(rows) == 2 and len({masked[side][at[side]] for side in texts}) == 1:
                rows = [b" " + lines[b"+"]]
            at = at | {side: at[side] + 1 for side in lines}
        if rows:
            pieces[-1][1].extend(rows)
        else:
            pieces.append((at, []))
    return b"".join(_hunk(before, rows) for before, rows in pieces), hidden


def _hunk(before: dict[bytes, int], rows: list[bytes]) -> bytes:
    """These rows under a header, given how many lines precede them. Nothing if none is changed."""
    signs, spans = [row[:1] for row in rows], []
    for side in (b"-", b"+"):
        length = signs.count(side) + signs.count(b" ")
        spans.append(
            b"%b%d" % (side, before[side] + bool(length)) + b",%d" % length * (length != 1)
        )
    is_changed = b"-" in signs or b"+" in signs
    return b"\n".join([b"@@ %b @@" % b" ".join(spans), *rows, b""]) if is_changed else b""


def _whole(sign: bytes, data: bytes) -> bytes:
    if not data:
        return b""
    body = data.removesuffix(b"\n")
    length = body.count(b"\n") + 1
    span = b"1" if length == 1 else b"1,%d" % length
    header = (b"@@ -0,0 +%b @@\n" if sign == b"+" else b"@@ -%b +0,0 @@\n") % span
    ending = b"\n" if data.endswith(b"\n") else b"\n\\ No newline at end of file\n"
    return header + sign + body.replace(b"\n", b"\n" + sign) + ending


def _section(difference: Difference, hunks: bytes | None, hidden: int = 0) -> Patch:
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
    data = "\n".join([*lines, body]).encode()
    return Patch(data, body.count("\n+"), body.count("\n-"), hidden)


def _name(prefix: str, version: Version | None) -> str:
    return spelled(prefix + version.path) if version else "/dev/null"
