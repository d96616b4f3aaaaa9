"""Which model a card gets, and whether a context fits it. Pure."""

from review_wave.errors import BadInput
from review_wave.hosts.base import USUAL_PERCENT, Model, first_of
from review_wave.plan.cards import Card
from review_wave.records.fields import Effort
from review_wave.records.plan import Receipt
from review_wave.records.settings import ModelChoice, UserConfig

# The instructions, the tool and the schema come to about 4 KB; a token is at least a byte.
HOST_RESERVE = 6_000
OUTPUT_RESERVE = 32_000
TOOL_CALLS = 5
TOOL_BYTES = 128_000


def choice_for(family: str, user: UserConfig) -> ModelChoice:
    return user.sol if family == "sol" else user.luna


def effort_for(card: Card, user: UserConfig) -> Effort:
    chosen = None if card.is_advisor else choice_for(card.header.family, user).effort
    return chosen or card.header.effort


def model_for(family: str, user: UserConfig, listed: tuple[Model, ...]) -> Model:
    choice = choice_for(family, user)
    name, window = choice.model, choice.window
    model = next((m for m in listed if m.slug == name), None) if name else first_of(family, listed)
    if model and window:
        window = min(window, model.max_window)
        return model._replace(default_window=min(window, model.default_window), max_window=window)
    if model:
        return model
    if name and window:
        return Model(name, window, window, USUAL_PERCENT)
    raise BadInput(
        "model-not-listed",
        f"{family}.model: the installed Codex does not list {name!r}.",
        f"Correct the name, or give its {family}.window in your review-wave configuration.",
    )


def tool_bytes(model: Model) -> int:
    return min(TOOL_BYTES, model.max_window // 6)


def reserves(model: Model) -> tuple[int, int]:
    """Tokens kept for instructions with tool answers, and for output."""
    return HOST_RESERVE + tool_bytes(model), min(OUTPUT_RESERVE, model.max_window // 8)


def room(model: Model) -> int:
    """The largest context that the model admits, in bytes."""
    return _usable(model.max_window, model.effective_percent) - sum(reserves(model))


def admits(receipt: Receipt, window: int | None) -> bool:
    selected = window or receipt.default_context_window
    needed = receipt.input_tokens + receipt.instruction_reserve_tokens
    needed += receipt.output_reserve_tokens
    is_supported = selected <= receipt.supported_capacity_tokens
    return is_supported and needed <= _usable(selected, receipt.effective_window_percent)


def _usable(window: int, percent: int) -> int:
    return window * percent // 100
