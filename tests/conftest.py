import pytest
from hypothesis import settings

from review_wave import hosts
from support.machine import Machine
from support.provider import Provider
from support.repos import Repo

# Tests in these folders run on the fake hosts, unless they are marked `codex`.
FAKED = {
    "workflow",
    "history",
    "findings",
    "report",
    "plan",
    "secrets",
    "stored",
    "github",
    "change",
}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "machine" in item.fixturenames and item.path.parent.name not in FAKED:
            item.add_marker(pytest.mark.codex)


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def machine(tmp_path, provider, request):
    made = Machine(tmp_path / "machine", provider.url)
    marks = {mark.name for mark in request.node.iter_markers()}
    made.is_in_process = marks.isdisjoint({"npm", "system"})
    if made.is_in_process and "codex" not in marks:
        made.provider = provider
    return made


@pytest.fixture
def host(machine, monkeypatch):
    """Codex for this process, which now has the machine's environment."""
    monkeypatch.setattr("os.environ", machine.env)
    return hosts.connect("codex")


@pytest.fixture
def project(tmp_path):
    """A repository with one uncommitted edit, on line 3 of pager.py."""
    repo = Repo(tmp_path / "my project")
    text = "def page(items, number, size):\n    start = number * size\n    return items[start:{}]\n"
    repo.write("pager.py", text.format("start + size"))
    repo.write("app.py", "from pager import page\n\nprint(page([1, 2, 3], 0, 2))\n")
    repo.commit("Add a pager")
    repo.write("pager.py", text.format("start + size - 1"))
    return repo


@pytest.fixture
def cli(machine, project):
    """Run review-wave in the project."""
    return lambda *args, **options: machine.run(*args, **{"cwd": project.path} | options)
