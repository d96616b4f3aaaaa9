import pytest

from support.changes import started
from support.repos import Repo


class Clone(Repo):
    """Somebody's clone, in which each commit adds one file."""

    def __init__(self, source, person, *options):
        source.git("clone", *options, source.path, source.path.parent / person)
        super().__init__(source.path.parent / person, init=False)
        self.author = f"{person} <{person}@example.invalid>"
        self.git("config", "user.email", f"{person}@example.invalid")

    def add(self, name, content="x\n"):
        self.write(name, content)
        self.git("add", name)
        self.git("commit", "--message", name, "--author", self.author)
        return self.git("rev-parse", "HEAD")

    def publish(self, name, branch="main"):
        self.git("switch", "-C", branch)
        self.add(name)
        self.git("push", "origin", branch)


@pytest.fixture
def server(tmp_path):
    started(tmp_path / "first").git("clone", "--bare", ".", tmp_path / "server")
    return Repo(tmp_path / "server", init=False)


@pytest.fixture
def clone(server):
    return lambda person, *options: Clone(server, person, *options)


@pytest.fixture
def mine(clone):
    return clone("me")


@pytest.fixture
def theirs(clone, mine):
    return clone("other")
