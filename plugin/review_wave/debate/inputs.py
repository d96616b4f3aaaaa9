"""What a round reads: the plan and its sidecars, masked, and the frozen code of the project."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from review_wave import files
from review_wave.change.skips import SIDECAR_ENDINGS
from review_wave.config import cleared_secrets
from review_wave.debate.log import log_folder
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.files import read_prose
from review_wave.git.folder import MAX_BYTES, MAX_ENTRIES, freeze_folder
from review_wave.git.freeze import freeze
from review_wave.git.objects import Trees
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from review_wave.secrets import Secret, masked, screen, with_stand_ins
from review_wave.text import one_line, size

PLAN_BYTES = 512 * 1024
SIDECAR_BYTES = 128 * 1024
_NAMED_GAPS = 10


class Document(NamedTuple):
    path: Path
    sha256: str  # This is the digest of the file as it is, before any masking.
    text: str
    masked: tuple[Secret, ...]


class Sidecars(NamedTuple):
    request: Path
    feedback: Path
    revisions: Path

    @classmethod
    def of(cls, plan: Path) -> "Sidecars":
        sidecars = cls(*(Path(f"{plan}{ending}") for ending in SIDECAR_ENDINGS))
        # Nobody names these files, so a checkout must not be able to point them elsewhere.
        for link in filter(Path.is_symlink, sidecars):
            raise BadInput("sidecar-link", f"{link} is a symbolic link.", "Remove it.")
        return sidecars


def read_plan(path: Path, cleared: Collection[str] = ()) -> Document:
    plan = _read(path, PLAN_BYTES, cleared)
    if not plan.text.strip():
        raise BadInput("plan-empty", f"{path} is empty.", "Write the plan first.")
    return plan


def read_sidecar(
    path: Path | None, cleared: Collection[str] = (), limit: int = SIDECAR_BYTES
) -> Document | None:
    """Read a sidecar, or give None if there is no such file or nothing in it."""
    if path is None or not path.exists() or path.is_char_device():
        return None
    sidecar = _read(path, limit, cleared)
    return sidecar if sidecar.text.strip() else None


def current_digest(plan: Path) -> str | None:
    try:
        return sha256(files.read(plan, PLAN_BYTES))
    except BadInput:
        return None


def _read(path: Path, limit: int, cleared: Collection[str]) -> Document:
    data, text = read_prose(path, limit)
    shown, secrets = screen(text.encode(), cleared)
    text = with_stand_ins(shown, cleared).decode(errors="replace")
    return Document(path, sha256(data), text, secrets)


class Project(NamedTuple):
    root: Path | None  # None when no code may be read.
    repository: Repository | None

    @classmethod
    def around(cls, folder: Path) -> "Project":
        """Find the work tree around a folder, or else take the folder, but never a whole home."""
        folder, home = files.real(folder), files.real(Path.home())
        if not folder.is_dir():
            step = "Run `review-wave debate start --restart` from the project's folder."
            raise BadInput("folder-missing", f"The project's folder, {folder}, is gone.", step)
        if home.is_relative_to(folder) or ".git" in folder.parts:
            return cls(None, None)
        try:
            repository = Repository.discover(folder)
        except BadInput as error:
            if error.code != "not-a-repository":
                raise
            return cls(folder, None)
        if home.is_relative_to(repository.root):
            return cls(folder, None)
        return cls(repository.root, repository._replace(prefix=""))

    @property
    def cleared(self) -> frozenset[str]:
        return cleared_secrets(self.repository.common_dir) if self.repository else frozenset()

    @contextmanager
    def frozen(self) -> Iterator[tuple[Trees, str]]:
        """Give the trees, and a sentence on what they lack or the empty string."""
        with _scratch() as scratch:
            if self.repository:
                frozen = freeze(self.repository, Target("uncommitted"), (), scratch)
                gaps = [item.path for item in frozen.left_out if item.cause in ("large", "other")]
                more = len(gaps) - _NAMED_GAPS
                names = ", ".join(gaps[:_NAMED_GAPS]) + f" and {more:,} more" * (more > 0)
                note = f"These cannot be read as they are on disk: {one_line(masked(names))}."
                yield frozen.trees, note if gaps else ""
            else:
                trees, is_whole = freeze_folder(self.root, scratch)
                most = f"{MAX_ENTRIES:,} files and {size(MAX_BYTES)}"
                note = f"Only part of this folder can be read: outside git, at most {most}."
                yield trees, "" if is_whole else note


@contextmanager
def _scratch() -> Iterator[Path]:
    """Lend a private folder. Whoever runs alone first removes those that killed rounds left."""
    files.make_folder(folder := log_folder() / "frozen")
    with ExitStack() as cleanup:
        cleanup.callback(os.close, lock := os.open(folder, os.O_RDONLY))
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for left in folder.iterdir():
                shutil.rmtree(left, ignore_errors=True)
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=folder)))
