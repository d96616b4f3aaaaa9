"""Running a command under `codex sandbox`, which calls no model and needs no login."""

import os
import re
import select
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, cast

from review_wave import files, processes
from review_wave.errors import Stopped
from review_wave.hosts.base import Confinement, Ran
from review_wave.hosts.codex import program
from review_wave.hosts.codex.lockdown import overrides
from review_wave.secrets import masked
from review_wave.text import one_line, size

_OUTPUT_BYTES = 1_000_000
_DISK_BYTES = 4_000_000_000
# Codex lets every command read these, and a container may keep its project in /usr/src.
_SYSTEM = ("/usr", "/etc", "/opt")
_STARTED = b"review-wave started\n"
# Our end of the input closes however we die, and the watcher then ends the command's group.
_WATCHED = """
exec 3<&0 </dev/null; ( (read _ <&3; kill -KILL 0) >/dev/null 2>&1 & )
ulimit -c 0; ulimit -f 2000000; ulimit -d 4000000
echo review-wave started; exec /usr/bin/env -i "$@" 2>&1 3<&-
"""


class CodexSandbox:
    def __init__(self, chosen: str | None) -> None:
        self._codex = program.find_codex(chosen)
        # Codex runs its own binary again inside the sandbox.
        self._own = [_installation(self._codex)]

    def run(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        confinement: Confinement,
        must_stop: Callable[[], bool],
    ) -> Ran:
        words = [*(f"{name}={value}" for name, value in variables.items()), *command]
        with tempfile.TemporaryDirectory(prefix="review-wave-") as own:
            # A home without configuration keeps the user's settings from widening the profile.
            # Codex links its helpers only into a home that is outside the temporary folder.
            folders = {name: os.path.join(own, name) for name in ("CODEX_HOME", "TMPDIR")}
            for folder in folders.values():
                os.mkdir(folder)
            argv = [self._codex, "sandbox", *self._profile(confinement), "--"]
            argv += ["/bin/sh", "-c", _WATCHED, "sandbox", *words]
            with open(os.path.join(own, "log"), "w+b") as log:
                child = program.start(argv, confinement.writable, log.fileno(), folders)
                ran = _watch(child, confinement, must_stop)
                log.seek(0)
                complaint = log.read(8000).decode(errors="replace")
        if _STARTED in ran.output or must_stop():
            return ran._replace(output=ran.output.partition(_STARTED)[2])
        # A version manager's shim hides where the binary is, until bubblewrap asks for it.
        missing = re.search("^bwrap: execvp (/.+): No such file", complaint, re.MULTILINE)
        if missing and len(self._own) == 1:
            self._own.append(_installation(missing[1]))
            return self.run(command, variables, confinement, must_stop)
        said = masked(complaint).strip().rpartition("\n")[2][:300].rstrip(".")
        cause = one_line(said) or ran.stopped or f"exit status {ran.exit_code}"
        raise Stopped(
            "sandbox-unavailable",
            f"Codex's sandbox did not start ({cause}), so none of the code was run.",
            "On Linux, allow unprivileged user namespaces; inside a container or another sandbox, "
            "run this outside it. Or leave out --prove.",
        )

    def _profile(self, confinement: Confinement) -> list[str]:
        readable = [*self._own, *confinement.readable]
        exposed = [path for path in confinement.private if _is_in(path, (*_SYSTEM, *readable))]
        # Bubblewrap cannot hide a folder inside one that is hidden already.
        exposed = [path for path in exposed if not _is_in(path, set(exposed) - {path})]
        access = dict.fromkeys((":minimal", *readable), "read")
        kept = [*readable, str(confinement.writable)]
        access |= {part: "none" for path in exposed for part in _all_but(path, kept)}
        access[str(confinement.writable)] = "write"
        for path in access:
            if re.search("[*?[\\]\ud800-\udfff]", path):
                message = f"Codex's sandbox cannot take the path {one_line(path)}."
                step = "Rename it so that it is UTF-8 without * ? [ ], or leave out --prove."
                raise Stopped("sandbox-unavailable", message, step)
        # Tables merge across configuration layers, so a name known in advance could be widened.
        name = f"review-wave-{os.urandom(6).hex()}"
        settings = {
            f"permissions.{name}": {"filesystem": access, "network": {"enabled": False}},
            "shell_environment_policy": {"inherit": "none", "set": {"PATH": os.defpath}},
            "features.use_legacy_landlock": False,  # It cannot restrict reading.
        }
        return [*overrides(settings), "--permission-profile", name, "--include-managed-config"]


def _watch(
    child: "subprocess.Popen[bytes]", limits: Confinement, must_stop: Callable[[], bool]
) -> Ran:
    output, stopped, deadline = bytearray(), "", time.monotonic() + limits.seconds
    # Free space also shows files that are hidden, or deleted and still open.
    free = shutil.disk_usage(limits.writable.parent).free
    room = min(_DISK_BYTES, free // 2)
    with cast(IO[bytes], child.stdout) as pipe:
        try:
            while not stopped:
                has_ended = child.poll() is not None
                if select.select([pipe], [], [], 0.02)[0] and (chunk := pipe.read(65536)):
                    output += chunk
                elif has_ended:
                    break
                else:
                    time.sleep(0.005)
                if len(output) > _OUTPUT_BYTES:
                    stopped = f"it wrote more than {_OUTPUT_BYTES:,} bytes"
                elif time.monotonic() > deadline:
                    stopped = f"it took more than {limits.seconds} s"
                elif free - shutil.disk_usage(limits.writable.parent).free > room:
                    stopped = f"the disk filled by more than {size(room)}"
                elif must_stop():
                    stopped = "it was interrupted"
        finally:
            is_gone = processes.stop(child, grace=0.05)
    if not is_gone:
        message = "A process in the sandbox could not be ended."
        raise Stopped("cleanup-unproven", message, "End it by hand.")
    return Ran(None if stopped else child.returncode, bytes(output), stopped)


def _all_but(path: str, kept: Sequence[str]) -> Iterator[str]:
    """Give the parts of a folder around `kept`, since nothing opens inside a hidden folder."""
    if not any(_is_in(each, [path]) for each in kept):
        yield path
    elif path not in kept:
        for entry in Path(path).iterdir():
            yield from () if entry.is_symlink() else _all_but(str(entry), kept)


def _is_in(path: str, folders: Iterable[str]) -> bool:
    return any(Path(path).is_relative_to(folder) for folder in folders)


def _installation(binary: str) -> str:
    """Give the least that holds Codex's binary and its helpers, which is never all of ~/.local."""
    path = files.real(Path(binary))
    package = path.parent.parent
    if (package / "codex-package.json").is_file():
        return str(package)
    # npm puts the binary's package beside the launcher's, or inside it.
    return str(package.parent if package.parent.name == "@openai" else path)
