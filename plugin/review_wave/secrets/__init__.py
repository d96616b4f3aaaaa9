"""Finding and masking secrets before text leaves the machine."""

from review_wave.secrets.masking import (
    Screened,
    Secret,
    masked,
    may_span_lines,
    screen,
    unmasked_parts,
)
from review_wave.secrets.names import sensitive_name

__all__ = [
    "Screened",
    "Secret",
    "masked",
    "may_span_lines",
    "screen",
    "sensitive_name",
    "unmasked_parts",
]
