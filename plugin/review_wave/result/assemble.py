"""Derives the result of a stored run from its reviewers' answers, checks and decisions. Pure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from review_wave import hosts
from review_wave.records.answer import Answer, RawFinding
from review_wave.records.evidence import Usage
from review_wave.records.result import EvidenceLevel, ExecutionMode, Metadata, Result, Status, Stop
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Gate
from review_wave.result.checks import apply_checks, with_rerun
from review_wave.result.claims import Raised, parse_claim, secret_findings, with_claims
from review_wave.result.completeness import coverage_of, gaps_of, limits_of, unrecorded
from review_wave.result.findings import Author, apply_decisions, ranked, reconcile
from review_wave.result.stored_run import StoredRun, StoredWave
from review_wave.result.verdict import lapse, readiness_of, verdict_of
from review_wave.wave.validation import Attempt

# Each route's level of evidence, the weakest first.
_LEVELS: dict[str, EvidenceLevel] = {
    "parent": "parent-substituted",
    "subagent": "native-instruction-bounded",
    "claude-code": "claude-code-parent-observed",
    "app-server": "app-server-parent-observed",
}


def cited(stored: StoredRun) -> set[str]:
    """Every citation that `assemble` will ask about."""
    raised = [f for wave in stored.waves for opinion in opinions(wave) for f in opinion.findings]
    raised += [addition.finding for addition in stored.decisions.additions]
    return {finding.evidence[0] for finding in raised}


def assemble(stored: StoredRun) -> Result:
    run, gates = stored.run, gates_of(stored)
    findings, not_accepted, reviewers = _reconcile(stored)
    accepted = [reviewer for reviewer in reviewers if reviewer.state == "accepted"]
    gaps = (*gaps_of(run, accepted, gates), *unrecorded(stored))
    status = _status(stored, gaps)
    is_planned, is_complete = status == "prepared", status == "complete"
    attempts = [attempt for wave in stored.waves for attempt in wave.attempts]
    spent = [reviewer.usage for reviewer in reviewers if not reviewer.carried_from]
    spent += [done.usage for done in stored.checker_runs]
    spans = [(a.evidence.began_at_ms or 0, a.evidence.duration_ms or 0) for a in attempts]
    spans += [(done.began_at_ms, done.duration_ms) for done in stored.checker_runs]
    return Result(
        format_version=1,
        run_id=run.id,
        status=status,
        verdict=None if is_planned else verdict_of(accepted, findings, gates, is_complete),
        readiness=None if is_planned else readiness_of(accepted, is_complete),
        gaps=() if is_planned else gaps,
        target=run.target,
        coverage=coverage_of(run, accepted, is_planned),
        findings=findings,
        not_accepted=not_accepted,
        reviewers=reviewers,
        primary_review=stored.decisions.primary_review,
        gates=gates,
        stops=tuple(stops_of(stored)),
        secrets=run.secrets,
        limits=tuple(limits_of(stored, accepted)),
        usage=sum(spent, Usage()),
        duration_ms=_duration_ms(spans),
        metadata=_metadata(stored, accepted),
        bindings=dict(sorted(stored.bindings.items())),
        pull_request=run.pull_request,
        attempted_at_ms=max((a.evidence.began_at_ms or 0 for a in attempts), default=None),
    )


def _reconcile(
    stored: StoredRun,
) -> tuple[tuple[Finding, ...], tuple[Finding, ...], tuple[Reviewer, ...]]:
    run, citations = stored.run, stored.citations.checked
    heard = [(wave.wave, opinion) for wave in stored.waves for opinion in opinions(wave)]

    def parsed(role: str, found: Sequence[RawFinding], host: str | None = None) -> list[Raised]:
        return [parse_claim(role, raw, citations[raw.evidence[0]], host) for raw in found]

    counted, others = [], []
    for wave, (reviewer, found) in heard:
        name = f"{reviewer.role} {reviewer.wave} {reviewer.route} {reviewer.host}"
        author = Author(name, parsed(reviewer.role, found, reviewer.host), wave.assigned)
        counted.append(author if reviewer.state == "accepted" else Author(name, ()))
        others.append(Author(name, () if reviewer.state == "accepted" else author.raised))
    for added in stored.decisions.additions:
        name = f"{added.role} ({added.by})"
        counted.append(Author(name, parsed(name, [added.finding])))

    inherited = [with_claims(f) for f in run.inherited]
    merged, ids = reconcile(counted, inherited, stored.last.findings if stored.last else ())
    merged = tuple(with_rerun(finding, stored.reruns.proofs, run) for finding in merged)
    not_accepted, other_ids = reconcile(others)
    # Fixed findings were only listed to reviewers, and are shown if one was raised again.
    today = (with_rerun(finding, stored.reruns.proofs, run) for finding in inherited)
    listed = [f for f in today if f.disposition == "verified-fixed" and run.waves]
    by_id = {finding.id: finding for finding in merged if finding not in listed}
    for secret in secret_findings(run.secrets):  # Each value is a finding of its own.
        known = by_id.get(secret.id, secret)
        by_id[secret.id] = known.replace(
            line=secret.line, evidence=secret.evidence, claims=secret.claims
        )
    checks = [each for done in stored.checker_runs for each in done.checked]
    checked, moved = apply_checks(by_id.values(), checks)
    findings = ranked(apply_decisions(checked, stored.decisions.decisions))
    ids = [tuple(dict.fromkeys(moved.get(id_, id_) for id_ in own)) for own in ids]
    reviewers = [
        o.reviewer.replace(findings=ids[n] + other_ids[n]) for n, (_, o) in enumerate(heard)
    ]
    reviewers += [r for wave in run.carried for r in wave.reviewers]
    by_id = {finding.id: finding for finding in findings}
    judged = (r.replace(lapsed=lapse(r, by_id)) if r.state == "accepted" else r for r in reviewers)
    return findings, not_accepted, tuple(judged)


def _status(stored: StoredRun, gaps: Sequence[str]) -> Status:
    was_tried = stored.approvals or any(wave.attempts for wave in stored.waves)
    is_paid = stored.waves or stored.run.only_checks
    if is_paid and not was_tried and not any(wave.native for wave in stored.waves):
        return "prepared"
    if not gaps:
        return "complete" if stored.run.files else "empty"
    return "failed" if was_tried and any(wave.is_owed for wave in stored.waves) else "incomplete"


def gates_of(stored: StoredRun) -> tuple[Gate, ...]:
    if stored.gates:
        return stored.gates.gates
    is_due = stored.run.gates_requested
    return tuple(
        Gate(
            name=name,
            command=command,
            state="could-not-run" if is_due else "not-run",
            detail="it has not been run" if is_due else "not asked for",
        )
        for name, command in stored.run.gates.items()
    )


def stops_of(stored: StoredRun) -> Iterator[Stop]:
    for wave in stored.waves:
        for attempt in wave.attempts:
            if (evidence := attempt.evidence).status == "failed":
                yield Stop(
                    wave=wave.wave.number,
                    code=evidence.failure_code or "unknown",
                    cause=evidence.failure_message or "",
                    next_step=evidence.failure_next_step or "",
                    recurrence=evidence.recurrence or 1,
                    evidence_path=attempt.path.relative_to(stored.folder).as_posix(),
                    superseded=not wave.is_owed or attempt is not wave.attempts[-1],
                )


def _duration_ms(spans: Sequence[tuple[int, int]]) -> int:
    """The time for which models were at work. Waves that ran side by side count once."""
    total = reached = 0
    for began, lasted in sorted(spans):
        total += max(0, began + lasted - max(began, reached))
        reached = max(reached, began + lasted)
    return total


def _metadata(stored: StoredRun, accepted: Sequence[Reviewer]) -> Metadata:
    attempts = [wave.accepted for wave in stored.waves if wave.accepted]
    passes = tuple(p for wave in stored.waves if wave.manifest for p in wave.manifest.passes)
    versions = {attempt.evidence.route: attempt.evidence.cli_version for attempt in attempts}
    routes = {reviewer.route for reviewer in accepted}
    mode: ExecutionMode = "none" if not routes else "independent-spawned"
    if "parent" in routes:
        mode = "parent-serial"
    elif routes and any(attempt.mode == "parallel" for attempt in attempts):
        mode = "parallel"
    return Metadata(
        execution_mode=mode,
        execution_evidence_level=next((v for k, v in _LEVELS.items() if k in routes), "none"),
        write_parallel_eligible=False,
        passes=passes,
        codex_version=versions.get("app-server"),
        claude_version=versions.get("claude-code"),
    )


class Opinion(NamedTuple):
    reviewer: Reviewer
    findings: tuple[RawFinding, ...] = ()


def opinions(stored: StoredWave) -> Iterator[Opinion]:
    """Give every answer of every attempt, and an empty one for a reviewer who has not run."""
    for planned in stored.wave.reviewers:
        blank = Reviewer(
            role=planned.role,
            wave=stored.wave.number,
            route=hosts.connect(planned.host).route if planned.model else "subagent",
            state="not-run",
            card_sha256=planned.card_sha256,
            model=planned.model,
            effort=planned.effort if planned.model else None,
            rating=None,
            readiness=None,
            rationale=None,
            host=planned.host if planned.model else None,
        )
        attempts = stored.attempts if planned.model else ()
        for attempt in attempts:
            yield _from_host(blank, attempt, attempt is stored.accepted)
        for route, answer in stored.native.get(planned.role, ()):
            native = blank.replace(
                route=route, state="accepted", model=None, effort=None, host=None
            )
            yield _opinion(native, answer)
        if not attempts and planned.role not in stored.native:
            yield Opinion(blank)


def _from_host(blank: Reviewer, attempt: Attempt, is_accepted: bool) -> Opinion:
    node = next(node for node in attempt.evidence.nodes if node.role_id == blank.role)
    calls = attempt.logs[blank.role].calls if blank.role in attempt.logs else ()
    reviewer = blank.replace(
        files_read=tuple(dict.fromkeys(path for call in calls for path in call.files)),
        tool_calls=len(calls),
        usage=node.usage or Usage(),
    )
    if answer := attempt.answers.get(blank.role):
        reviewer = reviewer.replace(state="accepted" if is_accepted else "not-accepted")
        return _opinion(reviewer, answer)
    code = node.failure_code or attempt.evidence.failure_code
    return Opinion(reviewer.replace(state="failed", failure_code=code))


def _opinion(reviewer: Reviewer, answer: Answer) -> Opinion:
    said = answer.assessment
    stated = reviewer.replace(
        rating=said.rating, readiness=said.verification_readiness, rationale=said.rationale
    )
    return Opinion(stated, answer.findings)
