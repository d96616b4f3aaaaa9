"""One command's way to Codex."""

from review_wave.config import user_config
from review_wave.hosts.base import Model
from review_wave.hosts.codex.binary import find_codex
from review_wave.hosts.codex.catalogue import listed_models
from review_wave.hosts.codex.host import Host


class Access:
    def __init__(self, chosen: str | None) -> None:
        self.chosen, self.user = chosen, user_config()

    def models(self) -> tuple[Model, ...]:
        return listed_models(find_codex(self.chosen))

    def host(self) -> Host:
        return Host(find_codex(self.chosen), self.user.provider)
