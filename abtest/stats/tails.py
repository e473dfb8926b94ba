"""Rare slow runs, which move the mean and not the typical run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

Costs = NDArray[np.float64]

# In log ratio: a run that is about 10%, 20% or 35% slower than its neighbour.
_CUTS = (0.1, 0.18, 0.3)
# One stall of the machine must not hold up a pass for good, so one run in this many is forgiven on each side.
RAREST = 300


def lopsidedness(differences: Sequence[float] | Costs) -> float:
    """The p-value for outliers among paired log ratios falling on one side more than on the other.

    The machine's own hiccups hit both arms alike, however heavy their tail.
    """
    centred = np.asarray(differences) - np.median(differences)
    floor = 4.5 * float(np.median(np.abs(centred)))  # three robust standard deviations
    smallest = 1.0
    for cut in {max(floor, cut) for cut in (0.04, *_CUTS)} | {_CUTS[-1]}:
        above, below = int((centred > cut).sum()), int((centred < -cut).sum())
        if above != below:
            smallest = min(smallest, 2 * float(bdtrc(max(above, below) - 1, above + below, 0.5)))
    return smallest


@dataclass(frozen=True)
class Excess:
    """How much more the runs cost than the typical ratio predicts, as a share of the prediction."""

    share: float
    error: float  # a standard error. For k equal outliers on one side, it is `share` over the root of k


def excess(predicted: Costs, actual: Costs, forgiving: bool = False) -> Excess:
    surprises = np.sort(actual - predicted)
    forgiven = len(surprises) // RAREST if forgiving else 0
    kept, total = surprises[forgiven : len(surprises) - forgiven], float(predicted.sum())
    return Excess(float(kept.sum()) / total, math.sqrt(float((kept**2).sum())) / total)


def ratio_of_means(before: Sequence[Costs], after: Sequence[Costs]) -> tuple[float, float]:
    """From each trial's runs: the log of the ratio of all costs, and its standard error.

    Averaging each trial's own log ratio would shrink a rare slow run, the more so the shorter the trial.
    """
    firsts, seconds = np.concatenate(before), np.concatenate(after)
    ratio, trials = float(seconds.sum() / firsts.sum()), len(before)
    by_trial = sum(float(b.sum() - ratio * a.sum()) ** 2 for a, b in zip(before, after, strict=True))
    by_round = float(((seconds - ratio * firsts) ** 2).sum())
    return math.log(ratio), math.sqrt(max(by_trial * trials / max(1, trials - 1), by_round)) / float(seconds.sum())
