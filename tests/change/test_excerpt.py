import random
import re

import pytest

from review_wave.change import Rules
from review_wave.change.excerpt import excerpts
from review_wave.change.read import read_change
from review_wave.findings.citations import check
from support.changes import frozen, started
from support.credentials import github_token
from support.stories import module


def shown(repo):
    return excerpts(read_change(frozen(repo), Rules()).files)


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
def test_a_hunk_gets_its_functions_first_line_and_no_more(tmp_path, path, opening, line, ending):
    text = "".join(
        opening.format(f) + "".join(line.format(f"step_{f}_{n}") for n in range(25)) + ending
        for f in range(20)
    )
    sent = shown(edited(tmp_path, path, text))[path].text.decode()
    assert re.findall(r"step_5_(\d+)", sent) == [str(n) for n in range(9, 16)]
    assert re.findall(r"f\d+", sent) == ["f5"]


def test_a_line_under_a_decorator_is_not_given_the_function_before_it(tmp_path):
    text = "def other():\n" + "    pass\n" * 9 + "@route\ndef step_5_12():\n    pass\n"
    assert b"other" not in shown(edited(tmp_path, "a.py", text))["a.py"].text


def test_a_secret_beside_the_change_is_masked(tmp_path):
    sent = shown(edited(tmp_path, "a.py", f"KEY = '{github_token()}'\nstep_5_12()\n"))["a.py"]
    assert sent.text.startswith(b"=== a.py\n1| KEY = '[masked") and sent.spans == ((1, 2),)


STEPS = [f"result = transform_the_value(result, option={n})\n" for n in range(6)]


def test_code_that_is_indented_anew_is_sent_once_and_marked(tmp_path):
    repo = started(tmp_path / "repo", {"a.py": "".join(STEPS)})
    repo.write("a.py", "if ready:\n" + "".join(f"    {step}" for step in STEPS))
    sent = shown(repo)["a.py"].text.decode()
    assert "[-1..6 are now +2..7, indented +4]" in sent and sent.count("option=") == 6


def test_one_line_with_another_indentation_is_not_hidden_in_a_moved_block(tmp_path):
    repo = started(tmp_path / "repo", {"a.py": "".join(STEPS)})
    repo.write("a.py", "if a:\n" + "".join(f"    {s}" for s in STEPS[:5]) + f"        {STEPS[5]}")
    sent = shown(repo)["a.py"].text.decode()
    assert "[-1..5 are now +2..6, indented +4]" in sent and f"-6| {STEPS[5]}" in sent


def test_code_that_moves_to_another_file_is_sent_there(tmp_path):
    kept = module("f", 9)
    repo = started(tmp_path / "repo", {"a.py": "".join(STEPS) + kept, "b.py": "x = 1\n"})
    repo.write("a.py", kept)
    repo.write("b.py", "x = 1\n" + "".join(STEPS))
    old, new = shown(repo).values()
    assert b"[-1..6 are now +2..7 in b.py, unchanged]" in old.text and b"option" not in old.text
    assert new.text.count(b"option=") == 6 and old.most > len(old.text) + 200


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


def test_of_two_like_blocks_the_one_that_is_removed_is_not_called_moved(tmp_path):
    two = "def delete():\n{}    wipe()\n" + module("m", 3) + "def export():\n{}    dump()\n"
    once, twice = ("".join(" " * depth + step for step in STEPS) for depth in (4, 8))
    repo = started(tmp_path / "repo", {"a.py": two.format(once, once)})
    repo.write("a.py", two.format("", f"    with lock:\n{twice}"))
    sent = shown(repo)["a.py"].text.decode()
    assert "are now" not in sent and f"-2|     {STEPS[0]}" in sent


def test_a_blank_line_that_moved_code_has_lost_is_shown(tmp_path):
    head, tail, kept = "".join(STEPS[:3]), "".join(STEPS[3:]), module("f", 9)
    repo = started(tmp_path / "repo", {"a.py": f"{head}\n{tail}{kept}", "b.py": "x = 1\n"})
    repo.write("a.py", kept)
    repo.write("b.py", f"x = 1\n{head}{tail}")
    assert b"\n-4| \n" in shown(repo)["a.py"].text
