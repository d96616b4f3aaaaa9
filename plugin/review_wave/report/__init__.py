"""One report, in each format that people and programs read."""

from importlib import import_module

from review_wave.records.result import Report

FORMATS = ("text", "json", "markdown", "html", "sarif")


def render(
    report: Report, form: str, *, width: int = 80, colour: bool = False, limit: int | None = None
) -> str:
    """The whole output, ending in a newline. Text and Markdown stay under `limit` characters."""
    options = {"text": (width, colour, limit), "markdown": (limit,)}.get(form, ())
    output: str = import_module(f"{__name__}.{form}").render(report, *options)
    return output
