"""A run that goes on in the background."""

import os
import signal
import threading
from pathlib import Path

import pytest

from support.provider import review
from support.stories import approving, eventually, prepared

pytestmark = pytest.mark.codex


@pytest.fixture
def release(provider):
    """The scripted model answers once this is set."""
    event = threading.Event()
    provider.script = lambda request: event.wait(60) and review(request)
    yield event
    event.set()


def detach(cli, provider, *options):
    preview = prepared(cli)
    outcome = cli(*approving(preview), "--detach", *options)
    assert (outcome.code, outcome.json["status"]) == (0, "running")
    eventually(lambda: provider.requests)
    return preview


def status(cli):
    return cli("list", "--format", "json").json["runs"][0]["status"]


def test_wait_is_bounded_and_repeatable(cli, provider, machine, release):
    preview = detach(cli, provider)
    waiting = cli("wait", "--timeout", "0.1", "--format", "json")
    assert (waiting.code, waiting.json["status"], waiting.json["verdict"]) == (3, "running", None)
    assert status(cli) == "running" and cli("prune", "--keep", "0").out == "Removed 0 runs.\n"
    assert cli("--complete-run", preview["run_dir"], script="find-review-report.py").code == 1
    release.set()
    assert cli("wait").code == cli("wait").code == 0
    eventually(lambda: not machine.processes())


def test_cancel_stops_it_and_offers_a_new_approval(cli, provider, machine, release):
    preview = detach(cli, provider)
    assert "is cancelled" in cli("cancel").out and "is not running" in cli("cancel").out
    eventually(lambda: not machine.processes())
    report = cli("show", "--format", "json").json
    assert (report["status"], report["stops"][0]["code"]) == ("failed", "interrupted")
    assert report["approval_digest"] != preview["approval_digest"]
    release.set()
    assert cli(*approving(report)).code == 0


def test_it_ends_by_itself_at_its_deadline(cli, provider, release):
    cli(*approving(prepared(cli)), "--detach", "--timeout", "4")
    assert cli("wait", "--format", "json").json["stops"][0]["code"] == "deadline-exceeded"


def test_it_is_never_running_after_its_process_has_died(cli, provider, machine, release):
    preview = detach(cli, provider)
    os.kill(int(Path(preview["run_dir"], "review-wave.lock").read_text()), signal.SIGKILL)
    eventually(lambda: not machine.processes())
    outcome = cli("wait", "--format", "json")
    assert (status(cli), outcome.code, outcome.json["status"]) == ("interrupted", 3, "failed")


def test_a_refusal_is_seen_before_it_detaches(cli):
    outcome = cli("run", prepared(cli)["run_id"], "--approve", "0" * 64, "--detach")
    assert outcome.code == 2 and "approval-mismatch" in outcome.err
