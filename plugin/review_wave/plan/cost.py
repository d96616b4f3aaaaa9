"""What a planned run is likely to cost, and the most that it can, in tokens of input as billed.

A conversation is billed for its last request, and a tenth of each earlier one.
"""

from typing import NamedTuple

from review_wave.plan.capacity import TOOL_CALLS
from review_wave.records.evidence import RESENT
from review_wave.records.run import Run

# A host adds its instructions, the tool and the answer's schema to every context.
_HOST_BYTES = 4_400
_USUAL_BYTES_PER_TOKEN, _FEWEST_BYTES_PER_TOKEN = 4, 3
# A reviewer usually looks twice, and takes this share of its budget.
_USUAL_CALLS, _USUAL_SHARE = 2, 0.7


class Cost(NamedTuple):
    likely: int
    greatest: int
    # How many conversations there can be.
    tasks: int


def cost_of(run: Run) -> Cost:
    """A sweep that is sure to follow counts as likely. Others and checks count only at most."""
    likely, most = 0.0, []
    for wave in run.waves:
        own = [each.context_bytes for each in wave.reviewers if each.model]
        sweeps = [each.context_bytes for each in run.allotted("sweep") if each.wave == wave.number]
        sweeps *= len(wave.sweeps)
        looked = wave.look_bytes * _USUAL_SHARE
        sure = own + sweeps[: not wave.sweep_after]
        likely += sum(_billed(size, looked, _USUAL_CALLS, 0.5) for size in sure)
        most += [_billed(size, wave.look_bytes, TOOL_CALLS, 1) for size in own + sweeps]
    for each in run.allotted("check"):
        check = _billed(each.context_bytes, each.look_bytes, each.look_calls, 1)
        likely += check / 4 * run.only_checks
        most += [check] * max(len(run.waves), 1)
    greatest = int(sum(most) / _FEWEST_BYTES_PER_TOKEN)
    return Cost(int(likely / _USUAL_BYTES_PER_TOKEN), greatest, len(most))


def _billed(context: int, looked: float, calls: int, share_resent: float) -> float:
    first = context + _HOST_BYTES
    return first + looked + RESENT * calls * (first + looked * share_resent)
