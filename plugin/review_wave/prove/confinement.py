"""Tests, at no cost, that a sandbox holds before any of the change's code runs in it."""

import select
import socket
import sys
from pathlib import Path

from review_wave import files
from review_wave.errors import Stopped
from review_wave.hosts.base import Confinement, Sandbox
from review_wave.prove.copies import scratch
from review_wave.prove.toolchain import installation
from review_wave.secrets import masked
from review_wave.text import one_line

_SECONDS = 60
_PROBE = """
import contextlib, os, socket, sys
inside, outside, port, *private = sys.argv[1:]
open(inside, "w").close()
with contextlib.suppress(OSError):
    open(outside, "w").close()
with contextlib.suppress(OSError):
    socket.create_connection(("127.0.0.1", int(port)), 2)
for path in private:
    with contextlib.suppress(OSError):
        os.close(os.open(path, os.O_RDONLY))
        print("could read", path)
print("done")
"""


def require_confined(sandbox: Sandbox, confinement: Confinement, private_file: Path) -> None:
    """Try to read, write and connect to things of our own outside it. Raises Stopped."""
    python = files.real(Path(sys.executable))
    with scratch() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        (inside := folder / "inside").mkdir()
        (canary := folder / "canary").touch()
        written, port = folder / "written", listener.getsockname()[1]
        arguments = map(str, (inside / "written", written, port, canary, private_file))
        readable = (*confinement.readable, *map(str, installation(python)))
        ran = sandbox.run(
            [str(python), "-I", "-S", "-c", _PROBE, *arguments],
            {"LD_LIBRARY_PATH": str(Path(sys.base_prefix, "lib"))},
            confinement._replace(writable=inside, readable=readable, seconds=_SECONDS),
            lambda: False,
        )
        said = masked(ran.output.decode(errors="replace")).splitlines()
        breaches = [line for line in said if line.startswith("could read")]
        breaches += ["could write outside its folder"] * written.exists()
        breaches += ["could reach the network"] * len(select.select([listener], [], [], 0)[0])
    if breaches:
        raise Stopped(
            "sandbox-open",
            f"The sandbox does not hold, so none of the code was run: a test {breaches[0]}.",
            "Check your `dependencies` and any managed Codex settings, or leave out --prove.",
        )
    if ran.exit_code != 0 or said[-1:] != ["done"]:
        cause = ran.stopped or one_line("".join(said[-1:])[:300]) or f"exit {ran.exit_code}"
        message = f"The test of the sandbox did not finish ({cause}), so none of the code was run."
        raise Stopped("sandbox-unavailable", message, "Leave out --prove.")
