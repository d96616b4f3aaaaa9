"""Checking, at no cost, everything that a review will need."""

import json
import platform
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from review_wave import __version__, digest
from review_wave.config import user_config
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.git.process import Git
from review_wave.hosts.codex import events
from review_wave.hosts.codex.binary import find_codex
from review_wave.hosts.codex.catalogue import ask, installed_version, listed_models
from review_wave.hosts.codex.host import Host
from review_wave.hosts.codex.session import Session
from review_wave.hosts.codex.turns import Turn
from review_wave.plan.capacity import model_for
from review_wave.plan.cards import installed_card, installed_roles
from review_wave.processes import Interruption
from review_wave.resources import resource

_REPORT = "Update review-wave, or report this line to its maintainers."


def examine(chosen: str | None) -> Iterator[tuple[str, bool, str]]:
    """Each check's name, whether it passed, and what was seen."""
    yield "review-wave", True, f"{__version__} on Python {platform.python_version()}"
    yield "digests", True, digest.backend()
    yield _check("resources", _resources)
    yield _check("git", lambda: Git(Path("/")).run("--version").decode().strip())
    yield (found := _check("codex", lambda: _version(chosen)))
    if found[1]:
        codex = find_codex(chosen)
        yield _check("models", lambda: ", ".join(_models(codex)))
        yield _check("login and controls", lambda: _controls(codex))
        yield _check("notifications", lambda: _notifications(codex))


def _check(name: str, look: Callable[[], str]) -> tuple[str, bool, str]:
    try:
        return name, True, look()
    except ReviewWaveError as error:
        return name, False, f"[{error.code}] {error}"


def _resources() -> str:
    cards = [installed_card(role) for role in installed_roles()]
    schemas = list(resource("shared", "schemas").glob("*.json"))
    return f"{len(cards)} role cards, {len(schemas)} schemas"


def _version(chosen: str | None) -> str:
    codex = find_codex(chosen)
    return f"{installed_version(codex)} at {codex}"


def _models(codex: str) -> list[str]:
    user, listed = user_config(), listed_models(codex)
    return [model_for(family, user, listed).slug for family in ("sol", "luna")]


def _controls(codex: str) -> str:
    turn = Turn("doctor", _models(codex)[0], "low", None, b"", needs_preload=False)
    host = Host(codex, user_config().provider)
    session = Session(host, [turn], None, time.monotonic() + 60, Interruption())
    try:
        session.greet()
        session.open_threads()
    finally:
        session.close()
    added = "".join(f"; Codex adds {path}" for path in turn.instruction_sources)
    return f"read-only, no approvals, no shell, MCP servers, hooks or sub-agents{added}"


def _notifications(codex: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        ask(codex, "app-server", "generate-json-schema", "--experimental", "--out", folder)
        try:
            variants = json.loads(Path(folder, "ServerNotification.json").read_bytes())["oneOf"]
            methods = {variant["properties"]["method"]["enum"][0] for variant in variants}
        except (OSError, ValueError, LookupError, TypeError):
            message = "The protocol schema of this Codex cannot be read."
            raise Stopped("codex-unusable", message, _REPORT) from None
    if unknown := sorted(methods - events.TREATMENTS.keys()):
        raise Stopped(
            "app-server-event-rejected",
            f"This Codex adds {', '.join(unknown)}; a wave stops if one arrives.",
            _REPORT,
        )
    return f"all {len(methods)} are classified"
