"""Answers `status --line` from the last answer, without loading the rest of the program."""

import fcntl
import hashlib
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from review_wave.errors import ReviewWaveError
from review_wave.git.process import fields, to_system
from review_wave.git.repository import Repository

# A pause can end, and a review be killed, with no change to any file.
_FRESH_SECONDS = 20


def work_lock(repository: Repository) -> Path:
    return repository.own_folder / "work.lock"


def is_triggered(repository: Repository) -> bool:
    """Whether watching is at work in this work tree, though it may have no run yet."""
    with suppress(OSError), open(work_lock(repository), "rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def fingerprint(repository: Repository) -> str:
    """Give a digest that changes with the code, the branches, the runs and the approval."""
    git, runs = repository.git(), repository.watch_folder.with_name("runs")
    listing = git.start("status", "--porcelain=v2", "-z", "--branch", "--no-renames", "-uall")
    seen = [git.run("for-each-ref", "refs/heads", "refs/remotes"), listing.finish()]
    rows = (row.split(" ", {"1": 8, "u": 10}.get(row[0], 1)) for row in fields(seen[1]))
    edited = (repository.root / to_system(row[-1]) for row in rows if row[0] != "#")
    for path in (*edited, repository.watch_folder, *runs.glob("*")):
        with suppress(OSError):
            seen.append(b"%d" % path.lstat().st_ctime_ns)
    return hashlib.sha256(b"\0".join([*seen, b"%d" % is_triggered(repository)])).hexdigest()


def kept_at(repository: Repository) -> Path:
    return repository.own_folder / "line"


def answer() -> None:
    """Print the kept line and exit. Returns only in a process that must work out a new one.

    If anything has changed, the line says "checking", and that process is in the background.
    """
    try:
        repository = Repository.discover(Path.cwd())
        key, code, line = (path := kept_at(repository)).read_text().split(" ", 2)
        if not (is_current := key == fingerprint(repository)):
            code, line = "3", ",".join(["checking", *line.split(",")[1:]])
        is_fresh = is_current and time.time() - path.stat().st_mtime < _FRESH_SECONDS
    except (ReviewWaveError, OSError, ValueError):
        return
    print(line, flush=True)
    if is_fresh or os.fork():
        sys.exit(int(code))
    os.setsid()
    for descriptor in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    try:
        lock = os.open(path.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        sys.exit()
