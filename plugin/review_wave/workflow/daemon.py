"""Going on with a run in a process that outlives the command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from review_wave import files, store


@contextmanager
def daemon(folder: Path) -> Iterator[bool]:
    """Fork twice, since Claude Code ends a command's whole tree. The daemon inherits the lock."""
    files.write(log := folder / "detached.log")
    ready, is_ready = os.pipe()
    if child := os.fork():
        os.close(is_ready)
        os.read(ready, 1)
        os.close(ready)
        os.waitpid(child, 0)
        yield True
        return
    os.setsid()
    if os.fork():
        os._exit(0)
    with open(os.devnull) as nothing, log.open("a") as output:
        for source, descriptor in ((nothing, 0), (output, 1), (output, 2)):
            os.dup2(source.fileno(), descriptor)
    store.sign_lock(folder)
    os.close(is_ready)
    yield False
