"""Who can review a change, and which model and effort each gets on a host. Pure."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from review_wave import hosts, limits
from review_wave.change.skips import matcher
from review_wave.errors import BadInput
from review_wave.git.repository import PROJECT_FILE
from review_wave.hosts.base import USUAL_PERCENT, Model, Offer
from review_wave.plan.cards import RoleCard, installed_card, project_card
from review_wave.plan.routing import RoleRequest
from review_wave.records.fields import EFFORTS, Effort
from review_wave.records.settings import ModelChoice, ProjectConfig, UserConfig


class Choice(NamedTuple):
    model: Model
    effort: Effort
    reason: str


class Chooser(NamedTuple):
    """Chooses a model by the options, then the user's configuration, then the host's offer."""

    host: str
    offer: Offer
    user: UserConfig
    options: ModelChoice = ModelChoice()

    def choose(self, family: str, card_effort: Effort) -> Choice:
        configured = self.user.choice(hosts.HOSTS[self.host].tables, family)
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


class Roster(NamedTuple):
    requested: RoleRequest
    advisors: tuple[str, ...]
    project_cards: Mapping[str, RoleCard]
    # For each of the project's roles, the changed paths that call for it.
    claims: Mapping[str, frozenset[str]]
    # One for each host. There is none when no host can be asked.
    choosers: Sequence[Chooser]

    def card(self, role: str) -> RoleCard:
        return self.project_cards.get(role) or installed_card(role)

    def choice(self, card: RoleCard) -> Choice | None:
        """Give a card's model on the first host."""
        if card.is_advisor or not self.choosers:
            return None
        return self.choosers[0].choose(card.header.family, card.header.effort)

    def others(self) -> list["Roster"]:
        """Give the roster as each further host sees it."""
        return [self._replace(advisors=(), choosers=(each,)) for each in self.choosers[1:]]


def roster_for(
    asked: Sequence[str],
    quick: bool,
    project: ProjectConfig,
    base: Mapping[str, bytes],
    paths: Sequence[str],
    choosers: Sequence[Chooser],
    thorough: bool = False,
) -> Roster:
    """Check the roles that were asked for. `base` holds the files of the project's cards."""
    if quick and thorough:
        raise BadInput("too-many-roles", "--quick and --thorough exclude each other.")
    cards, claims = {}, {}
    for role, own in project.cards.items():
        path, patterns = own.card, own.paths
        cards[role] = project_card(role, path, base.get(path))
        if patterns:
            claims[role] = frozenset(filter(matcher(patterns, f"cards.{role}.paths"), paths))
    roster = Roster(RoleRequest(), (), cards, claims, choosers)
    for role in (*project.roles, *claims):
        try:
            problem = roster.card(role).is_advisor and "Only --role can choose an advisor."
        except BadInput as error:
            problem = error.message
        if problem:
            raise BadInput("project-config-invalid", f"{PROJECT_FILE}: roles: {problem}")
    advisors = tuple(role for role in dict.fromkeys(asked) if roster.card(role).is_advisor)
    chosen = tuple(role for role in dict.fromkeys(asked) if role not in advisors)
    if len(chosen) > (most := 1 if quick else limits.REVIEWERS):
        rule = "--quick has room for" if quick else "a wave has room for"
        raise BadInput("too-many-roles", f"--role names {len(chosen)} reviewers; {rule} {most}.")
    requested = RoleRequest(chosen, project.roles, quick, thorough)
    return roster._replace(requested=requested, advisors=advisors)
