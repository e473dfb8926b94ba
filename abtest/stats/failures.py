"""Whether runs fail more often after a change than before it."""

from scipy.special import bdtrc

from abtest.model import Effect
from abtest.stats.tails import RAREST

# This is looked at after every trial, hence so small a chance: it takes 14 failures against none.
_SHOWN = 1e-4
# Two failures against none.
_HINTED = 0.25


def _chance(effect: Effect) -> float:
    """That so many of all failures fall on the second arm, if both fail alike."""
    before, after = effect.failures
    return float(bdtrc(after - 1, before + after, 0.5)) if after > before else 1.0


def rose(effect: Effect) -> bool:
    return _chance(effect) < _SHOWN


def may_have_risen(effect: Effect) -> bool:
    before, after = effect.failures
    return _chance(effect) <= _HINTED or (after > before == 0 and effect.runs < RAREST)
