"""Derives the result of a stored run from its reviewers' answers, checks and decisions. Pure."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from review_wave import hosts, store
from review_wave.findings import gravest
from review_wave.findings.claims import Raised, parse_claim, raised, secret_claims
from review_wave.findings.filing import Ledger
from review_wave.findings.showing import shown
from review_wave.records.answer import Answer, RawFinding
from review_wave.records.evidence import Usage
from review_wave.records.fields import reaches
from review_wave.records.ledger import Event, Place
from review_wave.records.result import ExecutionMode, Metadata, Result, Status, Stop
from review_wave.records.review import Author, Proof, Reviewer
from review_wave.records.run import Gate
from review_wave.result.completeness import coverage_of, gaps_of, limits_of, unrecorded
from review_wave.result.stored_run import StoredRun, StoredWave
from review_wave.result.verdict import BLOCKING, lapsed, readiness_of, verdict_of
from review_wave.wave.validation import Attempt

# The levels of evidence that are weaker than any host's, the weakest first.
_LEVELS = {"parent": "parent-substituted", "subagent": "native-instruction-bounded"}


class Opinion(NamedTuple):
    reviewer: Reviewer
    findings: tuple[RawFinding, ...] = ()
    # When it was given, in the form that starts a run's id.
    at: str = ""

    @property
    def author(self) -> Author:
        r = self.reviewer
        return Author(kind="reviewer", role=r.role, host=r.host or r.route, wave=r.wave)


def cited(stored: StoredRun) -> set[str]:
    """Every citation that `assemble` will ask about."""
    found = [f for wave in stored.waves for opinion in opinions(wave) for f in opinion.findings]
    found += [addition.finding for addition in stored.decisions.additions]
    checks = (each.check for done in stored.checker_runs for each in done.checked)
    refuting = {check.citation for check in checks if check.outcome == "refuted"}
    return {finding.evidence[0] for finding in found} | refuting


def assemble(stored: StoredRun) -> Result:
    run, gates = stored.run, gates_of(stored)
    heard = [opinion for wave in stored.waves for opinion in opinions(wave)]
    counting = [opinion for opinion in heard if opinion.reviewer.state == "accepted"]
    ledger, lost = _counted(stored, counting), Ledger(run)
    lost.file([c for o in heard if o.reviewer.state != "accepted" for c in _claims(stored, o)])
    answered = {opinion.reviewer.wave for opinion in counting}
    handed = {id_ for wave in run.waves if wave.number in answered for id_ in wave.assigned}
    findings, not_accepted = shown(ledger, run.id, handed), shown(lost.places(), run.id)
    reviewers = lapsed(_reviewers(stored, heard, ledger, lost.places()), findings)
    accepted = [reviewer for reviewer in reviewers if reviewer.state == "accepted"]
    gaps = (*gaps_of(run, accepted, gates, findings), *unrecorded(stored))
    status = _status(stored, gaps)
    is_planned, is_complete = status == "prepared", status == "complete"
    attempts = [attempt for wave in stored.waves for attempt in wave.attempts]
    spent = [reviewer.usage for reviewer in reviewers if not reviewer.carried_from]
    spent += [done.usage for done in stored.checker_runs]
    spans = [(a.evidence.began_at_ms or 0, a.evidence.duration_ms or 0) for a in attempts]
    ended = max((began + lasted for began, lasted in spans), default=None)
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
        ended_at_ms=ended,
        ledger=ledger,
    )


def _counted(stored: StoredRun, heard: Sequence[Opinion]) -> tuple[Place, ...]:
    """File every event of the run: claims first, since checks and decisions refer to them."""
    run, citations = stored.run, stored.citations.checked
    claims = [claim for opinion in heard for claim in _claims(stored, opinion)]
    for added in stored.decisions.additions:
        raw, place = added.finding, citations[added.finding.evidence[0]]
        claim = parse_claim(f"{added.role} ({added.by})", raw, place)
        claims.append(raised(claim, raw, place, Author.named(added.by), run.id, added.at))
    assigned = {wave.number: wave.assigned for wave in run.waves}
    ledger = Ledger(run, run.inherited)
    handed = {opinion.author: assigned[opinion.reviewer.wave] for opinion in heard}
    ledger.file(claims, handed, stored.last.ledger if stored.last else ())
    for id_, secret in secret_claims(run).items():  # Each value is a finding of its own.
        ledger.put(secret, (id_, id_))

    def proved(said: Event, proof: Proof) -> Event:
        return said.replace(says=proof.says, proof=proof)

    blank = Event(author=Author(kind="checker"), says="unsure", run=run.id, at=run.id)
    for id_, proof in stored.reruns.proofs.items():
        ledger.add_at(proved(blank, proof), id_)
    for done in stored.checker_runs:
        by, at = Author(kind="checker", host=done.host), _stamp(done.began_at_ms + done.duration_ms)
        for each in done.checked:
            said, check = blank.replace(author=by, at=at, judged=each.claims), each.check
            line = citations.get(check.citation)
            is_cited = bool(line and line.state != "unverified" and line.side == "new")
            event = said.replace(says=check.says, check=check, reason=check.why)
            ledger.add(event.replace(cites_new_tree=is_cited), each.finding)
            if each.proof:
                ledger.add(proved(said, each.proof), each.finding)
    for each in (each for done in stored.checker_runs for each in done.checked):
        ledger.join(each.finding, each.same_as or "")
    for decision in stored.decisions.decisions:
        ledger.add(Event.of_decision(decision, run.id), decision.finding)
    return ledger.places()


def _claims(stored: StoredRun, opinion: Opinion) -> Iterator[Raised]:
    for raw in opinion.findings:
        place = stored.citations.checked[raw.evidence[0]]
        claim = parse_claim(opinion.reviewer.role, raw, place, opinion.reviewer.host)
        yield raised(claim, raw, place, opinion.author, stored.run.id, opinion.at)


def _reviewers(
    stored: StoredRun, heard: Sequence[Opinion], counted: Sequence[Place], lost: Sequence[Place]
) -> Iterator[Reviewer]:
    """Give each reviewer its findings, and the places that its rating rests on."""
    for opinion in heard:
        places = counted if opinion.reviewer.state == "accepted" else lost
        author, run = opinion.author, stored.run.id
        own = [(p, e) for p in places for e in p.events if e.run == run and e.author == author]
        left = {p.id: reaches(gravest(p.events), BLOCKING) for p, event in own if event.is_open}
        yield opinion.reviewer.replace(
            findings=tuple(dict.fromkeys(place.finding for place, _ in own if opinion.findings)),
            rests_on=tuple([id_ for id_, is_blocking in left.items() if is_blocking] or left),
        )
    yield from (reviewer for wave in stored.run.carried for reviewer in wave.reviewers)


def _stamp(milliseconds: int | None) -> str:
    """Evidence that was made by hand may give any number as a time."""
    return store.stamp(min(max(milliseconds or 0, 0), 10**13) / 1000)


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
    hosted = ((w.frozen.host, w.accepted.evidence) for w in stored.waves if w.frozen and w.accepted)
    versions = {host: seen.cli_version for host, seen in hosted if seen.cli_version}
    observed = {host.route: f"{host.route}-parent-observed" for host in hosts.HOSTS.values()}
    levels = _LEVELS | dict(reversed(observed.items()))
    routes = {reviewer.route for reviewer in accepted}
    mode: ExecutionMode = "none" if not routes else "independent-spawned"
    if "parent" in routes:
        mode = "parent-serial"
    elif routes and any(attempt.mode == "parallel" for attempt in attempts):
        mode = "parallel"
    return Metadata(
        execution_mode=mode,
        execution_evidence_level=next((v for k, v in levels.items() if k in routes), "none"),
        write_parallel_eligible=False,
        passes=passes,
        codex_version=versions.get("codex"),
        claude_version=versions.get("claude"),
        versions=versions,
    )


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
            window=planned.window,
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
        files_read=tuple(dict.fromkeys(path for call in calls for path in call.paths)),
        tool_calls=len(calls),
        usage=node.usage or Usage(),
    )
    if answer := attempt.answers.get(blank.role):
        reviewer = reviewer.replace(state="accepted" if is_accepted else "not-accepted")
        return _opinion(reviewer, answer)._replace(at=_stamp(node.finished_at_ms))
    code = node.failure_code or attempt.evidence.failure_code
    return Opinion(reviewer.replace(state="failed", failure_code=code))


def _opinion(reviewer: Reviewer, answer: Answer) -> Opinion:
    said = answer.assessment
    stated = reviewer.replace(
        rating=said.rating, readiness=said.verification_readiness, rationale=said.rationale
    )
    return Opinion(stated, answer.findings)
