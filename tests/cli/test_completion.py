"""Completion, with the Tab key in real shells."""

import os
import select
import shutil
import subprocess
import termios
from contextlib import contextmanager

import pyte
import pytest

from support.machine import write_launcher
from support.stories import OFF_BY_ONE, eventually, finds, paid

SOURCE = "_REVIEW_WAVE_COMPLETE={}_source review-wave"
QUIET_FISH = "function fish_prompt; echo ready:; end; set fish_autosuggestion_enabled 0"
# How each shell is started. Its set-up ends with what the manual says to put in a start-up file.
SHELLS = {
    "bash": ("--norc", f'PS1=ready:; eval "$({SOURCE.format("bash")})"'),
    "zsh": ("-f", f'PS1=ready:; autoload compinit; compinit -u; eval "$({SOURCE.format("zsh")})"'),
    "fish": ("--no-config", f"{QUIET_FISH}; {SOURCE.format('fish')} | source"),
}


@pytest.fixture
def reviewed(cli, machine, project, provider):
    machine.is_in_process, machine.provider, provider.script = True, provider, finds(OFF_BY_ONE)
    project.git("branch", "topic/one")
    project.git("branch", "topic/$(reboot)")
    project.write("my docs/a b.md", "Words.\n")
    return paid(cli).json


@contextmanager
def terminal(shell, machine, project):
    """Give a function that types keys, and waits for a line to end with some text."""
    write_launcher(machine.bin / "review-wave")
    program = shutil.which(shell)
    assert program, f"This test needs {shell} on PATH."
    screen, (ours, theirs) = pyte.Screen(200, 50), os.openpty()
    stream = pyte.ByteStream(screen)

    def types(keys, ending):
        def is_shown():
            while select.select([ours], [], [], 0)[0]:
                stream.feed(os.read(ours, 65536))
            return screen.display[screen.cursor.y].rstrip().endswith(ending)

        os.write(ours, keys.encode())
        try:
            eventually(is_shown, 15)
        except AssertionError:
            pytest.fail("\n".join(line.rstrip() for line in screen.display))

    termios.tcsetwinsize(ours, (50, 200))
    options = {"cwd": project.path, "env": machine.env | {"TERM": "vt100"}}
    command = [program, SHELLS[shell][0], "-i"]
    with subprocess.Popen(command, preexec_fn=lambda: os.login_tty(theirs), **options) as process:  # noqa: PLW1509
        try:
            types(SHELLS[shell][1] + "\n", "ready:")
            yield types
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.system
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_paths_refs_roles_runs_and_findings(shell, machine, project, reviewed):
    run, id_ = reviewed["run_id"], reviewed["findings"][0]["id"]
    with terminal(shell, machine, project) as types:
        for start, whole in (
            ("revi", "review"),
            ("review pag", "review pager.py"),
            ("review my\\ docs/a", "review my\\ docs/a\\ b.md"),
            ("review top", "review topic/one..HEAD"),
            ("review main..top", "review main..topic/one"),
            ("review --base top", "review --base topic/one"),
            ("review --role chal", "review --role challenger"),
            ("review --plan ap", "review --plan app.py"),
            (f"verify {run[:9]}", f"verify {run}"),
            (f"show {run[:9]}", f"show {run}"),
            (f"resolve {id_[:6]}", f"resolve {id_}"),
            (f"ask {run} {id_[:6]}", f"ask {run} {id_}"),
        ):
            types(f"\x15review-wave {start}\t", f"review-wave {whole}")


def offered(cli, machine, words, **options):
    machine.env |= {"COMP_WORDS": f"review-wave {words}", "COMP_CWORD": str(words.count(" ") + 1)}
    machine.env |= {"_REVIEW_WAVE_COMPLETE": "bash_complete"}
    return cli(**options).out.split()


def test_it_offers_findings_and_runs_and_no_ref_that_a_shell_would_run(cli, machine, reviewed):
    run, id_ = reviewed["run_id"], reviewed["findings"][0]["id"]
    assert offered(cli, machine, "resolve ") == [f"plain,{run}", f"plain,{id_}"]
    assert offered(cli, machine, f"resolve {run} ") == [f"plain,{id_}"]
    assert offered(cli, machine, "review --commit topic") == ["plain,topic/one"]


def test_outside_a_repository_it_offers_only_paths(cli, machine):
    for words in ("show ", "verify ", "review --base "):
        assert offered(cli, machine, words, cwd=machine.home) == []
    assert offered(cli, machine, "review x", cwd=machine.home) == ["file,x"]
