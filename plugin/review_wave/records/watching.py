"""What `watch` keeps in the git directory, and what `status` adds to a report."""

from review_wave.records import Record


class Pause(Record):
    """Why the last trigger brought no verdict. No review begins before `until`."""

    why: str
    at: float
    until: float
    # A review by hand ends any pause but this.
    is_for_quota: bool = False


class Watching(Record):
    """The standing approval, for every work tree of a repository."""

    budget: int
    # The hosts, each with the kind of account that was to pay for it.
    payers: dict[str, str]
    # The tokens of each run that it began. Until a run is complete, that is the most it may cost.
    spent: dict[str, int] = {}
    pause: Pause | None = None


class Told(Record):
    """The failing findings that a work tree's agent knows of, and how often a prompt woke it."""

    findings: tuple[str, ...] = ()
    prompt: str = ""
    wakings: int = 0


class Week(Record):
    """The last seven days, on every branch. Findings count by what has become of them."""

    reviews: int
    tokens: int
    raised: int
    fixed: int
    rejected: int
    accepted: int


class Standing(Record):
    # The run that reviewed the code as it is now, completely or not.
    reviewed_by: str | None
    running: str | None
    # None unless watching is on.
    budget: int | None
    spent_today: int
    paused: str | None
    week: Week
    # Watching is about to review this code, and has no run at work yet.
    queued: bool = False
