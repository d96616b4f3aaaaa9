"""What one review found and cost, and how it scores against the known bug."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from accuracy_bench.cases import Place

SLACK = 3  # Two places are the same when they are at most this many lines apart.


@dataclass(frozen=True, kw_only=True)
class Finding:
    place: Place | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Review:
    """A count is None where it cannot be observed."""

    findings: tuple[Finding, ...] = ()
    failure: str | None = None
    relayed: bool = False
    requests: int | None = None
    sent: int | None = None
    tokens: int | None = None
    seconds: float = 0

    def finds(self, bug: Place | None) -> bool:
        return any(near(finding.place, bug) for finding in self.findings)

    @property
    def duplicates(self) -> int:
        """How many findings are at the place of an earlier one."""
        places = [finding.place for finding in self.findings]
        return sum(any(near(p, q) for q in places[:at]) for at, p in enumerate(places))

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self), indent=1))
        partial.replace(path)


def load_review(path: Path) -> Review:
    saved = json.loads(path.read_text())
    findings = tuple(
        Finding(place=finding["place"] and Place(**finding["place"]), text=finding["text"])
        for finding in saved["findings"]
    )
    return Review(**saved | {"findings": findings})


def near(one: Place | None, other: Place | None) -> bool:
    if one is None or other is None or one.path != other.path:
        return False
    return one.first - SLACK <= other.last and other.first - SLACK <= one.last
