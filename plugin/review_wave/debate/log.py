"""A debate's log: what was sent, read and answered, one JSON object to a line."""

import json
import os
import re
import uuid
from functools import partial
from pathlib import Path
from typing import Any

from review_wave import files, records
from review_wave.errors import BadInput
from review_wave.hosts.base import Outcome
from review_wave.report.privacy import map_strings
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
    """One round's entries. Those of its turn have the shapes of `codex exec --json`."""

    def __init__(self, log_id: str) -> None:
        self.path = log_path(log_id)
        self._has_started = self._has_ended = False
        self._calls = 0

    def add(self, kind: str, **fields: Any) -> None:
        """Append one whole line, so that neither a crash nor a second writer can tear it."""
        entry = map_strings({"type": kind, **fields}, partial(masked, errors="replace"))
        line = json.dumps(entry, ensure_ascii=False)
        files.make_folder(self.path.parent)
        with open(self.path, "ab", opener=_private) as file:
            file.write(f"{line}\n".encode())

    def follow(self, outcome: Outcome) -> None:
        """Add what is new of a turn, so that even a round that is killed shows what it read."""
        if outcome.was_sent and not self._has_started:
            self._has_started = True
            self.add("thread.started", thread_id=outcome.session)
            self.add("turn.started")
        for call in outcome.calls[self._calls :]:
            self._calls += 1
            self.add("item.completed", item={"type": "tool_call", **records.plain(call)})
        if outcome.status and not self._has_ended:
            self._has_ended = True
            if outcome.answer:
                self.add("item.completed", item={"type": "agent_message", "text": outcome.answer})
            ending = "completed" if outcome.status == "completed" else "failed"
            self.add(f"turn.{ending}", usage=records.plain(outcome.usage))


def _private(path: str, flags: int) -> int:
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    os.fchmod(descriptor, 0o600)  # Another program may have begun this log.
    return descriptor
