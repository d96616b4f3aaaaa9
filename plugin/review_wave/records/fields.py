"""Field types that records share."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$", max_length=64)]
ObjectId = Annotated[str, Meta(pattern="^[0-9a-f]{40,64}$")]
Text = Annotated[str, Meta(pattern=r"\S")]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
RoleId = Annotated[str, Meta(pattern=r"^[a-z][a-z0-9-]{0,47}(?!\n)$")]
NOT_EMPTY = Meta(min_length=1)

# Tiers, readiness and dispositions run from worst to best; verdicts from rating 1 to 5.
Tier = Literal["security", "critical", "high", "medium", "low", "nit"]
Readiness = Literal["blocked", "incomplete", "complete"]
Verdict = Literal["approve", "minor-changes", "major-revision", "insufficient", "block"]
Disposition = Literal["open", "fixed-pending-verification", "verified-fixed", "rejected"]
# To accept a finding is to say "true, but not now". It closes one as a rejection does.
Action = Literal["confirm", "reject", "accept"]
Rating = Literal[1, 2, 3, 4, 5]
Side = Literal["old", "new"]
Risk = Literal["trivial", "local", "broad", "high"]
# Not "ultra", with which a model delegates to sub-agents.
Effort = Literal["low", "medium", "high", "xhigh", "max"]

ACTIONS: tuple[Action, ...] = get_args(Action)
EFFORTS: tuple[Effort, ...] = get_args(Effort)
TIERS: tuple[Tier, ...] = get_args(Tier)
READINESS: tuple[Readiness, ...] = get_args(Readiness)
DISPOSITIONS: tuple[Disposition, ...] = get_args(Disposition)
OPEN = DISPOSITIONS[:2]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


def reaches(tier: Tier | None, threshold: Tier) -> bool:
    """Whether a tier is as grave as the threshold. No tier at all reaches any."""
    return tier is None or TIERS.index(tier) <= TIERS.index(threshold)
