"""One list of every reviewer's findings, the earlier ones and the parent's decisions. Pure."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from review_wave.digest import sha256
from review_wave.records.answer import RawFinding
from review_wave.records.fields import DISPOSITIONS, TIERS, Tier
from review_wave.records.review import Citation, Decision, Finding
from review_wave.records.run import MaskedSecret
from review_wave.result.citations import squeeze
from review_wave.result.verdict import reaches

SCREEN = "secret-screen"
_NEARBY_LINES = 3
_SHARED_WORDS = 0.4


class Source(NamedTuple):
    """One reviewer's findings, and the ids of the earlier ones that it had to return."""

    role: str
    findings: Sequence[RawFinding]
    assigned: Sequence[str] = ()


class Reconciled(NamedTuple):
    findings: tuple[Finding, ...]
    # For each source, the ids of the findings that it raised or returned.
    ids: list[tuple[str, ...]]


def reconcile(
    sources: Sequence[Source],
    citations: Mapping[str, Citation],
    inherited: Sequence[Finding] = (),
    decisions: Iterable[Decision] = (),
    screened: Iterable[Finding] = (),
) -> Reconciled:
    ledger = _Ledger(inherited)
    new = []
    for number, source in enumerate(sources):
        raised = [_finding(source.role, raw, citations) for raw in source.findings]
        new.append(ledger.take_returns(number, raised, source.assigned))
    for number, raised in enumerate(new):
        for finding in raised:
            ledger.add(number, finding)
    found = ledger.findings
    for number, source in enumerate(sources):
        for dropped in set(source.assigned).difference(ledger.ids[number]):
            found[dropped] = found[dropped].replace(disposition="open")
    for secret in screened:  # Never merged: each value is a finding of its own.
        known = found.get(secret.id, secret)
        found[secret.id] = known.replace(line=secret.line, evidence=secret.evidence)
    for decision in decisions:
        if decision.action == "confirm":
            merged_into = ledger.aliases[decision.finding]
            if decided := found.get(decision.finding) or found.get(merged_into):
                found[decided.id] = decided.replace(disposition="open", decision=decision)
        elif (decided := found.get(decision.finding)) and _covers(decision.tier, decided):
            found[decided.id] = decided.replace(disposition="rejected", decision=decision)
    ordered = tuple(sorted(found.values(), key=_rank))
    return Reconciled(ordered, [tuple(ledger.ids[number]) for number in range(len(sources))])


def secret_findings(secrets: Iterable[MaskedSecret]) -> list[Finding]:
    """One for each value that the change adds to a file, at its first line."""
    found: dict[str, Finding] = {}
    for secret in (secret for secret in secrets if secret.added):
        path, line, rule, fingerprint = secret.path, secret.line, secret.rule, secret.fingerprint
        evidence = (
            f"{path}:{line}: masked",
            f"Why: the change adds a secret ({rule}). Its value was not sent to any reviewer.",
            "Fix: remove and rotate it, or clear a false alarm with `review-wave allow-secret`.",
        )
        raw = RawFinding(
            signature=f"added-secret-{rule}",
            tier="security",
            structural=False,
            disposition="open",
            evidence=evidence,
        )
        finding = _finding(
            SCREEN, raw, {evidence[0]: Citation(state="exact", path=path, line=line)}
        )
        id_ = _id(path, fingerprint)
        found.setdefault(id_, finding.replace(id=id_))
    return list(found.values())


class _Ledger:
    def __init__(self, inherited: Sequence[Finding]) -> None:
        self.findings = {finding.id: finding for finding in inherited}
        self.ids: defaultdict[int, dict[str, None]] = defaultdict(dict)
        # The id that a merged finding would have had alone, which the parent may have been given.
        self.aliases: defaultdict[str, str] = defaultdict(str)
        self._inherited = dict(self.findings)
        self._returned: set[str] = set()
        self._at: defaultdict[tuple[str | None, int], list[str]] = defaultdict(list)
        for finding in inherited:
            if SCREEN not in finding.roles:
                self._index(finding)

    def take_returns(
        self, source: int, raised: list[Finding], assigned: Sequence[str]
    ) -> list[Finding]:
        """Match returned findings to assigned ones, closest first; give back the new ones."""
        keys: tuple[Callable[[Finding], object], ...] = (
            lambda f: (_name(f), f.path, f.line),
            lambda f: (_name(f), f.path),
            _name,
        )
        for key in keys:
            waiting = defaultdict(list)
            for id_ in assigned:
                if id_ not in self.ids[source]:
                    waiting[key(self._inherited[id_])].append(id_)
            rest = []
            for finding in raised:
                if waiting[key(finding)]:
                    self._return(source, waiting[key(finding)].pop(0), finding)
                else:
                    rest.append(finding)
            raised = rest
        return raised

    def add(self, source: int, finding: Finding) -> None:
        line = finding.line or 0
        for near in sorted(range(-_NEARBY_LINES, _NEARBY_LINES + 1), key=abs):
            for id_ in self._at.get((finding.path, line + near), ()):
                if id_ not in self.ids[source] and self._absorb(self.findings[id_], finding):
                    self.ids[source][id_] = None
                    self.aliases[finding.id] = id_
                    return
        stem, copies = finding.id, 1
        while finding.id in self.findings:
            copies += 1
            finding = finding.replace(id=f"{stem}-{copies}")
        self.findings[finding.id] = finding
        self.ids[source][finding.id] = None
        self._index(finding)

    def _absorb(self, known: Finding, finding: Finding) -> bool:
        if not _same_defect(known, finding):
            return False
        merged = _merged(known, finding)
        earlier = self._inherited.get(known.id)
        if earlier and earlier.disposition == "rejected":
            if not _covers(known.tier, finding):
                return False
            merged = merged.replace(disposition="rejected")
        self.findings[known.id] = merged
        return True

    def _return(self, source: int, id_: str, finding: Finding) -> None:
        known = self.findings[id_]
        # What the parent has confirmed, a reviewer may find fixed but may not wave away.
        if known.decision and finding.disposition == "rejected":
            finding = finding.replace(disposition="open", roles=(), closed_by=())
        if not finding.is_open:
            finding = finding.replace(roles=())
        if id_ not in self._returned:  # The reviewers' word replaces the old disposition.
            known = known.replace(disposition=finding.disposition, closed_by=())
        # A fixed line's old text may still match the old side, so only an open finding moves.
        if finding.is_open and finding.citation != "unverified" and finding.side == known.side:
            known = known.replace(
                path=finding.path,
                line=finding.line,
                citation=finding.citation,
                excerpt=finding.excerpt,
                evidence=finding.evidence + known.evidence,
            )
        self.findings[id_] = _merged(known, finding)
        self._index(known)
        self._returned.add(id_)
        self.ids[source][id_] = None

    def _index(self, finding: Finding) -> None:
        self._at[finding.path, finding.line or 0].append(finding.id)


def _finding(role: str, raw: RawFinding, citations: Mapping[str, Citation]) -> Finding:
    c = citations[raw.evidence[0]]
    state, path, line, side, excerpt = c.state, c.path, c.line, c.side, c.excerpt
    code = next((squeeze(row.text) for row in excerpt if row.number == line), "")
    return Finding(
        id=_id(path, raw.signature, code),  # No line number, so it survives edits elsewhere.
        signature=raw.signature,
        tier=raw.tier,
        structural=raw.structural,
        disposition=raw.disposition,
        path=path,
        line=line,
        citation=state,
        side=side,
        excerpt=excerpt,
        roles=(role,),
        evidence=raw.evidence,
        closed_by=() if raw.is_open else (role,),
    )


def _id(*identity: str | None) -> str:
    return sha256("\0".join(map(str, identity)).encode(errors="surrogatepass"))[:8]


def _covers(rejected: Tier | None, finding: Finding) -> bool:
    """A rejection cannot swallow something graver than what was judged."""
    return rejected is None or reaches(rejected, finding.tier)


def _same_defect(first: Finding, second: Finding) -> bool:
    """The same name near the same line, or much the same words about the very same line."""
    if _name(first) == _name(second):
        return True
    if first.line is None or (first.line, first.side) != (second.line, second.side):
        return False
    ours, theirs = (_words((f.signature, *f.evidence[1:2])) for f in (first, second))
    return len(ours & theirs) > _SHARED_WORDS * len(ours | theirs)


def _merged(first: Finding, second: Finding) -> Finding:
    """The worse tier, the more open disposition, and everything that either said."""
    return first.replace(
        tier=min(first.tier, second.tier, key=TIERS.index),
        disposition=min(first.disposition, second.disposition, key=DISPOSITIONS.index),
        structural=first.structural or second.structural,
        roles=tuple(dict.fromkeys(first.roles + second.roles)),
        evidence=tuple(dict.fromkeys(first.evidence + second.evidence)),
        closed_by=tuple(dict.fromkeys(first.closed_by + second.closed_by)),
    )


def _name(finding: Finding) -> str:
    return finding.signature.strip().lower().replace("_", "-").replace(" ", "-")


@lru_cache(maxsize=4096)
def _words(texts: tuple[str, ...]) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]{3,}", " ".join(texts).lower())) - {"why", "the", "and"}


def _rank(finding: Finding) -> tuple[bool, int, str, int]:
    return not finding.is_open, TIERS.index(finding.tier), finding.path or "", finding.line or 0
