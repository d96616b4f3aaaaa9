"""Typed records to and from JSON. A record's type checks it, and gives its schema."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar, dataclass_transform

import msgspec

from review_wave import files, limits
from review_wave.errors import BadInput

R = TypeVar("R", bound="Record")
# The hosted backends take only this much of JSON Schema. The rest is enforced when we read.
_STRICT_KEYWORDS = (
    *("type", "enum", "anyOf", "properties", "required", "additionalProperties"),
    *("items", "minItems"),
)


class _KeywordOnly(msgspec.StructMeta):
    """Subclasses do not inherit msgspec's `kw_only`, so it is given to each of them here."""

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return super().__new__(cls, *arguments, **options, kw_only=True)


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record(msgspec.Struct, metaclass=_KeywordOnly, frozen=True, forbid_unknown_fields=True):
    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


class Exchanged(Record):
    """A record that a person, a model or another program may have written."""


class RepeatedKey(ValueError):
    """Parsers disagree on which of the two values counts."""


def parse(text: str | bytes) -> Any:
    """Parse strict JSON: a repeated key, a NaN or an infinity is a ValueError, as bad syntax is."""
    try:
        return json.loads(
            text, object_pairs_hook=_unique_keys, parse_constant=_finite, parse_float=_finite
        )
    except RecursionError:
        raise ValueError("nested too deeply") from None


def read(kind: type[R], path: Path, limit: int = limits.METADATA) -> R:
    return load(kind, files.read(path, limit), str(path))


def load(
    kind: type[R], text: str | bytes, where: str, upgrade: Callable[[Any], None] | None = None
) -> R:
    """Parse and check a record. `upgrade` may edit the JSON first."""
    try:
        value = parse(text)
    except ValueError as error:
        raise BadInput("json-invalid", f"{where} is not valid JSON: {error}.") from None
    if upgrade:
        with suppress(LookupError, TypeError, AttributeError):  # `convert` names what is wrong.
            upgrade(value)
    return convert(kind, value, where)


def convert(kind: type[R], value: Any, where: str) -> R:
    """Check a decoded value and build the record. Raises BadInput, naming `where`."""
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem = (issubclass(kind, Exchanged) and _schema_problem(kind, value)) or str(error)[:200]
    raise BadInput(f"{schema_name(kind)}-invalid", f"{where}: {problem}.")


def plain(value: Any) -> Any:
    """Give a record as JSON values. A field whose default is None is left out while it is None."""
    if isinstance(value, Record):
        given = ((field, getattr(value, field.name)) for field in _fields(type(value)))
        return {f.encode_name: plain(v) for f, v in given if v is not None or f.default is not None}
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value


def dump(record: object) -> bytes:
    return json.dumps(plain(record), indent=1).encode() + b"\n"


def schema_name(kind: type[Record]) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "-", kind.__name__).lower()


def schema(kind: type[Record]) -> dict[str, Any]:
    """Derive a record's JSON Schema, with every reference written out in place."""
    (root,), parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def expanded(node: Any) -> Any:
        if isinstance(node, list):
            return [expanded(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            node = {key: item for key, item in parts[node["$ref"]].items() if key != "title"}
        return {key: expanded(item) for key, item in node.items() if key != "default"}

    whole: dict[str, Any] = expanded(root)
    return whole


def strict_schema(kind: type[Record]) -> dict[str, Any]:
    """Derive a record's schema, in the subset that a model's structured output accepts."""
    return _strict(schema(kind))


def _strict(node: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in node.items() if key in _STRICT_KEYWORDS}
    if "enum" in kept:
        kept["type"] = "integer" if isinstance(kept["enum"][0], int) else "string"
    if "anyOf" in kept:
        kept["anyOf"] = [_strict(choice) for choice in kept["anyOf"]]
    if "items" in kept:
        kept["items"] = _strict(kept["items"])
    if "properties" in kept:
        kept["properties"] = {name: _strict(inner) for name, inner in kept["properties"].items()}
        kept["required"] = list(kept["properties"])
    return kept


_fields = cache(msgspec.structs.fields)


def _schema_problem(kind: type[Record], value: Any) -> str | None:
    """Say what is wrong in the terms of the published schema."""
    import jsonschema  # It takes longer to import than `list` or `--help` take to run.

    try:
        error = next(iter(jsonschema.Draft202012Validator(schema(kind)).iter_errors(value)), None)
    except RecursionError:  # jsonschema quotes a wrong value, however deep it is.
        return "a value is nested too deeply"
    if error is None:
        return None
    while error.context:  # The first choice of an optional value is the one that was meant.
        error = error.context[0]
    place = error.json_path.removeprefix("$").removeprefix(".") or "the top level"
    if error.validator in ("required", "additionalProperties"):
        return f"{place}: {error.message[:200]}"
    # The library's other messages quote the value, which may be huge or private.
    return f"{place} must satisfy {error.validator} {json.dumps(error.validator_value)}"


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise RepeatedKey("an object repeats a key")
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number
