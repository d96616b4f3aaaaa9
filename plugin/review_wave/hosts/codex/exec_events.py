"""What the events of one `codex exec --json` amount to. No input or output happens here."""

import re
from typing import Any

from review_wave.errors import Stopped
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.frames import Frame

_SWITCHED_OFF = ("web_search", "collab_tool_call")
# `exec` reports a failure as a sentence, so it is recognised by its words.
_CAUSES = {
    "provider-unauthorized": r"status:? 40[13]\b",
    "provider-usage-limit": "usage limit|[Qq]uota exceeded",
    "provider-rate-limited": r"status:? 429\b|[Rr]ate limit",
    "provider-unreachable": "error sending request|Connection failed",
    "provider-stream-cut": "^stream disconnected",
}


class Transcript:
    def __init__(self) -> None:
        self.session: str | None = None
        self.has_started = False  # From here on, the provider may have been paid.
        self.tokens: int | None = None  # The whole session's, known once the turn completes.
        self._message = ""
        self._error = ""
        self._has_failed = False

    def add(self, event: Frame) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(session)}:
                self.session = session
            case {"type": "turn.started"}:
                self.has_started = True
            case {"type": "turn.completed"}:
                self.tokens = _total(event.get("usage"))
            case {"type": "turn.failed"}:
                self._has_failed = True
                if isinstance(error := event.get("error"), dict):
                    self._error = str(error.get("message", self._error))
            case {"type": "error"}:
                # Codex may reconnect, but what the broken attempt said is not its answer.
                self._message, self._error = "", str(event.get("message", ""))
            case {"type": "item.started" | "item.completed", "item": dict(item)}:
                self._add_item(item, is_whole=event["type"] == "item.completed")

    def answer(self, status: int | None, complaint: str) -> str:
        """The final message of a completed turn, which may be empty."""
        if status == 0 and self.tokens is not None and not self._has_failed:
            return self._message
        said = self._error or complaint
        for code, words in _CAUSES.items():
            if re.search(words, said):
                raise Fault(code, said)
        ending = f"was ended by signal {-status}" if status and status < 0 else f"exited {status}"
        raise Stopped("codex-failed", f"Codex {ending} without completing its turn. {said}".strip())

    def _add_item(self, item: Frame, is_whole: bool) -> None:
        match item:
            case {"type": "agent_message", "text": str(text)} if is_whole:
                self._message = "" if item.get("phase") == "commentary" else text
            case {"type": "error", "message": str(said)} if said.startswith("model rerouted"):
                raise Fault("model-rerouted", said)
            case {"type": kind} if kind in _SWITCHED_OFF:
                raise Fault("control-not-applied", kind)
            case {"type": "command_execution"} if not is_whole:
                self._message = ""  # It went on working, so that was not its last word.


def _total(usage: Any) -> int:
    counts = usage if isinstance(usage, dict) else {}
    parts = (counts.get(name) for name in ("input_tokens", "output_tokens"))
    return sum(part for part in parts if type(part) is int)
