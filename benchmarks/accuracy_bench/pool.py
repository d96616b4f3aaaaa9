"""Every arm's claims about a case in one blind packet, and what a judge made of them.

For each case the folder holds NAME.md, the packet; NAME.json, which the judge writes; and
.NAME.ids, the id of every claim that a packet has shown.
"""

import json
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from click import ClickException
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from accuracy_bench.cases import Case
from accuracy_bench.reviews import Finding
from support.environment import ROOT

DEFECT = {
    "type": "object",
    "properties": {
        "summary": {"type": "string", "minLength": 1},
        "verdict": {"enum": ["real", "trivial", "false"]},
        "blocking": {"type": "boolean"},
        "why": {"type": "string"},
        "claims": {"type": "array", "items": {"type": "string"}, "minItems": 1},
    },
    "required": ["summary", "verdict", "claims"],
    "additionalProperties": False,
}
JUDGEMENT = {
    "type": "object",
    "properties": {"defects": {"type": "array", "items": DEFECT}},
    "required": ["defects"],
}


@dataclass(frozen=True, kw_only=True)
class Defect:
    summary: str
    verdict: str
    claims: list[str]
    blocking: bool = False
    why: str = ""


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def wording(finding: Finding) -> str:
    """Give a claim as a judge sees it: its place and its words, without any tool's markup."""
    return one_line(f"({finding.place or 'no place'}) {finding.text}".replace("`", ""))


def claim_id(finding: Finding) -> str:
    """Name a claim by its wording. The order of such names says nothing about their authors."""
    return sha256(wording(finding).encode()).hexdigest()[:8]


def claimed(defects: Iterable[Defect]) -> set[str]:
    return {claim for defect in defects for claim in defect.claims}


def write_packet(folder: Path, case: Case, source: str, findings: Iterable[Finding]) -> int:
    """Write the packet with the claims that are not judged yet, and return their number."""
    known = judged(folder, case.name)
    claims = {claim_id(finding): wording(finding) for finding in findings}
    new = sorted(claims.keys() - claimed(known))
    packet = (Path(__file__).with_name("judging.md").read_text("utf-8")).format(
        name=case.name,
        commit=case.commit,
        repo=case.repo,
        source=source,
        check=shlex.join([str(ROOT / "benchmarks/accuracy"), "check", str(folder), case.name]),
        fixes=_list(f"{commit[:12]}: {about}" for commit, about in case.fixes),
        known=_list(f"{label(defect)}: {defect.summary}" for defect in known),
        claims=_list(f"{claim}: {claims[claim]}" for claim in new),
    )
    (folder / f"{case.name}.md").write_text(packet, "utf-8")
    (folder / f".{case.name}.ids").write_text("\n".join(sorted(claimed(known).union(new))))
    return len(new)


def judged(folder: Path, name: str) -> list[Defect]:
    """Read a judge's file, if there is one. Raise ClickException for one that is malformed."""
    path = folder / f"{name}.json"
    if not path.exists():
        return []
    try:
        written = json.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ClickException(f"{path} is not JSON in UTF-8: {error}") from None
    if wrong := best_match(Draft202012Validator(JUDGEMENT).iter_errors(written)):
        raise ClickException(f"{path}: {wrong.json_path}: {wrong.message[:300]}")
    for number, defect in enumerate(written["defects"]):
        where, is_real = f"{path}: $.defects[{number}]", defect["verdict"] == "real"
        if is_real and "blocking" not in defect:
            raise ClickException(f'{where}: a real defect needs "blocking": true or false.')
        if not is_real and defect.get("blocking"):
            raise ClickException(f"{where}: only a real defect can be blocking.")
    defects = [Defect(**defect) for defect in written["defects"]]
    if unknown := claimed(defects) - _shown(folder, name):
        raise ClickException(f"{path}: no claim has the id {', '.join(sorted(unknown))}.")
    return defects


def unjudged(folder: Path, name: str) -> list[str]:
    return sorted(_shown(folder, name) - claimed(judged(folder, name)))


def label(defect: Defect) -> str:
    return "real, blocking" if defect.blocking else defect.verdict


def _shown(folder: Path, name: str) -> set[str]:
    try:
        return set((folder / f".{name}.ids").read_text().split())
    except FileNotFoundError:
        raise ClickException(f"{folder} has no packet for {name}.") from None


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {one_line(item)}" for item in items) or "None."
