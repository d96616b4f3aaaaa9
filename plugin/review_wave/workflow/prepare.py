"""Everything that is free: freezing a change and planning its waves."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from review_wave import records, store
from review_wave.change import Change, ChangedFile, Rules
from review_wave.change.read import read_change
from review_wave.change.redactor import inherit_key
from review_wave.config import cleared_secrets, config_files, project_config
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.files import read_prose
from review_wave.git.branches import current_branch
from review_wave.git.freeze import Frozen, freeze
from review_wave.git.objects import Reader
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from review_wave.github.fetch import fetch_pull_request
from review_wave.history.reuse import Sources, owes_sweep, plan_review
from review_wave.plan.context import INTENT_BYTES, guideline_paths, write_brief
from review_wave.plan.draft import draft_waves, require_affordable
from review_wave.plan.roster import roster_for
from review_wave.plan.writing import write_wave
from review_wave.records.fields import Tier
from review_wave.records.run import FileVersion, PullRequest, Run, Subject
from review_wave.secrets import masked
from review_wave.workflow.access import Access
from review_wave.workflow.earlier_runs import (
    branch_of,
    carried_waves,
    edits_since,
    of_repository,
    read_runs,
)
from review_wave.workflow.frozen_code import lookups
from review_wave.workflow.gates import require_gates


class Request(NamedTuple):
    """The options of `prepare`, under their own names."""

    target: Target
    pull_request: str | None = None
    paths: Sequence[str] = ()
    roles: Sequence[str] = ()
    focus: str = ""
    plan: Path | None = None
    quick: bool = False
    thorough: bool = False
    whole_files: bool = False
    full: bool = False
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    ceiling: int | None = None
    gates: bool = False
    require_independent: bool = False
    allow_skipped: bool = False
    no_check: bool = False
    # The same request, as the words of a command.
    arguments: Sequence[str] = ()
    check: bool = False
    prove: bool = False
    fail_on: Tier | None = None


def plan_run(request: Request, repository: Repository, folder: Path, access: Access) -> Run:
    """Freeze the change into a run's folder, and write the plans of its waves there."""
    approved_plan = read_prose(request.plan, INTENT_BYTES)[1] if request.plan else ""
    if request.plan and not approved_plan.strip():
        raise BadInput("plan-empty", f"--plan: {request.plan} is empty.", "Write the plan first.")
    # A host takes a while to list its models, so it does that while the change is read.
    selection = (asking := ThreadPoolExecutor(1)).submit(access.select)
    asking.shutdown(wait=False)
    frozen, pull_request, description = _freeze(request, repository, folder)
    inherit_key(frozen.trees.objects, folder.parent)
    project = project_config(frozen.trees)
    if request.gates:
        require_gates(project.gates)
    cleared = cleared_secrets(repository.common_dir).union(project.allow_secrets)
    rules = Rules(request.include, request.exclude, project.skip, cleared)
    change = read_change(frozen, rules)

    paths = [file.path for file in change.files]
    with Reader(frozen.trees.git) as reader:
        guidelines = reader.followed(frozen.trees.old, guideline_paths(paths))
        base = reader.files(frozen.trees.old, [role.card for role in project.cards.values()])
    brief = write_brief(guidelines, request.focus, approved_plan, description, cleared)
    choosers, without_default = selection.result()
    roster = roster_for(
        request.roles, request.quick, project, base, paths, choosers, request.thorough
    )

    basis = (
        brief.digest,
        request.whole_files,
        access.user.provider,
        frozen.paths,
        *rules[:3],
        sorted(cleared),
    )
    shown = frozen._replace(paths=tuple(masked(path, cleared) for path in frozen.paths))
    run = describe(folder, repository, shown, change).replace(
        pull_request=pull_request,
        secrets=(*change.secrets, *brief.secrets),
        cleared_secrets=tuple(sorted(cleared)),
        basis=sha256(records.dump(basis)),
        starts_over=request.full,
        fail_on=request.fail_on or project.fail_on,
        gates={name: masked(command, cleared) for name, command in project.gates.items()},
        gate_timeout=project.gate_timeout,
        gates_requested=request.gates,
        require_independent=request.require_independent,
        allow_skipped=request.allow_skipped,
        without_default=without_default,
        prove=request.prove,
        wants_check=not request.no_check
        and any((request.check, request.prove, project.check, access.user.check, choosers[1:])),
        is_narrowed=bool(frozen.paths) or (request.target.is_narrow and not pull_request),
        arguments=tuple(masked(word, cleared) for word in request.arguments),
        offered={chooser.host: chooser.offer.served for chooser in choosers},
        payers={chooser.host: chooser.offer.payer for chooser in choosers},
        loaded=(
            *config_files(frozen.trees),
            *(masked(p, cleared) for p in (*brief.guidelines, *base)),
        ),
        checked_out=current_branch(repository),
    )
    branch, runs = branch_of(run), folder.parent
    earlier = read_runs(runs, repository, [branch])
    sources = Sources(
        code=lookups(folder, run, runs),
        edits_since=lambda base: edits_since(base, run, frozen, rules),
        waves_of=lambda base: carried_waves(runs / base.id),
        draft=lambda changed, recap: draft_waves(
            changed, roster, brief, recap, request.whole_files
        ),
    )
    earlier = of_repository(runs, earlier, repository)
    run, drafts = plan_review(run, branch, change.files, earlier, sources)
    if owes_sweep(run, branch, earlier):
        drafts = [each._replace(routing=each.routing._replace(sweep_after=0)) for each in drafts]
    require_affordable(drafts, request.ceiling or project.ceiling)
    waves = tuple(
        write_wave(folder, number, draft, repository.root, frozen.trees, run.cleared_secrets)
        for number, draft in enumerate(drafts, 1)
    )
    sent = {path: size for draft in drafts for path, size in draft.files.items()}
    versions = tuple(file.replace(size=sent.get(file.path, file.size)) for file in run.files)
    return run.replace(waves=waves, files=versions)


def _freeze(
    request: Request, repository: Repository, folder: Path
) -> tuple[Frozen, PullRequest | None, str]:
    """The frozen change, the pull request that it is, and what its author says of it."""
    objects = folder / store.OBJECTS
    if request.pull_request is None:
        frozen = freeze(repository, request.target, request.paths, objects)
        return frozen, None, frozen.messages

    pull, body = fetch_pull_request(repository, request.pull_request, objects)
    frozen = freeze(
        repository, Target("range", pull.base_sha, pull.head_sha), request.paths, objects
    )
    label = f"pull request {pull.repository}#{pull.number} at {pull.head_sha[:8]}"
    return (
        frozen._replace(label=label, unpushed=()),
        pull,
        f"{pull.title}\n\n{body}\n\n{frozen.messages}",
    )


def describe(folder: Path, repository: Repository, frozen: Frozen, change: Change) -> Run:
    return Run(
        format_version=1,
        id=folder.name,
        created_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        repository=str(repository.root),
        git_dir=str(repository.common_dir),
        target=Subject(
            kind=frozen.kind,
            label=frozen.label,
            base_commit=frozen.base_commit,
            head_commit=frozen.head_commit,
            branch=frozen.branch,
            old_tree=frozen.trees.old,
            new_tree=frozen.trees.new,
            paths=frozen.paths,
        ),
        files=tuple(map(_version, change.files)),
        waves=(),
        skipped=change.skipped,
        unreviewed=change.unreviewed,
        hidden={file.path: file.hidden for file in change.files if file.hidden},
        unreadable=tuple(file.path for file in change.files if file.unreadable_bytes),
    )


def _version(file: ChangedFile) -> FileVersion:
    old = f"{file.old_mode} {file.old_blob}" if file.old_blob else ""
    new = f"{file.new_mode} {file.new_blob}" if file.new_blob else ""
    return FileVersion(path=file.path, old=old, new=new, size=file.size, renamed_from=file.old_path)
