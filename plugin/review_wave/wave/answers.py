"""The shape that a reviewer is asked for, and the strict reading of what it returns. Pure."""

from typing import Any, TypeVar

from review_wave import limits, records
from review_wave.errors import BadInput, Stopped
from review_wave.records.answer import Answer, HistoricalAnswer

R = TypeVar("R", bound=records.Record)

_STEP = "If this happens again, choose another model."


def output_schema(source_sha256: str | None, diff_sha256: str | None) -> dict[str, Any]:
    schema = records.strict_schema(Answer)
    schema["properties"]["source_sha256"]["enum"] = [source_sha256]
    schema["properties"]["diff_sha256"]["enum"] = [diff_sha256]
    return schema


def parse_answer(
    raw: bytes, source_sha256: str | None, diff_sha256: str | None, historical: bool = False
) -> Any:
    """Read an Answer, or with `historical` a HistoricalAnswer."""
    kind: Any = HistoricalAnswer if historical else Answer
    answer = parse_as(kind, raw)
    if (answer.source_sha256, answer.diff_sha256) != (source_sha256, diff_sha256):
        raise Stopped("answer-wrong-digests", "The answer names another source or diff.", _STEP)
    return answer


def parse_as(kind: type[R], raw: bytes) -> R:
    """Read any task's answer as this record. Nothing is repaired."""
    if len(raw) > limits.ANSWER:
        message = f"The answer has {len(raw):,} bytes; the limit is {limits.ANSWER:,}."
        raise Stopped("answer-too-large", message, _STEP)
    if not raw.strip():
        raise Stopped("answer-empty", "The answer is empty.", _STEP)
    if raw.lstrip().startswith((b"```", b"~~~")):
        raise Stopped("answer-fenced", "The answer is in a Markdown fence, not raw JSON.", _STEP)
    try:
        return records.convert(kind, records.parse(raw.decode()), "The answer has the wrong shape")
    except records.RepeatedKey:
        raise Stopped("answer-repeats-key", "The answer has a duplicate key.", _STEP) from None
    except ValueError as error:
        raise Stopped("answer-not-json", f"The answer is not valid JSON: {error}.", _STEP) from None
    except BadInput as error:
        raise Stopped("answer-invalid", error.message, _STEP) from None
