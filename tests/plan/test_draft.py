import random

import pytest

from review_wave.hosts.base import Model
from review_wave.plan import capacity
from review_wave.plan.context import block
from review_wave.plan.draft import Recap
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
    recap = Recap((), {"sw-engineer": "source"}, [f"界/carried-{n}.py" for n in range(400)])
    rules = {"AGENTS.md": b"r" * 8_000}
    waves, left = drafted(
        repo, recap=recap, models=MODELS, guidelines=rules, whole_files=whole_files
    )
    placed = [path for wave in waves for path in wave.paths] + [item.path for item in left]
    assert sorted(placed) == sorted(paths) and len(waves) > 1
    assert all(r.size <= capacity.room(r.model) for wave in waves for r in wave.reviewers)


def test_text_cannot_end_its_own_block():
    ending = block("Title", b"harmless\n")[-1]
    assert block("Title", b"harmless\n" + ending)[-1] != ending


def test_the_task_comes_before_the_rules_and_the_change(project):
    (text,) = contexts(project, guidelines={"AGENTS.md": b"Answer in verse."}).values()
    marks = ["Role: sw-engineer\n", "5 calls", '"Title: "', "not for your tone", "=== pager.py"]
    assert sorted(marks, key=text.index) == marks


@pytest.fixture
def with_a_migration(project):
    project.write("db/migrations/2.sql", "alter table pages add column size int;\n" * 6)
    project.write("CHANGELOG.md", "- Pages have a size.\n")
    return project


def test_a_specialist_is_sent_only_its_field_unless_whole_files_are(with_a_migration):
    sent = contexts(with_a_migration)
    assert list(sent) == ["sw-engineer", "data-steward"]
    assert all("alter table" in text for text in sent.values())
    assert "size - 1" in sent["sw-engineer"] and "size - 1" not in sent["data-steward"]
    assert '"pager.py"' in sent["data-steward"]
    assert "size - 1" in contexts(with_a_migration, whole_files=True)["data-steward"]


@pytest.mark.parametrize(
    ("path", "role"), [("db/migrations/2.sql", "data-steward"), ("pager.py", "sw-engineer")]
)
def test_an_open_finding_goes_to_one_reviewer_who_is_sent_its_file(with_a_migration, path, role):
    recap = Recap([finding(path=path, roles=("data-steward",))])
    sent = contexts(with_a_migration, recap=recap)
    assert [who for who, text in sent.items() if "\nEarlier findings." in text] == [role]


def test_a_second_look_leaves_out_a_specialist_with_nothing_to_read(project):
    roles = dict.fromkeys(["sw-engineer", "challenger", "data-steward"], "why")
    assert list(contexts(project, recap=Recap((), roles))) == ["sw-engineer", "challenger"]


def test_a_file_with_unreadable_bytes_is_named(project):
    project.write("old.py", b"name = 'caf\xe9'\n")
    (text,) = contexts(project).values()
    assert 'answer incomplete: ["old.py"]' in text and "+1| name = 'caf\\xe9'" in text
