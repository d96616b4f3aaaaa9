"""Leads the stages of a paid run, one after another.

A stage looks at the result so far, and gives the jobs that it calls for. The loop runs them side by
side, stores what they bring, and derives the result again. A stage whose work depends on what is
found has an allotment, which the preview shows and the approval covers.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import call
from pathlib import Path
from typing import NamedTuple

from review_wave import files
from review_wave.processes import Interruption
from review_wave.prove.prover import Prover
from review_wave.records.fields import Tier
from review_wave.records.result import Result
from review_wave.records.run import Allotment, Run
from review_wave.result.stored_run import StoredRun
from review_wave.wave.tasks import Watcher
from review_wave.workflow.access import Access
from review_wave.workflow.conclude import conclude, withdraw

JOBS_AT_ONCE = 3
# A job gives the records that change the result, by their paths. Until they are written the last
# result stands, so that being killed during a check loses no review.
Job = Callable[[], Mapping[Path, bytes]]


class Terms(NamedTuple):
    """The options of a paid run."""

    timeout: float
    cause: str | None = None
    fail_on: Tier | None = None
    gates: bool = False
    no_check: bool = False


@dataclass
class Work:
    """A run whose lock is held, and what its stages work with."""

    stored: StoredRun
    terms: Terms
    access: Access
    interruption: Interruption
    watch: Watcher
    prover: Prover | None
    # None from when the run's files change until the result is asked for.
    concluded: Result | None = None

    @property
    def result(self) -> Result:
        if self.concluded is None:
            self.stored, self.concluded = conclude(self.stored.folder, self.stored.run)
        return self.concluded


class Stage(NamedTuple):
    # Gives one round of jobs at a time. Each round sees the result of those before it.
    rounds: Callable[[Work], Iterator[Sequence[Job]]]
    # Gives what the stage may spend on a run that is being prepared.
    allot: Callable[[Run], Iterable[Allotment]] = lambda _: ()


def lead(work: Work, stages: Iterable[Stage]) -> Result:
    for stage in stages:
        for jobs in filter(None, stage.rounds(work)):
            if work.interruption.signal is not None:
                break
            with ThreadPoolExecutor(JOBS_AT_ONCE) as pool:
                brought = list(pool.map(call, jobs))
            withdraw(work.stored.folder)
            work.concluded = None
            for path, data in (each for records in brought for each in records.items()):
                files.write(path, data)
    return work.result
