"""Among 64 hunks of a real C program, one costs 5% and another saves as much. Is the first one named?"""

import argparse
import random
import time

import abtest
from benchmarks import programs
from benchmarks.common import CORE, commit, scratch

_HUNKS, _WEIGHT, _PERCENT = 64, 100, 5


def _program(salt: int, heavy: int) -> dict[str, str]:
    more = _WEIGHT * _HUNKS * _PERCENT // (100 - _PERCENT)
    return programs.stages(salt, [_WEIGHT + more * (number == heavy) for number in range(1, _HUNKS + 1)], rounds=700)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    for seed in range(parser.parse_args().repeats):
        saves, costs = random.Random(seed).sample(range(1, _HUNKS + 1), 2)
        with scratch() as repo:
            commit(repo, "Base", _program(0, heavy=saves))
            commit(repo, "Change", _program(100, heavy=costs))
            options = {"build": programs.BUILD, "run": "./app", "metric": "cpu", "cpus": str(CORE), "seed": seed}
            start = time.monotonic()
            result = abtest.bisect("HEAD~..", repo=repo, find="hidden", **options)
        (scenario,) = result.scenarios
        named = [hunk.function for finding in scenario.findings for hunk in finding.hunks]
        print(
            f"{'right' if named == [f'stage{costs}'] else 'WRONG'}: {scenario.overall.verdict} as a whole, {named};",
            f"{result.cost.builds} builds, {time.monotonic() - start:.0f} s;",
            f"would have seen {scenario.hidden[0].would_see}",
            flush=True,
        )


if __name__ == "__main__":
    main()
