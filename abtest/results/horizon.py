"""How far the measuring has looked, and what it has left out as start-up."""

from collections.abc import Iterator, Sequence
from statistics import median

from abtest.model import Metric, Notice, Scenario, Trial
from abtest.result import Horizon

# A first run is noisy. It is remarked on if it is this many times as dear, beyond the later runs, in every trial.
_TIMES_AS_DEAR = 1.5
_SHORTEST_REMARKED = 0.01  # seconds


def of(scenario: Scenario, trials: Sequence[Trial], ends: Sequence[str]) -> Horizon | None:
    """`ends` are the digests of the base and of the whole series."""
    trials = _with_both(trials, ends)
    if not trials:
        return None
    longest = max(len(row) * max(1, trial.turns) for trial in trials for row in trial.values["wall"])
    starts = [_at_the_ends(trial, trial.start_up, ends) for trial in trials if trial.start_up]
    start_up = (median(pair[0] for pair in starts), median(pair[1] for pair in starts)) if starts else None
    in_turns = scenario.resident or all(trial.iterations for trial in trials)
    return Horizon(longest, "turn" if in_turns else "run", len(trials), len(trials[-1].cpus), start_up)


def notices(scenario: Scenario, trials: Sequence[Trial], ends: Sequence[str]) -> Iterator[Notice]:
    trials = [trial for trial in _with_both(trials, ends) if trial.start_up and not trial.timed_out]
    trials = [trial for trial in trials if all(trial.values["wall"])]
    if len(trials) < 2:
        return
    advice = "The verdict leaves that out; to judge it, measure it as a `run`."
    starts = [_at_the_ends(trial, trial.start_up, ends) for trial in trials]
    is_longer = min(after - before for before, after in starts) > _SHORTEST_REMARKED
    if is_longer and _is_dearer(starts, [_usual(trial, "wall", ends) for trial in trials]):
        before, after = (median(column) for column in zip(*starts, strict=True))
        text = f"start-up is slower: `setup` and the first run take {after:.3g} s with the series, and {before:.3g} s"
        yield Notice("slow_start", f"{text} without it. {advice}")
        return
    for metric in (metric for metric in scenario.metrics if not metric.format):
        if all(metric.name in trial.first_values for trial in trials) and (ratio := _first_ratio(metric, trials, ends)):
            text = (
                f"start-up is slower: by {metric.name}, the first run costs {ratio:,.1f} times as much with the series."
            )
            yield Notice("slow_start", f"{text} {advice}")


def _first_ratio(metric: Metric, trials: Sequence[Trial], ends: Sequence[str]) -> float | None:
    order = -1 if metric.better == "higher" else 1
    firsts = [_at_the_ends(trial, trial.first_values[metric.name], ends[::order]) for trial in trials]
    usual = [_usual(trial, metric.name, ends[::order]) for trial in trials]
    if not all(before for before, _ in firsts) or not _is_dearer(firsts, usual):
        return None
    return median(after / before for before, after in firsts)


def _is_dearer(firsts: list[tuple[float, float]], usual: list[tuple[float, float]]) -> bool:
    return all(
        after > _TIMES_AS_DEAR * before * max(1, later_after / (later_before or 1))
        for (before, after), (later_before, later_after) in zip(firsts, usual, strict=True)
    )


def _with_both(trials: Sequence[Trial], ends: Sequence[str]) -> list[Trial]:
    return [trial for trial in trials if set(ends) <= set(trial.builds)]


def _at_the_ends(trial: Trial, by_arm: Sequence[float], ends: Sequence[str]) -> tuple[float, float]:
    return by_arm[trial.builds.index(ends[0])], by_arm[trial.builds.index(ends[1])]


def _usual(trial: Trial, name: str, ends: Sequence[str]) -> tuple[float, float]:
    return _at_the_ends(trial, [median(row) for row in trial.values[name]], ends)
