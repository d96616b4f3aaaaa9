"""Each format of a run through the real Codex, with scripted answers."""

import json
import os
import re
import shlex

import jsonschema
from sarif_pydantic import Sarif

from support.credentials import github_token
from support.machine import ROOT
from support.provider import finding, review

SOURCE = "    return items[start:start + size - 1]"


def scripted(line):
    found = finding("drops-an-item", f"pager.py:{line}: {SOURCE.strip()}", "Fix: drop the `- 1`.")
    return lambda request: review(request, 3, [found])


def fingerprints(output):
    (run,) = Sarif.model_validate_json(output).runs
    return [result.partial_fingerprints for result in run.results]


def test_every_format_shows_the_finding_at_its_line(cli, provider, tmp_path):
    provider.script = scripted(3)
    text = cli("review", "--yes", "--quick").out
    assert text.startswith("Does not pass: 1 open finding is high or worse\nVerdict: major-rev")
    assert f"> 3 | {SOURCE.strip()}\n" in text
    markdown, page, data = (cli("show", "--format", f).out for f in ("markdown", "html", "json"))
    assert "**HIGH** Drops an item\n\n`pager.py:3`" in markdown
    assert f'data-n="3">{SOURCE}</div></div>\n<article class="finding high"' in page
    assert str(tmp_path) not in markdown + page
    schema = json.loads((ROOT / "shared/schemas/report.json").read_text())
    jsonschema.validate(json.loads(data), schema)


def test_a_fingerprint_outlasts_a_moved_line(cli, provider, project):
    provider.script = scripted(3)
    first = fingerprints(cli("review", "--yes", "--quick", "--format", "sarif").out)
    project.write("pager.py", "import os\n" + (project.path / "pager.py").read_text())
    provider.script = scripted(4)
    second = cli("review", "--yes", "--quick", "--format", "sarif").out
    assert len(first) == 1 and fingerprints(second) == first
    assert '"startLine": 4' in second


def test_the_digest_is_shown_only_where_it_must_be_typed(cli, machine, project):
    ours, theirs = os.openpty()
    os.write(ours, b"n\n")
    assert machine.start("review", cwd=project.path, stdin=theirs, stderr=theirs).wait(60) == 3
    os.close(theirs)
    asked = os.read(ours, 65536).decode()
    os.close(ours)
    assert "tokens to send" in asked and not re.search("[0-9a-f]{64}", asked)
    assert re.search("--approve [0-9a-f]{64}\n", cli("prepare").out)


def test_the_commands_that_it_ends_with_work(cli, provider, tmp_path):
    provider.script = scripted(3)
    for where in ((), ("--runs-dir", tmp_path / "my runs")):
        lines = cli("review", "--yes", *where).out.splitlines()
        show, ask, resolve = (shlex.split(line)[1:] for line in lines[-3:])
        assert len(show) == 2 + bool(where) and "sw-engineer: Drops an item" in cli(*show).out
        assert "Asked: TEXT" in cli(*ask, "--yes").out
        assert cli(*resolve).code == 0
    assert "Rejected by the user: TEXT" in cli("show").out


def test_a_token_in_a_skipped_lock_file_is_not_called_no_changes(cli, project):
    project.git("checkout", ".")
    project.write("yarn.lock", f"{github_token()}\n")
    outcome = cli("review", "--yes", "--allow-skipped", "--exclude", "yarn.lock")
    assert outcome.code == 1 and outcome.out.startswith("Does not pass: 1 open finding")
