"""A program between review-wave and the real Codex, for faults that Codex will not make itself.

A rule acts on each line, in either direction, that holds its `when` text:

    replace   [old, new]: alter the line
    add       frames or raw lines to follow it; THREAD and TURN stand for the line's own ids
    then      "drop" it, "die", "deafen" (read no more input) or start an "endless" frame

With `after`, a rule sleeps until that file exists.
"""

import json
import os
import shlex
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def interpose(machine, *rules):
    """Put the proxy in Codex's place. Returns a function that lists the methods we have called."""
    real, log = machine.codex.resolve(), machine.bin / "requests"
    proxy = shlex.join([sys.executable, "-I", "-S", __file__, json.dumps(rules), str(log)])
    log.touch()
    machine.codex.unlink()
    machine.codex.write_text(
        f'#!/bin/sh\nset -- {shlex.quote(str(real))} "$@"\n'
        f'[ "$2 $3" = "app-server -c" ] && exec {proxy} "$@"\nexec "$@"\n'
    )
    machine.codex.chmod(0o755)
    return lambda: log.read_text().split()


def event(method, **params):
    return {"method": method, "params": {"threadId": "THREAD", "turnId": "TURN", **params}}


def _relay(rules, line, sink):
    matching = [r for r in rules if r["when"] in line and os.path.exists(r.get("after", "/"))]
    endings = {rule.get("then") for rule in matching}
    for old, new in (rule["replace"] for rule in matching if "replace" in rule):
        line = line.replace(old, new)
    lines = [] if "drop" in endings else [line]
    for frame in (frame for rule in matching for frame in rule.get("add", ())):
        params = json.loads(line).get("params", {})
        turn = params.get("turnId") or params.get("turn", {}).get("id", "")
        text = frame if isinstance(frame, str) else json.dumps(frame)
        lines.append(
            text.replace("THREAD", params.get("threadId", "")).replace("TURN", turn) + "\n"
        )
    sink.write("".join(lines).encode())
    sink.flush()
    if "die" in endings:
        os._exit(1)
    if "deafen" in endings:
        threading.Event().wait()
    while "endless" in endings:
        sink.write(b"x" * 65536)


def _main(rules, log, *command):
    rules = json.loads(rules)
    codex = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def inward():
        for line in sys.stdin:
            with Path(log).open("a") as file:
                print(json.loads(line).get("method", "reply"), file=file)
            _relay(rules, line, codex.stdin)
        codex.stdin.close()

    threading.Thread(target=inward, daemon=True).start()
    with suppress(BrokenPipeError):
        for line in codex.stdout:
            _relay(rules, line.decode(), sys.stdout.buffer)
    os._exit(codex.wait())


if __name__ == "__main__":
    _main(*sys.argv[1:])
