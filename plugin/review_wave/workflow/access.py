"""One command's access to Codex. Light to import, so that Codex starts while the rest loads."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Self

from review_wave.codex.binary import find_codex
from review_wave.codex.catalogue import Model, listed_models
from review_wave.codex.host import Host
from review_wave.config import user_config
from review_wave.errors import ReviewWaveError
from review_wave.workflow.background import begin


class Access:
    """As a context manager, it leaves no Codex process behind."""

    def __init__(self, chosen: str | None) -> None:
        self.chosen, self.user = chosen, user_config()
        self._early: list[Host] = []
        self._waits = ExitStack()
        self.models: Callable[[], tuple[Model, ...]] = lambda: listed_models(find_codex(chosen))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for host in self._early:
            host.server.close()
        with suppress(ReviewWaveError):
            self._waits.close()

    def warm_up(self) -> None:
        """Start the server now, so that it is ready when a plan is. A fault shows later."""
        with suppress(ReviewWaveError):
            self._early.append(self.host())

    def ask_for_models(self) -> None:
        """Ask now, so that `models` has only to wait for the answer."""
        self.models = self._waits.callback(begin(self.models))

    def host(self) -> Host:
        try:
            return self._early.pop()
        except IndexError:
            return Host(find_codex(self.chosen), self.user.provider)
