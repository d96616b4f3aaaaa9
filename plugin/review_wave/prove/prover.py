"""Tests that a sandbox holds, then runs each script in it on a fresh copy of a frozen tree."""

import json
import os
import select
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from review_wave import files, records
from review_wave.errors import ReviewWaveError, Stopped, storage_failure
from review_wave.git.objects import Trees
from review_wave.hosts.base import Confinement, Sandbox, Tool
from review_wave.processes import Interruption
from review_wave.prove.copies import edit, import_path, link_dependencies, scratch, write_copy
from review_wave.prove.judging import NOT_STARTED, Variant, judged
from review_wave.prove.toolchain import checkouts_of, installation
from review_wave.records.checks import ScriptCall
from review_wave.records.evidence import ToolCall
from review_wave.records.fields import Side
from review_wave.records.review import Finding, Patch, Proof, Trial
from review_wave.records.run import Run, Toolchain
from review_wave.secrets import masked, screen, with_stand_ins
from review_wave.text import count, one_line

_SCRIPT_CHARACTERS = 8_000
_PATCH_CHARACTERS = 2_000
_KEPT_CHARACTERS = 4_000
_START = f"cd code && /bin/sh -n ../script || exit {NOT_STARTED[0]}; exec /bin/sh ../script"
_ONLY_LINUX = "--prove is tested only on Linux; elsewhere, leave it out."
_PROBE_SECONDS = 60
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


class Prover:
    """Runs one script at a time, for any thread. Making one raises Stopped if the sandbox leaks."""

    def __init__(self, sandbox: Sandbox, run: Run, trees: Trees, toolchain: Toolchain) -> None:
        self._sandbox, self._run, self._trees, self.toolchain = sandbox, run, trees, toolchain
        # Since the preview, a checkout may have put a symlink in a folder's place.
        checkouts = tuple(filter(None, (run.repository, toolchain.lender)))
        self._roots = checkouts_of(toolchain.dependencies, *map(Path, checkouts))
        own = (str(root / name) for name, root in self._roots.items())
        self._confinement = Confinement(
            writable=Path(),
            readable=(*own, *filter(os.path.exists, toolchain.readable)),
            private=(*checkouts, str(trees.git_dir), str(Path.home())),
            seconds=toolchain.seconds,
        )
        require_confined(sandbox, self._confinement, trees.git_dir / "HEAD")
        self._lock = threading.Lock()
        self._interruption: Interruption | None = None
        # Holds a pristine copy of each tree, and the build cache between two scripts.
        self._kept = Path()

    @contextmanager
    def working(self, interruption: Interruption) -> Iterator[None]:
        """Allow scripts to run. Afterwards no copy and no process is left."""
        with scratch() as self._kept:
            self._interruption = interruption
            try:
                yield
            finally:
                self._interruption = None
                with self._lock:  # A script that is running now stops.
                    pass

    def prove(self, finding: Finding, script: str, patch: Patch | None) -> Proof:
        def shown(text: str) -> str:
            return masked(text, self._run.cleared_secrets, errors="replace")

        new = self._trial(script := shown(script), "new")
        proof = Proof(script=script[:_SCRIPT_CHARACTERS], state="inconclusive", detail="", new=new)
        if patch and len(patch.old + patch.new) <= _PATCH_CHARACTERS:
            proof = proof.replace(patch=Patch(old=shown(patch.old), new=shown(patch.new)))
        # Without its file, a script can pass only by testing nothing.
        has_old = not any(file.path == finding.path and not file.old for file in self._run.files)
        return self._judged(proof.replace(path=finding.path or ""), has_old)

    def rerun(self, earlier: Proof) -> Proof:
        new = self._trial(earlier.script, "new")
        proof = earlier.replace(state="inconclusive", new=new, old=None, is_rerun=True)
        return self._judged(proof, not earlier.patch, earlier.new)

    def _judged(self, proof: Proof, has_old: bool, earlier: Trial | None = None) -> Proof:
        run = partial(self._trial, proof.script, path=proof.path, patch=proof.patch)
        return judged(proof.replace(tree=self._trees.new), run, has_old, earlier)

    def tool(self) -> Tool:
        """Give one checker its `run` tool, with a budget of its own."""
        left = self.toolchain.commands

        def answer(arguments: object) -> ToolCall:
            nonlocal left
            left -= 1
            success, said = False, "No runs are left. Answer now."
            try:
                if left >= 0:
                    command = records.convert(ScriptCall, arguments, "The call")
                    trial = self._trial(command.script, command.side)
                    end = (
                        f"Stopped: {trial.stopped}" if trial.stopped else f"Exit {trial.exit_code}"
                    )
                    success, said = True, f"{end}\n{trial.output}\n({count(left, 'run')} left)"
            except ReviewWaveError as error:
                said = error.message
            asked = masked(json.dumps(arguments), self._run.cleared_secrets)
            return ToolCall(tool="run", arguments=asked, success=success, answer=said)

        return Tool(
            name="run",
            description="Run a script on a fresh copy of the new or the old code.",
            schema=records.strict_schema(ScriptCall),
            max_calls=left,
            answer=answer,
        )

    def _must_stop(self) -> bool:
        interruption = self._interruption
        return interruption is None or interruption.signal is not None

    def _trial(
        self, script: str, variant: Variant, path: str = "", patch: Patch | None = None
    ) -> Trial:
        if len(script) > _SCRIPT_CHARACTERS:
            why = f"it has more than {_SCRIPT_CHARACTERS:,} characters"
            return Trial(exit_code=None, output="", stopped=why)
        try:
            with self._lock, self._laid_out("old" if variant == "old" else "new") as folder:
                patch = patch if variant == "patched" else None
                if variant in ("patched", "broken") and not edit(folder / "code", path, patch):
                    return Trial(exit_code=None, output="", stopped="its file cannot be edited")
                (folder / "script").write_bytes(script.encode(errors="replace"))
                confinement = self._confinement._replace(writable=folder)
                command, variables = ("/bin/sh", "-c", _START), self._variables(folder)
                ran = self._sandbox.run(command, variables, confinement, self._must_stop)
                self._require_wanted()
        except OSError as error:
            raise storage_failure(error) from None
        output = ran.output
        if ran.stopped:  # Half a secret would not be recognised.
            output = output[: output.rfind(b"\n") + 1]
        output = output.replace(os.fsencode(folder / "code"), b".")
        # A script can print any guess, so its tags must not be comparable with those of the code.
        cleared, key = self._run.cleared_secrets, os.urandom(32)
        text = with_stand_ins(screen(output, cleared).data, cleared, key).decode(errors="replace")
        return Trial(exit_code=ran.exit_code, output=_shortened(text), stopped=ran.stopped)

    def _require_wanted(self) -> None:
        if self._must_stop():
            raise Stopped("interrupted", "A script was interrupted.", "Start it again.")

    @contextmanager
    def _laid_out(self, side: Side) -> Iterator[Path]:
        """Give a script's folder. Only its build cache is kept, and its path is always the same."""
        self._require_wanted()
        if not (pristine := self._kept / side).exists():
            with scratch(self._kept / "partial") as fresh:
                write_copy(self._trees, side, self._run.cleared_secrets, fresh / side)
                (fresh / side).rename(pristine)
        with scratch(self._kept / "script") as folder:
            # Cargo goes by the time of a file, so each must be newer than what is in the cache.
            shutil.copytree(pristine, folder / "code", symlinks=True, copy_function=shutil.copy)
            link_dependencies(self._roots, folder / "code")
            for name in ("home", "tmp"):
                (folder / name).mkdir()
            with suppress(OSError):
                (self._kept / "cache").rename(folder / "cache")
            yield folder
            with suppress(OSError):
                (folder / "cache").rename(self._kept / "cache")

    def _variables(self, folder: Path) -> dict[str, str]:
        imports = import_path(self._roots, folder / "code")
        return self.toolchain.variables | {
            "GOCACHE": str(folder / "cache/go"),
            "CARGO_TARGET_DIR": str(folder / "cache/cargo"),
            "PATH": os.pathsep.join(self.toolchain.path),
            "PYTHONPATH": os.pathsep.join(map(str, imports)),
            "HOME": str(folder / "home"),
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
        }


def _shortened(text: str) -> str:
    """Keep the start and more of the end, where a failure is usually explained."""
    if (excess := len(text) - _KEPT_CHARACTERS) <= 0:
        return text
    start = _KEPT_CHARACTERS // 4
    return f"{text[:start]}\n[{count(excess, 'character')} left out]\n{text[start + excess :]}"


def require_confined(sandbox: Sandbox, confinement: Confinement, private_file: Path) -> None:
    """Try to read, write and connect to things of our own outside it. Raises Stopped."""
    python = files.real(Path(sys.executable))
    with (
        scratch() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
        # On macOS, Codex opens /tmp to every command, and TMPDIR is elsewhere.
        tempfile.NamedTemporaryFile(dir="/tmp" if os.access("/tmp", os.W_OK) else None) as shared,
    ):
        (inside := folder / "inside").mkdir()
        (canary := folder / "canary").touch()
        written, port = folder / "written", listener.getsockname()[1]
        arguments = map(str, (inside / "written", written, port, canary, private_file, shared.name))
        readable = (*confinement.readable, *map(str, installation(python)))
        ran = sandbox.run(
            [str(python), "-I", "-S", "-c", _PROBE, *arguments],
            {"LD_LIBRARY_PATH": str(Path(sys.base_prefix, "lib"))},
            confinement._replace(writable=inside, readable=readable, seconds=_PROBE_SECONDS),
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
            f"Check your `dependencies` and any managed sandbox settings. {_ONLY_LINUX}",
        )
    if ran.exit_code != 0 or said[-1:] != ["done"]:
        cause = ran.stopped or one_line("".join(said[-1:])[:300]) or f"exit {ran.exit_code}"
        message = f"The test of the sandbox did not finish ({cause}), so none of the code was run."
        raise Stopped("sandbox-unavailable", message, _ONLY_LINUX)
