"""Checking, at no cost, everything that a review will need."""

import platform
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from review_wave import __version__, digest, hosts
from review_wave.config import cleared_secrets
from review_wave.errors import ReviewWaveError
from review_wave.git.process import Git
from review_wave.git.repository import Repository
from review_wave.hosts.base import Task
from review_wave.plan.capacity import model_for
from review_wave.plan.cards import installed_card, installed_roles
from review_wave.processes import Interruption
from review_wave.resources import resource
from review_wave.wave.tasks import run_tasks
from review_wave.workflow.access import Access


def examine(chosen: str | None) -> Iterator[tuple[str, bool, str]]:
    """Give each check's name, whether it passed, and what was seen."""
    yield "review-wave", True, f"{__version__} on Python {platform.python_version()}"
    yield "digests", True, digest.backend()
    yield _check("resources", _resources)
    yield _check("git", lambda: Git(Path("/")).run("--version").decode().strip())
    for name, look in hosts.connect("codex", chosen).examine():
        yield (checked := _check(name, look))
        if not checked[1]:
            return
    yield _check("models", lambda: ", ".join(_models(Access(chosen))))
    yield _check("login and controls", lambda: _controls(Access(chosen)))


def _check(name: str, look: Callable[[], str]) -> tuple[str, bool, str]:
    try:
        return name, True, look()
    except ReviewWaveError as error:
        return name, False, f"[{error.code}] {error}"


def _resources() -> str:
    cards = [installed_card(role) for role in installed_roles()]
    schemas = list(resource("shared", "schemas").glob("*.json"))
    return f"{len(cards)} role cards, {len(schemas)} schemas"


def _models(access: Access) -> list[str]:
    return [model_for(family, access.user, access.models()).slug for family in ("sol", "luna")]


def _controls(access: Access) -> str:
    task = Task(name="doctor", context="", schema={}, model=_models(access)[0], effort="low")
    cleared: Collection[str] = ()
    with suppress(ReviewWaveError):
        cleared = cleared_secrets(Repository.discover(Path.cwd()).common_dir)
    batch = run_tasks(
        access.host,
        [task],
        None,
        timeout=60,
        interruption=Interruption(),
        cleared=cleared,
        ready=lambda: False,
    )
    if batch.failure:
        raise batch.failure
    added = "".join(f"; the host adds {path}" for path in batch.outcomes[0].instruction_sources)
    return f"read-only, no approvals, no shell, MCP servers, hooks or sub-agents{added}"
