"""What every stopped wave must look like, whatever stopped it."""

import json
from pathlib import Path

FOUR = ("sw-engineer", "qa-specialist", "challenger", "doc-scribe")
TWO = FOUR[:2]


def roles(names):
    return [word for name in names for word in ("--role", name)]


def evidence_of(report):
    """The folder of a run's only attempt, and the evidence in it."""
    (path,) = Path(report["run_dir"]).rglob("evidence.json")
    return path.parent, json.loads(path.read_text())


def stopped(outcome, machine, code, status=3):
    """Check the stop, and return the folder and the evidence."""
    assert outcome.code == status, outcome
    report = outcome.json
    assert [stop["code"] for stop in report["stops"]] == [code], report["stops"]
    assert report["stops"][0]["cause"] and report["stops"][0]["next_step"]
    assert (report["status"], report["verdict"]) == ("failed", None)
    assert report["coverage"]["reviewed"] == [] and report["findings"] == []
    assert machine.processes() == []
    folder, evidence = evidence_of(report)
    assert (evidence["status"], evidence["cleanup"]) == ("failed", "completed")
    return folder, evidence


def kept_outputs(project):
    return list((project.path / ".git").rglob("outputs/*.json"))


def stored(report):
    """Every byte that a run has left on disk."""
    paths = Path(report["run_dir"]).rglob("*")
    return b"".join(path.read_bytes() for path in paths if path.is_file())
