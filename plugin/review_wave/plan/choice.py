"""Which model and effort a reviewer gets on a host, and why. Pure."""

from typing import NamedTuple

from review_wave.errors import BadInput
from review_wave.hosts.base import USUAL_PERCENT, Model, Offer
from review_wave.records.fields import EFFORTS, Effort
from review_wave.records.settings import ModelChoice, UserConfig


class Choice(NamedTuple):
    model: Model
    effort: Effort
    reason: str


class Chooser(NamedTuple):
    """The options come first, then the user's configuration, then the host's own offer."""

    host: str
    offer: Offer
    user: UserConfig
    options: ModelChoice = ModelChoice()

    def choose(self, family: str, card_effort: Effort) -> Choice:
        configured = self.user.choice(self.host, family)
        if name := self.options.model or configured.model:
            reason = "from --model" if self.options.model else "from your configuration"
        else:
            name, reason = self.offer.usual[family]
        window = configured.window if configured.model in (None, name) else None
        model = next((m for m in self.offer.models if name in (m.slug, m.alias)), None)
        if model and window:
            window = min(window, model.max_window)
            default = min(window, model.default_window)
            model = model._replace(default_window=default, max_window=window)
        elif model is None:
            if not window:
                window = self._assumed_window(name, reason)
                reason += f"; a window of {window:,} is assumed until you set {self.host}.window"
            model = Model(name, window, window, USUAL_PERCENT)
        wanted = self.options.effort or configured.effort or card_effort
        lower = [e for e in EFFORTS[: EFFORTS.index(wanted) + 1] if e in model.efforts]
        effort = lower[-1] if lower else wanted
        return Choice(model, effort, reason + f"; it has no {wanted} effort" * (effort != wanted))

    def _assumed_window(self, name: str, reason: str) -> int:
        if self.offer.unlisted_window:
            return self.offer.unlisted_window
        raise BadInput(
            "model-not-listed",
            f"The model {name!r} ({reason}) is not on offer. "
            f"These are: {', '.join(model.slug for model in self.offer.models)}.",
            f"Choose one, or set {self.host}.window in your review-wave configuration.",
        )
