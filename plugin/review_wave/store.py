"""The folders of runs: finding them, and each one's lock, seals and spent approvals."""

import calendar
import fcntl
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from review_wave import files, limits
from review_wave.digest import sha256
from review_wave.errors import BadInput, Stopped
from review_wave.git.branches import Held, current_branch, names_held
from review_wave.git.repository import Repository
from review_wave.records.fields import TIERS, Tier

RUN = "run.json"
RESULT = "result.json"
WITHDRAWN = "result.withdrawn"  # It shares the seal of result.json.
CANDIDATE = "result.candidate.json"
NOTES = "notes.md"
DECISIONS = "decisions.json"
CITATIONS = "citations.json"
GATES = "gates.json"
CHECKS = "checks"
DETACHED_LOG = "detached.log"
RERUNS = "reruns.json"
EVIDENCE = "evidence.json"
OBJECTS = "objects"
# What can go wrong in looking into a record that `peek` gave, or failed to give.
UNREADABLE = (OSError, ValueError, KeyError, TypeError)
_LOCK = "review-wave.lock"
_ID = r"\d{8}-\d{6}-\d{3}[0-9a-f]{3}"


def default_runs(common_dir: Path) -> Path:
    return common_dir / "review-wave" / "runs"


def runs_folder(chosen: Path | None, repository: Repository | None = None) -> Path:
    if chosen:
        return files.real(chosen)
    return default_runs((repository or Repository.discover(Path.cwd())).common_dir)


def stamp(seconds: float) -> str:
    """The start of the id of a run made at this time. Ids sort by age."""
    return time.strftime("%Y%m%d-%H%M%S", time.gmtime(seconds)) + f"-{int(seconds % 1 * 1000):03}"


def is_run_id(text: str) -> bool:
    return bool(re.fullmatch(_ID, text))


def was_made_as(run_id: str, name: str, names: Iterable[Held]) -> bool:
    """Whether the branch that has had these names was called `name` when the run was made."""
    made = calendar.timegm(time.strptime(run_id[:15], "%Y%m%d-%H%M%S"))
    return any(held.name == name and held.since <= made <= held.until for held in names)


def new_id() -> str:
    return stamp(time.time()) + os.urandom(2).hex()[:3]


def new_run(runs: Path) -> Path:
    files.make_folder(runs)
    folder = runs / new_id()
    folder.mkdir(mode=0o700)
    # Under a --runs-dir inside the work tree, a run must not become part of the next change.
    files.write(folder / ".gitignore", b"*\n")
    return folder


def all_folders(runs: Path) -> list[Path]:
    """Newest first, with those whose `prepare` never finished."""
    names = os.listdir(runs) if runs.is_dir() else []
    return [runs / name for name in sorted(names, reverse=True) if is_run_id(name)]


def all_runs(runs: Path) -> Iterator[Path]:
    return (folder for folder in all_folders(runs) if (folder / RUN).exists())


def was_used(folder: Path) -> bool:
    """Whether a run is more than a preview."""
    return any((folder / name).exists() for name in ("approvals", RESULT, NOTES))


def find_run(reference: str | None, runs_dir: Path | None) -> Path:
    """Find a run by its id or folder, or this branch's newest. A wave stands for its run."""
    # An id never means a folder of that name in the work tree, where a change could plant one.
    if reference and not is_run_id(reference) and os.path.isdir(reference):
        folder = Path(reference).resolve()
        is_wave = folder.parent.name == "waves" and (folder.parents[1] / RUN).exists()
        return folder.parents[1] if is_wave else folder
    if reference and os.sep in reference:
        raise BadInput("no-such-run", f"There is no folder {reference}.")
    if not reference:
        return newest_here(runs_dir)
    runs = runs_folder(runs_dir)
    if is_run_id(reference) and (runs / reference / RUN).exists():
        return runs / reference
    message = f"There is no run {reference!r} in {runs}."
    raise BadInput("no-such-run", message, "See `review-wave list`.")


def newest_here(runs_dir: Path | None) -> Path:
    """Find the review of this branch that ended last, or else its newest preview."""
    try:
        repository = Repository.discover(Path.cwd())
    except BadInput:
        if runs_dir is None:
            raise
        repository = None
    runs = runs_folder(runs_dir, repository)
    branch = repository and current_branch(repository)
    is_ours = _made_on(repository, branch) if repository else lambda folder: True
    if not (ours := list(filter(is_ours, all_runs(runs)))):
        message = f"There is no run of {f'branch {branch}' if branch else 'this commit'} in {runs}."
        raise BadInput("no-such-run", message, "See `review-wave list`.")
    return max(ours, key=_recency)


def run_with(finding: str, runs_dir: Path | None) -> Path:
    """Find the default run, unless it lacks the finding with this whole id and another has it."""
    default = None
    with suppress(BadInput):
        default = newest_here(runs_dir)
    for folder in (default, *all_runs(runs_folder(runs_dir))) if len(finding) >= 8 else ():
        with suppress(*UNREADABLE):
            if folder and any(f["id"] == finding for f in peek(folder / RESULT)["findings"]):
                return folder
    return default or newest_here(runs_dir)


def peek(path: Path) -> Any:
    """Read a record as unchecked JSON, to choose among many runs. Never base a verdict on it."""
    return json.loads(path.read_bytes())


def _made_on(repository: Repository, branch: str | None) -> Callable[[Path], bool]:
    """A run is of the branch that it reviewed, or else of the checkout in which it was made."""
    names = names_held(repository, branch) if branch else []
    head = None if branch else repository.git().line("rev-parse", "HEAD")

    def is_ours(folder: Path) -> bool:
        with suppress(*UNREADABLE):
            target = (run := peek(folder / RUN))["target"]
            if name := target["branch"] or run.get("checked_out"):
                return was_made_as(folder.name, name, names)
            is_here = target["head_commit"] == head or target["kind"] in ("commit", "range")
            return not branch and is_here and run["repository"] == str(repository.root)
        return True  # A damaged run must not let an older one stand in for it.

    return is_ours


def _recency(folder: Path) -> tuple[bool, str]:
    """Give whether a run is more than a preview, and when its review ended."""
    with suppress(*UNREADABLE):
        result = peek(folder / RESULT)
        is_review = result["status"] not in ("prepared", "empty") or bool(result["findings"])
        return is_review, max(folder.name, stamp((result.get("ended_at_ms") or 0) / 1000))
    return was_used(folder), stamp(time.time()) if is_busy(folder) else folder.name


def seal(path: Path, data: bytes) -> None:
    """Keep the digest of a record that no other record binds, beside it."""
    files.write(path.with_suffix(".sha256"), sha256(data).encode())


def read_sealed(path: Path) -> bytes:
    data, digest = files.read(path, limits.RUN_RECORD), path.with_suffix(".sha256")
    if sha256(data).encode() != files.read(digest, limits.METADATA):
        raise BadInput("digest-mismatch", f"{path} does not have the SHA-256 in {digest.name}.")
    return data


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Be the only writer of a run. The kernel lets go of the lock however the process ends."""
    if not any((folder / name).exists() for name in (RUN, "plan.json", "role-cards")):
        raise BadInput("not-a-run", f"{folder} is neither a run nor a wave.")
    descriptor = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        # Long enough to outlast a reader's probe or another command's small edit.
        deadline = time.monotonic() + 2
        while not _take(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                message = f"Another process is working on run {folder.name}."
                raise Stopped("run-busy", message, "Use `review-wave wait` or `cancel`.")
            time.sleep(0.01)
        sign_lock(folder)
        yield
    finally:
        os.close(descriptor)


def sign_lock(folder: Path) -> None:
    (folder / _LOCK).write_text(str(os.getpid()))


def is_busy(folder: Path) -> bool:
    with suppress(FileNotFoundError), open(folder / _LOCK, "rb") as lock:
        return not _take(lock.fileno(), fcntl.LOCK_SH)
    return False


def worker(folder: Path) -> int | None:
    """The process that holds the run's lock."""
    signature = (folder / _LOCK).read_text() if is_busy(folder) else ""
    return int(signature) if signature.isdecimal() else None


def approvals(folder: Path) -> list[Path]:
    """One file for each approval that has been spent."""
    return sorted((folder / "approvals").glob("[0-9]*"))


def read_approval(path: Path) -> tuple[str, Tier | None]:
    """Give the digest that was spent, and the threshold if one was given with it."""
    digest, _, tier = files.read(path, limits.METADATA).decode(errors="replace").partition(" ")
    return digest, next((each for each in TIERS if each == tier), None)


def spend(folder: Path, digest: str, fail_on: Tier | None) -> int:
    """Record an approval, under the lock, and return the number of its attempt."""
    number = len(approvals(folder)) + 1
    files.write(folder / "approvals" / f"{number:02}", f"{digest} {fail_on or ''}".strip().encode())
    return number


def _take(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
