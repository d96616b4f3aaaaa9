"""The plan and its sidecars: where they are, and reading them with their secrets masked."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from review_wave import files
from review_wave.change.skips import SIDECAR_ENDINGS
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.prose import read_prose
from review_wave.secrets import Secret, screen

PLAN_BYTES = 512 * 1024
SIDECAR_BYTES = 128 * 1024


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
    screened = screen(text.encode(), cleared)
    return Document(path, sha256(data), screened.data.decode(errors="replace"), screened.secrets)
