"""A confidence sequence for a mean: an interval that stays valid whenever one stops looking.

It inverts the sequential t-test with a normal prior on the effect in standard deviations. Under the
null hypothesis that test's Bayes factor is a martingale whatever the variance, so by Ville's
inequality it ever reaches 1/alpha with probability at most alpha.
"""

import math
from bisect import bisect_left
from functools import cache

import numpy as np

# (weight, prior variance). The first is tight after tens of trials; the others let a large effect stop
# after a few.
_PRIORS = ((0.6, 1.0), (0.25, 16.0), (0.15, 400.0))
# An estimate falls short by fewer standard errors than this four times in five.
_FOUR_IN_FIVE = 0.84
# Multipliers and numbers of trials are sought up to this, and a multiplier to one part in so many.
_STEPS = 1_000_000


@cache
def multiplier(n: int, alpha: float) -> float:
    """How many standard errors the interval spans either way after n trials."""
    if n < 2:
        return math.inf
    # Importing scipy.optimize for this root would take longer than a short comparison does.
    steps = bisect_left(range(_STEPS**2), -math.log(alpha), key=lambda step: _log_evidence(n, step / _STEPS))
    return steps / _STEPS if steps < _STEPS**2 else math.inf


def _log_evidence(n: int, t: float) -> float:
    ratio = t * t / (n - 1)
    return float(
        np.logaddexp.reduce(
            [
                math.log(weight / math.sqrt(1 + n * g)) + n / 2 * math.log((1 + ratio) / (1 + ratio / (1 + n * g)))
                for weight, g in _PRIORS
            ]
        )
    )


def trials_for(spread: float, half_width: float, alpha: float) -> int | None:
    """How many trials of this standard deviation bring the interval within `half_width`."""
    count = bisect_left(
        range(_STEPS), True, 2, key=lambda n: multiplier(n, alpha) * spread <= half_width * math.sqrt(n)
    )
    return count if count < _STEPS else None


def resolvable(spread: float, trials: int, alpha: float) -> float:
    """The effect that so many trials of this standard deviation show four times in five."""
    return (multiplier(trials, alpha) + _FOUR_IN_FIVE) * spread / math.sqrt(trials)
