"""Whether runs fail more often after a change than before it."""

import math

from scipy.special import bdtrc

from abtest.model import Effect
from abtest.stats.cost_model import Estimate
from abtest.stats.tails import RAREST

# This is looked at after every trial, hence so small a chance: it takes 14 failures against none.
_SHOWN = 1e-4
# Two failures against none.
_HINTED = 0.25
_BURSTS = 1.25


def _chance(effect: Effect) -> float:
    """That so many of all failures fall on the second arm, if both fail alike."""
    before, after = effect.failures
    return float(bdtrc(after - 1, before + after, 0.5)) if after > before else 1.0


def rose(effect: Effect) -> bool:
    return _chance(effect) < _SHOWN


def may_have_risen(effect: Effect) -> bool:
    before, after = effect.failures
    return _chance(effect) <= _HINTED or (after > before == 0 and effect.runs < RAREST)


def more_work_fails(before: int, after: int) -> bool:
    """Of the requests that a load tool reports as failed. They come in bursts, so a small rise may be chance."""
    return after > _BURSTS * before + Estimate(before, math.sqrt(before)).margin()
