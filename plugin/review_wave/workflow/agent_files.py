"""Where an agent reads a run and hands text back, with no model's words on a command line."""

import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from review_wave import files, limits
from review_wave.errors import BadInput
from review_wave.plan import context
from review_wave.result.integrity import verify
from review_wave.result.stored_run import StoredWave
from review_wave.text import inert
from review_wave.workflow.decisions import is_open

# Claude Code's Read returns at most 25,000 tokens, its line numbers included.
PAGE_BYTES = 24_000
PAGE_LINES = 1_000
# Claude Code shows 30,000 characters of a command's output, and a preview takes up to 10,000.
_SHORT_CHARACTERS = 16_000
NOTES = "notes.json"


class Pages(NamedTuple):
    """A frozen text in numbered files, each of which names the next."""

    first: Path
    total: int


class Unanswered(NamedTuple):
    """A reviewer from whom an answer is still wanted."""

    role: str
    has_agents_answer: bool
    context: Pages
    answer: Path


class WaveFiles(NamedTuple):
    number: int
    diff: Pages
    # The diff itself, if it is short enough to print.
    short_diff: str | None
    source: Pages
    unanswered: tuple[Unanswered, ...]


def lay_out(folder: Path) -> list[WaveFiles]:
    """Write a run's verified texts as pages, anew each time. No result rests on them."""
    return [_wave(folder, stored) for stored in verify(folder)[0].waves]


def inbox(folder: Path) -> Path:
    """Make the folder for an agent's files. Claude Code asks before any write beneath .git."""
    path = Path(tempfile.gettempdir()).resolve() / f"review-wave-inbox-{folder.name}"
    files.make_folder(path)
    status = path.lstat()
    if (status.st_mode & 0o170077, status.st_uid) != (stat.S_IFDIR, os.getuid()):
        raise BadInput("inbox-not-private", f"{path} is not a folder of yours alone.", "Remove it.")
    return path


def answer_path(folder: Path, wave: int, role: str) -> Path:
    return inbox(folder) / f"wave-{wave}-{role}.json"


def cut(data: bytes) -> Iterator[bytes]:
    """Cut text into pages at line ends, or between characters in a line longer than a page."""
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

    def read(path: str) -> str:
        data = files.read(files.beneath(folder / wave.folder, path), limits.SNAPSHOT)
        return data.decode(errors="backslashreplace")

    def paged(name: str, text: str) -> Pages:
        return _write_pages(folder / "pages" / str(wave.number) / name, text)

    # A subagent is given no schema to take these from.
    digests = context.digests(wave.source_sha256, wave.diff_sha256).decode()
    unanswered = tuple(
        Unanswered(
            role=reviewer.role,
            has_agents_answer=bool(stored.native.get(reviewer.role)),
            context=paged(f"contexts/{reviewer.role}", read(reviewer.context_path) + digests),
            answer=answer_path(folder, wave.number, reviewer.role),
        )
        for reviewer in wave.reviewers
        if is_open(stored, reviewer, "subagent")
    )
    diff = read(wave.diff_path)
    printable = inert(diff.replace("\r\n", "\n"))
    return WaveFiles(
        number=wave.number,
        diff=paged("diff", diff),
        short_diff=printable if len(printable) <= _SHORT_CHARACTERS else None,
        source=paged("source", read(wave.source_path)),
        unanswered=unanswered,
    )


def _write_pages(folder: Path, text: str) -> Pages:
    pages = list(cut(text.encode()))
    for number, page in enumerate(pages, 1):
        onward = f"Next: {number + 1}.txt in this folder." if number < len(pages) else "The end."
        note = f"\n[Page {number} of {len(pages)}. {onward}]\n"
        files.write(folder / f"{number}.txt", page, note.encode())
    return Pages(folder / "1.txt", len(pages))
