"""Finding a completed review, by its result file or by its pull request."""

from contextlib import suppress
from pathlib import Path

from review_wave import store
from review_wave.errors import ReviewWaveError, Stopped
from review_wave.github import names
from review_wave.records.result import Result
from review_wave.records.run import PullRequest
from review_wave.result.chain import verify
from review_wave.workflow.runs import peek


def completed_result(path: Path) -> Result:
    if path.name != store.RESULT or not path.is_file():
        raise Stopped("not-a-result", f"{path} is not a promoted {store.RESULT}.")
    _, result = verify(path.resolve().parent)
    if result is None or result.status != "complete":
        raise Stopped("review-not-complete", f"The review of {path} is not complete.")
    return result


def newest_for(reference: str, runs: Path) -> Path:
    for folder in store.all_runs(runs):
        with suppress(ReviewWaveError, OSError, ValueError, KeyError, TypeError):
            if names(PullRequest(**peek(folder / store.RUN)["pull_request"]), reference):
                completed_result(folder / store.RESULT)
                return folder / store.RESULT
    raise Stopped("no-review", f"{runs} has no completed review of pull request {reference}.")
