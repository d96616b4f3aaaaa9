"""Checking everything that a review will need: at no cost, and on request with a tiny review."""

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
from review_wave.hosts.base import Batch, Budget, Task
from review_wave.plan.cards import installed_card, installed_roles
from review_wave.processes import interruptible
from review_wave.report.wording import paid_for
from review_wave.text import count
from review_wave.wave.answers import output_schema, parse_answer
from review_wave.wave.tasks import run_tasks
from review_wave.workflow.access import Access

# Only a look can tell the model this.
_HIDDEN = "738_291"
_TASK = """\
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
    batch = _try(access, host, is_paid=False)
    added = "".join(f"; the host adds {path}" for path in batch.outcomes[0].instruction_sources)
    if late := batch.observed_late:
        added += f"; seen only in a review: {', '.join(late)}"
    controls = "read-only, no approvals, no shell, MCP servers, hooks or sub-agents"
    return f"{paid_for(access.host(host).offer().payer)}; {controls}{added}"


def _live(access: Access, host: str, may_pay: Callable[[str], bool]) -> str:
    paid = paid_for(access.host(host).offer().payer)
    if not may_pay(f"This sends one tiny review of made-up code to {host.title()}, {paid}."):
        raise Stopped("not-approved", "Nothing was sent.", "To approve it, add --yes.")
    (outcome,) = (batch := _try(access, host, is_paid=True)).outcomes
    if _HIDDEN not in batch.answer().assessment.rationale:
        message = f"{outcome.task.model} answered, but did not report what `look` would have shown."
        raise Stopped("tool-failed", message, "Reviews would miss context. Try another model.")
    used = count(outcome.usage.total, "token")
    return f"{outcome.task.model} looked, and answered in the schema; {used}"


def _try(access: Access, host: str, is_paid: bool) -> Batch:
    """Open a review of a made-up repository. Unless it is paid for, nothing is sent."""
    model, effort, _ = access.chooser(host).choose("sol", "low")
    bound = digest.sha256(_TASK.encode())
    task = Task(
        name="doctor",
        context=_TASK,
        schema=output_schema(bound, bound),
        read=lambda raw: parse_answer(raw, bound, bound),
        model=model.slug,
        effort=effort,
        look=Budget(calls=2, bytes=8_000),
    )
    cleared: Collection[str] = ()
    with suppress(ReviewWaveError):
        cleared = cleared_secrets(Repository.discover(Path.cwd()).common_dir)
    with tempfile.TemporaryDirectory(prefix="review-wave-") as name, interruptible() as stop:
        (folder := Path(name)).joinpath("limits.py").write_text(f"LIMIT = {_HIDDEN}\n")
        (git := Git(folder)).run("init", "--template=")
        git.run("add", "--force", "limits.py")
        trees = Trees(folder / ".git", folder / ".git/objects", *[git.line("write-tree")] * 2)
        running = partial(run_tasks, access.host(host), [task], trees, cleared=cleared)
        batch = running(timeout=300, interruption=stop, ready=lambda: is_paid)
    if stop.signal:
        raise KeyboardInterrupt
    if batch.failure:
        raise batch.failure
    return batch
