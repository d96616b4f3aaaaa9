"""Finding and masking secrets before text leaves the machine."""

from review_wave.secrets.masking import (
    Screened,
    Secret,
    masked,
    screen,
    unmasked_parts,
)
from review_wave.secrets.names import sensitive_name

__all__ = [
    "Screened",
    "Secret",
    "masked",
    "screen",
    "sensitive_name",
    "unmasked_parts",
]
