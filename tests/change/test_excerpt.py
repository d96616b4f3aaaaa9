import random
import re

import pytest

from review_wave.change import Rules
from review_wave.change.excerpt import excerpts
from review_wave.change.read import read_change
from review_wave.findings.citations import check
from review_wave.git import context
from support.changes import frozen, started
from support.credentials import github_token
from support.stories import module


def shown(repo):
    found = frozen(repo)
    return excerpts(read_change(found, Rules()).files, found.trees.git)


def edited(tmp_path, path, text, **others):
    repo = started(tmp_path / "repo", {path: text, **others})
    repo.write(path, text.replace("step_5_12", "changed"))
    return repo


@pytest.mark.parametrize(
    ("path", "opening", "line", "ending"),
    [
        ("a.py", "    def f{}(self):\n", "        {}()\n", "\n"),
        ("a.go", "func f{}() {{\n", "\t{}()\n", "}\n\n"),
        ("a.ts", "  async f{}(x: number): void {{\n", "    {}()\n", "  }\n\n"),
        ("a.rs", "    pub fn f{}() {{\n", "        {}();\n", "    }\n\n"),
    ],
)
def test_a_hunk_is_widened_to_its_function_and_no_further(tmp_path, path, opening, line, ending):
    text = "".join(
        opening.format(f) + "".join(line.format(f"step_{f}_{n}") for n in range(25)) + ending
        for f in range(20)
    )
    sent = shown(edited(tmp_path, path, text))[path].text.decode()
    assert re.findall(r"step_(\d+)_", sent) == ["5"] * 25 and opening.format(5) in sent


def test_the_change_cannot_choose_what_counts_as_a_function(tmp_path):
    text = "".join(
        f"\n    def f{f}():\n" + "".join(f"        step_{f}_{n}()\n" for n in range(25))
        for f in range(20)
    )
    repo = edited(tmp_path, "a.py", text)
    before = shown(repo)["a.py"].spans
    repo.write(".gitattributes", "*.py diff=tex\n")
    assert shown(repo)["a.py"].spans == before == ((137, 162),)


def test_a_long_function_is_cut_and_keeps_its_first_line(tmp_path):
    body = "".join(f"    step_{n // 100}_{n % 100}()\n" for n in range(50_000))
    sent = shown(edited(tmp_path, "a.py", f"def long():\n{body}"))["a.py"].text
    assert sent.startswith(b"=== a.py (parts of its 50,001 lines)\n1| def long():\n...\n")
    assert 500 < len(sent) < 2_200


def test_a_small_file_is_whole_and_masked(tmp_path):
    text = f"KEY = '{github_token()}'\n{module('f', 8)}step_5_12()\n"
    sent = shown(edited(tmp_path, "a.py", text))["a.py"]
    assert sent.text.startswith(b"=== a.py (whole file)\n1| KEY = '[masked")
    assert sent.spans == ((1, 34),)


def test_the_diff_is_whole_when_git_runs_out_of_time(tmp_path, monkeypatch):
    monkeypatch.setattr(context, "SECONDS", 0)
    repo = edited(tmp_path, "a.py", module("f", 200) + "step_5_12()\n")
    assert shown(repo)["a.py"].text.endswith(b"-801| step_5_12()\n+801| changed()\n")


def test_a_heading_says_what_the_lines_cannot(tmp_path):
    repo = started(tmp_path / "repo", {"a.sh": "one\n", "b.py": module("f", 3), "c.py": "gone"})
    (repo.path / "a.sh").chmod(0o755)
    (repo.path / "b.py").rename(repo.path / "d.py")
    (repo.path / "c.py").unlink()
    assert b"".join(each.text for each in shown(repo).values()).decode().splitlines() == [
        "=== a.sh (old mode 100644; new mode 100755)",
        "=== c.py (deleted file mode 100644)",
        "-1| gone",
        "\\ No newline at end of file",
        "=== d.py (rename from b.py)",
    ]


def test_every_changed_line_is_sent_once_and_can_be_cited_exactly(tmp_path):
    dice, sides = random.Random(7), {"old": {}, "new": {}}
    starts = ["def f", "    x", "-- ", "++ ", "@@ -1 +1 @@", "diff --git ", "3| ", "\\ ", "é\f"]

    def line(number):
        return f"{dice.choice(starts)}line_{number}_end" + dice.choice(["", "\r"])

    for number in range(30):
        old = [line(n) for n in range(dice.randrange(1, 300))]
        new = [line(1000 + n) if dice.random() < 0.03 else text for n, text in enumerate(old)]
        sides["old"][f"{number} a.py"] = old
        sides["new"][f"{number} a.py"] = [t for t in new if dice.random() > 0.02] + [line(5000)]
    repo = started(tmp_path / "repo", {p: "\n".join(t) + "\n" for p, t in sides["old"].items()})
    for path, lines in sides["new"].items():
        repo.write(path, "\n".join(lines) + "\n")
    for path, excerpt in shown(repo).items():
        old, new = sides["old"][path], sides["new"][path]
        rows = re.findall(r"(?m)^([+-]?)(\d+)\| (.*)", excerpt.text.decode())
        assert {text for sign, _, text in rows if sign} == set(old) ^ set(new)
        numbers = [int(number) for sign, number, _ in rows if sign != "-"]
        assert numbers == [n for first, last in excerpt.spans for n in range(first, last + 1)]
        cited = [f"{path}:{n}: {lead}{text}" for s, n, text in rows for lead in ("", f"{s}{n}| ")]
        checked = check(cited, lambda side, _: sides[side])
        assert {citation.state for citation in checked.values()} == {"exact"}
