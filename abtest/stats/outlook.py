"""How many more trials a question may take. docs/performance.md says how often the range holds."""

import math
from dataclasses import dataclass

from abtest.model import NO_HIGH, Effect
from abtest.stats import sequence
from abtest.stats.comparison import MIN_RUNS, MIN_TRIALS, log_ratio

# The truth may lie so many standard errors nearer to what it must be told from, or farther.
_ERRORS = 1.3
# Even with the truth known, an interval gets there by chance this many times sooner or later.
_LUCK = 1.5


@dataclass(frozen=True)
class Outlook:
    """None stands for too near the threshold to say."""

    fewest: int | None
    likely: int | None  # if the estimate is right
    most: int | None


def of(effect: Effect, spread: float, threshold: float, for_status: bool) -> Outlook:
    size, limit = log_ratio(effect.percent), log_ratio(threshold)
    room = abs(size - limit) if for_status else abs(size) if abs(size) >= limit else limit - abs(size)
    doubt = _ERRORS * spread / math.sqrt(effect.trials)
    for_tail = MIN_RUNS * effect.trials // effect.repetitions if size < limit else 0

    def more(room: float, luck: float) -> int | None:
        needed = sequence.trials_for(spread, room, 1 - effect.confidence) if room > 0 or not spread else None
        if needed is None:
            return None
        return max(1, max(round(needed * luck), for_tail, MIN_TRIALS + (effect.high == NO_HIGH)) - effect.trials)

    may_be_zero = effect.low < 0 < effect.high and not (for_status and size < 0)  # then the estimate says little
    likely = max(room, limit / 2) if may_be_zero else room
    return Outlook(more(likely + doubt, 1 / _LUCK), more(likely, 1), more(room - doubt, _LUCK))
