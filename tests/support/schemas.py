"""Derives shared/schemas from the record types. Run this file after changing a record."""

import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from review_wave.change.snapshot import SnapshotHeader
from review_wave.records import (
    answer,
    debate,
    evidence,
    notes,
    plan,
    result,
    run,
    schema_name,
    settings,
)

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "schemas"
STORED = (
    *(answer.Answer, answer.HistoricalAnswer, plan.Plan, plan.CapacityEvidence),
    *(evidence.Evidence, evidence.ToolLog, evidence.SpecialistManifest),
    *(run.Run, run.Decisions, run.Citations, run.Gates, result.Result),
    *(settings.CardHeader, settings.ProjectConfig, settings.UserConfig),
    *(debate.Debate, notes.Notes, SnapshotHeader),
)
# Other programs write these too, and the contract does not close their list of fields.
OPEN = (
    *(plan.Plan, plan.Node, evidence.SpecialistManifest, evidence.Pass, evidence.Evidence),
    *(evidence.EvidenceNode, evidence.Controls, evidence.Sandbox, evidence.Dispatch),
)
# They would claim the lineage of a native subagent, which a Codex reviewer does not have.
NEVER_POPULATED = ("attempts", "selected_attempt", "runtime_execution")
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


def shape(kind):
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return {}
    if origin is Annotated:
        return shape(arguments[0]) | dict(arguments[1:])
    if origin is Literal:
        return {"type": SCALARS[type(arguments[0])], "enum": list(arguments)}
    if origin in (Union, UnionType):
        assert arguments[1:] == (NoneType,)
        present = shape(arguments[0])
        widened = {"enum": [*present["enum"], None]} if "enum" in present else {}
        return present | {"type": [present["type"], "null"]} | widened
    if origin is tuple:
        return {"type": "array", "items": shape(arguments[0])}
    if origin is dict:
        keys = {} if arguments[0] is str else {"propertyNames": shape(arguments[0])}
        return {"type": "object", **keys, "additionalProperties": shape(arguments[1])}
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    fields = {}
    for name, field in kind.__annotations__.items():
        # A field that defaults to None is left out. Only other programs write it as null.
        omitted = kind._field_defaults.get(name, ...) is None and kind not in OPEN
        key = name.replace("_", "-") if kind is settings.ProjectConfig else name
        fields[key] = shape(get_args(field)[0] if omitted else field)
    required = [name for name in kind._fields if name not in kind._field_defaults]
    if kind in (evidence.SpecialistManifest, evidence.Pass):
        fields |= {name: {"enum": [None, [], {}]} for name in NEVER_POPULATED}
    closed = {} if kind in OPEN else {"additionalProperties": False}
    return {"type": "object", "properties": fields, "required": required, **closed}


def report_shape():
    """`--format json`: the result, with the report's own fields and the waves beside it."""
    whole, extra = shape(result.Result), shape(result.Report)["properties"]
    del extra["result"]
    extra["waves"] = extra.pop("run")["properties"]["waves"]
    return whole | {
        "properties": extra | whole["properties"],
        "required": [*extra, *whole["required"]],
    }


def layout(value, indent=""):
    """JSON with each short value on one line."""
    flat = json.dumps(value)
    if len(flat) < 90 or not isinstance(value, dict):
        return flat
    inner = indent + "  "
    rows = ",\n".join(f'{inner}"{key}": {layout(item, inner)}' for key, item in value.items())
    return f"{{\n{rows}\n{indent}}}"


def documents():
    bodies = {schema_name(kind): (kind.__doc__, shape(kind)) for kind in STORED}
    bodies["report"] = ("What `--format json` prints.", report_shape())
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.json": layout(dialect | {"description": about} | body) + "\n"
        for name, (about, body) in bodies.items()
    }


if __name__ == "__main__":
    for name, text in documents().items():
        (FOLDER / name).write_text(text)
