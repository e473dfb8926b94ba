"""One of 32 hunks costs 4%: abtest, against one commit for each hunk under `git bisect run` with hyperfine."""

import argparse
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import abtest
from benchmarks import programs
from benchmarks.common import CORE, commit, git, scratch

_HUNKS, _WEIGHT, _ROUNDS = 32, 100, 1500
# Bad from half the known effect on, which a user would first have had to measure.
_JUDGE = f"""
import subprocess, sys
from pathlib import Path
from benchmarks import hyperfine
subprocess.run("{programs.BUILD} && mv app ../after", shell=True, check=True)
before, after = hyperfine.means(Path("../before"), Path("../after"), int(sys.argv[1]))
sys.exit(after / before > 1.02)
"""


def _history(repo: Path, guilty: int) -> None:
    weights = [_WEIGHT + _WEIGHT * _HUNKS * 4 // 100 * (number == guilty) for number in range(1, _HUNKS + 1)]
    old, new = (
        programs.stages(salt, costs, _ROUNDS)["main.c"].split("__attribute__")
        for salt, costs in ((0, [_WEIGHT] * _HUNKS), (100, weights))
    )
    for number in range(_HUNKS + 1):
        commit(repo, f"Hunk {number}", {"main.c": "__attribute__".join(new[: number + 1] + old[number + 1 :])})
        if not number:
            subprocess.run(f"{programs.BUILD} && mv app ../before", shell=True, cwd=repo, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--metric", default="cpu")
    parser.add_argument("--runs", default="150", help="hyperfine's, for each side; 150 is about its default of 3 s")
    arguments = parser.parse_args()
    totals = {"abtest": [0, 0, 0.0], "git bisect": [0, 0, 0.0]}
    for seed in range(arguments.repeats):
        guilty = random.Random(seed).randint(1, _HUNKS)
        with scratch() as repo:
            _history(repo, guilty)
            start = time.monotonic()
            options = {"build": programs.BUILD, "run": "./app", "metric": arguments.metric, "cpus": str(CORE)}
            result = abtest.bisect(f"HEAD~{_HUNKS}..", repo=repo, squash=True, seed=seed, **options)
            ours = [int(hunk.id[5:]) for finding in result.scenarios[0].findings for hunk in finding.hunks]
            middle = time.monotonic()
            git(repo, "bisect", "start", "HEAD", f"HEAD~{_HUNKS}")
            path = f"PYTHONPATH={Path(__file__).parent.parent}"
            printed = git(repo, "bisect", "run", "env", path, sys.executable, "-c", _JUDGE, arguments.runs)
            theirs = [int(re.findall(r"Hunk (\d+)", printed)[-1])]
            print(f"  hunk {guilty}: abtest named {ours}, and git bisect {theirs}", flush=True)
            for name, named, took in (
                ("abtest", ours, middle - start),
                ("git bisect", theirs, time.monotonic() - middle),
            ):
                outcome = named == [guilty], bool(set(named) - {guilty}), took
                totals[name] = [total + part for total, part in zip(totals[name], outcome, strict=True)]
    for name, (right, wrong, seconds) in totals.items():
        print(f"{name:11}{right} of {arguments.repeats} right, {wrong} blamed an innocent, {seconds:.0f} s in all")


if __name__ == "__main__":
    main()
