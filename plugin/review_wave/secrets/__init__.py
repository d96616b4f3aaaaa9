"""Finding and masking secrets before text leaves the machine."""

from review_wave.secrets.masking import Secret, masked, screen, unmasked_parts, with_stand_ins
from review_wave.secrets.names import sensitive_name

__all__ = ["Secret", "masked", "screen", "sensitive_name", "unmasked_parts", "with_stand_ins"]
