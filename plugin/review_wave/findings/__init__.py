"""The ledger, which decides whether each finding is open. Nothing in this package does any I/O.

A finding is one or more places, and is open while any of them is. Each place has its own events:
claims, reviewers' answers, checks, runs of a script and decisions. Events are only added, and only
`state` draws a conclusion from them. The first of its rules that applies wins:

1. The user rejected or accepted it: closed, while the code around it is unchanged and nobody rates
   it graver.
2. Its script fails on these trees: open.
3. A reviewer of later trees found it fixed: closed, until its line comes back or it is found again.
   If its line never left, the fix lies elsewhere, and lasts until a file is put back as it was.
4. A model or the agent rejected it on these very trees: closed, unless there is an `objection`.
5. Otherwise it is open. So a model's rejection is owed again after any edit, since the guard that
   it rests on may be anywhere.

`filing` puts claims at their places, `following` finds a place in later trees, and `showing` turns
places into the findings of a result.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from review_wave.records.fields import OPEN, TIERS, Disposition, Tier, reaches
from review_wave.records.ledger import Code, Event


class State(NamedTuple):
    disposition: Disposition
    # The event that closed it, which says who did and why.
    closer: Event | None = None

    @property
    def is_open(self) -> bool:
        return self.disposition in OPEN


def state(events: Sequence[Event], code: Code) -> State:
    """Say whether a place with these events, oldest first, is open in this code."""
    if not any(event.is_open for event in events):  # A reviewer listed it, already closed.
        first = events[0]
        return State("rejected" if first.says == "rejected" else "verified-fixed", first)
    for word in [event for event in events if event.author.kind == "user"][-1:]:
        seen = word.code.around, *((word.decision and word.decision.around) or ())
        if word.says == "rejected" and code.around in seen and reaches(word.tier, gravest(events)):
            return State("rejected", word)
    if any(e.proof and e.is_open and e.proof.tree == code.new_tree for e in events):
        return State("open")
    for event in reversed(events):
        if event.says == "verified-fixed" and _stays_fixed(event, events, code):
            return State("verified-fixed", event)
    for event in reversed(events):
        is_by_model = event.says == "rejected" and event.author.kind != "user"
        if is_by_model and event.code.trees == code.trees and not objection(event, events):
            return State("rejected", event)
    here = {event.says for event in events if event.claim and event.code.trees == code.trees}
    is_pending = "fixed-pending-verification" in here and "open" not in here
    return State("fixed-pending-verification" if is_pending else "open")


def objection(rejection: Event, events: Sequence[Event]) -> str | None:
    """Say why a rejection by a model or the agent does not count, even on its own trees."""
    tier, later = gravest(events), _after(rejection, events)
    rulings = [e for e in events if e.decision and (e.is_open or e.author.kind == "user")]
    found = [e for e in events if e.is_open and e.code.trees == rejection.code.trees]
    objections = {
        "it gives no reason": not rejection.reason.strip(),
        "the line that it cites is not in the new code": rejection.check
        and not rejection.cites_new_tree,
        f"only the user can reject a {tier} finding": reaches(tier, "critical"),
        "the finding was confirmed": rulings and rulings[-1].is_open,
        "the finding is the user's own": any(e.claim and e.author.kind == "user" for e in events),
        "a script reproduced it": any(event.proof and event.is_open for event in events),
        # Otherwise one could ask again and again, until some model agrees.
        "a checker upheld it on the same code": any(
            e.check and (e in later or rejection.author.kind != "agent") for e in found
        ),
        "a reviewer raised it on the same code, and that claim was not judged": any(
            e.claim and (e in later or e.claim.id not in rejection.judged) for e in found
        ),
    }
    return next((text for text, applies in objections.items() if applies), None)


def gravest(events: Iterable[Event]) -> Tier:
    return min((e.tier for e in events if e.claim and e.tier), key=TIERS.index, default="nit")


def _stays_fixed(fix: Event, events: Sequence[Event], code: Code) -> bool:
    """A fix counts unless faulty code is back, or the defect was found on its trees or later."""
    later = _after(fix, events) if fix.code.trees != code.trees else ()
    found = [e for e in events if e.says == "open" or (e.is_open and e.run >= fix.run)]
    is_found = any(e.code.new_tree == fix.code.new_tree for e in found) or any(
        e.code.trees == code.trees or e in later for e in found
    )
    return {*code.lines, *code.files} <= {*fix.code.lines, *fix.code.files} and not is_found


def _after(event: Event, events: Sequence[Event]) -> Sequence[Event]:
    return events[events.index(event) + 1 :]
