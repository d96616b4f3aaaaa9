"""What keeps a review from being complete, and what even a complete one does not show. Pure."""

from collections.abc import Iterator, Sequence

from review_wave import hosts
from review_wave.records.result import Coverage
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Gate, Omission, Run, Wave
from review_wave.result.stored_run import StoredRun
from review_wave.result.sweeps import sweeps_due
from review_wave.text import count


def coverage_of(run: Run, accepted: Sequence[Reviewer], is_planned: bool) -> Coverage:
    """A file counts as reviewed once every reviewer of its wave has answered."""
    carried = {path: wave.run for wave in run.carried for path in wave.files}
    reviewed, unreviewed = list(carried), list(run.unreviewed)
    changed = {file.path for file in run.files}
    for wave in run.waves:
        # A second look is also sent the files that have left the change.
        own = [path for path in wave.files if path in changed]
        if is_planned or not _missing(wave, accepted):
            reviewed += own
        else:
            reason = f"wave {wave.number} is not complete"
            unreviewed += [Omission(path=path, reason=reason) for path in own]
    # With --thorough or two hosts, a file can be in two waves.
    left = {item.path: item for item in unreviewed}
    return Coverage(
        reviewed=tuple(sorted({*reviewed} - left.keys())),
        skipped=run.skipped,
        unreviewed=tuple(sorted(left.values(), key=lambda item: item.path)),
        carried=carried,
        hidden={path: lines for path, lines in run.hidden.items() if path not in left},
    )


def gaps_of(
    run: Run, accepted: Sequence[Reviewer], gates: Sequence[Gate], findings: Sequence[Finding]
) -> Iterator[str]:
    if run.unreviewed:
        yield f"{count(len(run.unreviewed), 'changed file')} could not be reviewed."
    elif run.skipped and not run.files and not run.allow_skipped:
        yield "Every changed file was skipped, so nothing was reviewed."
    for wave in run.waves:
        where = f" in wave {wave.number}" if len(run.waves) > 1 else ""
        if absent := _missing(wave, accepted):
            yield f"There is no accepted answer from {', '.join(absent)}{where}."
        answered = _answered(wave, accepted)
        for reviewer in answered:
            yield from (f"{reviewer.role}{where} {gap}." for gap in _reviewer_gaps(reviewer))
        if run.require_independent or wave.risk == "high":
            independent = [reviewer for reviewer in answered if reviewer.route != "parent"]
            if stand_ins := [role for role in _missing(wave, independent) if role not in absent]:
                yield (
                    "This review needs independent reviewers, and the calling agent stood in for "
                    f"{', '.join(stand_ins)}{where}."
                )
    for wave, role in sweeps_due(run, accepted, findings):
        yield f"The sweep of wave {wave.number} by {role} has not taken place."
    for gate in gates:
        if gate.state == "could-not-run":
            yield f"The gate {gate.name} does not count: {gate.detail}."


def _reviewer_gaps(reviewer: Reviewer) -> Iterator[str]:
    if reviewer.rating is None:
        yield "gave no rating"
    if reviewer.readiness != "complete":
        said = (reviewer.rationale or "").strip().rstrip(".")
        yield f"reported its checks as {reviewer.readiness}: {said[:400]}"


def unrecorded(stored: StoredRun) -> Iterator[str]:
    """A substitute's text has no fixed shape, so what it found counts only once it is added."""
    added = [addition.role for addition in stored.decisions.additions]
    for entry in (entry for wave in stored.waves for entry in wave.substitutes):
        if (missing := entry.blocking_findings - added.count(entry.role)) > 0:
            yield (
                f"The substitute for {entry.role} has {count(missing, 'blocking finding')} "
                "that `review-wave add` has yet to record."
            )


def limits_of(stored: StoredRun, accepted: Sequence[Reviewer]) -> Iterator[str]:
    routes = {reviewer.route for reviewer in accepted}
    if accepted:
        yield "Reviewers ran none of the code. A checked citation is not a proven defect."
    used = {r.host for r in accepted if r.host} | {c.host for c in stored.checker_runs}
    yield from (hosts.connect(name).caveat for name in sorted(used))
    if "subagent" in routes:
        yield "Subagents were bounded by their tools, and the agent relayed their answers."
    if "parent" in routes or any(wave.substitutes for wave in stored.waves):
        yield "The calling agent stood in for reviewers, so those are not independent."
    attempts = [wave.accepted for wave in stored.waves if wave.accepted]
    carried = stored.run.carried
    sources = {name for attempt in attempts for name in attempt.instruction_sources}
    sources |= {name for wave in carried for name in wave.instruction_sources}
    if sources:
        yield f"The host added instructions from the user's own {', '.join(sorted(sources))}."
    left_out = {role for wave in stored.run.waves for role in wave.left_out}
    left_out |= {
        role
        for wave in stored.waves
        if not wave.accepted and wave.native and not wave.wave.sweep_after
        for role in wave.wave.sweeps
    }
    if left_out := left_out | {role for wave in carried for role in wave.left_out}:
        yield f"Roles that were called for and did not review: {', '.join(sorted(left_out))}."
    for failure in dict.fromkeys(done.failure for done in stored.checker_runs if done.failure):
        yield f"A checker failed, and so changed nothing. {failure}"
    if stored.run.earlier and (waiting := stored.run.earlier.waiting):
        yield f"This change leaves out {count(waiting, 'open finding')} of the branch."
    if stored.run.target.paths:
        yield f"Only changes under {', '.join(stored.run.target.paths)} were considered."


def _answered(wave: Wave, accepted: Sequence[Reviewer]) -> list[Reviewer]:
    return [r for r in accepted if r.wave == wave.number and not r.carried_from]


def _missing(wave: Wave, accepted: Sequence[Reviewer]) -> list[str]:
    filled = {reviewer.role for reviewer in _answered(wave, accepted)}
    return [planned.role for planned in wave.reviewers if planned.role not in filled]
