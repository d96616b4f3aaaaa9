"""What is kept from the diff is kept from the tools, the citations and every report."""

import json
from contextlib import closing
from pathlib import Path

from review_wave import records, store
from review_wave.hosts.base import Budget
from review_wave.records.run import Run
from review_wave.wave.look import Look
from review_wave.wave.view import View
from review_wave.workflow.frozen_code import read_lines, trees_of
from support.credentials import github_token, key_lines
from support.stories import commit_only, configure, paid, prepared

TOKEN, KEY = github_token(), key_lines()


def contexts(preview):
    return "".join(p.read_text() for p in Path(preview["run_dir"]).glob("waves/*/contexts/*"))


def test_tools_and_citations_hide_what_the_diff_hides(cli, project):
    project.write(".env", "DB_PASSWORD=canary\n")
    project.write("fixture.txt", "\n".join(KEY) + "\n")
    commit_only(project, ".env", "fixture.txt")
    project.git("mv", ".env", "settings.txt")
    project.write("fixture.txt", "\n".join(KEY[1:-1]) + "\n")
    folder = Path(prepared(cli, "pager.py")["run_dir"])
    run = records.load(Run, (folder / store.RUN).read_bytes(), "the run")
    with closing(View(trees_of(folder, run), ())) as view:

        def ask(tool, **arguments):
            return Look(view, Budget(calls=9, bytes=10**6)).answer({tool: [arguments]}).answer

        assert "withheld" in ask("read", path="settings.txt")
        assert "settings.txt (withheld)" in ask("list")
        assert "\n1| [masked private-key #" in ask("read", path="fixture.txt")
        assert "No match" in ask("search", pattern=f"PASSWORD|{KEY[3][:4].replace('+', '.')}")
    lines = read_lines(folder, run, "new", {"settings.txt", "fixture.txt"})
    untagged = {path: [line.partition(" #")[0] for line in lines[path]] for path in lines}
    assert untagged == {"fixture.txt": ["[masked private-key"] * len(KEY[1:-1])}


def test_no_format_shows_a_token_from_a_gate_or_a_name(cli, project, tmp_path):
    configure(project, f"[gates]\ntest = \"echo {TOKEN} > '{tmp_path}/ran'\"\n")
    project.write(f"cache/{TOKEN}.json", "{}\n")
    assert TOKEN not in json.dumps(prepared(cli, "--gates", "pager.py", f"cache/{TOKEN}.json"))
    report = paid(cli, "--gates").json
    assert (tmp_path / "ran").read_text() == f"{TOKEN}\n" and not report["stops"]
    assert [finding["tier"] for finding in report["findings"]] == ["security"]
    for form in ("text", "markdown", "json", "sarif", "html"):
        shown = cli("show", report["run_id"], "--format", form).out
        assert "masked github" in shown and TOKEN not in shown


def test_a_key_at_the_end_of_long_messages_is_masked_before_the_cut(cli, project):
    for words in (780, 1580):
        project.write("app.py", f"print({words})\n")
        project.commit("Subject\n\n" + "word word\n" * words + "\n".join(KEY) + "\nmore" * 4000)
        sent = contexts(prepared(cli, "--commit", "HEAD"))
        assert KEY[1] not in sent and "[the rest is left out]" in sent


def test_rules_are_read_through_links_that_stay_in_the_base_and_are_not_sensitive(cli, project):
    project.write("docs/r.md", "Prefer small pages.\n")
    project.write(".env", "canary\n")
    links = {"AGENTS.md": "docs/link", "docs/link": "r.md", "REVIEW.md": ".env"}
    for name, target in (links | {"CLAUDE.md": "CLAUDE.md"}).items():
        (project.path / name).symlink_to(target)
    commit_only(project, "docs", ".env", "AGENTS.md", "REVIEW.md", "CLAUDE.md")
    sent = contexts(prepared(cli))
    assert "Prefer small pages." in sent and "canary" not in sent


def test_a_staged_run_moves_on_with_the_index_alone(cli, project):
    project.git("add", "pager.py")
    run = prepared(cli, "--staged")["run_id"]
    project.write("app.py", "edited\n")
    assert not cli("show", run, "--format", "json").json["moved_on"]
    project.git("add", "app.py")
    assert cli("show", run, "--format", "json").json["moved_on"]
