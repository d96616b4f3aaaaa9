"""Finding an earlier finding's code again in the present change."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from review_wave.records.review import Finding
from review_wave.records.run import Run
from review_wave.result.citations import LINE_CHARACTERS, excerpt_at, squeeze
from review_wave.workflow.frozen_code import read_lines


def brought_in(folder: Path, run: Run, findings: Sequence[Finding]) -> dict[str, Finding]:
    """By id, those whose very line this change adds to the file, each at its present place."""
    former = {file.path: file.renamed_from or file.path for file in run.files}
    quoting = [f for f in findings if f.excerpt and f.side == "new" and f.path in former]
    if not quoting:
        return {}
    paths = {finding.path or "" for finding in quoting}
    new = read_lines(folder, run, "new", paths)
    old = read_lines(folder, run, "old", {former[path] for path in paths})
    now, before = _places(new), _places(old)
    found = {}
    for finding in quoting:
        path, text = finding.path or "", squeeze(_own_line(finding))
        if (numbers := now.get((path, text))) and (former[path], text) not in before:
            number = min(numbers, key=lambda number: abs(number - (finding.line or 0)))
            found[finding.id] = _at(finding, new[path], number)
    return found


def unchanged(folder: Path, run: Run, findings: Sequence[Finding]) -> Iterator[Finding]:
    """Those whose line and the lines around it are as they were, each at its present place."""
    for side in sorted({finding.side for finding in findings if finding.excerpt}):
        quoting = [f for f in findings if f.side == side and f.excerpt]
        code = read_lines(folder, run, side, {finding.path or "" for finding in quoting})
        places = _places(code)
        for finding in quoting:
            path = finding.path or ""
            for number in places.get((path, squeeze(_own_line(finding))), ()):
                moved = _at(finding, code[path], number)
                if [row.text for row in moved.excerpt] == [row.text for row in finding.excerpt]:
                    yield moved
                    break


def _places(code: dict[str, list[str]]) -> dict[tuple[str, str], list[int]]:
    places: dict[tuple[str, str], list[int]] = {}
    for path, lines in code.items():
        for number, text in enumerate(lines, 1):
            places.setdefault((path, squeeze(text[:LINE_CHARACTERS])), []).append(number)
    return places


def _own_line(finding: Finding) -> str:
    return next(row.text for row in finding.excerpt if row.number == finding.line)


def _at(finding: Finding, lines: list[str], number: int) -> Finding:
    return finding.replace(line=number, excerpt=excerpt_at(lines, number))
