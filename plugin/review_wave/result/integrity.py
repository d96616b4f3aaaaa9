"""Verifies a stored run: its digests, its evidence, and three rules that never change.

1. Every raw finding is accounted for, and no model closes one whose script fails.
2. The verdict is no better than the ratings, checks, decisions, open findings and gates allow.
3. A review that is not complete does not pass.

How findings are merged, named or matched may change between releases, so none of it is repeated.
"""

from collections import defaultdict
from pathlib import Path

from review_wave import files, older, store
from review_wave.digest import measure_file
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.findings.claims import SCREEN
from review_wave.records.answer import RawFinding
from review_wave.records.fields import VERDICTS, reaches
from review_wave.records.ledger import Place
from review_wave.records.result import Result
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Run
from review_wave.result.assemble import gates_of, opinions, stops_of
from review_wave.result.completeness import gaps_of
from review_wave.result.stored_run import StoredRun, read_run, read_stored_run
from review_wave.result.verdict import PASSING, lapsed, verdict_of

_DISTRUST = "Do not rely on this run; restore the file, or review again."


def verify(folder: Path, may_be_behind: bool = False) -> tuple[StoredRun, Result | None]:
    """Read a run and its result, if it has one. Raises Stopped at the first broken link."""
    try:
        path = folder / store.RESULT
        run = read_run(folder)
        result = read_result(folder, store.read_sealed(path), run) if path.exists() else None
        stored = read_stored_run(folder, run, result)
        if result and not may_be_behind:
            require_follows(result, stored)
        for wave in stored.run.carried:
            # A run that was moved alone keeps its own copy of what it carried over.
            if (source := folder.parent / wave.run).is_dir():
                _require_bound(source, wave.evidence_path, wave.evidence_sha256, store.RUN)
    except ReviewWaveError as error:
        if error.code in ("not-a-run", "plan-historical"):
            raise
        raise Stopped("chain-broken", f"Broken link: {error.message}", _DISTRUST) from None
    return stored, result


def read_result(folder: Path, data: bytes, run: Run) -> Result:
    result = older.load_result(data, str(folder / store.RESULT), run)
    for name, digest in result.bindings.items():
        _require_bound(folder, name, digest, store.RESULT)
    return result


def require_follows(result: Result, stored: StoredRun) -> None:
    if unbound := sorted(stored.bindings.keys() - result.bindings.keys()):
        raise Stopped(
            "result-behind",
            f"{stored.folder / unbound[0]} is newer than the result "
            "(`review-wave conclude` takes it in).",
        )
    run = stored.run
    heard = [opinion.reviewer for wave in stored.waves for opinion in opinions(wave)]
    heard += [reviewer for wave in run.carried for reviewer in wave.reviewers]
    rules = {
        "target": (result.run_id, result.target) == (run.id, run.target),
        "pull request": result.pull_request == run.pull_request,
        "notes": store.NOTES in result.bindings,
        "reviewers": list(map(_facts, result.reviewers)) == list(map(_facts, heard)),
        "stops": [s.code for s in result.stops] == [s.code for s in stops_of(stored)],
        "gates": [(g.name, g.state) for g in result.gates]
        == [(g.name, g.state) for g in gates_of(stored)],
        "findings": _accounts_for_all(result, stored),
        "proof": _keeps_to_proofs(result, stored),
        "verdict": _is_no_better_than_allowed(result),
        "status": _passes_only_if_complete(result, stored),
    }
    for name, holds in rules.items():
        if not holds:
            raise Stopped("result-invalid", f"The result's {name} is not what the evidence gives.")


def _facts(reviewer: Reviewer) -> Reviewer:
    return reviewer.replace(findings=(), rests_on=(), lapsed=None, window=None)


def _accounts_for_all(result: Result, stored: StoredRun) -> bool:
    """Whatever was raised is in a finding, which is open and as grave, or which someone closed."""
    heard = [opinion for wave in stored.waves for opinion in opinions(wave)]
    raws = [raw for each in heard if each.reviewer.state == "accepted" for raw in each.findings]
    raws += [addition.finding for addition in stored.decisions.additions]
    index = defaultdict(list)
    for finding in result.findings:
        for text in finding.evidence:
            index[text].append(finding)

    def holders(raw: RawFinding) -> list[Finding]:
        return [f for f in index[raw.evidence[0]] if set(raw.evidence).issubset(f.evidence)]

    rejected = _rejected(result, stored)
    closed = rejected | {f.id for raw in raws if not raw.is_open for f in holders(raw)}
    closed |= {p.finding for p in stored.run.inherited if _says(p, "verified-fixed")}
    still_open = {finding.id for finding in result.findings if finding.is_open}
    screened = {
        f.path for f in result.findings if SCREEN in f.roles and f.id in still_open | rejected
    }
    return (
        all(
            any(
                not raw.is_open or f.id in rejected or (f.is_open and reaches(f.tier, raw.tier))
                for f in holders(raw)
            )
            for raw in raws
        )
        and {p.finding for p in stored.run.inherited if _says(p, "open")} <= still_open | closed
        and screened.issuperset(secret.path for secret in stored.run.secrets if secret.added)
    )


def _rejected(result: Result, stored: StoredRun) -> set[str]:
    """Give the ids of the findings that a decision, a check or an earlier run rejected."""
    made = [(d.finding, d.claims) for d in stored.decisions.decisions if d.action != "confirm"]
    checked = (each for done in stored.checker_runs for each in done.checked)
    made += [(each.finding, each.claims) for each in checked if each.check.outcome == "refuted"]
    names = {name for id_, claims in made for name in (id_, *claims)}
    names |= {place.finding for place in stored.run.inherited if _says(place, "rejected")}
    return names | {f.id for f in result.findings if any(c.id in names for c in f.claims)}


def _says(place: Place, word: str) -> bool:
    return any(event.says == word for event in place.events)


def _keeps_to_proofs(result: Result, stored: StoredRun) -> bool:
    """Each script that is shown was run, and only a decision closes a finding whose one fails."""
    run, by_id = stored.run, {at.id: f for f in result.findings for at in f.locations}
    made = [(p.id, event.proof) for p in run.inherited for event in p.events]
    made += stored.reruns.proofs.items()
    made += [(each.finding, each.proof) for done in stored.checker_runs for each in done.checked]
    known = {proof.replace(detail="") for _, proof in made if proof}
    return all(f.proof.replace(detail="") in known for f in result.findings if f.proof) and all(
        by_id[id_].is_open or by_id[id_].decision
        for id_, proof in made
        if id_ in by_id
        and proof
        and (proof.state, proof.tree) == ("reproduced", run.target.new_tree)
    )


def _is_no_better_than_allowed(result: Result) -> bool:
    accepted = [reviewer for reviewer in result.reviewers if reviewer.state == "accepted"]
    pairs = zip(accepted, lapsed(accepted, result.findings), strict=True)
    if any(stated.lapsed and not derived.lapsed for stated, derived in pairs):
        return False
    best = verdict_of(accepted, result.findings, result.gates, is_complete=True)
    if result.verdict is None or best is None:
        return result.verdict is None and (best is None or result.status != "complete")
    return VERDICTS.index(result.verdict) >= VERDICTS.index(best)


def _passes_only_if_complete(result: Result, stored: StoredRun) -> bool:
    if result.status not in ("complete", "empty"):
        return result.verdict not in PASSING
    accepted = [reviewer for reviewer in result.reviewers if reviewer.state == "accepted"]
    is_empty = not stored.run.files
    has_gaps = any(gaps_of(stored.run, accepted, result.gates, result.findings))
    return not has_gaps and is_empty == (result.status == "empty")


def _require_bound(folder: Path, name: str, digest: str, binder: str) -> None:
    path = files.beneath(folder, name)
    if not path.is_file() or measure_file(path).sha256 != digest:
        raise Stopped("digest-mismatch", f"{path} is missing, or not what {binder} binds.")
