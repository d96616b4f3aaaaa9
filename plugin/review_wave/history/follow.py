"""Finds an earlier finding's code in the trees that are under review now."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from review_wave.records.fields import Side
from review_wave.records.review import Finding
from review_wave.records.run import Run
from review_wave.result.citations import LINE_CHARACTERS, Files, excerpt_at, squeeze


class Code:
    """The change's two trees, in which an excerpt is looked for."""

    def __init__(self, run: Run, read: Files, cited: Iterable[str | None]) -> None:
        self._run, self._read = run, read
        self._changed = {file.path for file in run.files}
        # A read has a fixed cost, so the first takes all the files that findings cite.
        self._cited = set(filter(None, cited))
        self._lines: dict[tuple[Side, str], Sequence[str]] = {}
        self._numbers: dict[tuple[Side, str], dict[str, list[int]]] = {}

    def follow(self, finding: Finding) -> tuple[Finding, bool, bool]:
        """The finding at its present place, and whether its line and its whole excerpt are there.

        If its file is gone, it goes to the renamed or added file that has the most of its excerpt.
        """
        if not finding.excerpt:
            return finding, False, False
        self._load(finding.side, paths := [finding.path or ""])
        if not self._lines[finding.side, paths[0]]:
            renamed = [f.path for f in self._run.files if f.renamed_from == finding.path]
            finding = finding.replace(path=renamed[0]) if renamed else finding
            paths = renamed or [file.path for file in self._run.files if not file.old]
        return self._find(finding, finding.side, paths)

    def is_edited(self, finding: Finding) -> bool:
        """Whether the change adds or removes the very code that a finding quotes."""
        if finding.path not in self._changed or not finding.excerpt:
            return False
        other: Side = "old" if finding.side == "new" else "new"
        paths = [finding.path or ""]
        is_intact = self._find(finding, finding.side, paths)[2]
        return is_intact and not self._find(finding, other, paths)[1]

    def _find(self, finding: Finding, side: Side, paths: list[str]) -> tuple[Finding, bool, bool]:
        """Each line of the excerpt that is found votes for the place of the cited one."""
        self._load(side, paths)
        line = finding.line or 0
        rows = {row.number - line: text for row in finding.excerpt if (text := squeeze(row.text))}
        votes = Counter(
            (path, number - offset)
            for path in paths
            for offset, text in rows.items()
            for number in self._numbers[side, path].get(text, ())
        )
        own = {(p, n) for p in paths for n in self._numbers[side, p].get(rows.get(0, ""), ())}
        near = own or [place for place, count in votes.items() if count * 2 >= len(rows)]
        if not near:
            return finding, False, False
        path, number = max(sorted(near), key=lambda place: (votes[place], -abs(place[1] - line)))
        if own:
            excerpt = excerpt_at(self._lines[side, path], number)
            finding = finding.replace(line=number, excerpt=excerpt)
        return finding.replace(path=path), bool(own), votes[path, number] == len(rows)

    def _load(self, side: Side, paths: list[str]) -> None:
        if all((side, path) in self._lines for path in paths):
            return
        wanted = {path for path in (*paths, *self._cited) if (side, path) not in self._lines}
        found = self._read(side, wanted)
        for path in wanted:
            self._lines[side, path] = found.get(path, ())
            numbers = self._numbers[side, path] = defaultdict(list)
            for number, text in enumerate(self._lines[side, path], 1):
                numbers[squeeze(text[:LINE_CHARACTERS])].append(number)
