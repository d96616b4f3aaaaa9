"""No secret gets into anything that is printed, stored for reading or posted."""

import json
from pathlib import Path

import pytest

from review_wave.records.run import PullRequest
from review_wave.report import FORMATS, render, render_finding
from review_wave.report.pull_request import Marker, draft, for_posting
from review_wave.secrets import screen
from support import provider as model
from support.credentials import github_token, key_lines
from support.reports import crowded, preview, report
from support.stories import configure, finds

TOKEN = github_token()
FINGERPRINT = screen(TOKEN.encode()).secrets[0].fingerprint
PULL = PullRequest(
    url="u", host="h", repository="a/b", number=7, title=f"Use {TOKEN}", base_sha="1", head_sha="2"
)


def leaks(output, secret=TOKEN):
    """Escaping, wrapping or cutting would leave a part of it."""
    return secret[6:16] in output or secret[-10:] in output


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("make", [report, preview])
@pytest.mark.parametrize("options", [{}, {"verbose": True}, {"limit": 3000}], ids=str)
def test_every_string_of_every_format_is_masked(form, make, options):
    whole = crowded(3, 4, f' "{TOKEN}" ', make, pull_request=PULL)
    output = render(whole, form, **options)
    assert not leaks(output + render_finding(whole, whole.result.findings[0], form))
    if form in ("json", "sarif"):
        assert "masked github" in str(json.loads(output))


@pytest.mark.parametrize("form", FORMATS)
def test_a_key_of_many_lines_is_masked(form):
    lines = key_lines()
    assert not leaks(render(crowded(1, 4, "\n".join(["", *lines, ""])), form), lines[3])


@pytest.mark.parametrize("form", FORMATS)
def test_a_cleared_value_is_shown(form):
    whole = crowded(1, 4, f" {TOKEN} ", cleared_secrets=(FINGERPRINT,))
    assert leaks(render(whole, form))


def test_nothing_secret_is_posted():
    whole = for_posting(crowded(3, 4, f" {TOKEN} ", pull_request=PULL))
    body = draft(whole, [], {}).review.body
    assert "masked github" in body and not leaks(body + repr(Marker.read(body)))


def test_a_real_run_prints_and_logs_no_secret(cli, project, provider):
    other = github_token(1)
    configure(project, f"[gates]\nt = 'echo ghp_\"\"{other[4:]}; exit 1'\n")
    project.git("checkout", "-qb", f"fix/{TOKEN}")
    provider.script = finds(model.finding("bug", "pager.py:3: return", f"Why: it needs {other}."))
    outcomes = [cli("review", "--yes", "--quick", "--gates")]
    outcomes += [cli("list"), cli("list", "--format", "json"), cli("show", "--format", "json")]
    outcomes += [cli("review", "--base", TOKEN), cli("show", f"--format={TOKEN}")]
    folder = Path(outcomes[2].json["runs"][0]["run_dir"])
    assert (folder / "gates/t.log").read_text().startswith("[masked github")
    for output in (*(each.out + each.err for each in outcomes), (folder / "notes.md").read_text()):
        assert "masked github" in output and not leaks(output) and other not in output
    cli("allow-secret", FINGERPRINT)
    assert TOKEN in cli("show", f"--format={TOKEN}").err
