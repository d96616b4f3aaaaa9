import io
import os
import select
import termios
import threading
import time

import pyte
import pytest

from review_wave.cli import progress
from review_wave.cli.progress import Progress


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(progress, "_FRAME_SECONDS", 0.005)
    monkeypatch.setenv("TERM", "xterm")


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def terminal():
    """A real pseudo-terminal of 80 by 8, and a function that gives what is on its screen."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (8, 80))
    screen = pyte.Screen(80, 8)
    emulator = pyte.ByteStream(screen)

    def lines():
        while select.select([ours], [], [], 0.002)[0]:
            emulator.feed(os.read(ours, 65536))
        return [" ".join(line.split()) for line in screen.display if line.strip()]

    with open(theirs, "w") as stream:
        yield stream, lines
    os.close(ours)


def test_a_pipe_gets_a_line_at_each_start_and_end():
    stream = io.StringIO()
    with Progress(stream, waves=17) as shown:
        for state in ("starting", "thinking", "reading", "answering", "done", "done"):
            shown.update(3, "challenger", state, 2, 1500)
        shown.update(0, "gate lint\x1b[2J", "running", 0, 0)
        shown.update(0, "gate lint\x1b[2J", "failed", 0, 0)
    assert stream.getvalue().splitlines() == [
        "wave 3 of 17 challenger: started",
        "wave 3 of 17 challenger: done  0:00  2 more files read  1,500 tokens in+out",
        "gate lint\\x1b[2J: started",
        "gate lint\\x1b[2J: failed  0:00",
    ]


def test_a_quiet_pipe_gets_a_heartbeat(monkeypatch):
    monkeypatch.setattr(progress, "_HEARTBEAT_SECONDS", 0.02)
    stream = io.StringIO()
    with Progress(stream) as shown:
        shown.update(1, "a", "thinking", 0, 10)
        shown.update(1, "b", "reading", 1, 20)
        until(lambda: " 1 thinking, 1 reading; 30 tokens\n" in stream.getvalue())


def test_a_terminal_keeps_one_line_for_each_reviewer(terminal):
    stream, lines = terminal
    with Progress(stream) as shown:
        shown.update(1, "sw-engineer", "thinking", 0, 0)
        shown.update(1, "x" * 90, "reading", 3, 12_000)
        until(lambda: len(lines()) == 2)
        shown.update(1, "sw-engineer", "done", 1, 900)
    first, second = lines()
    assert first.startswith("sw-engineer done 0:")
    assert first.endswith("1 more file read 900 tokens in+out")
    assert second.startswith("xxx")


def test_updates_from_many_threads_are_all_counted():
    stream = io.StringIO()

    def review(wave):
        for tokens in range(200):
            shown.update(wave, "qa", "thinking", 0, tokens)
        shown.update(wave, "qa", "done", 0, 200)

    with Progress(stream) as shown:
        threads = [threading.Thread(target=review, args=(wave,)) for wave in range(1, 9)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (stream.getvalue().count("started"), stream.getvalue().count("done")) == (8, 8)


@pytest.mark.parametrize("gone", ["closed", "no reader", "absent"])
def test_a_lost_stream_does_not_break_the_run(gone, monkeypatch):
    failures = []
    monkeypatch.setattr(threading, "excepthook", failures.append)
    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w"), write_through=True) as stream:
        if gone == "closed":
            stream.close()
        with Progress(None if gone == "absent" else stream) as shown:
            shown.update(1, "qa", "done", 0, 0)
    assert not failures
