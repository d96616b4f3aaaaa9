"""A Codex that is older or newer than the one we know."""

import pytest

from review_wave.errors import Stopped
from review_wave.hosts.codex.program import OLDEST, supported_version
from review_wave.hosts.codex.turns import TREATMENTS
from support.faults import stopped
from support.provider import say
from support.proxy import interpose
from support.stories import paid
from support.tasks import run, task

NEEDED = ".".join(map(str, OLDEST))


@pytest.mark.parametrize(
    ("banner", "version"),
    [
        (f"codex-cli {NEEDED}", NEEDED),
        ("codex-cli 1.0.0-alpha.2", "1.0.0"),
        ("review-wave/0.1000.0 (Debian 12.0.0; x86_64) unknown (review-wave; 0.1.0)", "0.1000.0"),
    ],
)
def test_a_version_is_read_from_any_banner(banner, version):
    assert supported_version(banner) == version


@pytest.mark.parametrize("banner", ["codex-cli 0.99.0", "review-wave/0.9.0 (Debian 12.0.0)", ""])
def test_an_old_version_is_refused_with_the_way_to_update(banner):
    with pytest.raises(Stopped, match=f"needs {NEEDED} or later.*npm install"):
        supported_version(banner)


def test_an_old_codex_is_never_given_a_thread(cli, machine):
    agent = '"userAgent":"review-wave/'
    called = interpose(machine, {"when": agent, "replace": [agent, f"{agent}0.99.0 "]})
    _, evidence = stopped(paid(cli, "--quick"), machine, "codex-too-old")
    assert "0.99.0" in evidence["failure_message"] and "thread/start" not in called()


def test_doctor_finds_every_notification_classified_at_no_cost(cli, machine, provider):
    outcome = cli("doctor")
    assert outcome.code == 0 and "are classified" in outcome.out, outcome
    assert provider.requests == [] and machine.processes() == []


def test_a_notification_that_we_do_not_know_is_never_sent(host, machine, provider, monkeypatch):
    provider.script = lambda _: say("Hello.")
    monkeypatch.delitem(TREATMENTS, "thread/status/changed")  # Every turn has one.
    assert run(host, task()).answer() == "Hello."
    assert "adds thread/status/changed" in dict(host.examine())["notifications"]()

    # The schema is not read again, so with the list that was kept cut short, it does arrive.
    (kept,) = machine.home.glob(f".cache/review-wave/*{host.version()}*")
    kept.write_text("error")
    assert run(host, task()).failure.code == "app-server-event-rejected"


def test_a_schema_that_cannot_be_read_troubles_only_the_doctor(cli, machine):
    real = machine.codex.resolve()
    machine.codex.unlink()
    machine.codex.write_text(f'#!/bin/sh\n[ "$2" = generate-json-schema ] || exec "{real}" "$@"\n')
    machine.codex.chmod(0o755)
    outcome = cli("doctor")
    assert outcome.code == 3 and "cannot be read" in outcome.out
    assert paid(cli, "--quick").code == 0


def test_a_feature_that_codex_no_longer_lists_stops_nothing(cli, machine):
    listed = '"name":"multi_agent"'
    interpose(machine, {"when": listed, "replace": [listed, '"name":"another"']})
    assert paid(cli, "--quick").code == 0
