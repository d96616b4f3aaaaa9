import shutil

import pytest

from support.handmade import FOUR, Handmade, build, collect
from support.held import Held
from support.machine import Machine
from support.provider import Provider
from support.repos import Repo


@pytest.fixture(scope="session")
def collected(tmp_path_factory):
    """A diff and a snapshot from the real collector, for tests that run no Codex."""
    repo = Repo(tmp_path_factory.mktemp("collected") / "repository")
    repo.write("src/pager.py", "def page(items):\n    return items[:10]\n")
    repo.commit()
    repo.write("src/pager.py", "def page(items):\n    return items[:9]  # é\n")
    folder = repo.path.with_name("wave")
    collect(repo.path, "--out", folder)
    collect(repo.path, "--snapshot", "--scope-path", "src/pager.py", "--out", folder / "source.txt")
    return folder


@pytest.fixture
def plan_for(collected, tmp_path):
    def plan(*args):
        return Handmade(shutil.copytree(collected, tmp_path / "my wave é"), tmp_path, *args)

    return plan


@pytest.fixture
def wave(plan_for):
    return plan_for(FOUR[:2])


@pytest.fixture
def by_hand(project, tmp_path):
    """Plan a review of the project's edit."""
    return lambda *args: build(tmp_path / "by hand", project.path, ["pager.py"], *args)


@pytest.fixture
def adapter(cli):
    return lambda wave, *args: cli("--plan", wave.path, *args, script="local_reviewer_wave.py")


@pytest.fixture
def find(cli):
    return lambda *args, **options: cli(*args, script="find-review-report.py", **options)


@pytest.fixture(scope="session")
def dispatched(collected, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dispatched")
    wave = Handmade(shutil.copytree(collected, folder / "wave"), folder, FOUR[:2])
    with Provider() as provider:
        outcome = Machine(folder / "machine", provider.url).run(
            *("--plan", wave.path, "--out", wave.folder / "out"),
            cwd=folder,
            script="local_reviewer_wave.py",
        )
    assert outcome.code == 0, outcome
    return wave


@pytest.fixture
def held(dispatched, tmp_path):
    return Held(dispatched, tmp_path / "held é")
