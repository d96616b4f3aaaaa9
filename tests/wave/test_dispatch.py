"""A wave that goes well, as the provider sees it."""

import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from review_wave.hosts.base import INSTRUCTIONS
from support.faults import FOUR, evidence_of, kept_outputs, roles
from support.machine import Outcome
from support.provider import (
    CREATED,
    answer,
    completed,
    done,
    look,
    message,
    review,
    stream,
)
from support.stories import commit_only, eventually, module, paid, user_config


def final(request, *earlier):
    text = message(json.dumps(answer(request)), phase="final_answer")
    return stream(CREATED, *earlier, done(text), completed())


def test_four_contexts_arrive_together_and_byte_for_byte(cli, machine, project, provider):
    project.write("odd name.py", 's = "é 漢 😀 \\u0000 \u2028 \x1b"\r\n')
    together = threading.Barrier(4, timeout=60)
    provider.script = lambda request: (together.wait(), review(request))[1]
    outcome = paid(cli, *roles(FOUR))
    assert outcome.code == 0, outcome
    plan = Path(outcome.json["plans"][0])
    received = {request.role: request for request in provider.requests}
    assert len(provider.requests) == 4
    for node in json.loads(plan.read_text())["nodes"]:
        request = received[node["role_id"]]
        sent = [text.encode() for text in request.texts()]
        assert sent == [(plan.parent / node["context_path"]).read_bytes()]
        assert request.body["model"] == node["model"]
        assert request.body["reasoning"]["effort"] == node["reasoning_effort"]
        assert request.body["text"]["format"]["strict"] and not request.body["store"]
        assert bytes(project.path) not in request.raw + request.headers.as_bytes()
    assert len({node["thread_id"] for node in evidence_of(outcome.json)[1]["nodes"]}) == 4
    assert machine.processes() == []


@pytest.mark.parametrize("model", ["", 'model = "local"\nwindow = 900000'], ids=["listed", "other"])
def test_every_recorded_answer_arrives_whole(cli, machine, project, provider, model):
    machine.configure_codex(top="tool_output_token_limit = 5")
    user_config(machine, f"[sol]\n{model}")
    names = [f"part{n}.py" for n in range(5)]
    for name in names:
        project.write(name, module("часть", 170))
    commit_only(project, *names)
    project.write(".env", "MODE=CANARY\n")
    project.write("ignored.txt", "CANARY\n")
    project.write(".git/info/exclude", "ignored.txt\n")
    project.write("new.py", module("new", 600))  # A large change may look at more.
    steps = [
        lambda r: look(r, read=[{"path": name, "end_line": 200} for name in names]),
        lambda r: look(r, search=[{"pattern": "import page"}], list=[{}]),
        lambda r: look(r, read=[{"path": path} for path in ("../outside", ".env", "ignored.txt")]),
        review,
    ]
    provider.script = lambda request: steps[len(request.tool_outputs)](request)
    outcome = paid(cli, "--quick")
    assert outcome.code == 0, outcome
    last = provider.requests[-1]
    assert last.tools == ["look"] and b"CANARY" not in last.raw
    folder, evidence = evidence_of(outcome.json)
    calls = json.loads((folder / evidence["nodes"][0]["tool_log_path"]).read_text())["calls"]
    assert [made["answer"] for made in calls] == last.tool_outputs
    assert [made["success"] for made in calls] == [True, True, False]
    assert 20_000 < len(calls[0]["answer"].encode()) <= 32_000
    assert outcome.json["reviewers"][0]["files_read"] == names


def test_a_one_line_change_costs_a_small_request_with_nothing_of_codexs(cli, provider):
    assert paid(cli).code == 0
    (request,) = provider.requests
    assert len(request.raw) < 9_000
    assert request.texts("developer") == [INSTRUCTIONS] and request.texts() == [request.context]
    finding = request.body["text"]["format"]["schema"]["properties"]["findings"]["items"]
    assert finding["properties"]["evidence"]["minItems"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_a_hundred_thousand_deltas_lose_nothing_in_bounded_memory(machine, project, provider):
    peaks, ready = [], threading.Barrier(4, timeout=60)

    def note_peak():
        status = Path(f"/proc/{process.pid}/status").read_text()
        peaks.append(int(re.search(r"VmHWM:\s*(\d+)", status)[1]))

    def events(request):
        ready.wait()
        note_peak()
        item = message("", id="m", phase="commentary")
        yield stream(CREATED, {"type": "response.output_item.added", "item": item}).body
        delta = {"type": "response.output_text.delta", "delta": "x" * 400}
        yield from [stream(delta).body * 100] * 250
        yield final(request, done(item)).body.partition(b"\n\n")[2]

    provider.script = lambda request: stream()._replace(body=events(request))
    arguments = "review", "--yes", "--format", "json", *roles(FOUR)
    process = machine.start(*arguments, cwd=project.path, stdout=subprocess.DEVNULL)

    def has_ended():
        with suppress(OSError, TypeError):  # It may end while we look.
            if peaks:
                note_peak()
        return process.poll() is not None

    eventually(has_ended, seconds=240)
    assert Outcome(process).code == 0
    kept = [path.read_text() for path in kept_outputs(project)]
    assert kept == [json.dumps(answer(provider.requests[0]))] * 4
    assert max(peaks) - min(peaks) < 20_000  # In KB. The deltas come to 40 MB.
