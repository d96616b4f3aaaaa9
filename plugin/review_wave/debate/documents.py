"""The files that go into a prompt: read once, digested, and screened for secrets."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from review_wave import files
from review_wave.config import cleared_secrets
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.git.repository import Repository
from review_wave.prose import read_prose
from review_wave.secrets import Screened, Secret, screen

# A plan and three sidecars fit in one turn of Codex.
PLAN_BYTES = 512 * 1024
SIDECAR_BYTES = 128 * 1024


class Document(NamedTuple):
    path: Path
    sha256: str  # of the file as it is, before any masking
    text: str
    masked: tuple[Secret, ...]


def read_plan(path: Path, folder: Path) -> Document:
    plan = _read(path, PLAN_BYTES, folder)
    if not plan.text.strip():
        raise BadInput("plan-empty", f"{path} is empty.", "Write the plan first.")
    return plan


def read_sidecar(path: Path | None, folder: Path) -> Document | None:
    """None when there is no such file, or nothing in it."""
    if path is None or not path.exists() or path.is_char_device():
        return None
    sidecar = _read(path, SIDECAR_BYTES, folder)
    return sidecar if sidecar.text.strip() else None


def current_digest(plan: Path) -> str | None:
    try:
        return sha256(files.read(plan, PLAN_BYTES))
    except BadInput:
        return None


def _read(path: Path, limit: int, folder: Path) -> Document:
    data, text = read_prose(path, limit)
    screened = _screened(text.encode(), folder)
    return Document(path, sha256(data), screened.data.decode(errors="replace"), screened.secrets)


def _screened(data: bytes, folder: Path) -> Screened:
    screened = screen(data)
    return screen(data, _cleared(folder)) if screened.secrets else screened


@cache
def _cleared(folder: Path) -> frozenset[str]:

    try:
        repository = Repository.discover(folder)
    except BadInput:
        return frozenset()
    return cleared_secrets(repository.common_dir)
