"""A confidence sequence for a mean: an interval that stays valid whenever one stops looking.

It inverts the sequential t-test with a normal prior on the effect in standard deviations. Under the
null hypothesis that test's Bayes factor is a martingale whatever the variance, so by Ville's
inequality it ever reaches 1/alpha with probability at most alpha.
"""

import math
from functools import cache

# (weight, prior variance). The first is tight after tens of trials; the others let a large effect stop
# after a few.
_PRIORS = ((0.6, 1.0), (0.25, 16.0), (0.15, 400.0))
# An estimate falls short by fewer standard errors than this four times in five.
_FOUR_IN_FIVE = 0.84


@cache
def multiplier(n: int, alpha: float) -> float:
    """How many standard errors the interval spans either way after n trials."""
    if n < 2 or _evidence(n, 1e6) < 1 / alpha:
        return math.inf
    low, high = 0.0, 1e6
    while high - low > 1e-4:  # importing scipy.optimize for this would cost more than a short comparison
        middle = (low + high) / 2
        low, high = (middle, high) if _evidence(n, middle) < 1 / alpha else (low, middle)
    return high


def _evidence(n: int, t: float) -> float:
    ratio = t * t / (n - 1)
    return sum(
        weight / math.sqrt(1 + n * g) * math.exp(min(700, n / 2 * math.log((1 + ratio) / (1 + ratio / (1 + n * g)))))
        for weight, g in _PRIORS
    )


def trials_for(spread: float, half_width: float, alpha: float) -> int | None:
    """About how many trials of this standard deviation bring the interval within `half_width`."""
    n = 4
    while multiplier(n, alpha) * spread > half_width * math.sqrt(n):
        n += 1 + n // 8
        if n > 1_000_000:
            return None
    return n


def resolvable(spread: float, trials: int, alpha: float) -> float:
    """The effect that so many trials of this standard deviation show four times in five."""
    return (multiplier(trials, alpha) + _FOUR_IN_FIVE) * spread / math.sqrt(trials)
