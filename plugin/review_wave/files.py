"""Reading files within a limit and a folder, writing them whole, locking and finding them."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from review_wave.errors import BadInput
from review_wave.secrets import sensitive_name
from review_wave.text import one_line

_PACKAGE = Path(__file__).parent
# setup.py copies them into the package when it builds a wheel.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1]


def read(path: Path, limit: int) -> bytes:
    try:
        # Without O_NONBLOCK, opening a named pipe would wait for a writer.
        with open(path, "rb", opener=lambda p, flags: os.open(p, flags | os.O_NONBLOCK)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise BadInput("file-unreadable", f"{path} is not a regular file.")
            if status.st_size > limit:
                raise BadInput(
                    "file-too-large",
                    f"{path} has {status.st_size:,} bytes; the limit is {limit:,}.",
                )
            return file.read(status.st_size)
    except OSError as error:
        raise BadInput("file-unreadable", f"Cannot read {path}: {error.strerror}.") from None


def real(path: Path) -> Path:
    """Like `Path.resolve`, which before Python 3.13 raises RuntimeError on a loop of symlinks."""
    return Path(os.path.realpath(path))


def beneath(folder: Path, relative: str) -> Path:
    """Where a path from a record leads, provided that no `..` or symlink takes it outside."""
    with suppress(ValueError):  # A NUL or a lone surrogate, which no file name holds.
        path = os.path.realpath(folder / relative)
        inside = os.path.join(os.path.realpath(folder), "")
        if path.startswith(inside) and not os.path.isabs(relative):
            return Path(path)
    raise BadInput("path-escape", f"{relative!r} is not a relative path beneath {folder}.")


def make_folder(folder: Path) -> None:
    """Create a folder and its missing parents, all owner-only."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write(path: Path, *chunks: bytes) -> None:
    """Replace a file atomically with an owner-only one."""
    make_folder(path.parent)
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "xb", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
            file.writelines(chunks)
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


@contextmanager
def locked(path: Path, busy: Exception | None = None) -> Iterator[None]:
    """Hold a lock file. If it is taken, raise `busy`, or wait for it if there is none."""
    make_folder(path.parent)
    with open(path, "ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError as error:
            raise busy or error from None
        yield


def user_folder(variable: str, usual: str) -> Path:
    """Give our folder under an XDG base directory, whose usual place is `usual` in the home."""
    folder = os.environ.get(variable, "")
    return (Path(folder) if os.path.isabs(folder) else Path.home() / usual) / "review-wave"


def resource(*parts: str) -> Path:
    """The file or folder that is at `parts` below the root of a checkout."""
    return _ROOT.joinpath(*parts)


def read_prose(path: Path, limit: int) -> tuple[bytes, str]:
    """The file as it is, and its text with plain line ends. It is not yet masked."""
    if why := sensitive_name(str(path)) or sensitive_name(os.path.realpath(path)):
        raise BadInput("file-sensitive", f"{path} is never sent: its name marks it as a {why}.")
    data = read(path, limit)
    return data, decode_prose(data, str(path))


def decode_prose(data: bytes, name: str) -> str:
    """Read UTF-8, with or without a BOM, into text with plain line ends. Refuse anything else."""
    try:
        text = data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise _not_text(name, data, error.start) from None
    if "\0" in text:
        raise _not_text(name, data, data.index(0))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _not_text(name: str, data: bytes, offset: int) -> BadInput:
    line = data.count(b"\n", 0, offset) + 1
    message = f"{one_line(name)} is not UTF-8 text (line {line})."
    return BadInput("file-not-text", message, "Save it as UTF-8.")
