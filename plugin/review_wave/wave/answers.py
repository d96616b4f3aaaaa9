"""The shape that a reviewer is asked for, and the strict reading of what it returns. Pure."""

from typing import Any

from review_wave import limits, records
from review_wave.errors import BadInput, Stopped
from review_wave.records.answer import Answer, HistoricalAnswer

_KEPT = "Its output is kept as it came, and is not repaired."


def output_schema(source_sha256: str | None, diff_sha256: str | None) -> dict[str, Any]:
    schema = records.strict(records.schema(Answer))
    schema["properties"]["source_sha256"]["enum"] = [source_sha256]
    schema["properties"]["diff_sha256"]["enum"] = [diff_sha256]
    return schema


def parse_answer(
    raw: bytes, source_sha256: str | None, diff_sha256: str | None, historical: bool = False
) -> Any:
    """An Answer, or with `historical` a HistoricalAnswer."""
    if len(raw) > limits.ANSWER:
        message = f"The answer has {len(raw):,} bytes; the limit is {limits.ANSWER:,}."
        raise Stopped("answer-too-large", message, _KEPT)
    if not raw.strip():
        raise Stopped("answer-empty", "The answer is empty.", _KEPT)
    if raw.lstrip().startswith((b"```", b"~~~")):
        raise Stopped("answer-fenced", "The answer is in a Markdown fence, not raw JSON.", _KEPT)
    try:
        value = records.parse(raw.decode())
        kind: Any = HistoricalAnswer if historical else Answer
        answer = records.convert(kind, value, "The answer breaks the output contract")
    except records.RepeatedKey:
        raise Stopped("answer-repeats-key", "The answer has a duplicate key.", _KEPT) from None
    except ValueError as error:
        raise Stopped("answer-not-json", f"The answer is not JSON: {error}.", _KEPT) from None
    except BadInput as error:
        raise Stopped("answer-invalid", error.message, _KEPT) from None
    if (answer.source_sha256, answer.diff_sha256) != (source_sha256, diff_sha256):
        message = "The answer's digests name another source or diff."
        raise Stopped("answer-wrong-digests", message, _KEPT)
    return answer
