"""Keeping secrets out of all output, and this machine's paths out of what is shared.

Both work on values before a format sees them. Escaping, wrapping or cutting a secret first would
hide it from the screen and still give it away.
"""

import re
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from review_wave.records import Record
from review_wave.records.result import Report
from review_wave.records.review import CodeLine
from review_wave.secrets import masked

T = TypeVar("T")
_ABSOLUTE = re.compile(r"(?<![^\s'\"`(=])(?:/[^\s/]+)+(?=/[^\s/])")


def without_secrets(value: T, cleared: Collection[str]) -> T:
    """Mask every string in a record or a JSON value."""
    return map_strings(value, cache(lambda text: masked(text, cleared)))


def without_local_paths(report: Report) -> Report:
    """`run_dir` and `steps` keep theirs, and the format decides whether to show them."""
    folders = {
        str(Path.home()): "~",
        report.run.git_dir: ".git",
        report.run.repository: ".",
        report.run_dir: "RUN",
    }
    known = sorted((path for path in folders if path and path != "/"), key=len, reverse=True)
    prefix = re.compile(rf"(?<![\w.~-])(?:{'|'.join(map(re.escape, known))})(?![\w-])")

    def shortened(text: str) -> str:
        return prefix.sub(lambda found: folders[found[0]], text) if "/" in text else text

    def messages(value: T) -> T:
        return map_strings(value, lambda text: _ABSOLUTE.sub("...", text))

    # A reviewer's `/api/users` is not a local path, so there only known folders go. In the
    # program's own messages, any absolute path is local.
    run, result = map_strings((report.run, report.result), shortened, but=CodeLine)
    return report.replace(
        run=run.replace(
            arguments=(), without_default=messages(run.without_default), loaded=messages(run.loaded)
        ),
        result=result.replace(
            gaps=messages(result.gaps),
            limits=messages(result.limits),
            coverage=messages(result.coverage),
            gates=messages(result.gates),
            stops=messages(result.stops),
        ),
    )


def map_strings(value: T, change: Callable[[str], str], but: type | None = None) -> T:
    def visit(part: Any) -> Any:
        if isinstance(part, str):
            return change(part)
        if isinstance(part, tuple | list):
            return type(part)(map(visit, part))
        if isinstance(part, dict):
            return {visit(key): visit(item) for key, item in part.items()}
        if isinstance(part, Record) and type(part) is not but:
            return part.replace(**{n: visit(getattr(part, n)) for n in part.__struct_fields__})
        return part

    changed: T = visit(value)
    return changed
