"""Faults that the real Claude Code cannot be made to produce."""

import pytest

from review_wave import hosts
from support.tasks import run, task

REPLY = '{"type":"control_response","response":{"subtype":"success","response":[]}}'


@pytest.mark.parametrize(
    ("version", "says", "code"),
    [
        ("2.0.9", "", "claude-too-old"),
        ("3.0.0", "", "claude-exited"),
        ("3.0.0", "{PAYLOAD", "claude-frame-rejected"),
        ("3.0.0", "{}", "claude-frame-rejected"),
        ("3.0.0", '{"type":"PAYLOAD here"}', "claude-frame-rejected"),
        ("3.0.0", REPLY, "claude-frame-rejected"),
        ("3.0.0", '{"type":"system","subtype":"hook_started"}', "control-not-applied"),
    ],
)
def test_nothing_is_sent_to_a_program_that_breaks_the_protocol(tmp_path, version, says, code):
    fake = tmp_path / "claude"
    lines = [
        f'[ "$1" = --version ] && echo "{version} (Claude Code)" && exit',
        "read _",
        f"printf %s '{says}'",
    ]
    fake.write_text("\n".join(["#!/bin/sh", *lines, "exec >&-", "read _"]))
    fake.chmod(0o700)
    batch = run(hosts.connect("claude", str(fake)), task())
    assert batch.failure.code == code and "PAYLOAD" not in str(batch.failure)
    assert batch.left_no_process and not batch.outcomes[0].was_sent
