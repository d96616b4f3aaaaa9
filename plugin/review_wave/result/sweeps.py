"""Decides which sweep is due. A sweep is a fresh reviewer who is asked only for further defects."""

from collections.abc import Iterator, Sequence

from review_wave.records.fields import reaches
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Run, Wave


def gain(sweep: Wave, reviewers: Sequence[Reviewer], findings: Sequence[Finding]) -> list[Finding]:
    """Give the findings that a sweep raised, and that nobody had before it."""
    heard = [r for r in reviewers if r.state == "accepted" and not r.carried_from]
    ids = {id_ for r in heard if r.wave == sweep.number for id_ in r.findings}
    ids -= {id_ for r in heard if r.wave < sweep.number for id_ in r.findings}
    return [finding for finding in findings if finding.id in ids and not finding.since]


def sweeps_due(
    run: Run, reviewers: Sequence[Reviewer], findings: Sequence[Finding]
) -> Iterator[tuple[Wave, str]]:
    """Give each wave whose next sweep has yet to be planned, with that sweep's role.

    The first follows a host's review, and each further one a sweep that added a `medium` or worse.
    """
    hosted = {r.wave for r in reviewers if r.state == "accepted" and r.host and not r.carried_from}
    for wave in (wave for wave in run.waves if wave.sweeps):
        done = [each for each in run.waves if each.sweep_of == wave.number]
        if len(done) < len(wave.sweeps) and [wave, *done][-1].number in hosted:
            added = gain(done[-1], reviewers, findings) if done else ()
            tiers = [
                c.tier for f in added for c in f.claims if c.role == done[-1].reviewers[0].role
            ]
            if not done or any(reaches(tier, "medium") for tier in tiers):
                yield wave, wave.sweeps[len(done)]
