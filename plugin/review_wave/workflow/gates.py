"""Running the project's own checks on the work tree, when asked, while it is the frozen one."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO

from review_wave import files, processes, records, store
from review_wave.config import project_config
from review_wave.errors import BadInput
from review_wave.git.repository import PROJECT_FILE
from review_wave.records.run import Gate, Gates, Run
from review_wave.secrets import screen
from review_wave.wave.tasks import Watcher
from review_wave.workflow.frozen_code import is_work_tree, trees_of

LOG_BYTES = 50_000_000
# Our end of the gate's input closes however we die, and the watcher then ends the gate's group.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -KILL 0) & ); exec /bin/sh -c "$1" 3<&-'


def require_gates(gates: dict[str, str]) -> None:
    if not gates:
        raise BadInput("no-gates", f"{PROJECT_FILE} in the base revision has no [gates].")


def run_gates(folder: Path, run: Run, interruption: processes.Interruption, watch: Watcher) -> None:
    """Run the gates and store their states. They take turns, as they share the work tree."""
    gates = {
        n: Gate(name=n, command=command, state="could-not-run", detail="it did not finish")
        for n, command in run.gates.items()
    }

    def record(detail: str | None = None) -> None:
        void = (g.replace(state="could-not-run", detail=detail or "") for g in gates.values())
        files.write(
            folder / store.GATES,
            records.dump(Gates(gates=tuple(void if detail else gates.values()))),
        )

    record()  # If we are killed, the unfinished gates block a pass.
    if not (trees := trees_of(folder, run)) or not is_work_tree(folder, run):
        record("the work tree is not the reviewed one")
        return
    # The run holds the commands as they are shown, with secrets masked.
    commands = project_config(trees).gates
    for name, gate in gates.items():
        if interruption.signal is None:
            watch(0, f"gate {name}", "running", 0, 0)
            gates[name] = _run(folder, run, gate, commands[name], interruption)
            watch(0, f"gate {name}", "done" if gates[name].state == "passed" else "failed", 0, 0)
    is_same = is_work_tree(folder, run)
    record(None if is_same else "the work tree changed while gates ran (is their output ignored?)")


def _run(
    folder: Path, run: Run, gate: Gate, command: str, interruption: processes.Interruption
) -> Gate:
    """Run a gate and keep its log, masked. Until then the output is in a file without a name."""
    gate = gate.replace(log_path=f"gates/{gate.name}.log")
    with tempfile.TemporaryFile(dir=folder) as log:
        gate = _watch(run, gate, command, log, interruption)
        log.seek(0)
        output = log.read(LOG_BYTES)
    if len(output) == LOG_BYTES:  # Half a secret would not be recognised.
        output = output.rpartition(b"\n")[0]
    files.write(folder / "gates" / f"{gate.name}.log", screen(output, run.cleared_secrets).data)
    return gate


def _watch(
    run: Run, gate: Gate, command: str, log: IO[bytes], interruption: processes.Interruption
) -> Gate:
    # Inside a git hook, these would point the project's own git calls at our caller's index.
    hidden = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    child = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHED, "gate", command],
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=subprocess.STDOUT,
        cwd=run.repository,
        env={key: value for key, value in os.environ.items() if key not in hidden},
        start_new_session=True,
    )
    deadline = time.monotonic() + run.gate_timeout
    try:
        while (code := child.poll()) is None:
            if interruption.signal is not None:
                return gate.replace(detail="it was interrupted")
            if time.monotonic() > deadline:
                return gate.replace(detail=f"it took more than {run.gate_timeout} s")
            if os.fstat(log.fileno()).st_size > LOG_BYTES:
                return gate.replace(detail=f"it wrote more than {LOG_BYTES:,} bytes")
            time.sleep(0.01)
    finally:
        processes.stop(child, grace=0.05)
    if code in (126, 127):
        return gate.replace(detail=f"the shell could not start its command (exit {code})")
    return gate.replace(state="failed" if code else "passed", detail=f"exit {code}")
