"""Where a debate stands, decided from its record and the plan's present digest, and in words."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from review_wave.debate.documents import Sidecars, current_digest
from review_wave.debate.log import log_path
from review_wave.debate.project import Project
from review_wave.records.debate import Debate, Round
from review_wave.text import count, one_line

DebateStatus = Literal["open", "approved", "void", "stalled", "out-of-rounds", "out-of-retries"]

_MORE = "`review-wave debate start` allows more rounds."
_ROW = "{:>5}  {:12}  {:13}  {:>8}  {:>10}  {}"


def status_of(plan: Path, debate: Debate) -> DebateStatus:
    last = debate.rounds[-1] if debate.rounds else None
    if last and last.verdict == "APPROVED":
        return "approved" if last.plan_sha256 == current_digest(plan) else "void"
    if len(debate.rounds) > debate.granted_at and _stall(debate.rounds):
        return "stalled"
    if len(debate.rounds) >= debate.max_rounds:
        return "out-of-rounds"
    return "open" if debate.retries else "out-of-retries"


def summary(plan: Path, debate: Debate, status: DebateStatus) -> str:
    sidecars = Sidecars.of(plan)
    lines = [f"Plan: {plan}", *_table(debate), f"Status: {status}. {_reason(debate, status)}"]
    if status == "open" and not debate.rounds:
        root = Project.around(Path(debate.folder)).root
        lines.append(f"Codex is sent the plan and its sidecars, and may read {root or 'no code'}.")
    if debate.rounds and debate.rounds[-1].verdict != "APPROVED":
        lines += [f"Open finding: {title}" for title in debate.rounds[-1].findings]
        lines += [f"Feedback: {sidecars.feedback}", f"Revisions go in: {sidecars.revisions}"]
    lines.append(f"Log: {log_path(debate.log_id)}")
    return "\n".join(map(one_line, lines))


def _table(debate: Debate) -> list[str]:
    if not debate.rounds:
        return []
    shares = list(_tokens(debate.rounds))
    rows = [
        (number, held.plan_sha256[:12], held.verdict, len(held.findings), f"{share:,}", held.model)
        for number, (held, share) in enumerate(zip(debate.rounds, shares, strict=True), 1)
    ]
    heading = ("Round", "Plan", "Verdict", "Findings", "Tokens", "Model")
    total = ("Total", "", "", "", f"{sum(shares):,}", "")
    return ["", *(_ROW.format(*row).rstrip() for row in (heading, *rows, total)), ""]


def _reason(debate: Debate, status: DebateStatus) -> str:
    match status:
        case "open":
            left = count(debate.max_rounds - len(debate.rounds), "paid round")
            step = "Revise the plan, then run" if debate.rounds else "Run"
            return f"Up to {left} left. {step} `review-wave debate round`."
        case "approved":
            return f"This holds while the plan's SHA-256 is {debate.rounds[-1].plan_sha256}."
        case "void":
            return "The plan changed after its approval. `review-wave debate start` begins anew."
        case "stalled":
            return f"Not approved: {_stall(debate.rounds)}. {_MORE}"
        case "out-of-rounds":
            return f"Not approved after {count(len(debate.rounds), 'round')}. {_MORE}"
        case "out-of-retries":
            return f"Not approved: too many calls ended without a verdict. {_MORE}"


def _stall(rounds: tuple[Round, ...]) -> str | None:
    """Say why the latest round shows that more of them would not help."""
    *earlier, last = rounds
    if any(other.plan_sha256 == last.plan_sha256 for other in earlier):
        return "Codex has twice asked for changes to the same plan"
    if last.findings and any(_gist(other) == _gist(last) for other in earlier):
        return "the same findings came back"
    return None


def _tokens(rounds: tuple[Round, ...]) -> Iterator[int]:
    """Give each round's own tokens, also where it has stored its session's running total."""
    totals: dict[str | None, int] = {}
    for held in rounds:
        before, total = totals.get(held.session, 0), held.session_tokens or 0
        yield held.tokens or total - (before if before <= total else 0)
        totals[held.session] = total


def _gist(held: Round) -> set[tuple[str, ...]]:
    return {tuple(re.findall(r"\w+", title.casefold())) for title in held.findings}
