"""What a planned run is likely to cost, and the most that it can, in tokens of input as billed."""

from typing import NamedTuple

from review_wave.records.evidence import RESENT
from review_wave.records.run import Run

BYTES_PER_TOKEN = 4
# A host adds its instructions, the tool and the answer's schema to every context.
_HOST_BYTES = 4_400


class Cost(NamedTuple):
    likely: int
    greatest: int


def cost_of(run: Run) -> Cost:
    sent = sum(each.context_bytes + _HOST_BYTES for each in run.reviewers if each.model)
    looks = sum(32_000 for each in run.reviewers if each.model)
    most = (sent + looks) * (1 + 5 * RESENT)
    return Cost((sent + looks) // BYTES_PER_TOKEN, int(most) // BYTES_PER_TOKEN)
