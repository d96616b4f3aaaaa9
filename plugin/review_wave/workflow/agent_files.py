"""Where an agent reads a run and hands text back, with no model's words on a command line."""

import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from review_wave import files, limits
from review_wave.errors import BadInput
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredWave
from review_wave.workflow.decisions import is_open

# Claude Code's Read returns at most 25,000 tokens, its line numbers included.
PAGE_BYTES = 24_000
PAGE_LINES = 1_000
NOTES = "notes.json"


class Reading(NamedTuple):
    """A frozen text in pages, each of which names the next."""

    first_page: Path
    pages: int


class OpenSeat(NamedTuple):
    role: str
    model: str | None
    has_stand_in: bool
    context: Reading
    answer: Path


class WaveFiles(NamedTuple):
    number: int
    diff: Reading
    source: Reading
    seats: tuple[OpenSeat, ...]


def lay_out(folder: Path) -> list[WaveFiles]:
    """Pages are copies of verified bytes, written anew each time. No result rests on them."""
    return [_wave(folder, stored) for stored in verify(folder)[0].waves]


def inbox(folder: Path) -> Path:
    """Not in the run's folder, since Claude Code asks before every write beneath .git."""
    path = Path(tempfile.gettempdir()).resolve() / f"review-wave-inbox-{folder.name}"
    files.make_folder(path)
    status = path.lstat()
    if (status.st_mode & 0o170077, status.st_uid) != (stat.S_IFDIR, os.getuid()):
        raise BadInput("inbox-not-private", f"{path} is not a folder of yours alone.", "Remove it.")
    return path


def answer_path(folder: Path, wave: int, role: str) -> Path:
    return inbox(folder) / f"wave-{wave}-{role}.json"


def cut(data: bytes) -> Iterator[bytes]:
    """At line ends, and between two characters in a line that is longer than a page."""
    start = 0
    while start < len(data):
        page = data[start : start + PAGE_BYTES]
        *lines, rest = page.split(b"\n", PAGE_LINES)
        if lines and (len(lines) == PAGE_LINES or start + len(page) < len(data)):
            page = page[: len(page) - len(rest)]
        else:
            page = page.decode(errors="ignore").encode()
        yield page
        start += len(page)


def _wave(folder: Path, stored: StoredWave) -> WaveFiles:
    wave = stored.wave

    def paged(name: str, path: str) -> Reading:
        data = files.read(files.beneath(folder / wave.folder, path), limits.SNAPSHOT)
        return _write_pages(folder / "pages" / str(wave.number) / name, data)

    seats = tuple(
        OpenSeat(
            seat.role,
            seat.model,
            bool(stored.native.get(seat.role)),
            paged(f"contexts/{seat.role}", seat.context_path),
            answer_path(folder, wave.number, seat.role),
        )
        for seat in wave.seats
        if is_open(stored, seat, "subagent")
    )
    diff, source = paged("diff", wave.diff_path), paged("source", wave.source_path)
    return WaveFiles(wave.number, diff, source, seats)


def _write_pages(folder: Path, data: bytes) -> Reading:
    pages = list(cut(data.decode(errors="backslashreplace").encode()))
    for number, page in enumerate(pages, 1):
        onward = f"Next: {number + 1}.txt in this folder." if number < len(pages) else "The end."
        note = f"\n[Page {number} of {len(pages)}. {onward}]\n"
        files.write(folder / f"{number}.txt", page, note.encode())
    return Reading(folder / "1.txt", len(pages))
