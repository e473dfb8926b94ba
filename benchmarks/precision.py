"""The error on a true +2% of a 0.1 s program: abtest's, and hyperfine's when it is given the same seconds."""

import argparse
import json
import math
import subprocess
import time
from pathlib import Path
from statistics import fmean

import abtest
from benchmarks import programs
from benchmarks.common import CORE, commit, neighbour, scratch

_ROUNDS, _TRUTH = 33_000_000, 2
_PRECISION = {"cpu": 0.3, "wall": 0.6}


def hyperfine(before: Path, after: Path, runs: int, metric: str = "wall") -> tuple[float, float]:
    """The two means."""
    out = before.parent / "hyperfine.json"
    command = ["taskset", "-c", str(CORE), "hyperfine", "-N", "--runs", str(runs), "--export-json", out, before, after]
    subprocess.run(command, check=True, capture_output=True)
    rows = json.loads(out.read_text())["results"]
    first, second = (row["mean"] if metric == "wall" else row["user"] + row["system"] for row in rows)
    return first, second


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metric", choices=_PRECISION)
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--budget", default="10m", help="for each of abtest's comparisons")
    arguments = parser.parse_args()
    with scratch() as repo:
        apps = repo.parent / "before", repo.parent / "after"
        for app, rounds in zip(apps, (_ROUNDS, _ROUNDS * (100 + _TRUTH) // 100), strict=True):
            commit(repo, app.name, programs.spinner(rounds))
            subprocess.run(f"{programs.BUILD} && mv app {app}", shell=True, cwd=repo, check=True)
        pair = sum(hyperfine(*apps, 10))
        for loaded in (False, True):
            ours, theirs, seconds = [], [], []
            with neighbour(loaded):
                for seed in range(arguments.repeats):
                    result = abtest.compare(
                        "HEAD~..",
                        repo=repo,
                        build=programs.BUILD,
                        run="./app",
                        metric=arguments.metric,
                        precision=_PRECISION[arguments.metric],
                        budget=arguments.budget,
                        cpus=str(CORE),
                        seed=seed,
                    )
                    runs, start = max(2, round(result.cost.seconds / pair)), time.monotonic()
                    before, after = hyperfine(*apps, runs, arguments.metric)
                    pair = (pair + (time.monotonic() - start) / runs) / 2
                    seconds.append((result.cost.seconds, time.monotonic() - start))
                    ours.append((result.scenarios[0].overall.percent - _TRUTH) ** 2)
                    theirs.append((100 * (after / before - 1) - _TRUTH) ** 2)
            mine, other = math.sqrt(fmean(ours)), math.sqrt(fmean(theirs))
            took = [fmean(column) for column in zip(*seconds, strict=True)]
            print(
                f"{'loaded' if loaded else 'quiet':7}abtest {mine:.2f} points in {took[0]:.0f} s,",
                f"hyperfine {other:.2f} in {took[1]:.0f} s: {other / mine:.1f} times smaller",
                flush=True,
            )


if __name__ == "__main__":
    main()
