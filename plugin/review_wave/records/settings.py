"""The project's and the user's configuration, and a role card's front matter."""

from typing import Annotated, Literal

from msgspec import Meta

from review_wave.records import Exchanged, Record
from review_wave.records.fields import Effort, Positive, RoleId, Text, Tier

Command = Annotated[str, Meta(pattern=r"^[^\u0000]*[^\s\u0000][^\u0000]*$")]
Hosts = Literal["codex", "claude", "codex,claude", "claude,codex"]
Family = Literal["sol", "luna", "none"]


class CardHeader(Exchanged):
    """The TOML between a role card's `+++` lines. Family "none" marks an advisor."""

    family: Family
    effort: Effort
    axis: Text


class ProjectRole(Record):
    card: Text
    paths: tuple[Text, ...] = ()


class ProjectConfig(Exchanged, rename="kebab"):
    """`.review-wave.toml`, read from the base revision."""

    roles: tuple[RoleId, ...] = ()
    cards: dict[RoleId, ProjectRole] = {}
    skip: tuple[Text, ...] = ()
    allow_secrets: tuple[Text, ...] = ()
    gates: dict[RoleId, Command] = {}
    gate_timeout: Positive = 600
    ceiling: Positive = 4_000_000
    fail_on: Tier | None = None
    # What a script may read, and for how long it may run, if the user gives --prove.
    dependencies: tuple[Text, ...] = ()
    script_timeout: Positive = 60


class ModelChoice(Record):
    model: Text | None = None
    effort: Effort | None = None
    window: Annotated[int, Meta(ge=32_000)] | None = None


class UserConfig(Exchanged):
    """The user's `review-wave/config.toml`. Only this file can choose a vendor or a model."""

    host: Hosts | None = None
    provider: Text | None = None
    codex: ModelChoice = ModelChoice()
    claude: ModelChoice = ModelChoice()
    dependencies: tuple[Text, ...] = ()
    sol: ModelChoice = ModelChoice()
    luna: ModelChoice = ModelChoice()

    def choice(self, host: str, family: str) -> ModelChoice:
        """Give what is set for a family's roles. On Codex, the family's own table comes first."""
        if host == "claude":
            return self.claude
        own, shared = self.sol if family == "sol" else self.luna, self.codex
        is_alike = own.model is None or shared.model in (None, own.model)
        return ModelChoice(
            model=own.model or shared.model,
            effort=own.effort or shared.effort,
            window=own.window or (shared.window if is_alike else None),
        )
