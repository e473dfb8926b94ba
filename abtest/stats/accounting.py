"""When the measurements that balance a step's accounts stop. Sizes are in points.

`None` means that it takes more trials to say.
"""

from abtest.model import Effect, Estimate
from abtest.stats.comparison import MIN_TRIALS, points
from abtest.stats.guesses import BEYOND_ANY_LAYOUT, SURE
from abtest.stats.stopping import too_coarse

# Standard errors that are passed by chance once in 30,000. A mistake here could blame an innocent hunk.
_BEYOND_DOUBT = 4
# The same caution, for an interval that clears a culprit of being taken back.
CANCELLING_ALPHA = 0.002
# A remainder is settled once it cannot hold this many times the threshold, either way.
SETTLED = 3
_ERRORS_TO_SETTLE = 3
# After this many trials, a remainder that shows no hint of an effect need not be proved below the threshold.
_TRIALS_FOR_A_HINT = 12
_ERRORS_OF_A_HINT = 2
_MOST_TRIALS = 40
# `least` is a quarter of what a suspect is expected to cost, so this many times it is about as expected.
_FAR_ABOVE = 3


def costs(found: Estimate, least: float, care: int) -> bool | None:
    """Whether a suspect costs at least `least` within its step."""
    if found.trials >= _MOST_TRIALS * care:
        return False
    if found.trials < _fewest_trials(found, least):
        return None
    if found.size >= least and found.size > _BEYOND_DOUBT * found.error:
        return True
    return False if found.size + SURE * found.error < least else None


def _fewest_trials(found: Estimate, least: float) -> int:
    """Until a comparison has a few trials, its error is borrowed from others, and may be too small."""
    if found.exact or found.size >= BEYOND_ANY_LAYOUT:
        return 2
    return MIN_TRIALS + 1 if least <= found.size < _FAR_ABOVE * least else 3


def may_cancel(effect: Effect, found: Estimate, sign: int, slack: tuple[float, float], threshold: float) -> bool | None:
    """False if a sum is shown to save more than the first of `slack`, or to cost more than the second."""
    low, high = sorted(sign * points(bound) for bound in (effect.low, effect.high))
    below, above = slack
    if low > above and found.size >= above + threshold:
        return False
    if high < -below and found.size <= -below - threshold:
        return False
    within = -below - threshold < low and high < above + threshold
    return True if within or found.trials >= _MOST_TRIALS else None


def remainder_is_clear(effect: Effect, found: Estimate, sign: int, saving: float, threshold: float) -> bool:
    """`saving` is the smallest gain that could take a culprit's cost back."""
    if effect.verdict in ("slower", "faster") or too_coarse(effect) or found.trials >= _MOST_TRIALS:
        return True
    at_most = max(sign * points(effect.low), sign * points(effect.high))
    hint = found.size >= max(threshold - _ERRORS_OF_A_HINT * found.error, found.error)
    no_hint = found.trials >= _TRIALS_FOR_A_HINT and not hint
    no_cost = at_most < threshold or (no_hint and at_most < SETTLED * threshold)
    no_saving = found.size - _BEYOND_DOUBT * found.error > -saving
    return no_cost and no_saving and found.size - _ERRORS_TO_SETTLE * found.error > -SETTLED * threshold


def worth_a_search(effect: Effect, found: Estimate, threshold: float) -> bool:
    """A cost must be shown. A saving need only be likely, since overlooking it could leave a hunk wrongly blamed."""
    return effect.verdict in ("slower", "faster") or found.size < -max(threshold, SURE * found.error)
