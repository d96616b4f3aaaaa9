"""Parses a raw finding into a typed claim. No later code splits its strings."""

import json
import re
from typing import NamedTuple

from review_wave import hosts
from review_wave.digest import sha256
from review_wave.findings.citations import squeeze
from review_wave.records.answer import RawFinding
from review_wave.records.fields import DISPOSITIONS, TIERS
from review_wave.records.ledger import Event
from review_wave.records.review import Author, Citation, Claim
from review_wave.records.run import Run

SCREEN = "secret-screen"
_LABELS = {"title": "title", "why": "why", "fix": "fix", "confidence": "doubts"}
_LABELLED = re.compile(rf"(?is)[\s*]*({'|'.join(_LABELS)})\**\s*[:\uff1a](?:\*\*)?\s*(.*)")


class Raised(NamedTuple):
    """A claim that has yet to be filed, its event, and the code that it cites."""

    claim: Claim
    event: Event
    cited: Citation

    @property
    def id(self) -> str:
        """The id of a place that it opens. It has no line number, so it survives other edits."""
        return _short_id(self.cited.path, self.claim.signature, squeeze(self.cited.text))

    @property
    def line(self) -> tuple[str | None, int | None, str]:
        return self.cited.path, self.cited.line, self.cited.side


def raised(claim: Claim, raw: RawFinding, cited: Citation, by: Author, run: str, at: str) -> Raised:
    event = Event(
        author=by,
        says=raw.disposition,
        run=run,
        at=at or run,
        tier=raw.tier,
        claim=claim,
        evidence=raw.evidence,
    )
    return Raised(claim, event, cited)


def prominence(claim: Claim, cited: Citation) -> tuple[int, int, bool, bool, str]:
    """Order claims so that the first is open, the gravest, and has a true citation."""
    ranks = DISPOSITIONS.index(claim.disposition), TIERS.index(claim.tier)
    return *ranks, cited.state == "unverified", claim.role != "sw-engineer", claim.id


def parse_claim(role: str, raw: RawFinding, place: Citation, host: str | None = None) -> Claim:
    parts: dict[str, str] = {}
    more = []
    for text in raw.evidence[1:]:
        found = _LABELLED.fullmatch(text)
        if found and (name := _LABELS[found[1].lower()]) not in parts:
            parts[name] = found[2].strip()
        else:
            more.append(text)
    words = re.sub(r"[-_]+", " ", raw.signature).strip() or raw.signature
    author = role if host in (None, hosts.DEFAULT) else f"{role} {host}"
    written = json.dumps([author, raw.signature, raw.tier, raw.disposition, raw.evidence])
    return Claim(
        id=sha256(written.encode())[:12],
        role=role,
        signature=raw.signature,
        title=parts.get("title") or words[:1].upper() + words[1:],
        tier=raw.tier,
        structural=raw.structural,
        disposition=raw.disposition,
        citation=raw.evidence[0],
        path=place.path,
        line=place.line,
        side=place.side,
        why=parts.get("why") or (more.pop(0) if more else ""),
        fix=parts.get("fix", ""),
        doubts=parts.get("doubts", ""),
        more=tuple(more),
        host=host,
    )


def secret_claims(run: Run) -> dict[str, Raised]:
    """Give a claim for each value that the change adds to a file, by the id of its place."""
    found: dict[str, Raised] = {}
    for secret in (secret for secret in run.secrets if secret.added):
        what, fix = "The change", "Remove and rotate it"
        if commit := secret.commit[:8]:
            what = f"Commit {commit}"
            fix = f"Rewrite commit {commit} without it, since a later removal leaves it in history"
        evidence = (
            f"{secret.path}:{secret.line}: masked",
            f"Title: {what} adds a secret ({secret.rule})",
            "Why: Whoever can read the repository can use it. No reviewer was sent its value.",
            f"Fix: {fix}, or clear a false alarm with `review-wave allow-secret`.",
        )
        raw = RawFinding(
            signature=f"added-secret-{secret.rule}",
            tier="security",
            structural=False,
            disposition="open",
            evidence=evidence,
        )
        place = Citation(state="exact", path=secret.path, line=secret.line)
        said = raised(
            parse_claim(SCREEN, raw, place), raw, place, Author(kind="screen"), run.id, ""
        )
        found.setdefault(_short_id(secret.path, secret.fingerprint), said)
    return found


def _short_id(*identity: str | None) -> str:
    return sha256("\0".join(map(str, identity)).encode(errors="surrogatepass"))[:8]
