"""One command's way to Codex."""

from review_wave.codex.binary import find_codex
from review_wave.codex.catalogue import Model, listed_models
from review_wave.codex.host import Host
from review_wave.config import user_config


class Access:
    def __init__(self, chosen: str | None) -> None:
        self.chosen, self.user = chosen, user_config()

    def models(self) -> tuple[Model, ...]:
        return listed_models(find_codex(self.chosen))

    def host(self) -> Host:
        return Host(find_codex(self.chosen), self.user.provider)
