"""Finds a place in later trees, by the code that was quoted there."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from review_wave.digest import sha256
from review_wave.findings.citations import LINE_CHARACTERS, Files, excerpt_at, squeeze
from review_wave.records.fields import Side
from review_wave.records.ledger import Code, Place
from review_wave.records.review import Citation
from review_wave.records.run import Run


class Lookups(NamedTuple):
    """What can be asked of one run's frozen code."""

    lines: Files
    # The mode and blob of every file in the new tree, written as in a `FileVersion`.
    versions: Callable[[], Mapping[str, str]]
    # Whether an earlier run reviewed a past state of this change, or the work it was cut from.
    is_ancestor: Callable[[Run], bool]
    # Each version that a file has in a run's commits, with its path.
    committed: Callable[[Run], set[tuple[str, str]]]
    # For each file that both change, the lines that an earlier run and this one add and remove.
    both_edits: Callable[[Run], Mapping[str, tuple[set[bytes], set[bytes]]]]


def code_at(at: Citation, run: Run, lines: Iterable[str]) -> Code:
    """Describe a place. With no line to go by, its surroundings are the edit to its file."""
    around = [text for row in at.excerpt if (text := squeeze(row.text))]
    if at.state == "unverified":
        around = [f.new for f in run.files if f.path == at.path]
    return Code(
        old_tree=run.target.old_tree,
        new_tree=run.target.new_tree,
        around=sha256("\n".join(around).encode(errors="surrogatepass"))[:12],
        lines=tuple(squeeze(line) for line in lines if line),
    )


class Follower:
    """Looks for places in one run's two trees."""

    def __init__(self, run: Run, ask: Lookups, cited: Iterable[str | None]) -> None:
        self._run, self._ask = run, ask
        self._changed = {file.path for file in run.files}
        # A read has a fixed cost, so the first takes all the files that places cite.
        self._cited = set(filter(None, cited))
        self._lines: dict[tuple[Side, str], Sequence[str]] = {}
        self._numbers: dict[tuple[Side, str], dict[str, list[int]]] = {}

    def follow(self, place: Place) -> Place:
        """Move a place to its faulty line, or else to whatever stands there now."""
        last, at, lines = place.at, place.at, []
        if place.quoted:
            paths = self._paths(last)
            anchors = [last if last.text == each.text else each for each in place.quoted]
            found = [self._find(anchor, anchor.side, paths) for anchor in (*anchors, last)]
            faulty = [
                here
                for here, anchor in zip(found, anchors, strict=False)
                if here and squeeze(here.text) == squeeze(anchor.text)
            ]
            path = paths[0] if len(paths) == 1 else last.path
            lost = last.replace(state="unverified", path=path, excerpt=())
            at = next(filter(None, (*faulty, *found[::-1])), lost)
            lines = [here.text for here in faulty if here.side == "new" or self._is_edit(here)]
        before = place.edited if lines or not place.quoted else ()
        files = tuple((p, was) for p, was in before if self._ask.versions().get(p, "") == was)
        return place.replace(at=at, code=code_at(at, self._run, lines).replace(files=files))

    def is_edited(self, place: Place) -> bool:
        """Whether the change adds or removes a place's line, amid most of the same neighbours."""
        at = place.at
        if at.path not in self._changed or not at.excerpt or not place.code.lines:
            return False
        votes = self._votes(at, at.side, [at.path])
        numbers = self._numbers[at.side, at.path].get(squeeze(at.text), ())
        rows = sum(bool(squeeze(row.text)) for row in at.excerpt)
        return any(votes[at.path, n] * 2 > rows for n in numbers) and self._is_edit(at)

    def _is_edit(self, at: Citation) -> bool:
        """Whether the other tree lacks the line, or has it only in other surroundings."""
        other = self._find(at, "old" if at.side == "new" else "new", [at.path or ""])
        return not other or squeeze(other.text) != squeeze(at.text)

    def _paths(self, at: Citation) -> list[str]:
        """Give a place's file. If that is gone, give its new name, or else every added file."""
        self._load(at.side, [path := at.path or ""])
        if self._lines[at.side, path]:
            return [path]
        files = self._run.files
        renamed = [file.path for file in files if file.renamed_from == path]
        added = [file.path for file in files if not file.old]
        return renamed or [path, *added]

    def _find(self, anchor: Citation, side: Side, paths: list[str]) -> Citation | None:
        """The line itself wins, unless three of its neighbours agree on another place."""
        votes, text = self._votes(anchor, side, paths), squeeze(anchor.text)
        own = {(p, n) for p in paths for n in self._numbers[side, p].get(text, ()) if text}
        rows = sum(bool(squeeze(row.text)) for row in anchor.excerpt)
        near = [
            (votes[path, number] + 1.5 * ((path, number) in own), path, number)
            for path, number in sorted(votes)
            if (path, number) in own or votes[path, number] * 2 >= rows
            if 0 < number <= len(self._lines[side, path])
        ]
        if not near:
            return None
        _, path, line = max(near, key=lambda row: (row[0], -abs(row[2] - (anchor.line or 0))))
        excerpt = excerpt_at(self._lines[side, path], line)
        return anchor.replace(path=path, line=line, excerpt=excerpt)

    def _votes(self, anchor: Citation, side: Side, paths: list[str]) -> Counter[tuple[str, int]]:
        """Each line of the excerpt that is found votes for the place of the cited one."""
        self._load(side, paths)
        return Counter(
            (path, number - row.number + (anchor.line or 0))
            for row in anchor.excerpt
            if (text := squeeze(row.text))
            for path in paths
            for number in self._numbers[side, path].get(text, ())
        )

    def _load(self, side: Side, paths: list[str]) -> None:
        if all((side, path) in self._lines for path in paths):
            return
        wanted = {path for path in (*paths, *self._cited) if (side, path) not in self._lines}
        found = self._ask.lines(side, wanted)
        for path in wanted:
            self._lines[side, path] = found.get(path, ())
            numbers = self._numbers[side, path] = defaultdict(list)
            for number, text in enumerate(self._lines[side, path], 1):
                numbers[squeeze(text[:LINE_CHARACTERS])].append(number)
