"""Where the time of a repository's latest experiment went."""

import math
from pathlib import Path
from statistics import fmean

from abtest.experiments import lookup
from abtest.model import Metric, Trial
from abtest.stats.comparison import Comparison, variance


def show(repo: Path) -> None:
    result = lookup.result_of(lookup.find(None, repo))
    trials = lookup.trials(result.id)
    set_up, arms = sum(trial.overhead for trial in trials), sum(len(trial.builds) for trial in trials)
    print(f"{result.cost.compiled} builds: {result.cost.build_seconds:.0f} s")
    print(f"{len(trials)} trials: {set_up:.0f} s of set-up, {set_up / arms:.2f} s an arm,", end=" ")
    print(f"and {sum(trial.seconds for trial in trials) - set_up:.0f} s of rounds")
    first = result.scenarios[0]
    pair = _most_measured([trial for trial in trials if trial.scenario == first.name], first.metric)
    spread, within = (100 * math.sqrt(value) for value in (variance(pair.typical), fmean(pair.errors)))
    print(f"{len(pair)} trials of one pair differ by {spread:.1f}%; their runs alone would give {within:.1f}%")


def _most_measured(trials: list[Trial], metric: Metric) -> Comparison:
    pairs: dict[tuple[str, str], Comparison] = {}
    for trial in trials:
        padded = [arm for arm, layout in enumerate(trial.layouts) if layout is not None]
        for arm in padded[1:]:
            key = trial.builds[padded[0]], trial.builds[arm]
            pairs.setdefault(key, Comparison(metric)).add(trial, (padded[0], arm))
    return max(pairs.values(), key=len)
