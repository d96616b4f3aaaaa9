"""The stored diffs as numbered rows, with each finding beside the line that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from review_wave import digest, files, limits
from review_wave.errors import BadInput
from review_wave.git.diff import new_names
from review_wave.git.process import from_git
from review_wave.records.result import Report
from review_wave.records.review import Finding
from review_wave.records.run import Wave
from review_wave.text import inert


class Row(NamedTuple):
    # "+", "-" or " " for a line of code, and "@" for anything else.
    sign: str
    old: int | None
    new: int | None
    text: str


class Stretch(NamedTuple):
    """Rows, and the findings that cite the last of them."""

    rows: Sequence[Row]
    findings: Sequence[Finding]


class FileDiff(NamedTuple):
    path: str
    added: int
    removed: int
    stretches: Sequence[Stretch]
    findings: Sequence[Finding]


class Diffs(NamedTuple):
    # Those with the worst findings first.
    files: Sequence[FileDiff]
    # Findings whose line is not in a diff, or was not verified.
    elsewhere: Sequence[Finding]
    # Why a wave's diff is not shown, a sentence each.
    problems: Sequence[str]


def read(report: Report, ranked: Sequence[Finding]) -> Diffs:
    rows: dict[str, list[Row]] = defaultdict(list)
    problems = []
    for wave in report.run.waves:
        try:
            for path, more in parse(_stored(Path(report.run_dir), wave), wave.files):
                rows[path] += more
        except BadInput as error:
            problems.append(f"The diff of wave {wave.number} is not shown ({error.code}).")
    cited: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in ranked:
        if finding.citation != "unverified":
            cited[finding.path].append(finding)
    rank = {id(finding): place for place, finding in enumerate(ranked)}
    shown = [_annotate(path, each, cited[path]) for path, each in rows.items()]
    shown.sort(key=lambda file: min((rank[id(f)] for f in file.findings), default=len(rank)))
    placed = {id(finding) for file in shown for finding in file.findings}
    return Diffs(shown, [finding for finding in ranked if id(finding) not in placed], problems)


def parse(patch: str, paths: Sequence[str]) -> Iterator[tuple[str, list[Row]]]:
    """Each file of a unified diff. One that is not among `paths` goes by its header."""
    names = {f"b/{path}": path for path in paths}
    for section in filter(None, re.split(r"(?:^|\n)diff --git ", patch.removesuffix("\n"))):
        header, *lines = section.split("\n")
        endings = map(_unquote, new_names(header))
        yield next((names[end] for end in endings if end in names), header), _rows(lines)


def _unquote(name: str) -> str:
    """Undo git's quoting, which spells a name's bytes as C does."""
    if not name.startswith('"'):
        return name
    return from_git(
        name[1:-1].encode().decode("unicode_escape", "replace").encode("latin-1", "replace")
    )


def _stored(run_dir: Path, wave: Wave) -> str:
    data = files.read(files.beneath(run_dir, f"{wave.folder}/{wave.diff_path}"), limits.RUN_RECORD)
    if digest.sha256(data) != wave.diff_sha256:
        raise BadInput("diff-changed", "These are not the bytes that were reviewed.")
    return data.decode(errors="replace")


def _rows(lines: list[str]) -> list[Row]:
    rows, old, new, in_hunk = [], 0, 0, False
    for line in lines:
        sign, text = line[:1], inert(line.removesuffix("\r"))
        if in_hunk and sign in ("+", "-", " "):
            rows.append(
                Row(sign, None if sign == "+" else old, None if sign == "-" else new, text[1:])
            )
            old, new = old + (sign != "+"), new + (sign != "-")
        elif in_hunk or not line.startswith(("--- ", "+++ ", "index ")):
            if start := re.match(r"@@ -(\d{1,12})\S* \+(\d{1,12})", line):
                old, new, in_hunk = int(start[1]), int(start[2]), True
            rows.append(Row("@", None, None, text))
    return rows


def _annotate(path: str, rows: list[Row], findings: list[Finding]) -> FileDiff:
    waiting: dict[tuple[str, int | None], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.line:
            waiting[finding.side, finding.line].append(finding)
    stretches, start = [], 0
    for end, row in enumerate(rows, 1):
        here = [*waiting.pop(("old", row.old), ()), *waiting.pop(("new", row.new), ())]
        here = [finding for finding in here if _quotes(finding, row)]
        if here or end == len(rows):
            stretches.append(Stretch(rows[start:end], here))
            start = end
    signs = [row.sign for row in rows]
    placed = [finding for stretch in stretches for finding in stretch.findings]
    return FileDiff(path, signs.count("+"), signs.count("-"), stretches, placed)


def _quotes(finding: Finding, row: Row) -> bool:
    """A finding from an earlier run may have the number of a line that now holds other code."""
    cited = (line.text for line in finding.excerpt if line.number == finding.line)
    return all(_start(inert(text)) == _start(row.text) for text in cited)


def _start(line: str) -> str:
    """Enough of a line to know it by. An excerpt may cut a long one, or drop a byte-order mark."""
    return line.removeprefix(inert("\ufeff"))[:100].strip()
