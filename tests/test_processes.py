"""Ending real process trees, and noting real signals."""

import select
import signal
import subprocess
import sys

import pytest

from review_wave import processes
from review_wave.errors import Stopped

# The grandchild holds the pipe open for as long as it lives.
FAMILY = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    {grandchild}
    print(flush=True)
    time.sleep(100)
{child}
"""


def start(code):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    child = subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes)
    child.stdout.readline()
    return child


def test_a_child_that_leaves_by_itself_gets_no_signal():
    with start("import sys; print(flush=True); sys.stdin.read()") as child:
        assert processes.stop(child, grace=30) and child.returncode == 0


@pytest.mark.parametrize(
    ("child", "grandchild"),
    [("time.sleep(100)", "os.setsid()"), ("sys.stdin.read()", "os.setsid()"), ("pass", "pass")],
    ids=["stubborn", "orphaned while stopping", "orphaned before"],
)
def test_the_whole_family_is_ended(child, grandchild):
    process = start(FAMILY.format(child=child, grandchild=grandchild))
    with process.stdout:
        assert processes.stop(process, grace=0.05)
        assert select.select([process.stdout], [], [], 5)[0] and process.stdout.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_to_be_checked_for(number):
    before = signal.getsignal(number)
    with processes.interruptible() as interruption:
        interruption.check()
        signal.raise_signal(number)
        with pytest.raises(Stopped, match=number.name):
            interruption.check()
    assert signal.getsignal(number) == before


def test_nohup_is_respected():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with processes.interruptible() as interruption:
            signal.raise_signal(signal.SIGHUP)
        assert interruption.signal is None
    finally:
        signal.signal(signal.SIGHUP, before)


def test_without_a_list_of_processes_the_childs_group_is_ended(monkeypatch):
    def refused():
        raise PermissionError

    monkeypatch.setattr(processes, "_live_processes", refused)
    process = start(FAMILY.format(child="time.sleep(100)", grandchild="pass"))
    with process.stdout:
        processes.stop(process, grace=0.05)
        assert select.select([process.stdout], [], [], 5)[0] and process.stdout.read() == b""
    with start("import sys; print(flush=True); sys.stdin.read()") as child:
        assert processes.stop(child, grace=30)
