"""Large contexts and drift, on the real Codex behind a relay that logs the order of its frames."""

import json
import sys

import pytest

from support.handmade import FOUR, MAX_CONTEXT, digest
from support.machine import real_codex

CEILING = 1_048_576
RELAY = """\
#!/bin/sh
''':'
exec '{python}' "$0" "$@"
'''
import json, os, subprocess, sys, threading

if sys.argv[1:3] != ["app-server", "-c"]:
    os.execv({codex!r}, ["codex", *sys.argv[1:]])
codex = subprocess.Popen([{codex!r}, *sys.argv[1:]], stdin=-1, stdout=-1)
log, asked = open({log!r}, "a", buffering=1), {{}}

def forward():
    for line in sys.stdin.buffer:
        frame = json.loads(line)
        method = asked[frame.get("id")] = frame.get("method")
        seen = list(asked.values()).count(method)
        {meddle}
        log.write(f"ask {{method}}\\n")
        codex.stdin.write(json.dumps(frame).encode() + b"\\n")
        codex.stdin.flush()
    codex.stdin.close()

threading.Thread(target=forward, daemon=True).start()
for line in codex.stdout:
    if "result" in (frame := json.loads(line)):
        log.write(f"ack {{asked[frame['id']]}}\\n")
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
sys.exit(codex.wait())
"""


@pytest.fixture
def relay(machine, tmp_path):
    """Put the relay in Codex's place, and return a reader of its preloads and turns."""
    log = tmp_path / "frames.log"

    def install(meddle="pass"):
        text = RELAY.format(
            python=sys.executable, codex=str(real_codex()), log=str(log), meddle=meddle
        )
        machine.codex.unlink()
        machine.codex.write_text(text)
        machine.codex.chmod(0o755)
        wanted = ("ack thread/inject_items", "ask turn/start")
        return lambda: [line for line in log.read_text().splitlines() if line in wanted]

    return install


def evidence_of(wave):
    return json.loads(wave.read("out/evidence.json"))


def test_the_ceiling_counts_code_points_and_not_bytes(by_hand, adapter, provider, relay):
    wave, frames = by_hand(FOUR[:2], MAX_CONTEXT), relay()
    texts = {}
    for node, length in zip(wave.plan["nodes"], (CEILING, CEILING + 1), strict=True):
        start = wave.read(node["context_path"]).decode()[: CEILING - 100_000]
        texts[node["role_id"]] = text = start.ljust(length, "😀")
        wave.set_context(node, text.encode())
    wave.save()

    outcome = adapter(wave, "--out", wave.folder / "out")

    assert outcome.code == 0, outcome
    assert frames() == ["ack thread/inject_items", "ask turn/start", "ask turn/start"]
    assert {r.role: r.context for r in provider.requests} == texts
    at, above = evidence_of(wave)["nodes"]
    assert "context_delivery" not in at
    assert above["context_delivery"] == {
        "method": "thread/inject_items",
        "context_sha256": digest(texts[FOUR[1]].encode()),
        "acknowledged": True,
    }


def test_four_of_the_largest_contexts_arrive_whole_after_every_preload(
    by_hand, adapter, provider, relay, cli
):
    wave, frames = by_hand(FOUR, MAX_CONTEXT), relay()

    outcome = adapter(wave, "--out", wave.folder / "out")

    assert outcome.code == 0, outcome
    assert frames() == ["ack thread/inject_items"] * 4 + ["ask turn/start"] * 4
    arrived = sorted((r.role, digest(r.context.encode())) for r in provider.requests)
    assert arrived == sorted((n["role_id"], n["context_sha256"]) for n in wave.plan["nodes"])
    assert all(len(request.texts()[-1]) < 200 for request in provider.requests)
    assert cli("conclude", wave.folder).code == 0


def test_a_direct_context_of_the_worst_escaping_is_echoed_within_the_frame_limit(
    by_hand, adapter, provider
):
    wave = by_hand(FOUR[:1], CEILING, "\x01")
    outcome = adapter(wave, "--out", wave.folder / "out")
    assert outcome.code == 0, outcome
    assert [r.context.encode() for r in provider.requests] == [wave.read(f"contexts/{FOUR[0]}.md")]


def test_check_host_preloads_and_starts_no_turn(by_hand, adapter, provider, relay):
    wave, frames = by_hand(FOUR[:1], CEILING + 1), relay()
    assert adapter(wave, "--check-host").json["status"] == "host-checked"
    assert (frames(), provider.requests) == (["ack thread/inject_items"], [])


def test_a_refused_last_preload_leaves_zero_turns(by_hand, adapter, provider, relay, machine):
    wave = by_hand(FOUR[:2], CEILING + 1)
    frames = relay("if method == 'thread/inject_items' and seen == 2: frame['method'] += '_gone'")

    checked, paid = adapter(wave, "--check-host"), adapter(wave, "--out", wave.folder / "out")

    evidence = evidence_of(wave)
    assert (checked.code, paid.code, evidence["failure_phase"]) == (2, 2, "preload")
    assert evidence["turn_dispatch"] == {"attempted": 0, "acknowledged": 0}
    diagnostic = evidence["failure_diagnostic"]
    assert diagnostic["stage"] == "rpc-response"
    assert diagnostic["method_category"] == "thread/inject_items"
    assert checked.json["failure_diagnostic"] == paid.json["failure_diagnostic"] == diagnostic
    assert "ask turn/start" not in frames()
    assert (provider.requests, machine.processes()) == ([], [])


@pytest.mark.parametrize("name", ["plan.json", "source.txt", f"contexts/{FOUR[0]}.md"])
def test_drift_while_codex_starts_stops_the_wave_unpaid(by_hand, adapter, provider, relay, name):
    wave = by_hand()
    relay(f"if method == 'thread/start': open({str(wave.folder / name)!r}, 'ab', 0).write(b' ')")

    outcome = adapter(wave, "--out", wave.folder / "out")

    assert (outcome.code, outcome.json["code"], provider.requests) == (2, "input-drift", [])
    assert name in outcome.json["message"]
    assert evidence_of(wave)["turn_dispatch"]["attempted"] == 0


def test_drift_during_the_turn_keeps_the_answer_and_fails_the_wave(by_hand, adapter, relay):
    wave = by_hand()
    relay(f"if method == 'turn/start': open({str(wave.folder / 'diff.patch')!r}, 'w').close()")

    outcome = adapter(wave, "--out", wave.folder / "out")

    assert (outcome.code, outcome.json["code"]) == (2, "input-drift")
    assert json.loads(wave.read(f"out/outputs/{FOUR[0]}.json"))["assessment"]["rating"] == 1
