"""The same paid failure: twice asks for a cause, and three times stops."""

import json
import time
from pathlib import Path

import pytest

from review_wave.errors import Stopped
from review_wave.wave.admission import earlier_failures, require_may_retry
from support.provider import say
from support.stories import approving, paid

INPUT = "a" * 64
FAILED = {
    "schema_version": 1,
    "route": "app-server",
    "plan_sha256": INPUT,
    "cli_version": None,
    "consumer_id": "code-review",
    "review_run_id": "r",
    "parent_thread_id": "p",
    "review_input_sha256": INPUT,
    "cleanup": "completed",
    "capabilities": {},
    "nodes": [],
    "status": "failed",
    "failure_code": "answer-empty",
    "turn_dispatch": {"attempted": 1, "acknowledged": 1},
}


def test_through_the_script(by_hand, adapter, provider):
    provider.script = lambda _: say("Not JSON.")
    wave = by_hand()

    def attempt(name, *more):
        return adapter(wave, "--out", wave.folder / name, *more).json

    assert [attempt(name)["recurrence"] for name in "ab"] == [1, 2]
    assert attempt("c")["code"] == "recurrence-needs-cause"
    assert attempt("c", "--cause", "The proxy is fixed.")["recurrence"] == 3
    assert json.loads(wave.read("c/evidence.json"))["retry_cause"] == "The proxy is fixed."
    assert attempt("d", "--cause", "Once more.")["code"] == "recurrence-stop"
    assert len(provider.requests) == 3 and not (wave.folder / "d").exists()
    assert adapter(wave, "--check-host").code == 0


def test_through_the_command_line_and_across_runs(cli, provider, project):
    provider.script = lambda _: say("Not JSON.")
    first, second = (paid(cli, "--role", "sw-engineer").json for _ in range(2))
    assert [report["stops"][0]["recurrence"] for report in (first, second)] == [1, 2]

    asked = cli(*approving(second))
    assert asked.code == 3 and "recurrence-needs-cause" in asked.err
    plan = Path(second["plans"][0])
    direct = cli("--plan", plan, "--out", plan.with_name("x"), script="local_reviewer_wave.py")
    assert direct.json["code"] == "recurrence-needs-cause"

    third = cli(*approving(second), "--cause", "The proxy is fixed.").json
    assert [stop["recurrence"] for stop in third["stops"]] == [2, 3]
    stopped = cli(*approving(third), "--cause", "Once more.")
    assert stopped.code == 3 and "recurrence-stop" in stopped.err
    assert len(provider.requests) == 3

    project.write("app.py", "print('another change')\n")
    assert paid(cli, "--role", "sw-engineer").json["stops"][0]["recurrence"] == 1


@pytest.mark.parametrize(
    ("second", "counts"),
    [
        ({}, True),
        ({"began_at_ms": int(time.time() - 23 * 3600) * 1000}, True),
        ({"began_at_ms": int(time.time() - 25 * 3600) * 1000}, False),
        ({"failure_code": "provider-rate-limited"}, False),
        ({"review_input_sha256": "b" * 64}, False),
        ({"turn_dispatch": {"attempted": 0, "acknowledged": 0}}, False),
        ({"status": "completed"}, False),
        ({"nodes": "unreadable"}, False),
    ],
    ids=lambda value: next(iter(value), "same") if isinstance(value, dict) else None,
)
def test_what_counts_as_the_same_failure(tmp_path, second, counts):
    for name, evidence in (("a", FAILED), ("b", FAILED | second)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "evidence.json").write_text(json.dumps(evidence))
    code = None
    try:
        require_may_retry(earlier_failures(tmp_path)[INPUT], " ")
    except Stopped as error:
        code = error.code
    assert code == ("recurrence-needs-cause" if counts else None)
