"""What a checker answers, and what is kept of its task."""

from review_wave.records import Exchanged, Record
from review_wave.records.evidence import Controls, TaskRecord, Usage
from review_wave.records.fields import Side
from review_wave.records.review import Check, CheckOutcome, Patch, Proof


class RawCheck(Record):
    finding: str
    outcome: CheckOutcome
    same_as: str | None = None
    citation: str
    why: str
    script: str | None = None
    patch: Patch | None = None


class CheckAnswer(Exchanged):
    """A checker's word on each finding that it was given."""

    checks: tuple[RawCheck, ...]


class ScriptCall(Record):
    """The arguments of a checker's `run` tool."""

    script: str
    side: Side = "new"


class Reruns(Record):
    """What the scripts of earlier findings did on this run's new tree, by the place's id."""

    proofs: dict[str, Proof] = {}


class Checked(Record):
    """One check as it was given. It is about the places of its claims."""

    finding: str
    claims: tuple[str, ...]
    check: Check
    same_as: str | None = None
    proof: Proof | None = None


class CheckerRun(Record):
    """One checker's task. Its context, raw answer and looks are stored beside this."""

    host: str
    model: str
    effort: str
    controls: Controls | None
    usage: Usage
    began_at_ms: int
    duration_ms: int
    checked: tuple[Checked, ...]
    failure: str | None = None
    task: TaskRecord | None = None
