"""Writes shared/schemas from the record types. Run this file after changing a record."""

import json
from pathlib import Path

from review_wave.change.snapshot import SnapshotHeader
from review_wave.records import (
    answer,
    checks,
    debate,
    evidence,
    plan,
    result,
    run,
    schema,
    schema_name,
    settings,
)

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "schemas"
PUBLISHED = (
    *(answer.Answer, answer.HistoricalAnswer, plan.Plan, plan.CapacityEvidence),
    *(evidence.Evidence, evidence.ToolLog, evidence.SpecialistManifest),
    *(run.Run, run.Decisions, run.Citations, run.Gates, result.Result),
    *(settings.CardHeader, settings.ProjectConfig, settings.UserConfig),
    *(debate.Debate, answer.Notes, checks.CheckAnswer, checks.CheckerRun, SnapshotHeader),
)


def report_schema():
    """`--format json`: the result, with the report's own fields and the waves beside it."""
    whole, extra = schema(result.Result), schema(result.Report)["properties"]
    del extra["result"], extra["steps"], whole["properties"]["ledger"]
    extra["next_step"] = {"type": "string"}
    extra["waves"] = extra.pop("run")["properties"]["waves"]
    always = [name for name in extra if name not in ("fail_on", "standing")]
    return whole | {
        "description": "What `--format json` prints.",
        "properties": extra | whole["properties"],
        "required": [*always, *whole["required"]],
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
    bodies = {schema_name(kind): schema(kind) for kind in PUBLISHED} | {"report": report_schema()}
    user = bodies["user-config"]
    user["additionalProperties"] = user["properties"].pop("tables")["additionalProperties"]
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {f"{name}.json": layout(dialect | body) + "\n" for name, body in bodies.items()}


if __name__ == "__main__":
    for name, text in documents().items():
        (FOLDER / name).write_text(text)
