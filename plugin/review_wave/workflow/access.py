"""One command's way to its host."""

from review_wave import hosts
from review_wave.config import user_config


class Access:
    def __init__(self, chosen: str | None) -> None:
        self.chosen, self.user = chosen, user_config()
        self.host = hosts.connect("codex", chosen, self.user.provider)
        self.models = self.host.models
