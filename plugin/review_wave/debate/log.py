"""A debate's log: Codex's events and our own records, one JSON object to a line."""

import json
import os
import re
import uuid
from pathlib import Path
from typing import Any

from review_wave import files
from review_wave.errors import BadInput
from review_wave.hosts.codex.frames import Frame, encode
from review_wave.secrets import masked


def log_folder() -> Path:
    return Path.home() / ".closedloop-ai" / "plan-with-codex"


def new_log_id() -> str:
    return str(uuid.uuid4())


def log_path(log_id: str) -> Path:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}", log_id):
        raise BadInput(
            "log-id-invalid",
            "--log-id takes up to 128 letters, digits, dots, dashes and underscores.",
            "Pass the LOG_ID of an earlier round, or leave it out.",
        )
    return log_folder() / f"{log_id}.jsonl"


class Log:
    def __init__(self, log_id: str) -> None:
        self.path = log_path(log_id)

    def note(self, kind: str, **fields: Any) -> None:
        self._append(encode({"type": f"review_wave.{kind}", **fields}))

    def add(self, event: Frame) -> None:
        """Each string is masked as the text that it stands for, so the line stays JSON."""
        self._append(re.sub(rb'"(?>(?:[^"\\]++|\\.)*)"', _masked_string, encode(event)))

    def _append(self, line: bytes) -> None:
        """Append one whole line, so that neither a crash nor a second writer can tear it."""
        files.make_folder(self.path.parent)
        with open(self.path, "ab", opener=_private) as file:
            file.write(line)


def _masked_string(literal: re.Match[bytes]) -> bytes:
    return json.dumps(masked(json.loads(literal[0])), ensure_ascii=False).encode()


def _private(path: str, flags: int) -> int:
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    os.fchmod(descriptor, 0o600)  # Another program may have begun this log.
    return descriptor
