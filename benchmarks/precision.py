"""The error on a true +2% of an ordinary program: abtest's, and hyperfine's when it is given the same seconds."""

import argparse
import math
import subprocess
import time
from pathlib import Path
from statistics import fmean

import abtest
from benchmarks import hyperfine, programs
from benchmarks.common import CORE, commit, neighbour, scratch

_ROUNDS, _MORE_ROUNDS = 100, 102
# Starting the process takes about a fortieth of a run, and does not grow. The interpreter's two further rounds execute
# 1.91% of its byte codes.
_TRUTHS = {"qsort": 1.95, "interpreter": 1.87}


def _program(repo: Path, name: str, files: dict[str, str]) -> Path:
    """Committed for abtest, and built beside the repository for hyperfine."""
    commit(repo, name, files)
    subprocess.run(f"{programs.BUILD} && mv app ../{name}", shell=True, cwd=repo, check=True)
    return repo.parent / name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=programs.ORDINARY)
    parser.add_argument("metric", choices=("cpu", "wall"))
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--budget", default="10s", help="for each of abtest's comparisons")
    parser.add_argument("--neighbour", action="store_true", help="load the core half of the time")
    parser.add_argument("--commands", action="store_true", help="give abtest the two programs, and no patch")
    arguments = parser.parse_args()
    program, metric = programs.ORDINARY[arguments.program], arguments.metric
    options = {"metric": metric, "cpus": str(CORE), "precision": 0.01}
    ours, theirs, seconds = [], [], []
    with scratch() as repo, neighbour(arguments.neighbour):
        apps = _program(repo, "before", program(_ROUNDS)), _program(repo, "after", program(_MORE_ROUNDS))
        pair = sum(hyperfine.means(*apps, 10))
        if arguments.commands:
            options |= {"repo": repo.parent, "run": "./before", "vs_run": "./after"}
        else:
            options |= {"series": "HEAD~..", "repo": repo, "build": programs.BUILD, "run": "./app"}
        for seed in range(arguments.repeats):
            result = abtest.compare(budget=arguments.budget, seed=seed, **options)
            runs, start = max(2, round(result.cost.seconds / pair)), time.monotonic()
            before, after = hyperfine.means(*apps, runs, metric)
            pair = (pair + (time.monotonic() - start) / runs) / 2
            seconds.append((result.cost.seconds, time.monotonic() - start))
            ours.append(result.scenarios[0].overall.percent)
            theirs.append(100 * (after / before - 1))
            print(f"  {ours[-1]:+.2f}% and {theirs[-1]:+.2f}%, in {result.cost.seconds:.0f} s", flush=True)
    truth = _TRUTHS[arguments.program]
    mine, other = (math.sqrt(fmean((value - truth) ** 2 for value in found)) for found in (ours, theirs))
    took = [fmean(column) for column in zip(*seconds, strict=True)]
    print(
        f"abtest {mine:.2f} points in {took[0]:.0f} s,",
        f"hyperfine {other:.2f} in {took[1]:.0f} s: {other / mine:.1f} times smaller",
    )


if __name__ == "__main__":
    main()
