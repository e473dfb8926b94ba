"""Seconds until a harmless patch to an ordinary program is known to within 1%."""

import argparse
from pathlib import Path
from statistics import mean

from abtest.experiments import lookup
from abtest.stats.alpha import ALPHA
from abtest.stats.comparison import Comparison
from benchmarks import programs
from benchmarks.common import CORE, commit, reported, scratch

_THRESHOLD = 5  # so wide that only the precision keeps a comparison going


def _seconds_until_precise(experiment: str) -> float:
    """Or all that it took, if it never was. A comparison goes on beyond that, until rare slow runs would have shown."""
    (scenario,) = lookup.result_of(lookup.find(experiment, Path())).scenarios
    pair, seconds = Comparison(scenario.metric), 0.0
    for trial in lookup.trials(experiment):
        seconds += trial.seconds
        padded = [arm for arm, layout in enumerate(trial.layouts) if layout is not None]
        if len(padded) == 2:
            pair.add(trial, (padded[0], padded[1]))
            effect = pair.effect(ALPHA, _THRESHOLD)
            if max(effect.high - effect.percent, effect.percent - effect.low) <= 1:
                break
    return seconds


def seconds_to_one_percent(repo: Path, arguments: list[str], repeats: int) -> None:
    """Print the seconds of measuring, without builds."""
    seconds = []
    for seed in range(repeats):
        options = ["--precision", "1", "--threshold", str(_THRESHOLD), "--seed", str(seed)]
        report = reported(repo, "compare", *arguments, *options)
        overall, cost = report["scenarios"][0]["overall"], report["cost"]
        seconds.append(_seconds_until_precise(report["id"]))
        print(
            f"{overall['percent']:+.2f}% [{overall['low']:+.2f}, {overall['high']:+.2f}]",
            f"after {cost['seconds']:.1f} s and {cost['trials']} trials; within 1% after {seconds[-1]:.1f} s",
            flush=True,
        )
    print(f"{mean(seconds):.1f} s on average")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=programs.ORDINARY)
    parser.add_argument("--metric", default="wall")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--budget", default="5m")
    arguments = parser.parse_args()
    program = programs.ORDINARY[arguments.program]
    with scratch() as repo:
        commit(repo, "Base", program(100))
        commit(repo, "Add a spare function", program(100, programs.HARMLESS))
        options = ["HEAD~..", "--build", programs.BUILD, "--run", "./app", "--cpus", str(CORE)]
        options += ["--metric", arguments.metric, "--budget", arguments.budget]
        seconds_to_one_percent(repo, options, arguments.repeats)


if __name__ == "__main__":
    main()
