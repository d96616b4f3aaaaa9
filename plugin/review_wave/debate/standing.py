"""Where a debate stands, decided from its record and the plan's present digest alone."""

import re
from typing import Literal

from review_wave.records.debate import Debate, Round

Standing = Literal["open", "approved", "void", "stalled", "out-of-rounds", "out-of-retries"]


def standing(debate: Debate, digest: str | None) -> Standing:
    last = debate.rounds[-1] if debate.rounds else None
    if last and last.verdict == "APPROVED":
        return "approved" if last.plan_sha256 == digest else "void"
    if len(debate.rounds) > debate.granted_at and stall(debate.rounds):
        return "stalled"
    if len(debate.rounds) >= debate.max_rounds:
        return "out-of-rounds"
    return "open" if debate.retries else "out-of-retries"


def stall(rounds: tuple[Round, ...]) -> str | None:
    """Why the latest round shows that more of them would not help."""
    *earlier, last = rounds
    if any(other.plan_sha256 == last.plan_sha256 for other in earlier):
        return "Codex has twice asked for changes to the same plan"
    if last.findings and any(_gist(other) == _gist(last) for other in earlier):
        return "the same findings came back"
    return None


def tokens(rounds: tuple[Round, ...]) -> list[int]:
    """Each round's share of its session's running total."""
    totals: dict[str | None, int] = {}
    shares = []
    for held in rounds:
        before = totals.get(held.session, 0)
        shares.append(held.session_tokens - (before if before <= held.session_tokens else 0))
        totals[held.session] = held.session_tokens
    return shares


def _gist(held: Round) -> set[tuple[str, ...]]:
    return {tuple(re.findall(r"\w+", title.casefold())) for title in held.findings}
