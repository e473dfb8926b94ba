"""Compare a harmless change 40 times, quiet and beside a neighbour, and count the alarms."""

import argparse
from collections import Counter
from statistics import median

import abtest
from benchmarks import programs
from benchmarks.common import CORE, commit, neighbour, scratch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=40)
    parser.add_argument("--budget", default="6s")
    arguments = parser.parse_args()
    with scratch() as repo:
        commit(repo, "Base", programs.interpreter(30))
        commit(repo, "Add a spare function", programs.interpreter(30, programs.HARMLESS))
        for loaded in (False, True):
            options = {"build": programs.BUILD, "run": "./app", "cpus": str(CORE), "budget": arguments.budget}
            with neighbour(loaded):
                results = [abtest.compare("HEAD~..", repo=repo, seed=n, **options) for n in range(arguments.repeats)]
            effects = [result.scenarios[0].overall for result in results]
            print(
                f"{'loaded' if loaded else 'quiet':7}{sum(e.verdict in ('slower', 'faster') for e in effects)} alarms;",
                dict(Counter(effect.verdict for effect in effects)),
                f"median {median(e.trials for e in effects):g} trials,",
                f"+-{median(e.high - e.low for e in effects) / 2:.1f}%;",
                f"{sum(any(w.code == 'busy_core' for w in r.warnings) for r in results)} warned of a busy core",
                flush=True,
            )


if __name__ == "__main__":
    main()
