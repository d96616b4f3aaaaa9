"""Whether a context fits a model, after what is kept for tools and output. Pure."""

from review_wave.hosts.base import Model
from review_wave.records.plan import Receipt

# The instructions, the tool and the schema come to about 4 KB; a token is at least a byte.
HOST_RESERVE = 6_000
OUTPUT_RESERVE = 32_000
TOOL_CALLS = 5
TOOL_BYTES = 128_000


def tool_bytes(model: Model) -> int:
    return min(TOOL_BYTES, model.max_window // 6)


def reserves(model: Model) -> tuple[int, int]:
    """Tokens kept for instructions with tool answers, and for output."""
    eighth = model.max_window // 8
    return min(HOST_RESERVE, eighth) + tool_bytes(model), min(OUTPUT_RESERVE, eighth)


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
