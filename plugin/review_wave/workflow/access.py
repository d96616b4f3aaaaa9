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
    # Why the default host is not among them, although the user chose no other.
    without_default: str | None = None


class Access:
    def __init__(
        self,
        program: str | None,
        names: Sequence[str] = (),
        models: Sequence[str] = (),
        effort: Effort | None = None,
    ) -> None:
        """`program` replaces the default host's, and each of `models` is NAME or HOST=NAME."""
        self.program, self.user = program, user_config()
        # What a later command needs to reach the same hosts.
        self.options = (f"--{hosts.DEFAULT}", program) if program else ()
        self._hosts = {
            name: hosts.connect(
                name, program if name == hosts.DEFAULT else None, self.user.provider
            )
            for name in hosts.HOSTS
        }
        chosen = tuple(names) or (tuple(self.user.host.split(",")) if self.user.host else ())
        self.names = chosen or (hosts.DEFAULT,)
        self._models, self._effort = _by_host(models, self.names), effort
        self._may_propose = not (chosen or program or models)

    def host(self, name: str) -> Host:
        return self._hosts[name]

    def chooser(self, name: str) -> Chooser:
        options = ModelChoice(model=self._models.get(name), effort=self._effort)
        return Chooser(name, self.host(name).offer(), self.user, options)

    def require_payers(self, approved: Mapping[str, str]) -> None:
        """Stop if another kind of account would pay than the one that the preview named."""
        for name, payer in approved.items():
            try:
                now = payer and self.host(name).offer().payer
            except Stopped:
                continue  # Then nobody pays, and the run records why.
            if now not in ("", payer):
                message = f"The preview named {payer}, but {name.title()} would now use {now}."
                raise Stopped("payer-changed", message, "Nothing was sent. Review again.")

    def select(self) -> Selection:
        """Ask each host for its models. Only the default may be missing: an agent can stand in."""
        try:
            return Selection(tuple(map(self.chooser, self.names)))
        except Stopped as error:
            if self.names != (hosts.DEFAULT,):
                raise
            if self._may_propose and error.code == f"{hosts.DEFAULT}-missing":
                with suppress(Stopped):
                    return Selection((self.chooser(hosts.FALLBACK),), str(error))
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
