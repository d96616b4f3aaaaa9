"""Checking everything that a review will need: at no cost, and on request with a tiny review."""

import os
import platform
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from review_wave import __version__, digest, hosts
from review_wave.config import cleared_secrets
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.files import resource
from review_wave.git.objects import Trees
from review_wave.git.process import Git
from review_wave.git.repository import Repository
from review_wave.hosts.base import Budget, Task
from review_wave.plan.cards import installed_card, installed_roles
from review_wave.processes import Interruption, interruptible
from review_wave.report.wording import paid_for
from review_wave.text import count
from review_wave.wave.answers import output_schema, parse_answer
from review_wave.wave.tasks import run_tasks
from review_wave.workflow.access import Access

_LIVE_TASK = """\
Review this one-line change to app.py:
+from limits import LIMIT
First read limits.py with `look`. Then answer with one raw JSON object: the digests that the \
schema allows, no findings, rating 1, and the value of LIMIT, copied exactly, as the rationale.
"""


def examine(
    chosen: str | None, may_pay: Callable[[str], bool] | None = None
) -> Iterator[tuple[str, bool | None, str]]:
    """Give each check's name, whether it passed, and what was seen. None: it failed, unneeded.

    With `may_pay`, each host that works is tried in earnest if that agrees to the terms.
    """
    system = f"{platform.system()} {platform.machine()}"
    yield "review-wave", True, f"{__version__} on Python {platform.python_version()}, {system}"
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
        if may_pay:
            checks.append((f"{host} live review", partial(_live, access, host, may_pay)))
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
    batch = run_tasks(
        access.host(host),
        [task],
        None,
        timeout=60,
        interruption=Interruption(),
        cleared=_cleared(),
        ready=lambda: False,
    )
    if batch.failure:
        raise batch.failure
    added = "".join(f"; the host adds {path}" for path in batch.outcomes[0].instruction_sources)
    if late := batch.observed_late:
        added += f"; seen only in a review: {', '.join(late)}"
    controls = "read-only, no approvals, no shell, MCP servers, hooks or sub-agents"
    return f"login: {batch.login}; {controls}{added}"


def _cleared() -> Collection[str]:
    with suppress(ReviewWaveError):
        return cleared_secrets(Repository.discover(Path.cwd()).common_dir)
    return ()


def _live(access: Access, host: str, may_pay: Callable[[str], bool]) -> str:
    """Ask for a reviewer's answer that only a look at a made-up repository can give."""
    model, effort, _ = (chooser := access.chooser(host)).choose("sol", "low")
    terms = f"This sends one tiny review of made-up code to {model.slug} through {host.title()}"
    if not may_pay(f"{terms}, {paid_for(chooser.offer.payer)}."):
        raise Stopped("not-approved", "Nothing was sent.", "To approve it, add --yes.")
    number, bound = os.urandom(4).hex(), digest.sha256(_LIVE_TASK.encode())
    task = Task(
        name="doctor",
        context=_LIVE_TASK,
        schema=output_schema(bound, bound),
        read=lambda raw: parse_answer(raw, bound, bound),
        model=model.slug,
        effort=effort,
        look=Budget(calls=2, bytes=8_000),
    )
    with tempfile.TemporaryDirectory(prefix="review-wave-") as folder, interruptible() as stop:
        trees = _made_up(Path(folder), f"LIMIT = 0x{number}\n")
        batch = run_tasks(
            access.host(host), [task], trees, timeout=300, interruption=stop, cleared=_cleared()
        )
    if stop.signal:
        raise KeyboardInterrupt
    if number not in batch.answer().assessment.rationale.lower():
        message = f"{model.slug} answered, but did not report what `look` would have shown it."
        raise Stopped("tool-failed", message, "Reviews would miss context. Try another model.")
    used = count(batch.outcomes[0].usage.total, "token")
    return f"{model.slug} at {effort} effort looked, and answered in the schema; {used}"


def _made_up(folder: Path, code: str) -> Trees:
    (folder / "limits.py").write_text(code)
    (git := Git(folder)).run("init", "--template=")
    git.run("add", "--force", "limits.py")
    tree = git.line("write-tree")
    return Trees(folder / ".git", folder / ".git/objects", tree, tree)
