"""Laying a change out as waves, in memory: their files, their reviewers and each one's context."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from review_wave import hosts, limits
from review_wave.change import ChangedFile, Rules
from review_wave.change.excerpt import Excerpt, excerpts
from review_wave.change.kinds import kind_of
from review_wave.change.snapshot import write_snapshot
from review_wave.change.uses import Uses, find_uses
from review_wave.config import PROJECT_FILE
from review_wave.digest import sha256
from review_wave.errors import BadInput
from review_wave.git.objects import Trees
from review_wave.hosts.base import Model
from review_wave.plan import capacity, context
from review_wave.plan.capacity import group
from review_wave.plan.cards import RoleCard
from review_wave.plan.context import Brief
from review_wave.plan.roster import Roster
from review_wave.plan.routing import Routing, in_waves, route
from review_wave.records.fields import Effort
from review_wave.records.plan import SentLines
from review_wave.records.review import Finding
from review_wave.records.run import Omission
from review_wave.text import one_line, size

USES_BYTES = 2_000
# Each wave's uses take a search of the whole tree, so only the first few waves get them.
USES_WAVES = 4
# The contract, the fixed notes and the titles of the blocks come to less than this.
_FRAMING_BYTES = 3_000
# With no model to ask, this is about what a subagent with a 200,000-token window can read.
_NATIVE_ROOM = 500_000


class Recap(NamedTuple):
    """What reviewers are told of earlier reviews."""

    # Open ones are each assigned to one reviewer. Fixed and rejected ones are only listed.
    findings: Sequence[Finding] = ()
    # For a second look: the roles that the whole change calls for, each with its reason,
    roles: Mapping[str, str] | None = None
    # and the files of the whole change that these edits leave as they were.
    unchanged: Sequence[str] = ()


class DraftReviewer(NamedTuple):
    card: RoleCard
    reason: str
    model: Model | None
    effort: Effort
    model_reason: str
    # It is kept in pieces, so that reviewers can share one copy of a snapshot.
    context: list[bytes]
    # The paths that it is sent, each with the bytes that it takes.
    files: Mapping[str, int]
    # None when it is sent every file whole.
    sent: SentLines | None

    @property
    def size(self) -> int:
        return sum(map(len, self.context))


class Draft(NamedTuple):
    paths: tuple[str, ...]
    routing: Routing
    diff: bytes
    source: bytes
    look_bytes: int
    reviewers: tuple[DraftReviewer, ...]
    assigned: tuple[str, ...]
    host: str


def draft_waves(
    changed: Sequence[ChangedFile],
    roster: Roster,
    brief: Brief,
    recap: Recap,
    trees: Trees,
    rules: Rules,
    whole_files: bool = False,
) -> tuple[list[Draft], list[Omission]]:
    """The waves, and the files that no model has room for. `trees` are the whole change's."""
    if not changed:
        return [], []
    shown = {} if whole_files else excerpts(changed, trees.git)
    changed = [f._replace(size=len(shown[f.path].text)) if shown else f for f in changed]
    room, brief = _room(changed, roster, brief, recap)
    reason = "too large for the model: {} to send, and there is room for {}"
    left = [
        Omission(path=f.path, reason=reason.format(size(f.size), size(room)))
        for f in changed
        if f.size > room
    ]
    groups = group([file for file in changed if file.size <= room], room)
    wave_of = {file.path: number for number, files in enumerate(groups) for file in files}
    paths = [file.path for file in changed]
    drafts = []
    for number, files in enumerate(groups):
        # A finding that cites no file of any wave goes to the first.
        findings = [f for f in recap.findings if wave_of.get(f.path or "", 0) == number]
        own = {file.path: shown[file.path] for file in files if shown}
        uses = (
            find_uses(own, trees, rules, {*paths, *recap.unchanged}) if number < USES_WAVES else []
        )
        routed = route(files, roster.requested, roster.claims, recap.roles)
        advisors = roster.advisors
        spare = room - sum(file.size for file in files)
        wave = _Wave(files, paths, own, uses, spare, brief, recap, rules)
        for part, routing in in_waves(files, routed):
            wave = wave._replace(files=part, recap=recap._replace(findings=findings))
            drafts.append(wave.draft(roster._replace(advisors=advisors), routing))
            # The first wave of these files takes the advisors and the open findings.
            advisors, findings = (), [finding for finding in findings if not finding.is_open]
        # Each further host reads the same files in a wave of its own, in the leading role.
        wave = wave._replace(files=files, recap=recap._replace(findings=findings))
        alone = routed._replace(roles=dict([next(iter(routed.roles.items()))]))
        drafts += [wave.draft(other, alone) for other in roster.others()]
    return drafts, left


def require_affordable(drafts: Sequence[Draft], ceiling: int) -> None:
    paid = [reviewer for draft in drafts for reviewer in draft.reviewers if reviewer.model]
    if (total := sum(reviewer.size for reviewer in paid)) <= ceiling:
        return
    sizes: Counter[str] = Counter()
    for reviewer in paid:
        sizes.update(reviewer.files)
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
    uses: Sequence[Uses]
    # The bytes that the files leave free, which is all that the uses may take.
    spare: int
    brief: Brief
    recap: Recap
    rules: Rules

    def draft(self, roster: Roster, routing: Routing) -> Draft:
        diff, source = b"".join(file.patch for file in self.files), write_snapshot(self.files)
        digests = sha256(source), sha256(diff)
        roles = routing.roles | dict.fromkeys(roster.advisors, "an advisor")
        choices = {role: roster.choice(roster.card(role)) for role in roles}
        budgets = [capacity.tool_bytes(choice.model) for choice in choices.values() if choice]
        look_bytes = min(budgets, default=capacity.TOOL_BYTES)
        fields = {
            role: routing.fields.get(role, self.files) if self.shown else self.files
            for role in roles
        }
        reviewers = []
        for role, why in roles.items():
            card, sizes = roster.card(role), {file.path: file.size for file in fields[role]}
            findings = [
                finding
                for finding in self.recap.findings
                if not finding.is_open or _assignee(finding, routing) == role
            ]
            text = [
                *context.task(card, *digests, look_bytes),
                *([context.ALONE] if list(routing.roles) == [role] == ["sw-engineer"] else []),
                *self._told(fields[role]),
                *context.earlier_findings(findings),
                *(self._excerpt(fields[role]) if self.shown else _whole(diff, source)),
            ]
            spans = {path: self.shown[path].spans for path in sizes if self.shown}
            sent = SentLines(files=spans) if spans else None
            model, effort, reason = choices[role] or (None, card.header.effort, "")
            reviewer = DraftReviewer(
                card=card,
                reason=why,
                model=model,
                effort=effort,
                model_reason=reason,
                context=text,
                files=sizes,
                sent=sent,
            )
            reviewers.append(reviewer)
        return Draft(
            paths=tuple(file.path for file in self.files),
            routing=routing,
            diff=diff,
            source=source,
            look_bytes=look_bytes,
            reviewers=tuple(reviewers),
            assigned=tuple(finding.id for finding in self.recap.findings if finding.is_open),
            host=roster.choosers[0].host if roster.choosers else hosts.DEFAULT,
        )

    def _told(self, files: Sequence[ChangedFile]) -> list[bytes]:
        paths = {file.path for file in files}
        others = [path for path in self.all_paths if path not in paths]
        unreadable = [file.path for file in files if file.unreadable_bytes]
        return [
            *([context.SECOND_LOOK] if self.recap.roles else []),
            *context.names("The rest of the change:", self.recap.unchanged),
            *context.names("Also changed, and not yours to review:", others),
            *context.names(context.UNREADABLE, unreadable),
            *self.brief.for_paths(paths),
        ]

    def _excerpt(self, files: Sequence[ChangedFile]) -> list[bytes]:
        code_first = sorted(files, key=lambda file: kind_of(file.path) != "code")
        text = b"".join(self.shown[file.path].text for file in code_first)
        paths, listed = {file.path for file in files}, ""
        most = min(
            USES_BYTES, self.spare, 300 + 100 * sum(file.added + file.removed for file in files)
        )
        for use in self.uses:
            if use.path in paths and len((listed + use.text).encode()) <= most:
                listed += use.text
        uses = context.screened_block(context.USES, listed, self.rules.cleared)
        return [*context.block(context.EXCERPT, text), *uses]


def _whole(diff: bytes, source: bytes) -> list[bytes]:
    title = "The changed files as they are now, with line numbers:"
    return [*context.block("The diff:", diff), *context.block(title, source)]


def _assignee(finding: Finding, routing: Routing) -> str:
    """Who must say what became of an open finding: one who raised it and is sent its file."""
    for role in routing.roles:
        field = routing.fields.get(role)
        if role in finding.roles and (not field or any(f.path == finding.path for f in field)):
            return role
    return next(iter(routing.roles))


def _room(
    changed: Sequence[ChangedFile], roster: Roster, brief: Brief, recap: Recap
) -> tuple[int, Brief]:
    """Give the bytes of changed files that any wave can take, and the brief fitted to them."""
    every = route(changed, roster.requested._replace(thorough=True), roster.claims)
    roles = [*(recap.roles or ()), *every.roles]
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
    framing += max(len(roster.card(role).data) for role in roles)
    return max(0, whole - framing), brief
