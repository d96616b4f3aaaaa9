"""Typed records to and from JSON. Every record that is read is checked against its schema."""

import json
import math
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, Union, get_args, get_origin

from review_wave import files, limits
from review_wave.errors import BadInput
from review_wave.resources import resource

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

T = TypeVar("T")


class RepeatedKey(ValueError):
    """Parsers disagree on which of the two values counts."""


def parse(text: str | bytes) -> Any:
    """Strict JSON: a repeated key, a NaN or an infinity is a ValueError, as bad syntax is."""
    try:
        return json.loads(
            text, object_pairs_hook=_unique_keys, parse_constant=_finite, parse_float=_finite
        )
    except RecursionError:
        raise ValueError("nested too deeply") from None


def read(kind: type[T], path: Path, limit: int = limits.METADATA) -> T:
    return load(kind, files.read(path, limit), str(path))


def load(kind: type[T], text: str | bytes, where: str) -> T:
    try:
        value = parse(text)
    except ValueError as error:
        raise BadInput("json-invalid", f"{where} is not valid JSON: {error}.") from None
    return convert(kind, value, where)


def convert(kind: type[T], value: Any, where: str) -> T:
    """Check a decoded value against the schema of `kind`, and build the record."""
    check(kind, value, where)
    return build(kind, value)


def check(kind: type, value: Any, where: str) -> None:
    try:
        error = next(iter(validator(kind).iter_errors(value)), None)
        problem = _describe(error) if error else None
    except RecursionError:  # The library quotes a wrong value, however deep it is.
        problem = "a value is nested too deeply"
    if problem:
        raise BadInput(f"{schema_name(kind)}-invalid", f"{where}: {problem}.")


def build(kind: type[T], value: Any) -> T:
    cached_by: Any = kind
    record: T = _builder(cached_by)(value)
    return record


def plain(value: Any) -> Any:
    """A record as JSON values. A field whose default is None is left out while it is None."""
    if isinstance(value, tuple):
        if not hasattr(value, "_fields"):
            return [plain(item) for item in value]
        defaults = value._field_defaults  # type: ignore[attr-defined]
        pairs = zip(value._fields, value, strict=True)
        return {k: plain(v) for k, v in pairs if v is not None or k not in defaults}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value


def dump(record: object) -> bytes:
    return json.dumps(plain(record), indent=1).encode() + b"\n"


def schema_name(kind: type) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "-", kind.__name__).lower()


def schema(kind: type) -> Any:
    return json.loads(resource("shared", "schemas", f"{schema_name(kind)}.json").read_bytes())


@cache
def validator(kind: type) -> "Validator":
    checker: Validator = _dialect()(schema(kind))
    return checker


@cache
def _dialect() -> Any:
    from jsonschema import Draft202012Validator, validators

    # JSON Schema counts 1.0 as an integer; the contracts do not.
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, v: type(v) is int)
    return validators.extend(Draft202012Validator, type_checker=types)  # type: ignore[no-untyped-call]


def _describe(error: "ValidationError") -> str:
    place = error.json_path.removeprefix("$").removeprefix(".") or "the top level"
    if error.validator in ("required", "additionalProperties"):
        return f"{place}: {error.message[:200]}"
    # The library's other messages quote the value, which may be huge or private.
    return f"{place} must satisfy {error.validator} {json.dumps(error.validator_value)}"


@cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _builder(arguments[0])
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        present = _builder(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is tuple:
        item = _builder(arguments[0])
        return lambda values: tuple(map(item, values))
    if origin is dict:
        entry = _builder(arguments[1])
        return lambda values: {key: entry(value) for key, value in values.items()}
    if hasattr(kind, "_fields"):
        fields = {name: _builder(field) for name, field in kind.__annotations__.items()}
        return lambda value: kind(**{k: fields[k](v) for k, v in value.items() if k in fields})
    return lambda value: value


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        raise RepeatedKey("an object repeats a key")
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is not finite")
    return number
