"""Small steps that the stories about whole reviews share."""

import json
import time
from pathlib import Path

from support.provider import checks, finding, review

BUG = "pager.py:3: return items[start:start + size - 1]"
START = "pager.py:2: start = number * size"
FIXED = "def page(items, number, size):\n    return items[number * size :][:size]\n"
OFF_BY_ONE = finding("page-drops-last-item", BUG, "Why: a page is one short.", "Fix: drop the -1.")


def finds(*findings, rating=3):
    """A script in which every reviewer reports these findings."""
    return lambda request: review(request, rating, findings)


def refutes(citation=START):
    """A script in which the checker refutes every finding with this line."""
    return lambda request: checks(request, "refuted", citation)


def earlier_findings(request):
    """The findings that a context hands back to its reviewer."""
    _, found, rest = request.context.partition("\nEarlier findings.")
    rows = rest.partition("\nEND ")[0].splitlines()[2:] if found else []
    return [json.loads(row) for row in rows]


def returns_earlier(disposition, rating=1):
    def script(request):
        rows = earlier_findings(request)
        reason = ["A caller rules it out."] * (disposition == "rejected")
        returned = [
            finding(
                r["signature"], *r["evidence"], *reason, tier=r["tier"], disposition=disposition
            )
            for r in rows
        ]
        return review(request, rating, returned)

    return script


def paid(cli, *args, **options):
    return cli("review", "--yes", "--format", "json", *args, **options)


def prepared(cli, *args):
    outcome = cli("prepare", "--format", "json", *args)
    assert outcome.code == 0, outcome
    return outcome.json


def approving(preview):
    return "run", preview["run_dir"], "--approve", preview["approval_digest"], "--format", "json"


def configure(project, text):
    """Commit a configuration, and leave the other edits uncommitted."""
    project.write(".review-wave.toml", text)
    commit_only(project, ".review-wave.toml")


def commit_only(project, *paths):
    project.git("add", "--", *paths)
    project.git("commit", "--quiet", "--message", "Set the rules", "--", *paths)


def user_config(machine, text):
    path = Path(machine.home, ".config/review-wave/config.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def module(name, functions):
    """Plain source of about 75 bytes a function."""
    return "".join(
        f"def {name}_{n}(items):\n    return [item * {n} for item in items if item]\n\n\n"
        for n in range(functions)
    )


def eventually(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def with_banner(link):
    """Replace a link to a program with a wrapper that first prints a version of its own."""
    real = link.resolve()
    link.unlink()
    link.write_text(f'#!/bin/sh\necho "[manager 0.1.2] using {{node}}"; echo\nexec "{real}" "$@"\n')
    link.chmod(0o755)
