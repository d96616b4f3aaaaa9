"""Verifies a stored run: its digests, its evidence, and three rules that never change.

1. Every raw finding is accounted for, and no model closes one whose script fails.
2. The verdict is no better than the ratings, checks, decisions, open findings and gates allow.
3. A review that is not complete does not pass.

How findings are merged, named or matched may change between releases, so none of it is repeated.
"""

from pathlib import Path

from review_wave import files, records, store
from review_wave.digest import measure_file
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.records.fields import VERDICTS
from review_wave.records.result import Result
from review_wave.records.review import Finding, Reviewer
from review_wave.result.assemble import gates_of, opinions, stops_of
from review_wave.result.checks import fails_now, was_rejected
from review_wave.result.claims import SCREEN, with_claims
from review_wave.result.completeness import gaps_of
from review_wave.result.findings import holders, index_evidence
from review_wave.result.stored_run import StoredRun, read_stored_run
from review_wave.result.verdict import PASSING, lapse, reaches, verdict_of

_DISTRUST = "Do not rely on this run; restore the file, or review again."


def verify(folder: Path, may_be_behind: bool = False) -> tuple[StoredRun, Result | None]:
    """Read a run and its result, if it has one. Raises Stopped at the first broken link."""
    try:
        path = folder / store.RESULT
        result = read_result(folder, store.read_sealed(path)) if path.exists() else None
        stored = read_stored_run(folder)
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
    return stored, result and upgraded(result)


def upgraded(result: Result) -> Result:
    """Give claims to the findings of a result that was stored without them."""
    findings, others = (tuple(map(with_claims, f)) for f in (result.findings, result.not_accepted))
    return result.replace(findings=findings, not_accepted=others)


def read_result(folder: Path, data: bytes) -> Result:
    result = records.load(Result, data, str(folder / store.RESULT))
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
    return reviewer.replace(findings=(), lapsed=None, host=None)


def _accounts_for_all(result: Result, stored: StoredRun) -> bool:
    heard = [opinion for wave in stored.waves for opinion in opinions(wave)]
    raws = [raw for reviewer, found in heard if reviewer.state == "accepted" for raw in found]
    raws += [addition.finding for addition in stored.decisions.additions]
    inherited = stored.run.inherited
    index = index_evidence(result.findings)
    closed = {f.id for raw in raws if not raw.is_open for f in holders(raw.evidence, index)}
    decisions = [*stored.decisions.decisions, *(f.decision for f in inherited)]
    rejected = {f.id for f in inherited if f.disposition == "rejected"}
    checks = [each.check for done in stored.checker_runs for each in done.checked]
    refutations = [check for check in checks if check.outcome == "refuted"]
    rejected |= {f.id for f in result.findings if f.check in refutations and f.tier != "security"}

    def is_open_or_rejected(finding: Finding) -> bool:
        is_decided = finding.decision and finding.decision.action == "reject"
        is_decided = is_decided and finding.decision in decisions
        return finding.is_open or bool(is_decided) or finding.id in rejected

    by_id = result.findings_by_id()
    screened = {f.path for f in result.findings if SCREEN in f.roles and is_open_or_rejected(f)}
    return (
        all(
            any(
                reaches(finding.tier, raw.tier)
                and (is_open_or_rejected(finding) or not raw.is_open)
                for finding in holders(raw.evidence, index)
            )
            for raw in raws
        )
        and all(
            finding.id in closed or (finding.id in by_id and is_open_or_rejected(by_id[finding.id]))
            for finding in inherited
            if finding.is_open
        )
        and screened.issuperset(secret.path for secret in stored.run.secrets if secret.added)
    )


def _keeps_to_proofs(result: Result, stored: StoredRun) -> bool:
    """Each script that is shown was run, and only a decision closes a finding whose one fails."""
    run, by_id = stored.run, result.findings_by_id()
    made = list(({f.id: f.proof for f in run.inherited} | stored.reruns.proofs).items())
    made += [(each.finding, each.proof) for done in stored.checker_runs for each in done.checked]
    known = [proof.replace(detail="") for _, proof in made if proof]
    failing = [by_id[id_] for id_, proof in made if id_ in by_id and fails_now(proof, run)]
    return all(f.is_open or was_rejected(f) for f in failing) and all(
        f.proof.replace(detail="") in known for f in result.findings if f.proof
    )


def _is_no_better_than_allowed(result: Result) -> bool:
    accepted = [reviewer for reviewer in result.reviewers if reviewer.state == "accepted"]
    by_id = result.findings_by_id()
    if any(reviewer.lapsed and not lapse(reviewer, by_id) for reviewer in accepted):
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
    has_gaps = any(gaps_of(stored.run, accepted, result.gates))
    return not has_gaps and is_empty == (result.status == "empty")


def _require_bound(folder: Path, name: str, digest: str, binder: str) -> None:
    path = files.beneath(folder, name)
    if not path.is_file() or measure_file(path).sha256 != digest:
        raise Stopped("digest-mismatch", f"{path} is missing, or not what {binder} binds.")
