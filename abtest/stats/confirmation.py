"""When the confirming of a suspect stops, and whether it stands confirmed. Sizes are in points."""

from dataclasses import dataclass

from abtest.model import Effect, Estimate
from abtest.stats.comparison import points
from abtest.stats.guesses import SURE
from abtest.stats.stopping import Goal, too_coarse

# The effect may fall this far short of the least that was sought, which was itself a guess.
_LENIENCE = 0.7
# From this many trials on, an interval need not be tight to end a confirmation.
_TRIALS_FOR_A_TIGHT_INTERVAL = 20
# Fewer trials than this say too little to give up on.
_FEWEST_TO_GIVE_UP = 4
_MOST_TRIALS = 80


@dataclass(frozen=True)
class Standing:
    confirmed: bool
    final: bool


def standing(effect: Effect, found: Estimate, least: float, goal: Goal) -> Standing:
    threshold = points(goal.threshold)
    nearest_zero = min(abs(points(effect.low)), abs(points(effect.high)))
    # An estimate that only just reaches the threshold, on a wide interval, got there by being chosen.
    if effect.verdict in ("slower", "faster") and found.size >= _LENIENCE * least and nearest_zero > threshold / 2:
        tight = nearest_zero > max(threshold, found.size / 2) or found.trials >= _TRIALS_FOR_A_TIGHT_INTERVAL
        return Standing(confirmed=True, final=tight and goal.settled(effect))
    at_most = found.size + SURE * found.error
    hopeless = (found.exact or found.trials >= _FEWEST_TO_GIVE_UP) and at_most < max(threshold, _LENIENCE * least)
    return Standing(confirmed=False, final=hopeless or too_coarse(effect) or found.trials >= _MOST_TRIALS)
