"""The project's and the user's configuration, and a role card's front matter."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from review_wave.records import Exchanged, Record
from review_wave.records.fields import Effort, Positive, RoleId, Text, Tier

Command = Annotated[str, Meta(pattern=r"^[^\u0000]*[^\s\u0000][^\u0000]*$")]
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
    check: bool = False
    # What a script may read, and for how long it may run, if the user gives --prove.
    dependencies: tuple[Text, ...] = ()
    script_timeout: Positive = 60


class ModelChoice(Record):
    model: Text | None = None
    effort: Effort | None = None
    window: Annotated[int, Meta(ge=32_000)] | None = None


class UserConfig(Exchanged):
    """The user's `review-wave/config.toml`. Only this file can choose a vendor or a model."""

    host: Text | None = None
    provider: Text | None = None
    check: bool = False
    dependencies: tuple[Text, ...] = ()
    # The file's tables. Each host says which are its own.
    tables: dict[str, ModelChoice] = {}

    def choice(self, tables: Sequence[str], family: str) -> ModelChoice:
        """Give what is set for a family's roles. Its own table comes before the host's first."""
        shared = self.tables.get(tables[0], ModelChoice())
        own = self.tables.get(family, shared) if family in tables else shared
        is_alike = own.model is None or shared.model in (None, own.model)
        return ModelChoice(
            model=own.model or shared.model,
            effort=own.effort or shared.effort,
            window=own.window or (shared.window if is_alike else None),
        )
