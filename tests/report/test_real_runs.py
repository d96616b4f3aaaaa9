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
    assert text.startswith("Does not pass: 1 open finding is high or worse\n1 open finding")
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
    assert "tokens of input" in asked and not re.search("[0-9a-f]{64}", asked)
    assert re.search("--approve [0-9a-f]{64}\n", cli("prepare").out)


def test_the_commands_that_it_ends_with_work(cli, provider, tmp_path):
    provider.script = scripted(3)
    for where in ((), ("--runs-dir", tmp_path / "my runs")):
        lines = cli("review", "--yes", *where).out.splitlines()
        show, ask, resolve = (shlex.split(line)[1:] for line in lines[-3:])
        assert len(show) == 2 + bool(where) and "sw-engineer: Drops an item" in cli(*show).out
        for pasted in (cli(*ask, "--yes"), cli(*resolve)):
            assert pasted.code == 2 and "in place of TEXT" in pasted.err
        assert "Asked: Sure?" in cli(*ask[:-1], "Sure?", "--yes").out
        assert cli(*resolve[:-1], "Meant.").code == 0
    assert "Rejected by the user: Meant." in cli("show").out


def test_with_nothing_staged_it_mentions_the_unstaged_edits(cli, project):
    *_, said, command = cli("review", "--staged", "pager.py").out.splitlines()
    assert "unstaged edits" in said and "tokens" in cli(*shlex.split(command)[1:]).out
    assert "unstaged" not in cli("review", "--staged", "app.py").out
    project.git("checkout", ".")
    assert "unstaged" not in cli("review", "--staged").out


def test_only_a_report_taller_than_its_terminal_is_paged(cli, machine, project, provider, tmp_path):
    provider.script = scripted(3)
    whole = cli("review", "--yes").out
    paged, (ours, theirs) = tmp_path / "paged", os.openpty()
    for lines, form, is_paged in (
        ("99", "text", False),
        ("5", "lines", False),
        ("5", "text", True),
    ):
        machine.env |= {"PAGER": f"tee '{paged}'", "LINES": lines, "COLUMNS": "80"}
        show = machine.start(
            "show", "--format", form, cwd=project.path, stdin=theirs, stdout=theirs
        )
        assert (show.wait(60), paged.exists()) == (1, is_paged)
    os.close(ours)
    os.close(theirs)
    assert paged.read_text() == whole


def test_a_token_in_a_skipped_lock_file_is_not_called_no_changes(cli, project):
    project.git("checkout", ".")
    project.write("yarn.lock", f"{github_token()}\n")
    outcome = cli("review", "--yes", "--allow-skipped", "--exclude", "yarn.lock")
    assert outcome.code == 1 and outcome.out.startswith("Does not pass: 1 open finding")
