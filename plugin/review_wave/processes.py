"""Ending a child with all that it started, and turning signals into a request to stop."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from review_wave.errors import Stopped


class Interruption:
    """Set by a signal. Loops poll it, so that no exception lands in the middle of a clean-up."""

    def __init__(self) -> None:
        self.signal: int | None = None

    def check(self) -> None:
        if self.signal is not None:
            name = signal.Signals(self.signal).name
            message = f"Stopped by {name} before the work was complete."
            raise Stopped("interrupted", message, "Start it again when you are ready.")


@contextmanager
def interruptible() -> Iterator[Interruption]:
    interruption = Interruption()

    def note(number: int, _frame: object) -> None:
        interruption.signal = number

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Respect nohup.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield interruption
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def stop(child: subprocess.Popen[bytes], grace: float = 0.4) -> bool:
    """End a child started with `start_new_session`, and say whether all its family is gone.

    The child has `grace` seconds to leave once its input closes. The steps fit well inside the
    1.5 s that Claude Code allows between SIGTERM and SIGKILL.
    """
    family = _family({child.pid})
    if child.stdin:
        with suppress(OSError):
            child.stdin.close()
    for number, patience in ((0, grace), (signal.SIGTERM, 0.3), (signal.SIGKILL, 2.0)):
        for pid in family:
            with suppress(ProcessLookupError, PermissionError):
                os.kill(pid, number)
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            if child.poll() is not None and not (family := _family(family | {child.pid})):
                return True
            time.sleep(0.001)
        family = _family(family)
    return False


def _family(roots: set[int]) -> set[int]:
    """The live roots, their groups and their descendants: Codex's children leave its group."""
    try:
        table, known = list(_live_processes()), set(roots)
    except (OSError, subprocess.SubprocessError):
        # A sandbox on macOS cannot run ps. Each root's own group is then all that we can reach.
        return {-abs(root) for root in roots if _has_group(abs(root))}
    while True:
        found = {row[0] for row in table if not known.isdisjoint(row)}
        if found <= known:
            return found
        known |= found


def _has_group(leader: int) -> bool:
    with suppress(OSError):
        os.killpg(leader, 0)
        return True
    return False


def _live_processes() -> Iterator[tuple[int, int, int]]:
    """Each process that is not a zombie, as its id, its parent and its group."""
    rows = []
    if os.path.exists("/proc/self/stat"):
        for name in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{name}/stat", "rb", buffering=0) as file:
                rows.append([name.encode(), *file.read(512).rpartition(b")")[2].split()[:3]])
    else:
        listing = subprocess.check_output(["/bin/ps", "-A", "-o", "pid=,stat=,ppid=,pgid="])
        rows = [line.split() for line in listing.splitlines()]
    for row in rows:
        if len(row) == 4 and not row[1].startswith(b"Z"):
            yield int(row[0]), int(row[2]), int(row[3])
