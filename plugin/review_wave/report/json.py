"""The report as the object that shared/schemas/report.json describes."""

from review_wave import records
from review_wave.records.result import Report


def render(report: Report) -> str:
    fields = report._asdict()
    run, result = fields.pop("run"), fields.pop("result")
    return records.dump(fields | records.plain(result) | {"waves": run.waves}).decode()
