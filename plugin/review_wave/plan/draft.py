"""Laying a change out as waves, in memory: their files, their roles and each one's context."""

from collections.abc import Sequence
from typing import NamedTuple

from review_wave import limits
from review_wave.change import ChangedFile, write_snapshot
from review_wave.codex.catalogue import Model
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


class History(NamedTuple):
    """What a second look tells its reviewers."""

    carried: Sequence[str] = ()
    findings: Sequence[Finding] = ()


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
    changed: Sequence[ChangedFile], roster: Roster, brief: Brief, history: History
) -> tuple[list[Draft], list[Omission]]:
    """The waves, and the files that no model has room for."""
    if not changed:
        return [], []
    room = _room(changed, roster, brief, history)
    fitting = [file for file in changed if file.size <= room]
    reason = "too large for the model: {} as diff and source, and there is room for {}"
    left = [
        Omission(path=f.path, reason=reason.format(size(f.size), size(room)))
        for f in changed
        if f.size > room
    ]
    groups = group(fitting, room)
    wave_of = {file.path: number for number, files in enumerate(groups) for file in files}
    carried = set(history.carried)
    found: list[list[Finding]] = [[] for _ in groups]
    for finding in history.findings:
        # One that cites no file of any wave goes to the first.
        if groups and finding.path not in carried:
            found[wave_of.get(finding.path or "", 0)].append(finding)

    drafts = []
    for number, files in enumerate(groups):
        paths = tuple(file.path for file in files)
        others = [file.path for file in changed if wave_of.get(file.path) != number]
        assigned = [finding for finding in found[number] if finding.is_open]
        rejected = [finding for finding in found[number] if finding.disposition == "rejected"]
        told = [
            *brief.for_paths(paths),
            *context.names("Also changed, and not yours to review:", others),
            *context.names(
                "Reviewed earlier and unchanged since. Check with your tools what these edits "
                "do to them:",
                history.carried,
            ),
            *context.earlier_findings(assigned, rejected),
        ]
        diff = context.part(b"".join(file.patch for file in files))
        source = context.part(write_snapshot(files))
        routing = route(files, roster.requested, roster.claims)
        seats = []
        for role, why in (routing.roles | dict.fromkeys(roster.advisors, "an advisor")).items():
            card = roster.card(role)
            text = context.compose(card, told, diff, source)
            seats.append(DraftSeat(card, why, roster.model(card), roster.effort(card), text))
        ids = tuple(finding.id for finding in assigned)
        drafts.append(Draft(paths, routing, diff, source, tuple(seats), ids))
    return drafts, left


def _room(changed: Sequence[ChangedFile], roster: Roster, brief: Brief, history: History) -> int:
    """The bytes of diff and source that any wave of this change can take."""
    whole = route(changed, roster.requested, roster.claims)
    roles = [*whole.roles, *(() if roster.requested.chosen else whole.left_out)]
    models = filter(None, (roster.model(roster.card(role)) for role in roles))
    told = [*brief.shared, *context.earlier_findings(history.findings, ())]
    framing = _FRAMING_BYTES + sum(map(len, told)) + (INLINE_BYTES if brief.guidelines else 0)
    framing += max((len(card.data) for card in roster.project_cards.values()), default=0)
    return max(
        0, min(limits.CONTEXT, min(map(capacity.room, models), default=_NATIVE_ROOM)) - framing
    )
