"""A notebook's cells are reviewed at their own line numbers, and its outputs are not sent."""

import base64
import json
import random

import pytest

from review_wave.git.diff import walk
from support.changes import change, fates, patch, started
from support.credentials import github_token


def notebook(last="y = 1", seed=0, printed="done", plot=3_000, **layout):
    def cell(number, line):
        image = base64.b64encode(random.Random(seed + number).randbytes(plot)).decode()
        outputs = [{"data": {"image/png": image}}, {"text": [f"{printed}]\n"] * (seed + 1)}]
        source = ['x = {"outputs": [1]}\n', line]
        return {"execution_count": seed + number, "outputs": outputs, "source": source}

    cells = [cell(1, "plot()"), cell(2, last)]
    return json.dumps({"cells": cells, "nbformat": 4}, **(layout or {"indent": 1})) + "\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_the_edited_cell_is_sent(tmp_path, ending):
    repo = started(tmp_path / "r", {"a.ipynb": notebook().replace("\n", ending)})
    new = notebook("y = 2", seed=5, plot=2_000_000).replace("\n", ending)
    repo.write("a.ipynb", new)
    (file,) = change(repo).files
    rows = [row for row in walk(file.patch.decode().split("\n")) if row.sign in ("+", "-")]
    assert [row.sign + row.text.strip() for row in rows] == ['-"y = 1"', '+"y = 2"']
    assert new.split("\n")[rows[1].new - 1] == rows[1].text
    assert file.size < 2_000 and file.hidden > 4


@pytest.mark.parametrize("layout", [{"indent": 1}, {"indent": None}])
def test_outputs_are_counted_and_screened(tmp_path, layout):
    repo = started(tmp_path / "r")
    repo.write("a.ipynb", notebook(printed=f"unsent {github_token()}", **layout))
    found = change(repo)
    assert patch(found).count(b'"outputs": [masked 2-outputs],') == 2
    assert b"unsent" not in patch(found) and b"\n+\n" not in patch(found)
    assert patch(found).count(b"x = {") == 2
    assert {(secret.rule, secret.added) for secret in found.secrets} == {("github-token", True)}


def test_a_broken_notebook_is_read_as_text(tmp_path):
    repo = started(tmp_path / "r")
    repo.write("a.ipynb", "<<<<<<< ours\n" + notebook())
    assert b"done]" in patch(change(repo))


def test_a_line_that_no_model_could_take_is_not_screened(tmp_path):
    repo = started(tmp_path / "r")
    repo.write("data.json", json.dumps([github_token(), *range(200_000)]))
    repo.write("logo.css", f"a {{ background: url(data:image/png;base64,{'Qk1' * 400_000}) }}\n")
    found = change(repo)
    assert fates(found) == {"data.json": "unreviewed", "logo.css": "added"}
    assert not found.secrets and len(patch(found)) < 300
