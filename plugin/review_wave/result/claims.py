"""Parses a raw finding into a typed claim. No later code splits its strings."""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

from review_wave.digest import sha256
from review_wave.records.answer import RawFinding
from review_wave.records.review import Citation, Claim, Finding
from review_wave.records.run import MaskedSecret
from review_wave.result.citations import squeeze

SCREEN = "secret-screen"
_LABELS = {"title": "title", "why": "why", "fix": "fix", "confidence": "doubts"}
_LABELLED = re.compile(rf"(?is)[\s*]*({'|'.join(_LABELS)})\**\s*[:\uff1a](?:\*\*)?\s*(.*)")


class Raised(NamedTuple):
    """A claim with the strings that it was parsed from, and the code that it cites."""

    claim: Claim
    evidence: tuple[str, ...]
    place: Citation

    def as_finding(self) -> Finding:
        claim, place = self.claim, self.place
        code = next((squeeze(row.text) for row in place.excerpt if row.number == place.line), "")
        return Finding(
            # There is no line number in it, so that it survives edits elsewhere.
            id=_short_id(place.path, claim.signature, code),
            signature=claim.signature,
            title=claim.title,
            tier=claim.tier,
            structural=claim.structural,
            disposition=claim.disposition,
            path=place.path,
            line=place.line,
            citation=place.state,
            side=place.side,
            excerpt=place.excerpt,
            roles=(claim.role,),
            evidence=self.evidence,
            claims=(claim,),
        )


def parse_claim(role: str, raw: RawFinding, place: Citation, host: str | None = None) -> Raised:
    parts: dict[str, str] = {}
    more = []
    for text in raw.evidence[1:]:
        found = _LABELLED.fullmatch(text)
        if found and (name := _LABELS[found[1].lower()]) not in parts:
            parts[name] = found[2].strip()
        else:
            more.append(text)
    words = re.sub(r"[-_]+", " ", raw.signature).strip() or raw.signature
    author = role if host in (None, "codex") else f"{role} {host}"
    written = json.dumps([author, raw.signature, raw.tier, raw.disposition, raw.evidence])
    claim = Claim(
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
    return Raised(claim, raw.evidence, place)


def with_claims(finding: Finding) -> Finding:
    """Give a finding that was stored without claims one claim, parsed from its evidence."""
    if finding.claims or not finding.evidence:
        return finding
    raw = RawFinding(
        signature=finding.signature,
        tier=finding.tier,
        structural=finding.structural,
        disposition="open",
        evidence=finding.evidence,
    )
    place = Citation(
        state=finding.citation, path=finding.path, line=finding.line, side=finding.side
    )
    claim = parse_claim(", ".join(finding.roles), raw, place).claim
    return finding.replace(title=claim.title, claims=(claim,))


def secret_findings(secrets: Iterable[MaskedSecret]) -> list[Finding]:
    """One finding for each value that the change adds to a file, at its first line."""
    found: dict[str, Finding] = {}
    for secret in (secret for secret in secrets if secret.added):
        evidence = (
            f"{secret.path}:{secret.line}: masked",
            f"Title: The change adds a secret ({secret.rule})",
            "Why: Whoever can read the repository can use it. No reviewer was sent its value.",
            "Fix: Remove and rotate it, or clear a false alarm with `review-wave allow-secret`.",
        )
        raw = RawFinding(
            signature=f"added-secret-{secret.rule}",
            tier="security",
            structural=False,
            disposition="open",
            evidence=evidence,
        )
        place = Citation(state="exact", path=secret.path, line=secret.line)
        id_ = _short_id(secret.path, secret.fingerprint)
        found.setdefault(id_, parse_claim(SCREEN, raw, place).as_finding().replace(id=id_))
    return list(found.values())


def _short_id(*identity: str | None) -> str:
    return sha256("\0".join(map(str, identity)).encode(errors="surrogatepass"))[:8]
