"""Laying a change out as waves, in memory: their files, their roles and each one's context."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from review_wave import limits
from review_wave.change import ChangedFile, write_snapshot
from review_wave.hosts.base import Model
from review_wave.plan import capacity, context
from review_wave.plan.brief import INLINE_BYTES, Brief
from review_wave.plan.cards import Card
from review_wave.plan.grouping import group
from review_wave.plan.roster import Roster
from review_wave.plan.routing import Routing, route
from review_wave.records.fields import Effort
from review_wave.records.review import Finding
from review_wave.records.run import Omission
from review_wave.text import size

# An installed card, the contract and the lists of other files come to less than this.
_FRAMING_BYTES = 5_000 + 3 * context.NAMES_BYTES
# With no model to ask: about what a subagent with a 200,000-token window can read.
_NATIVE_ROOM = 500_000


class Recap(NamedTuple):
    """What reviewers are told of earlier reviews."""

    # Open ones are each assigned to one reviewer. Fixed and rejected ones are only listed.
    findings: Sequence[Finding] = ()
    # For a second look: the roles that the whole change calls for, each with its reason,
    roles: Mapping[str, str] | None = None
    # and the files of the whole change that these edits leave as they were.
    unchanged: Sequence[str] = ()


class DraftSeat(NamedTuple):
    card: Card
    reason: str
    model: Model | None
    effort: Effort
    context: list[bytes]

    @property
    def size(self) -> int:
        return sum(map(len, self.context))


class Draft(NamedTuple):
    paths: tuple[str, ...]
    routing: Routing
    diff: context.Part
    source: context.Part
    seats: tuple[DraftSeat, ...]
    assigned: tuple[str, ...]


def draft_waves(
    changed: Sequence[ChangedFile], roster: Roster, brief: Brief, recap: Recap
) -> tuple[list[Draft], list[Omission]]:
    """The waves, and the files that no model has room for."""
    if not changed:
        return [], []
    room = _room(changed, roster, brief, recap)
    fitting = [file for file in changed if file.size <= room]
    reason = "too large for the model: {} as diff and source, and there is room for {}"
    left = [
        Omission(path=f.path, reason=reason.format(size(f.size), size(room)))
        for f in changed
        if f.size > room
    ]
    groups = group(fitting, room)
    wave_of = {file.path: number for number, files in enumerate(groups) for file in files}
    found: list[list[Finding]] = [[] for _ in groups]
    for finding in recap.findings:
        # One that cites no file of any wave goes to the first.
        if groups:
            found[wave_of.get(finding.path or "", 0)].append(finding)

    drafts = []
    for number, files in enumerate(groups):
        paths = tuple(file.path for file in files)
        others = [file.path for file in changed if wave_of.get(file.path) != number]
        told = [
            *brief.for_paths(paths),
            *context.names("Also changed, and not yours to review:", others),
            *(context.second_look(recap.unchanged) if recap.roles else ()),
        ]
        diff = context.part(b"".join(file.patch for file in files))
        source = context.part(write_snapshot(files))
        routing = route(files, roster.requested, roster.claims)
        if recap.roles:
            routing = routing._replace(roles=dict(recap.roles), left_out=())
        seats = []
        for role, why in (routing.roles | dict.fromkeys(roster.advisors, "an advisor")).items():
            own = [f for f in found[number] if not f.is_open or _assignee(f, routing) == role]
            card = roster.card(role)
            text = context.compose(card, [*told, *context.earlier_findings(own)], diff, source)
            seats.append(DraftSeat(card, why, roster.model(card), roster.effort(card), text))
        ids = tuple(finding.id for finding in found[number] if finding.is_open)
        drafts.append(Draft(paths, routing, diff, source, tuple(seats), ids))
    return drafts, left


def _assignee(finding: Finding, routing: Routing) -> str:
    """The reviewer who must say what became of an open finding: if possible, one who raised it."""
    return min(routing.roles, key=lambda role: role not in finding.roles)


def _room(changed: Sequence[ChangedFile], roster: Roster, brief: Brief, recap: Recap) -> int:
    """The bytes of diff and source that any wave of this change can take."""
    whole = route(changed, roster.requested, roster.claims)
    roles = [
        *(recap.roles or ()),
        *whole.roles,
        *(() if roster.requested.chosen else whole.left_out),
    ]
    models = filter(None, (roster.model(roster.card(role)) for role in roles))
    told = [*brief.shared, *context.earlier_findings(recap.findings)]
    framing = _FRAMING_BYTES + sum(map(len, told)) + (INLINE_BYTES if brief.guidelines else 0)
    framing += max((len(card.data) for card in roster.project_cards.values()), default=0)
    return max(
        0, min(limits.CONTEXT, min(map(capacity.room, models), default=_NATIVE_ROOM)) - framing
    )
