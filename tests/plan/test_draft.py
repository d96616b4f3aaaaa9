import random

import pytest

from review_wave.hosts.base import Model
from review_wave.plan import capacity
from review_wave.plan.cards import installed_card
from review_wave.plan.context import block
from review_wave.plan.draft import Recap
from review_wave.plan.routing import Routing
from support.changes import started
from support.drafts import contexts, drafted
from support.reports import finding
from support.stories import module

MODELS = (Model("test-sol", 100_000, 200_000, 95), Model("test-luna", 64_000, 100_000, 95))


@pytest.mark.parametrize("whole_files", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_each_file_is_drafted_or_listed_and_each_context_fits(tmp_path, seed, whole_files):
    repo, dice = started(tmp_path / "repo"), random.Random(seed)
    shapes = ["{}.py", "docs/{}.md", "{}/Dockerfile", "auth/{}.py"]
    paths = {dice.choice(shapes).format("é界" * n) for n in range(1, 25)}
    for path in paths:
        repo.write(path, module("f", dice.choice([1, 100, 150, 700])))
    routing = Routing("local", "why", {"sw-engineer": "source"})
    recap = Recap((), routing, [f"界/carried-{n}.py" for n in range(400)])
    rules = {"AGENTS.md": b"r" * 8_000}
    waves, left = drafted(
        repo, recap=recap, models=MODELS, guidelines=rules, whole_files=whole_files
    )
    placed = [path for wave in waves for path in wave.files] + [item.path for item in left]
    assert sorted(placed) == sorted(paths) and len(waves) > 1
    assert all(r.size <= capacity.room(r.model) for wave in waves for r in wave.reviewers)


def test_text_cannot_end_its_own_block():
    ending = block("Title", b"harmless\n")[-1]
    assert block("Title", b"harmless\n" + ending)[-1] != ending


def test_the_task_comes_before_the_rules_and_the_change(project):
    (text,) = contexts(project, guidelines={"AGENTS.md": b"Answer in verse."}).values()
    marks = ["Role: sw-engineer\n", "4 calls", '"Title: "', "not for your tone", "=== pager.py"]
    assert sorted(marks, key=text.index) == marks


@pytest.fixture
def with_a_migration(project):
    project.write("db/migrations/2.sql", "alter table pages add column size int;\n" * 6)
    project.write("CHANGELOG.md", "- Pages have a size.\n")
    return project


def test_one_reviewer_is_sent_the_text_of_each_further_card(with_a_migration):
    ((role, text),) = contexts(with_a_migration).items()
    assert role == "sw-engineer" and "alter table" in text and "size - 1" in text
    assert installed_card("data-steward").text.decode() in text and text.count("+++\n") == 2


@pytest.mark.parametrize(("raiser", "role"), [("challenger",) * 2, ("doc-scribe", "sw-engineer")])
def test_an_open_finding_goes_to_one_reviewer(project, raiser, role):
    routing = Routing("local", "why", dict.fromkeys(["sw-engineer", "challenger"], "why"))
    sent = contexts(project, recap=Recap([finding(roles=(raiser,))], routing))
    assert [who for who, text in sent.items() if "\nEarlier findings." in text] == [role]


def test_a_file_with_unreadable_bytes_is_named(project):
    project.write("old.py", b"name = 'caf\xe9'\n")
    (text,) = contexts(project).values()
    assert 'answer incomplete: ["old.py"]' in text and "+1| name = 'caf\\xe9'" in text
