"""The programs that run models. Everything outside this package reaches them through `Host`."""

import os
from itertools import permutations

from review_wave.errors import BadInput, Stopped
from review_wave.hosts.base import Host, Sandbox
from review_wave.hosts.claude.host import Claude
from review_wave.hosts.codex.host import Codex
from review_wave.hosts.codex.sandbox import CodexSandbox

# By name, the one with the strongest controls first.
HOSTS: dict[str, type[Host]] = {"codex": Codex, "claude": Claude}
# The spec's scripts and plan reviews always use the default. The other is proposed in its absence.
DEFAULT, FALLBACK = "codex", "claude"


def connect(name: str, program: str | None = None, provider: str | None = None) -> Host:
    """Give the host of this name. `program` replaces the one on PATH; nothing starts yet."""
    if name not in HOSTS:
        raise BadInput("host-not-chosen", f"There is no host {name!r} (hosts: {', '.join(HOSTS)}).")
    return HOSTS[name](program, provider)


def choices() -> list[str]:
    """Give what a user may choose: one host, or two that check each other."""
    return [*HOSTS, *map(",".join, permutations(HOSTS, 2))]


def sandbox(program: str | None) -> Sandbox:
    """Give the sandbox for `--prove`. It is the default host's, whichever the checker runs on."""
    return CodexSandbox(program)


def is_called_by_agent() -> bool:
    """Whether this process is a command of a host's own agent."""
    return any(host.agent_variable in os.environ for host in HOSTS.values())


def require_unconfined() -> None:
    """Stop inside the sandbox of an agent's shell, where a review cannot outlive its command."""
    for host in HOSTS.values():
        if os.environ.get(host.sandbox_variable):
            message = "This shell is sandboxed, so a review could neither reach its provider nor "
            message += "go on in the background. Nothing was paid for."
            raise Stopped("shell-sandboxed", message, host.leaving_sandbox)


def calling_session() -> str | None:
    return os.environ.get("CLAUDE_CODE_SESSION_ID")
