"""What must hold for a plan to be sent: it is current and clean, and does not keep failing."""

import os
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from glob import iglob
from pathlib import Path

from review_wave import files, hosts, limits, records, store
from review_wave.errors import BadInput, Stopped
from review_wave.git.objects import Trees
from review_wave.hosts.base import Host, in_family
from review_wave.plan.cards import RoleCard, installed_card, project_card
from review_wave.plan.reading import FrozenPlan
from review_wave.records.evidence import Evidence
from review_wave.records.plan import Node
from review_wave.records.settings import UserConfig
from review_wave.secrets import screen

_AGAIN = "Prepare the review again."
# Limits reset and outages end, so a failure counts for this long.
_MEMORY_SECONDS = 24 * 60 * 60


def admit(frozen: FrozenPlan, user: UserConfig | None) -> None:
    """Check a plan's cards, trees and secrets. Raises unless it may be sent.

    Give `user` for a plan made by hand, whose models must then be those that its cards call for.
    """
    plan = frozen.plan
    frozen.require_current()
    if not os.path.isabs(plan.cwd) or not os.path.isdir(plan.cwd):
        raise BadInput("plan-invalid", f"cwd {plan.cwd!r} is not an absolute, existing folder.")
    trees = _existing_trees(frozen)
    for node in plan.nodes:
        if path := node.project_card:
            data = trees.read("old", [path]).get(path) if trees else None
            _require_canonical(node, project_card(node.role_id, path, data), user)
        else:
            _require_canonical(node, installed_card(node.role_id), user)
    texts = {plan.source_path: frozen.source, plan.diff_path: frozen.diff}
    texts |= {context.node.context_path: context.framing for context in frozen.contexts}
    for name, text in texts.items():
        if secrets := screen(text, plan.cleared_secrets or ()).secrets:
            rule, line, fingerprint = secrets[0]
            place = f"{name}, line {line}," if name in (plan.source_path, plan.diff_path) else name
            raise BadInput(
                "context-holds-secret",
                f"{place} holds a secret ({rule}, fingerprint {fingerprint}).",
                "Remove it, or clear it if it is a false alarm, and freeze the plan again.",
            )


def require_listed(frozen: FrozenPlan, user: UserConfig, host: Host) -> None:
    listed = [model.slug for model in host.offer().models]
    for node in frozen.plan.nodes:
        if node.model not in (
            *listed,
            *(user.tables[t].model for t in host.tables if t in user.tables),
        ):
            message = f"The installed {frozen.host.title()} does not list {node.model!r}."
            raise Stopped("model-not-listed", message, _AGAIN)


def _existing_trees(frozen: FrozenPlan) -> Trees | None:
    if (scope := frozen.plan.tools) is None:
        return None
    are_there = os.path.isdir(scope.git_dir) and os.path.isdir(frozen.folder / scope.objects)
    if are_there and (trees := frozen.trees) and trees.exist():
        return trees
    raise Stopped("frozen-objects-gone", "Git no longer has the frozen trees.", _AGAIN)


def _require_canonical(node: Node, card: RoleCard, user: UserConfig | None) -> None:
    role, family = node.role_id, card.header.family
    if card.is_advisor:
        message = f"{role} is an advisor, and advisors run only in the plugin."
        raise BadInput("role-is-advisor", message, "Let the plugin's own agent play it.")
    if node.role_card_sha256 != card.sha256:
        message = f"The plan's card for {role} is not the installed one."
        raise BadInput("input-drift", message, _AGAIN)
    if user is None:
        return
    chosen = (choice := user.choice(hosts.HOSTS[hosts.DEFAULT].tables, family)).model
    if not (node.model == chosen if chosen else in_family(node.model, family)):
        wanted = chosen or f"a {family.title()} model"
        raise BadInput("model-not-canonical", f"{role} needs {wanted}, not {node.model!r}.", _AGAIN)
    if node.reasoning_effort != (effort := choice.effort or card.header.effort):
        raise BadInput("model-not-canonical", f"{role} needs reasoning_effort {effort}.", _AGAIN)


def earlier_failures(folder: Path) -> dict[str, list[Evidence]]:
    """The recent failed attempts in a run and the runs beside it, by the digest of their input.

    A wave that was planned by hand has only its own folder.
    """
    since, paths = time.time() - _MEMORY_SECONDS, list(folder.rglob(store.EVIDENCE))
    oldest = store.stamp(since)
    for run in store.all_folders(folder.parent) if (folder / store.RUN).exists() else ():
        if run.name > oldest and run != folder:
            paths += (run / name for name in iglob(f"waves/*/*/{store.EVIDENCE}", root_dir=run))
    found: dict[str, list[Evidence]] = {}
    for path in paths:
        with suppress(BadInput, OSError):
            if b'"failure_code"' in (data := files.read(path, limits.METADATA)):
                evidence = records.load(Evidence, data, str(path))
                # A file's own time changes when it is copied, so it is the last resort.
                began_at_ms = evidence.began_at_ms or path.stat().st_mtime * 1000
                if evidence.status == "failed" and began_at_ms > since * 1000:
                    found.setdefault(evidence.review_input_sha256, []).append(evidence)
    return found


def require_may_retry(failures: Iterable[Evidence], cause: str | None) -> None:
    """Refuse to pay again for a repeated failure. Free and interrupted ones do not count."""
    paid = Counter(
        failure.failure_code
        for failure in failures
        if failure.turn_dispatch and failure.turn_dispatch.attempted
        if failure.failure_code not in ("interrupted", "provider-unknown-model")
    )
    for code, times in paid.most_common(1):
        message = f"This change has failed {times} times within a day, each with {code}."
        if times > 2:
            step = "Change it, choose another --host, or wait a day."
            raise Stopped("recurrence-stop", message, step)
        if times == 2 and not (cause or "").strip():
            step = "Find the cause, and state it with --cause TEXT to try once more."
            raise Stopped("recurrence-needs-cause", message, step)
