"""The programs that run models. Everything outside this package reaches them through `Host`."""

from review_wave.hosts.base import Host, Sandbox
from review_wave.hosts.claude.host import Claude
from review_wave.hosts.codex.host import Codex
from review_wave.hosts.codex.sandbox import CodexSandbox

_HOSTS: dict[str, type[Codex | Claude]] = {"codex": Codex, "claude": Claude}
NAMES = tuple(_HOSTS)


def connect(name: str, program: str | None = None, provider: str | None = None) -> Host:
    """Give the host of this name. `program` replaces the one on PATH; nothing starts yet."""
    return _HOSTS[name](program, provider)


def sandbox(codex: str | None) -> Sandbox:
    """Give the sandbox for `--prove`. It is Codex's, whichever host the checker runs on."""
    return CodexSandbox(codex)
