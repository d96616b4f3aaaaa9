"""A debate as a short table, its standing and the next step."""

from pathlib import Path

from review_wave.debate.log import log_path
from review_wave.debate.rounds import Sidecars
from review_wave.debate.standing import Standing, stall, tokens
from review_wave.hosts.codex.workspace import workspace_of
from review_wave.records.debate import Debate
from review_wave.text import count, one_line

_MORE = "`review-wave debate start` allows more rounds."
_ROW = "{:>5}  {:12}  {:13}  {:>8}  {:>10}  {}"


def summary(plan: Path, debate: Debate, standing: Standing) -> str:
    sidecars = Sidecars.of(plan)
    lines = [f"Plan: {plan}", *_table(debate), f"Status: {standing}. {_reason(debate, standing)}"]
    if standing == "open" and not debate.rounds:
        workspace = workspace_of(Path(debate.folder))
        lines.append(
            f"Codex is sent the plan and its sidecars, and may read {workspace or 'no code'}."
        )
    if debate.rounds and debate.rounds[-1].verdict != "APPROVED":
        lines += [f"Open finding: {title}" for title in debate.rounds[-1].findings]
        lines += [f"Feedback: {sidecars.feedback}", f"Revisions go in: {sidecars.revisions}"]
    lines.append(f"Log: {log_path(debate.log_id)}")
    return "\n".join(map(one_line, lines))


def _table(debate: Debate) -> list[str]:
    if not debate.rounds:
        return []
    shares = tokens(debate.rounds)
    rows = [
        (number, held.plan_sha256[:12], held.verdict, len(held.findings), f"{share:,}", held.model)
        for number, (held, share) in enumerate(zip(debate.rounds, shares, strict=True), 1)
    ]
    heading = ("Round", "Plan", "Verdict", "Findings", "Tokens", "Model")
    total = ("Total", "", "", "", f"{sum(shares):,}", "")
    return ["", *(_ROW.format(*row).rstrip() for row in (heading, *rows, total)), ""]


def _reason(debate: Debate, standing: Standing) -> str:
    match standing:
        case "open":
            left = count(debate.max_rounds - len(debate.rounds), "paid round")
            step = "Revise the plan, then run" if debate.rounds else "Run"
            return f"Up to {left} left. {step} `review-wave debate round`."
        case "approved":
            return f"This holds while the plan's SHA-256 is {debate.rounds[-1].plan_sha256}."
        case "void":
            return "The plan changed after its approval. `review-wave debate start` begins anew."
        case "stalled":
            return f"Not approved: {stall(debate.rounds)}. {_MORE}"
        case "out-of-rounds":
            return f"Not approved after {count(len(debate.rounds), 'round')}. {_MORE}"
        case "out-of-retries":
            return f"Not approved: too many calls ended without a verdict. {_MORE}"
