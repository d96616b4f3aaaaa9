"""Role cards: the installed ones, and those that a project adds."""

import re
from functools import cache
from typing import NamedTuple

from review_wave import files, limits
from review_wave.config import from_toml
from review_wave.digest import measure
from review_wave.errors import BadInput
from review_wave.files import resource
from review_wave.records.settings import CardHeader


class RoleCard(NamedTuple):
    role: str
    data: bytes
    sha256: str
    header: CardHeader
    # Its path in the base revision, for a project's own card.
    project_path: str | None = None

    @property
    def text(self) -> bytes:
        """The card without its header."""
        return self.data.split(b"+++", 2)[2]

    @property
    def is_advisor(self) -> bool:
        return self.header.family == "none"


def retained_path(role: str) -> str:
    """Where a wave keeps its copy of a card."""
    return f"role-cards/{role}/ROLE.md"


def installed_roles() -> list[str]:
    return sorted(card.parent.name for card in resource("roles").glob("*/ROLE.md"))


@cache
def installed_card(role: str) -> RoleCard:
    if role not in (known := installed_roles()):
        raise BadInput("role-unknown", f"There is no role {role!r} (roles: {', '.join(known)}).")
    return parse_card(role, files.read(resource("roles", role, "ROLE.md"), limits.METADATA))


def project_card(role: str, path: str, data: bytes | None) -> RoleCard:
    if data is None:
        message = f"cards.{role}.card: the base revision has no file {path!r}."
        raise BadInput("role-card-invalid", message, "Commit the card before it is used.")
    return parse_card(role, data)._replace(project_path=path)


@cache
def parse_card(role: str, data: bytes) -> RoleCard:
    measured = measure(data)
    front = re.match(rb"(?:\xef\xbb\xbf)?\+\+\+[ \t\r]*\n(.*?\n)\+\+\+", data, re.DOTALL)
    if not front or not measured.valid_utf8 or measured.size > limits.METADATA:
        raise BadInput(
            "role-card-invalid",
            f"The card of {role} must be UTF-8, at most {limits.METADATA:,} bytes, "
            "and open with TOML between `+++` lines.",
        )
    header = from_toml(CardHeader, front[1], f"The card of {role}")
    return RoleCard(role, data, measured.sha256, header)
