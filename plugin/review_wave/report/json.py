"""The report as the object that shared/schemas/report.json describes."""

from review_wave import records
from review_wave.records.result import Report


def render(report: Report) -> str:
    fields = records.plain(report)
    run, result = fields.pop("run"), fields.pop("result")
    return records.dump(fields | result | {"waves": run["waves"]}).decode()
