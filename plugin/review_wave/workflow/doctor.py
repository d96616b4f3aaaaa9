"""Checking, at no cost, everything that a review will need."""

import platform
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from review_wave import __version__, digest, hosts
from review_wave.config import cleared_secrets
from review_wave.errors import ReviewWaveError
from review_wave.files import resource
from review_wave.git.process import Git
from review_wave.git.repository import Repository
from review_wave.hosts.base import Task
from review_wave.plan.cards import installed_card, installed_roles
from review_wave.processes import Interruption
from review_wave.wave.tasks import run_tasks
from review_wave.workflow.access import Access


def examine(chosen: str | None) -> Iterator[tuple[str, bool | None, str]]:
    """Give each check's name, whether it passed, and what was seen. None: it failed, unneeded."""
    yield "review-wave", True, f"{__version__} on Python {platform.python_version()}"
    yield "digests", True, digest.backend()
    yield _check("resources", _resources)
    yield _check("git", lambda: Git(Path("/")).run("--version").decode().strip())
    try:
        access = Access(chosen)
    except ReviewWaveError as error:
        yield "configuration", False, f"[{error.code}] {error}"
        return
    needed = access.names
    with suppress(ReviewWaveError):
        needed = tuple(chooser.host for chooser in access.select().choosers) or needed
    for host in dict.fromkeys((*needed, *hosts.HOSTS)):
        checks: list[tuple[str, Callable[[], str]]] = [
            *access.host(host).examine(),
            (f"{host} models", partial(_models, access, host)),
            (f"{host} login and controls", partial(_controls, access, host)),
        ]
        for check in checks:
            name, passed, seen = _check(*check)
            yield name, passed or (False if host in needed else None), seen
            if not passed:
                break


def _check(name: str, look: Callable[[], str]) -> tuple[str, bool, str]:
    try:
        return name, True, look()
    except ReviewWaveError as error:
        return name, False, f"[{error.code}] {error}"


def _resources() -> str:
    cards = [installed_card(role) for role in installed_roles()]
    schemas = list(resource("shared", "schemas").glob("*.json"))
    return f"{len(cards)} role cards, {len(schemas)} schemas"


def _models(access: Access, host: str) -> str:
    choices = [access.chooser(host).choose(family, "low") for family in ("sol", "luna")]
    return ", ".join(dict.fromkeys(f"{each.model.slug} ({each.reason})" for each in choices))


def _controls(access: Access, host: str) -> str:
    model, effort, _ = access.chooser(host).choose("sol", "low")
    task = Task(name="doctor", context="", schema={}, model=model.slug, effort=effort)
    cleared: Collection[str] = ()
    with suppress(ReviewWaveError):
        cleared = cleared_secrets(Repository.discover(Path.cwd()).common_dir)
    batch = run_tasks(
        access.host(host),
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
    if late := batch.observed_late:
        added += f"; seen only in a review: {', '.join(late)}"
    controls = "read-only, no approvals, no shell, MCP servers, hooks or sub-agents"
    return f"login: {batch.login}; {controls}{added}"
