"""Decides which sweep is due. A sweep is a fresh reviewer who is asked only for further defects."""

from collections.abc import Iterator, Sequence

from review_wave.records.fields import reaches
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Run, Wave


def gain(wave: Wave, reviewers: Sequence[Reviewer], findings: Sequence[Finding]) -> tuple[int, int]:
    """Count the findings that nobody had before this wave, and those it rated `medium` or worse."""
    heard = [r for r in reviewers if r.state == "accepted" and not r.carried_from]
    ids = {id_ for r in heard if r.wave == wave.number for id_ in r.findings}
    ids -= {id_ for r in heard if r.wave < wave.number for id_ in r.findings}
    added, role = [f for f in findings if f.id in ids and not f.since], wave.reviewers[0].role
    grave = {f.id for f in added for c in f.claims if c.role == role and reaches(c.tier, "medium")}
    return len(added), len(grave)


def sweeps_due(
    run: Run, reviewers: Sequence[Reviewer], findings: Sequence[Finding]
) -> Iterator[tuple[Wave, str]]:
    """Give each wave whose next sweep has yet to be planned, with that sweep's role.

    A further sweep follows one that added a finding of `medium` or worse.
    """
    hosted = {r.wave for r in reviewers if r.state == "accepted" and r.host and not r.carried_from}
    for wave in (wave for wave in run.waves if wave.sweeps):
        done = [each for each in run.waves if each.sweep_of == wave.number]
        last, least = (done[-1], 1) if done else (wave, wave.sweep_after)
        is_open = len(done) < len(wave.sweeps) and last.number in hosted
        if is_open and gain(last, reviewers, findings)[1] >= least:
            yield wave, wave.sweeps[len(done)]
