"""The error on a true +2% of a 0.1 s program: abtest's, and hyperfine's when it is given the same seconds."""

import argparse
import math
import subprocess
import time
from pathlib import Path
from statistics import fmean

import abtest
from benchmarks import hyperfine, programs
from benchmarks.common import CORE, commit, neighbour, scratch

_SECONDS, _TRUTH, _PILOT_ROUNDS = 0.1, 2, 30_000_000
_PRECISION = {"cpu": 0.3, "wall": 0.6}


def _program(repo: Path, name: str, rounds: int) -> Path:
    """Committed for abtest, and built beside the repository for hyperfine."""
    commit(repo, name, programs.spinner(rounds))
    subprocess.run(f"{programs.BUILD} && mv app ../{name}", shell=True, cwd=repo, check=True)
    return repo.parent / name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metric", choices=_PRECISION)
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--budget", default="10m", help="for each of abtest's comparisons")
    parser.add_argument("--only", choices=("quiet", "loaded"))
    arguments = parser.parse_args()
    with scratch() as repo:
        pilot = _program(repo, "pilot", _PILOT_ROUNDS)
        rounds = round(_PILOT_ROUNDS * _SECONDS / hyperfine.results([pilot], 20)[0]["median"])
        apps = _program(repo, "before", rounds), _program(repo, "after", rounds * (100 + _TRUTH) // 100)
        pair = sum(hyperfine.means(*apps, 10))
        for state in [arguments.only] if arguments.only else ["quiet", "loaded"]:
            ours, theirs, seconds = [], [], []
            with neighbour(state == "loaded"):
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
                    before, after = hyperfine.means(*apps, runs, arguments.metric)
                    pair = (pair + (time.monotonic() - start) / runs) / 2
                    seconds.append((result.cost.seconds, time.monotonic() - start))
                    ours.append(result.scenarios[0].overall.percent)
                    theirs.append(100 * (after / before - 1))
                    print(f"  {ours[-1]:+.2f}% and {theirs[-1]:+.2f}%, in {result.cost.seconds:.0f} s", flush=True)
            mine, other = (math.sqrt(fmean((value - _TRUTH) ** 2 for value in found)) for found in (ours, theirs))
            took = [fmean(column) for column in zip(*seconds, strict=True)]
            print(
                f"{state:7}abtest {mine:.2f} points in {took[0]:.0f} s,",
                f"hyperfine {other:.2f} in {took[1]:.0f} s: {other / mine:.1f} times smaller",
                flush=True,
            )


if __name__ == "__main__":
    main()
