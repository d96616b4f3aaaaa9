"""A round's answer: the shape that is asked for, its strict reading, and the feedback text."""

from review_wave import limits, records
from review_wave.errors import BadInput, Stopped
from review_wave.records.debate import PlanAnswer
from review_wave.secrets import masked
from review_wave.text import inert, one_line

_TITLE_CHARACTERS = 200


def read_answer(raw: str) -> PlanAnswer:
    """Parse an answer, with its text masked. It approves only if it says so and has no finding."""
    if not raw.strip():
        raise Stopped("answer-empty", "Codex ended its turn without an answer.")
    step = "Its text is in the log. Repeat the round."
    if len(raw.encode(errors="replace")) > limits.ANSWER:
        raise Stopped("answer-too-large", f"Codex's answer is over {limits.ANSWER:,} bytes.", step)
    try:
        answer = records.load(PlanAnswer, raw, "Codex's answer")
    except BadInput as error:
        raise Stopped("verdict-missing", error.message, step) from None
    findings = tuple(
        finding.replace(
            title=one_line(_safe(finding.title))[:_TITLE_CHARACTERS] or "(no title)",
            section=_safe(finding.section),
            problem=_safe(finding.problem),
            fix=_safe(finding.fix),
        )
        for finding in answer.findings
    )
    verdict = "NEEDS_CHANGES" if findings else answer.verdict
    return PlanAnswer(findings=findings, summary=_safe(answer.summary), verdict=verdict)


def feedback(answer: PlanAnswer) -> str:
    """Write an answer as Markdown, which ends in its verdict."""
    parts = [
        f"### Finding {number} [{finding.severity}]: {finding.title}\n"
        + _labelled(Section=finding.section, Problem=finding.problem, Fix=finding.fix)
        for number, finding in enumerate(answer.findings, 1)
    ]
    parts += [_labelled(Summary=answer.summary), f"VERDICT: {answer.verdict}\n"]
    return "\n".join(filter(None, parts))


def _safe(text: str) -> str:
    return inert(masked(text.replace("\r\n", "\n"), errors="replace").strip())


def _labelled(**texts: str) -> str:
    """Indent each text's later lines, so that none can pass for a finding or a verdict."""
    return "".join(
        f"{label}: " + text.replace("\n", "\n    ") + "\n" for label, text in texts.items() if text
    )
