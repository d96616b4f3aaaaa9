"""`review-wave agent`: pages, the inbox, and what a pre-approved command cannot be made to do."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.cli.agent import agent
from review_wave.workflow.agent_files import PAGE_BYTES, PAGE_LINES, cut
from support.credentials import github_token
from support.playing import HOSTILE, found
from support.stories import BUG, module, prepared

OWN = {"role": "challenger", "tier": "high", "title": "short page", "cite": BUG, "why": HOSTILE}


@given(st.lists(st.tuples(st.text("a\n\ré语😀", max_size=4), st.integers(1, 30_000)), max_size=4))
def test_pages_are_small_whole_text_and_lose_nothing(pieces):
    text = "".join(piece * times for piece, times in pieces)
    pages = list(cut(text.encode()))
    assert "".join(page.decode() for page in pages) == text
    assert all(0 < len(page) <= PAGE_BYTES and page.count(b"\n") <= PAGE_LINES for page in pages)
    assert all(page.endswith(b"\n") or b"\n" not in page for page in pages[:-1])


@pytest.fixture
def run(cli):
    return prepared(cli)["run_id"]


@pytest.fixture
def notes(cli, run):
    return Path(found("Notes file: (.*)", cli("agent", "seats", run).out))


def test_notes_are_taken_whole_or_not_at_all_and_masked(cli, run, notes):
    good = {"primary": "Read it.", "findings": [OWN | {"title": github_token()}]}
    wrong = good | {"decisions": [{"finding": "nope", "action": "reject", "why": "No."}]}
    for text, cause in ((json.dumps(wrong), "no-such-finding"), ('{"by": 1}', "notes-invalid")):
        notes.write_text(text)
        refused = cli("agent", "record", run)
        assert refused.code == 2 and cause in refused.err and notes.read_text() == text
    assert cli("show", "--format", "json").json["findings"] == []
    notes.write_text("\ufeff" + json.dumps(good) + "\r\n")
    assert "citation exact" in cli("agent", "record", run).out and not notes.exists()
    after = cli("show", "--format", "json")
    assert after.json["findings"][0]["claims"][0]["why"] == HOSTILE
    assert after.json["primary_review"] == "Read it." and github_token() not in after.out


def test_an_inbox_that_others_could_fill_is_refused(cli, run, notes, tmp_path):
    notes.write_text('{"primary": "Planted."}')
    notes.parent.chmod(0o777)
    assert "inbox-not-private" in cli("agent", "record", run).err
    notes.parent.chmod(0o700)
    notes.parent.symlink_to(notes.parent.rename(tmp_path / "elsewhere"))
    assert "inbox-not-private" in cli("agent", "record", run).err


def test_no_argument_names_a_program_a_host_or_a_place(cli, project):
    preview = prepared(cli)
    script = project.write("codex.sh", f"#!/bin/sh\ntouch '{project.path}/ran'\n")
    script.chmod(0o755)
    answer = "submit", preview["run_id"], "--wave", 1, "--as", "parent", "--role"
    for arguments in (
        *(("prepare", option, script) for option in ("--codex", "--plan", "--runs-dir")),
        ("prepare", "--pr", "https://127.0.0.1/o/r/pull/1"),
        *((name, preview["run_dir"]) for name in agent.commands.keys() - {"prepare"}),
        (*answer, "x/../../y"),
        (*answer, "sw-engineer", "--file", script),
    ):
        refused = cli("agent", *arguments)
        assert refused.code == 2 and "Usage:" in refused.err, refused
    assert not (project.path / "ran").exists()


def test_many_reviewers_stay_within_what_an_agent_is_shown(cli, project):
    for number in range(8):
        project.write(f"part{number}/code.py", module("scale", 1400))
    roles = "sw-engineer", "challenger", "security-auditor", "solution-architect"
    preview = prepared(cli, "--ceiling=9MB", *(f"--role={role}" for role in roles))
    listed, last = cli("agent", "seats", preview["run_id"]).out, len(preview["waves"])
    assert len(listed) < 10_000 and f"to {last} are not shown" in listed
    one = cli("agent", "seats", preview["run_id"], "--wave", last).out
    assert f"Wave {last}\n" in one and one.count("has no answer") == len(roles)
