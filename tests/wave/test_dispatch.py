"""A wave that goes well, as the provider sees it."""

import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from support.faults import FOUR, evidence_of, kept_outputs, roles
from support.machine import Outcome
from support.provider import (
    CREATED,
    answer,
    call,
    completed,
    done,
    javascript,
    message,
    review,
    stream,
)
from support.stories import eventually, paid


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


def test_tools_answer_directly_and_through_javascript(cli, project, provider):
    project.write(".env", "MODE=CANARY\n")
    project.write("ignored.txt", "CANARY\n")
    project.write(".git/info/exclude", "ignored.txt\n")
    refused = ["../outside", ".env", "ignored.txt"]
    greedy = "let last; for (let n = 0; n < 50; n++) last = await tools.list_files({}); text(last)"
    steps = [
        lambda r: call(r, "read_file", path="app.py"),
        lambda r: javascript(r, 'text(await tools.search({pattern: "import page"}))'),
        *(lambda r, path=path: call(r, "read_file", path=path) for path in refused),
        lambda r: javascript(r, greedy),
        review,
    ]
    provider.script = lambda request: steps[len(request.tool_outputs)](request)
    outcome = paid(cli, "--quick")
    assert outcome.code == 0, outcome
    seen = provider.requests[-1].tool_outputs
    assert "print(page(" in seen[0] and "app.py" in seen[1] and "budget is spent" in seen[5]
    assert b"CANARY" not in provider.requests[-1].raw
    folder, evidence = evidence_of(outcome.json)
    calls = json.loads((folder / evidence["nodes"][0]["tool_log_path"]).read_text())["calls"]
    assert [made["success"] for made in calls[:5]] == [True, True, False, False, False]
    assert len(calls) == 55 and all(calls[n]["answer"] in seen[n] for n in range(5))


def test_a_script_left_running_does_not_spoil_the_answer(cli, provider):
    script = "yield_control(); for (let n = 0; n < 30; n++) await tools.list_files({})"
    provider.script = lambda r: final(r) if r.tool_outputs else javascript(r, script)
    outcome = paid(cli, *roles(FOUR))
    assert outcome.code == 0, outcome.json["stops"]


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
