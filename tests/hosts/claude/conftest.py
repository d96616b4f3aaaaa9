import pytest

from review_wave import hosts
from support.hosts import confined, program
from support.messages import MessagesRequest, output
from support.provider import Provider, answer, check


@pytest.fixture
def api(machine):
    """The real Claude Code joins the machine, with a made-up key for this scripted Messages API."""
    with Provider(lambda request: output(answer=answer(request))) as server:
        server.request_kind = MessagesRequest
        server.checker = lambda r: output(answer={"checks": [check(i) for i in r.checked_ids]})
        (machine.bin / "claude").symlink_to(program("claude"))
        (machine.home / ".claude").mkdir()
        machine.env |= confined(server.url)
        machine.env["ANTHROPIC_BASE_URL"] = server.url.removesuffix("/v1")
        machine.env["ANTHROPIC_API_KEY"] = "made-up"
        yield server


@pytest.fixture
def claude(api, machine, monkeypatch):
    monkeypatch.setattr("os.environ", machine.env)
    return hosts.connect("claude")
