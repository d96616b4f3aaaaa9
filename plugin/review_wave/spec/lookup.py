"""Finding a completed review, by its result file or by its pull request."""

from pathlib import Path

from review_wave import files, store
from review_wave.errors import Stopped
from review_wave.github.address import names
from review_wave.records.result import Result
from review_wave.records.run import PullRequest
from review_wave.result.integrity import verify


def completed(path: Path) -> Path:
    """The real path of a result that verifies and is complete."""
    path = files.real(path)
    if path.name != store.RESULT or not path.is_file():
        raise Stopped("no-review", f"{path} is not a promoted {store.RESULT}.")
    result = _result(path.parent)
    if result is None or result.status != "complete":
        raise Stopped("review-not-complete", f"The review of {path} is not complete.")
    return path


def newest_for(reference: str, runs: Path) -> Path:
    """Find the newest complete result of a pull request's newest commit, or raise."""
    head = None
    for folder in store.all_runs(runs):
        if (pull := _pull_request(folder)) and names(pull, reference):
            head = head or pull.head_sha
            result = _result(folder) if pull.head_sha == head else None
            if result and result.status == "complete":
                return folder / store.RESULT
            if result and result.verdict:  # An incomplete review keeps only a failing verdict.
                message = f"Run {folder.name} is not complete, and its verdict is {result.verdict}."
                raise Stopped("review-not-complete", message)
    where = f" at its newest known commit, {head[:12]}" if head else ""
    message = f"{runs} has no completed review of pull request {reference}{where}."
    raise Stopped("no-review", message)


def _result(folder: Path) -> Result | None:
    return verify(folder)[1] if (folder / store.RESULT).exists() else None


def _pull_request(folder: Path) -> PullRequest | None:
    try:
        return PullRequest(**store.peek(folder / store.RUN)["pull_request"])
    except store.UNREADABLE:
        return None
