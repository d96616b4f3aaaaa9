import re
import subprocess

import pytest

from support.machine import ROOT

PAGE = (ROOT / "docs/pull-requests.md").read_text()
FOR_TEAMS = re.search(r"(?s)```yaml\n(name: .*?)```", PAGE)[1]
OUR_OWN = (ROOT / ".github/workflows/ci.yml").read_text()


@pytest.mark.system
@pytest.mark.parametrize("workflow", [FOR_TEAMS, OUR_OWN], ids=["for teams", "our own"])
def test_actionlint_accepts_the_workflow(workflow):
    done = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_workflow_for_teams_never_checks_out_or_runs_the_change():
    assert not re.search(r"\bref:|--gates|checkout (?!@)", FOR_TEAMS)
    given_by_the_author = set(re.findall(r"github\.(?:event\.[\w.]+|head_ref)", FOR_TEAMS))
    assert given_by_the_author == {
        "github.event.pull_request.number",
        "github.event.pull_request.head.repo.full_name",
    }
