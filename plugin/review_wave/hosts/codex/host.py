"""Starting Codex and learning, at no cost, what it has that a wave must know or switch off."""

import time
from collections.abc import Callable

from review_wave import __version__
from review_wave.hosts.codex.binary import NEUTRAL_FOLDER, supported_version
from review_wave.hosts.codex.catalogue import require_usable
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.frames import Frame
from review_wave.hosts.codex.lockdown import require_settings
from review_wave.hosts.codex.server import Server
from review_wave.processes import Interruption

_MAX_ENTRIES = 10_000
# Codex exits at once if another is setting up or writing its databases. A start costs nothing.
_PAUSES_BETWEEN_STARTS = (0.1, 0.4)
_SYMPTOMS = ("app-server-exited", "app-server-rpc-rejected", "codex-login-missing")


class Host:
    """The questions go out at once, so that Codex starts up while we do other work."""

    def __init__(self, codex: str, provider: str | None, skills_in: str = NEUTRAL_FOLDER) -> None:
        self._codex, self._provider, self._skills_in = codex, provider, skills_in
        self.version: str | None = None
        self.mcp_servers: list[str] = []
        self.skills: list[str] = []
        self.models: list[str] = []
        self._start()

    def greet(
        self, receive: Callable[[Frame], None], deadline: float, interruption: Interruption
    ) -> None:
        """Wait for the answers."""
        for pause in (*_PAUSES_BETWEEN_STARTS, None):
            try:
                self.server.pump(lambda: self.server.is_idle, receive, deadline, interruption)
                return
            except Fault as fault:
                if fault.code == "app-server-exited" and pause and self.server.close():
                    time.sleep(pause)
                    self._start()
                    continue
                # Codex serves with its defaults if the configuration is broken, and fails oddly.
                if fault.code in _SYMPTOMS:
                    require_usable(self._codex, self._provider)
                raise

    def _start(self) -> None:
        self.server = Server(self._codex, self._provider)
        client = {"name": "review-wave", "version": __version__}
        # Dynamic tools and an empty list of environments are in the experimental API.
        hello = {"clientInfo": client, "capabilities": {"experimentalApi": True}}
        self.server.request("initialize", hello, self._greeted)
        self.server.send({"method": "initialized"})
        self.ask_first()
        self.server.request("config/read", {"cwd": NEUTRAL_FOLDER}, self._configured)
        self.server.request("skills/list", {"cwds": [self._skills_in]}, self._skilled)
        self.list_all(
            "model/list",
            {"includeHidden": True},
            lambda models: self.models.extend(model["model"] for model in models),
        )
        self.server.flush()

    def ask_first(self) -> None:
        """The question after the greeting, which a subclass may replace."""
        # With a ChatGPT login this asks the backend. If that is down, the turn will say so.
        self.server.request("account/read", {}, _require_login, may_fail=True)

    def list_all(self, method: str, params: Frame, then: Callable[[list[Frame]], object]) -> None:
        """Request every page of a list."""
        entries: list[Frame] = []

        def page(result: Frame) -> None:
            entries.extend(result["data"])
            if not result.get("nextCursor"):
                then(entries)
            elif result["data"] and len(entries) < _MAX_ENTRIES:
                self.server.request(method, params | {"cursor": result["nextCursor"]}, page)
            else:
                raise Fault("app-server-frame-invalid", f"{method} has no last page")

        self.server.request(method, params | {"limit": 500}, page)

    def _greeted(self, result: Frame) -> None:
        self.version = supported_version(result["userAgent"])

    def _configured(self, result: Frame) -> None:
        require_settings(result["config"])
        self.mcp_servers = list(result["config"].get("mcp_servers") or ())

    def _skilled(self, result: Frame) -> None:
        self.skills = [skill["name"] for folder in result["data"] for skill in folder["skills"]]


def _require_login(result: Frame) -> None:
    if result["account"] is None and result["requiresOpenaiAuth"]:
        raise Fault("codex-login-missing")
