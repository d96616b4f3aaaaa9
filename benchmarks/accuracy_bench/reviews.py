"""What one review found and cost, as it is saved."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

RESENT = 0.1  # Input that is sent again is billed at this share of its price.


@dataclass(frozen=True, kw_only=True)
class Finding:
    place: str  # "path:line", or empty.
    text: str
    tier: str | None = None
    fails: bool = False
    role: str | None = None


@dataclass(frozen=True, kw_only=True)
class Usage:
    """The tokens of one conversation. `input` counts every request, and includes `cached`."""

    input: int
    cached: int
    output: int
    requests: int | None = None

    @property
    def price(self) -> float:
        return self.input - self.cached + RESENT * self.cached


@dataclass(frozen=True, kw_only=True)
class Review:
    findings: tuple[Finding, ...] = ()
    conversations: tuple[Usage, ...] = ()  # In the order in which they began.
    roles: tuple[str, ...] = ()  # Of our reviewers, in the same order.
    failure: str | None = None
    relayed: bool = False
    seconds: float | None = None

    def total(self, figure: str) -> float | None:
        """Add up one figure of the conversations. Give None if it was not observed."""
        values = [getattr(usage, figure) for usage in self.conversations]
        return sum(values) if values and None not in values else None

    def first_reviewer(self) -> "Review":
        """Give the review without what later roles found and later conversations cost."""
        later = set(self.roles) - set(self.roles[:1])
        own = tuple(finding for finding in self.findings if finding.role not in later)
        return replace(self, findings=own, conversations=self.conversations[:1], seconds=None)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self), indent=1))
        partial.replace(path)


# An arm is one tool's reviews, by the name of the case.
Arms = dict[str, dict[str, Review]]


def load_review(path: Path) -> Review:
    saved = json.loads(path.read_text())
    findings = tuple(Finding(**finding) for finding in saved["findings"])
    conversations = tuple(Usage(**usage) for usage in saved["conversations"])
    parts = {"findings": findings, "conversations": conversations, "roles": tuple(saved["roles"])}
    return Review(**saved | parts)
