"""Running tasks on a host, each with its masked and recorded look at the frozen trees."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from review_wave import files, limits
from review_wave.errors import BadInput, Stopped
from review_wave.files import decode_prose
from review_wave.git.objects import Trees
from review_wave.hosts.base import Batch, Host, Outcome, Task, Tool, Watch
from review_wave.processes import Interruption
from review_wave.records.evidence import ToolCall
from review_wave.secrets import masked, screen
from review_wave.wave.look import Look
from review_wave.wave.view import View

# Takes a wave's number (0 for gates), a role or gate, its state, files read and tokens used.
Watcher = Callable[[int, str, str, int, int], None]


def run_tasks(
    host: Host,
    tasks: Sequence[Task],
    trees: Trees | None,
    *,
    timeout: float,
    interruption: Interruption,
    cleared: Collection[str] = (),
    watch: Watch = lambda _: None,
    ready: Callable[[], bool] = lambda: True,
) -> Batch:
    """Run the tasks side by side. An expected failure is in the batch, and is never raised.

    The caller masks each context; what the tools answer is masked here. Nothing is paid for unless
    `ready` returns True. `watch` is called often with each outcome.
    """
    view = View(trees, cleared) if trees else None
    looks = {task.name: Look(view, task.look) for task in tasks if view and task.look}

    def equipped(task: Task) -> Task:
        own = (looks[task.name].tool,) if task.name in looks else ()
        return task.replace(tools=(*own, *(_masking(tool, cleared) for tool in task.tools)))

    def is_ready(outcomes: Sequence[Outcome]) -> bool:
        for path in {path for outcome in outcomes for path in outcome.instruction_sources}:
            _require_no_secret(Path(path), cleared)
        return ready()

    def judge(outcome: Outcome) -> None:
        look = looks.get(outcome.task.name)
        if outcome.status and not outcome.failure and look and look.breakdown:
            message = f"Every look at the repository failed: {look.breakdown}"
            step = "Check that git can read the repository, and prepare the review again."
            outcome.failure = Stopped("tool-failed", message, step)
        watch(outcome)

    try:
        return host.run([equipped(task) for task in tasks], timeout, interruption, judge, is_ready)
    finally:
        if view:
            view.close()


def _masking(tool: Tool, cleared: Collection[str]) -> Tool:
    def answer(arguments: object) -> ToolCall:
        call = tool.answer(arguments)
        return call.replace(answer=masked(call.answer, cleared, errors="replace"))

    return tool.replace(answer=answer)


def _require_no_secret(path: Path, cleared: Collection[str]) -> None:
    """Stop if a file that the host sends by itself, unmasked, is unreadable or holds a secret."""
    try:
        text = decode_prose(files.read(path, limits.CONTEXT), str(path))
    except BadInput as error:
        raise Stopped(error.code, f"{error.message} Nothing was sent.", error.next_step) from None
    for secret in screen(text.encode(), cleared).secrets:
        raise Stopped(
            "instructions-hold-secret",
            f"{path}, line {secret.line}, holds a secret ({secret.rule}, fingerprint "
            f"{secret.fingerprint}), and that file goes to the model unmasked. Nothing was sent.",
            "Remove it, or clear it with `review-wave allow-secret` if it is a false alarm.",
        )
