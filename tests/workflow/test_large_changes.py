"""A large change is split, never cut, and paid for once."""

import json
import threading
from pathlib import Path

import pytest

from support.provider import http_error, review, say
from support.stories import approving, module, paid, prepared


@pytest.fixture
def large(project):
    """About 700 KB of numbered lines, in four folders."""
    for folder in ("api", "core", "jobs", "web"):
        for number in range(3):
            project.write(f"{folder}/part_{number}.py", module(f"{folder}_{number}", 600))
    return project


def test_every_line_is_sent_and_each_reviewer_hears_of_the_rest(cli, large, provider):
    active, peak, lock = set(), [0], threading.Lock()

    def script(request):
        with lock:
            active.add(request)
            peak[0] = max(peak[0], len(active))
        threading.Event().wait(0.3)
        active.remove(request)
        return review(request)

    provider.script = script
    report = paid(cli, "--quick").json
    assert report["verdict"] == "approve" and len(report["coverage"]["reviewed"]) == 13
    assert len(report["waves"]) == len(provider.requests) == 4 and peak[0] <= 2
    for path in report["coverage"]["reviewed"]:
        last = (large.path / path).read_text().rstrip().splitlines()[-2:]
        assert sum(f"| {last[0]}\n" in request.context for request in provider.requests) == 1
        assert all(path in request.context for request in provider.requests)


def test_a_new_approval_pays_only_for_the_wave_that_failed(cli, large, provider):
    def script(request):
        return say("not json") if "def core_0_0" in request.context else review(request)

    provider.script = script
    failed = paid(cli, "--quick")
    assert (failed.code, failed.json["status"], failed.json["verdict"]) == (3, "failed", None)
    unreviewed = {item["path"].partition("/")[0] for item in failed.json["coverage"]["unreviewed"]}
    assert unreviewed == {"core"} and len(provider.requests) == 4
    provider.script = review
    retried = cli(*approving(failed.json))
    assert (retried.code, len(provider.requests)) == (0, 5)
    assert [(s["code"], s["superseded"]) for s in retried.json["stops"]] == [
        ("answer-not-json", True)
    ]


def test_a_provider_failure_starts_no_further_wave(cli, large, provider):
    provider.script = lambda request: http_error(429)
    assert paid(cli, "--quick").code == 3 and len(provider.requests) <= 2


def test_the_ceiling_holds_under_yes_and_says_how_to_go_on(cli, large, provider):
    outcome = cli("review", "--yes", "--ceiling", "1MB", "--thorough")
    assert outcome.code == 2 and "MB or `ceiling`" in outcome.err and "PATH" in outcome.err
    assert "Its largest files: core/part_0.py (" in outcome.err
    assert not provider.requests and cli("list").out == "No runs yet.\n"
    for number in range(12):
        large.write(f"more/part_{number}.py", module(f"more_{number}", 600))
    assert "the ceiling is 4.0 MB" in cli("review", "--yes", "--thorough").err


def test_one_big_file_raises_the_window_and_a_bigger_one_is_listed(cli, project, provider):
    project.write("big.py", module("big", 4800))
    project.write("huge.py", module("huge", 11_000))
    preview = prepared(cli, "--quick")
    plans = [json.loads(Path(path).read_text()) for path in preview["plans"]]
    assert {plan["nodes"][0].get("model_context_window") for plan in plans} == {872_000, None}
    outcome = cli(*approving(preview))
    assert (outcome.code, outcome.json["verdict"]) == (3, None)
    (left,) = outcome.json["coverage"]["unreviewed"]
    assert left["path"] == "huge.py" and "too large" in left["reason"]
    assert any("def big_4799" in request.context for request in provider.requests)
