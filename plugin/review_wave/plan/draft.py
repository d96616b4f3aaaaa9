"""Laying a change out as waves, in memory: their files, their reviewers and each one's context."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from review_wave import hosts, limits
from review_wave.change import ChangedFile
from review_wave.change.excerpt import Excerpt, excerpts
from review_wave.change.kinds import kind_of
from review_wave.change.snapshot import write_snapshot
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.git.repository import PROJECT_FILE
from review_wave.hosts.base import Model
from review_wave.plan import capacity, context
from review_wave.plan.capacity import group
from review_wave.plan.cards import RoleCard
from review_wave.plan.context import Brief
from review_wave.plan.roster import Roster
from review_wave.plan.routing import Routing, route
from review_wave.records.fields import Effort
from review_wave.records.plan import SentLines
from review_wave.records.review import Finding
from review_wave.records.run import Omission
from review_wave.text import one_line, size

# The contract, the fixed notes and the titles of the blocks come to less than this.
_FRAMING_BYTES = 3_500
# With no model to ask, this is about what a subagent with a 200,000-token window can read.
_NATIVE_ROOM = 500_000


class Recap(NamedTuple):
    """What reviewers are told of earlier reviews."""

    # Open ones are each assigned to one reviewer. Fixed and rejected ones are only listed.
    findings: Sequence[Finding] = ()
    # For a second look: whom the whole change calls for, and its files that were not edited.
    routing: Routing | None = None
    unchanged: Sequence[str] = ()


class DraftReviewer(NamedTuple):
    card: RoleCard
    reason: str
    model: Model | None
    effort: Effort
    model_reason: str
    # It is kept in pieces, so that reviewers can share one copy of a snapshot.
    context: list[bytes]
    # None when it is sent every file whole.
    sent: SentLines | None

    @property
    def size(self) -> int:
        return sum(map(len, self.context))


class Draft(NamedTuple):
    # The paths that are sent, each with the bytes that it takes.
    files: Mapping[str, int]
    routing: Routing
    diff: bytes
    source: bytes
    look_bytes: int
    reviewers: tuple[DraftReviewer, ...]
    assigned: tuple[str, ...]
    host: str
    # How many bytes at the end of every context are the same: the task, the rules and the change.
    shared_bytes: int = 0

    @property
    def size(self) -> int:
        """The bytes of every context that may be paid for, sweeps included."""
        sizes = [each.size for each in self.reviewers if each.model]
        return sum(sizes + sizes[:1] * len(self.routing.sweeps))


def draft_waves(
    changed: Sequence[ChangedFile],
    roster: Roster,
    brief: Brief,
    recap: Recap,
    whole_files: bool = False,
) -> tuple[list[Draft], list[Omission]]:
    """Give the waves, and the files that no model has room for."""
    if not changed:
        return [], []
    shown = {} if whole_files else excerpts(changed)
    changed = [f._replace(size=shown[f.path].most) if shown else f for f in changed]
    room, brief = _room(changed, roster, brief, recap)
    reason = "too large for the model: {} to send, and there is room for {}"
    left = [
        Omission(path=f.path, reason=reason.format(size(f.size), size(room)))
        for f in changed
        if f.size > room
    ]
    groups = group([file for file in changed if file.size <= room], room)
    wave_of = {file.path: number for number, files in enumerate(groups) for file in files}
    paths, drafts = [file.path for file in changed], []
    for number, files in enumerate(groups):
        # A finding that cites no file of any wave goes to the first.
        findings = [f for f in recap.findings if wave_of.get(f.path or "", 0) == number]
        # A note on moved lines may stand only for code that the same reviewer is sent.
        is_split = len(files) < len(changed) and any(e.most > len(e.text) for e in shown.values())
        own = excerpts(files) if is_split else shown
        wave = _Wave(files, paths, own, brief, recap._replace(findings=findings))
        routing = route(files, roster.requested, roster.claims, recap.routing)
        drafts.append(wave.draft(roster, routing))
        # Each further host reads the same files in a wave of its own, in the leading role.
        closed = [finding for finding in findings if not finding.is_open]
        wave = wave._replace(recap=recap._replace(findings=closed))
        alone = routing._replace(roles=dict([next(iter(routing.roles.items()))]), sweeps=())
        drafts += [wave.draft(other, alone) for other in roster.others()]
    return drafts, left


def require_affordable(drafts: Sequence[Draft], ceiling: int) -> None:
    if (total := sum(draft.size for draft in drafts)) <= ceiling:
        return
    sizes = Counter({path: taken for draft in drafts for path, taken in draft.files.items()})
    largest = ", ".join(f"{one_line(path)} ({size(n)})" for path, n in sizes.most_common(3))
    raise BadInput(
        "over-ceiling",
        f"This review would send {size(total)} over all its reviewers; "
        f"the ceiling is {size(ceiling)}. Its largest files: {largest}.",
        "Narrow it with PATH arguments, --exclude or --quick, or raise it with "
        f"--ceiling {total // 1_000_000 + 1}MB or `ceiling` in {PROJECT_FILE}.",
    )


class _Wave(NamedTuple):
    files: Sequence[ChangedFile]
    all_paths: Sequence[str]
    # It is empty when whole files are sent.
    shown: Mapping[str, Excerpt]
    brief: Brief
    recap: Recap

    def draft(self, roster: Roster, routing: Routing) -> Draft:
        diff, source = b"".join(file.patch for file in self.files), write_snapshot(self.files)
        sizes = {file.path: file.size for file in self.files}
        roles = routing.roles | dict.fromkeys(roster.advisors, "an advisor")
        choices = {role: roster.choice(roster.card(role)) for role in roles}
        models = [choice and choice.model for choice in choices.values()]
        look_bytes = min(capacity.tool_bytes(model, sum(sizes.values())) for model in models)
        shared = [context.task(look_bytes), *self._told(), *self._change(diff, source)]
        # Only a model that is held to the answer's schema learns the digests from it.
        if not all(model and model.efforts for model in models):
            shared.append(context.digests(sha256(source), sha256(diff)))
        spans = {path: self.shown[path].spans for path in sizes if self.shown}
        reviewers: list[DraftReviewer] = []
        for role, why in roles.items():
            card, is_first = roster.card(role), not reviewers
            others = [roster.card(other) for other in routing.cards if is_first]
            own = [f for f in self.recap.findings if not f.is_open or _assignee(f, routing) == role]
            model, effort, reason = choices[role] or (None, card.header.effort, "")
            text = [*context.opening(card, others), *context.earlier_findings(own), *shared]
            sent = SentLines(files=spans) if spans else None
            reviewers.append(DraftReviewer(card, why, model, effort, reason, text, sent))
        lead = reviewers[0]  # Only a host can run a sweep, and only with room for what was found.
        if not lead.model or lead.size + context.SWEEP_BYTES > capacity.room(lead.model):
            routing = routing.unswept()
        return Draft(
            files=sizes,
            routing=routing,
            diff=diff,
            source=source,
            look_bytes=look_bytes,
            reviewers=tuple(reviewers),
            assigned=tuple(finding.id for finding in self.recap.findings if finding.is_open),
            host=roster.choosers[0].host if roster.choosers else hosts.DEFAULT,
            shared_bytes=sum(map(len, shared)),
        )

    def _told(self) -> list[bytes]:
        paths = {file.path for file in self.files}
        others = [path for path in self.all_paths if path not in paths]
        unreadable = [file.path for file in self.files if file.unreadable_bytes]
        return [
            *([context.SECOND_LOOK] if self.recap.routing else []),
            *context.names("The rest of the change:", self.recap.unchanged),
            *context.names("Also changed, and not yours to review:", others),
            *context.names(context.UNREADABLE, unreadable),
            *self.brief.for_paths(paths),
        ]

    def _change(self, diff: bytes, source: bytes) -> list[bytes]:
        if not self.shown:
            title = "The changed files as they are now, with line numbers:"
            return [*context.block("The diff:", diff), *context.block(title, source)]
        code_first = sorted(self.files, key=lambda file: kind_of(file.path) != "code")
        return context.block(context.EXCERPT, b"".join(self.shown[f.path].text for f in code_first))


def _assignee(finding: Finding, routing: Routing) -> str:
    """Who must say what became of an open finding: one who raised it, or else the first."""
    return min(routing.roles, key=lambda role: role not in finding.roles)


def _room(
    changed: Sequence[ChangedFile], roster: Roster, brief: Brief, recap: Recap
) -> tuple[int, Brief]:
    """Give the bytes of changed files that any wave can take, and the brief fitted to them."""
    every = route(changed, roster.requested, roster.claims, recap.routing)
    roles = [*every.roles, *roster.advisors]
    choices = [each.choice(roster.card(r)) for each in (roster, *roster.others()) for r in roles]
    models = [choice.model for choice in choices if choice]
    whole = min(limits.CONTEXT, min(map(capacity.room, models), default=_NATIVE_ROOM))
    if (asked := sum(map(len, brief.shared))) > whole - 2 * _FRAMING_BYTES:
        raise BadInput(
            "intent-too-long",
            f"--plan and --focus take {size(asked)} of the model's {size(whole)}, "
            "which leaves no room for the change.",
            "Shorten them, or use a model with a larger window.",
        )
    brief = brief.fitted(whole)
    told = [*brief.shared, *context.earlier_findings(recap.findings)]
    unreadable = [file.path for file in changed if file.unreadable_bytes]
    lists = ([file.path for file in changed], recap.unchanged, unreadable, [*brief.guidelines])
    told += [json.dumps(list(paths)).encode()[: context.NAMES_BYTES] for paths in lists]
    rules = [len(text) for text in brief.guidelines.values() if len(text) <= brief.inline_bytes]
    framing = _FRAMING_BYTES + sum(map(len, told)) + min(brief.inline_bytes, sum(rules))
    framing += sum(200 + len(one_line(path).encode()) for path in brief.guidelines)
    framing += sum(len(roster.card(role).data) for role in (*roles, *every.cards))
    framing += context.SWEEP_BYTES * bool(every.sure_sweeps)
    return max(0, whole - framing), brief
