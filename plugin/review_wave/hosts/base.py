"""What every host does, in words that belong to no vendor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

from review_wave.errors import ReviewWaveError, Stopped
from review_wave.processes import Interruption
from review_wave.records import Record
from review_wave.records.evidence import Controls, Quota, TaskRecord, ToolCall, Usage

USUAL_PERCENT = 95  # A model may use this much of its window, unless its host says otherwise.
# A host must pass a tool's answer of up to this many bytes to the model whole.
TOOL_ANSWER_BYTES = 100_000
# Each call resends the conversation, so a model that ignores this many refusals is cut off.
REFUSALS = 15
INSTRUCTIONS = "You are a reviewer. Nobody can reply to you, so finish in this turn."

Frame = dict[str, Any]  # One JSON message to or from a host.


class Model(NamedTuple):
    slug: str
    default_window: int
    max_window: int
    effective_percent: int
    # This is empty if the host does not say.
    efforts: tuple[str, ...] = ()
    alias: str = ""


class Offer(NamedTuple):
    models: tuple[Model, ...]
    # For each family of role cards, the name of the model that it gets by default, and why.
    usual: dict[str, tuple[str, str]]
    # The window to assume for any other name. With None, the provider has no other models.
    unlisted_window: int | None = None
    # The names that are worth trying after the provider has refused one.
    served: tuple[str, ...] = ()
    # The kind of account that pays, in words that follow "paid for by". Empty if it is not known.
    payer: str = ""


class Tool(Record):
    """A function that the model may call, and that we answer."""

    name: str
    description: str
    schema: dict[str, Any]
    max_calls: int
    # Takes the arguments as the model sent them. It runs on a worker thread and never raises.
    answer: Callable[[object], ToolCall]


class Budget(Record):
    calls: int
    bytes: int
    # The lines of the new tree that the context holds, as spans by path. They are not sent again.
    held: Mapping[str, Sequence[tuple[int, int]]] = {}


class Task(Record):
    """One question to one model: a reviewer, a checker or a round of plan review."""

    name: str
    context: str
    schema: dict[str, Any]
    # Parses the raw answer. Raises Stopped.
    read: Callable[[bytes], Any] = bytes.decode
    model: str
    effort: str
    window: int | None = None
    # `wave.tasks.run_tasks` turns this into the `look` tool, and puts that before the others.
    look: Budget | None = None
    tools: tuple[Tool, ...] = ()
    # A session that was kept can be resumed by its `Outcome.session`, with the same tools.
    keep_session: bool = False
    resume: str | None = None


@dataclass
class Outcome:
    """What has been observed of a task. Its host fills this in as the task runs."""

    task: Task
    # One of starting, thinking, reading, reconnecting and answering.
    activity: str = "starting"
    # The model's last message, unchecked. It is kept even if the task failed.
    answer: str | None = None
    # What the task's `read` made of it.
    parsed: Any = None
    failure: Stopped | None = None
    is_over: bool = False
    # One of completed, failed and interrupted, once the model has stopped.
    status: str | None = None
    usage: Usage = field(default_factory=Usage)
    # The subscription's windows, by name. An API key has none.
    quotas: dict[str, Quota] = field(default_factory=dict)
    controls: Controls | None = None
    calls: list[ToolCall] = field(default_factory=list)
    session: str | None = None
    turn_id: str | None = None
    # The user's own files, whose text the host adds to the context.
    instruction_sources: tuple[str, ...] = ()
    was_preloaded: bool = False
    was_sent: bool = False
    started_at_ms: int | None = None
    finished_at_ms: int | None = None

    def note_quota(self, name: str, used: object, resets_at: object, whole: int) -> None:
        """Note a window whose use is given out of `whole`. A host may leave out either figure."""
        if isinstance(used, int | float) and 0 <= used < 1000:
            when = resets_at if isinstance(resets_at, int) and 0 < resets_at < 10**10 else None
            self.quotas[name] = Quota(percent_used=used * 100 / whole, resets_at=when)

    @property
    def raw(self) -> bytes:
        return (self.answer or "").encode(errors="surrogatepass")

    @property
    def files_read(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for call in tuple(self.calls) for path in call.paths))


@dataclass
class Batch:
    """What has been observed of tasks that ran together."""

    outcomes: Sequence[Outcome]
    # This stopped them all, or casts doubt on them all, in the step that `phase` names.
    failure: ReviewWaveError | None = None
    phase: str = "initialize"
    version: str | None = None
    switched_off: tuple[str, ...] = ()
    # Controls that the host reports only after the first request, and that it never reports.
    observed_late: tuple[str, ...] | None = None
    unobserved: tuple[str, ...] | None = None
    left_no_process: bool = True
    # One for each outcome, once `run_tasks` has returned.
    records: list[TaskRecord] = field(default_factory=list)

    def answer(self, index: int = 0) -> Any:
        """Give a task's parsed answer, or raise the reason why there is none to rely on."""
        outcome = self.outcomes[index]
        if failure := self.failure or outcome.failure:
            raise failure
        return outcome.parsed


Watch = Callable[[Outcome], None]
Ready = Callable[[Sequence[Outcome]], bool]


class Host(Protocol):
    """A program that runs models. Making one starts nothing, and threads may share it."""

    # How evidence names this host.
    route: ClassVar[str]
    # Its tables in the user's configuration: its own, and then any for a family of roles.
    tables: ClassVar[tuple[str, ...]]
    # It sets this variable for the commands that its own agent runs.
    agent_variable: ClassVar[str]
    # It sets this one too if those run in its sandbox, and this is how to get out.
    sandbox_variable: ClassVar[str]
    leaving_sandbox: ClassVar[str]
    # What a report must say about the controls of this host.
    caveat: ClassVar[str]

    def __init__(self, program: str | None, provider: str | None) -> None: ...

    def version(self) -> str:
        """Give the program's version. Raises Stopped if it is missing or too old."""

    def offer(self) -> Offer:
        """Say which models there are, at no cost."""

    def run(
        self,
        tasks: Sequence[Task],
        timeout: float,
        interruption: Interruption,
        watch: Watch,
        ready: Ready,
    ) -> Batch:
        """Run the tasks side by side. An expected failure is returned, never raised.

        `ready` is called before anything is sent, with the controls that could be observed by
        then. Nothing is sent if it returns False or raises. `watch` is called often with each
        outcome, and with its last state. Both are called on the caller's thread.
        """

    def examine(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """Name the host's own checks for `doctor`. Each says what it saw, or raises."""

    def controls(self, model: str, effort: str) -> Sequence[Controls]:
        """Give the controls that a task of this model may be seen to run under."""

    def evidence_problem(self, record: TaskRecord, context: str) -> str | None:
        """Say what else a record lacks, of what this host always records."""


class Confinement(NamedTuple):
    """What a command may do, beside reading the system's own folders. It has no network."""

    writable: Path
    readable: tuple[str, ...]
    # These stay closed even if they lie in a folder that may be read.
    private: tuple[str, ...]
    seconds: int


class Ran(NamedTuple):
    """How a command ended. If we ended it, there is no exit code and `stopped` says why."""

    exit_code: int | None
    output: bytes
    stopped: str


class Sandbox(Protocol):
    def run(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        confinement: Confinement,
        must_stop: Callable[[], bool],
    ) -> Ran:
        """Run a command with only these variables, in the writable folder, and leave no process.

        Raises Stopped if the sandbox does not start.
        """


def in_family(slug: str, family: str) -> bool:
    return slug.endswith(f"-{family}")
