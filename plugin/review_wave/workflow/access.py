"""One command's way to its hosts, and the user's choice among them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from review_wave import hosts
from review_wave.config import user_config
from review_wave.errors import BadInput, Stopped
from review_wave.hosts.base import Host
from review_wave.plan.roster import Chooser
from review_wave.records.fields import Effort
from review_wave.records.settings import ModelChoice


class Selection(NamedTuple):
    """The hosts that a review will use. There are none if one of them cannot be asked."""

    choosers: tuple[Chooser, ...]
    # Why Codex is not among them, although the user chose no other host.
    without_codex: str | None = None


class Access:
    def __init__(
        self,
        codex: str | None,
        names: Sequence[str] = (),
        models: Sequence[str] = (),
        effort: Effort | None = None,
    ) -> None:
        """`codex` replaces the program on PATH, and each of `models` is NAME or HOST=NAME."""
        self.codex, self.user = codex, user_config()
        self._hosts = {
            "codex": hosts.connect("codex", codex, self.user.provider),
            "claude": hosts.connect("claude"),
        }
        chosen = tuple(names) or (tuple(self.user.host.split(",")) if self.user.host else ())
        self.names = chosen or ("codex",)
        self._models, self._effort = _by_host(models, self.names), effort
        self._may_propose = not (chosen or codex or models)

    def host(self, name: str) -> Host:
        return self._hosts[name]

    def chooser(self, name: str) -> Chooser:
        options = ModelChoice(model=self._models.get(name), effort=self._effort)
        return Chooser(name, self.host(name).offer(), self.user, options)

    def select(self) -> Selection:
        """Ask each host for its models. Only Codex alone may be missing: an agent can stand in."""
        try:
            return Selection(tuple(map(self.chooser, self.names)))
        except Stopped as error:
            if self.names != ("codex",):
                raise
            if self._may_propose and error.code == "codex-missing":
                with suppress(Stopped):
                    return Selection((self.chooser("claude"),), str(error))
            return Selection((), str(error))


def _by_host(models: Sequence[str], names: Sequence[str]) -> Mapping[str, str]:
    found = {}
    for given in models:
        host, _, model = given.rpartition("=")
        if (host := host or names[0]) not in names:
            message = f"--model {given!r}: this review's hosts are {', '.join(names)}."
            raise BadInput("host-not-chosen", message, "Choose the hosts with --host.")
        if not model.strip() or not model.isprintable():
            raise BadInput("model-not-listed", f"--model {given!r} is not the name of a model.")
        found[host] = model
    return found
