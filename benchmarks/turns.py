"""What short turns gain, and how much lower they read an effect: two installed servers insert 100 and 110 rows."""

import argparse
import math
from pathlib import Path
from statistics import fmean, stdev

import abtest
from abtest.experiments import lookup
from abtest.stats.comparison import Comparison
from benchmarks.common import CORE, commit, scratch

_CONFIG = """extends: postgres
build: 'true'
artifacts: [rows.sql]
env: {PG_BIN: %s}
scenarios:
  rows:
    extends: wal_insert
    setup: cp rows.sql "$ABTEST_STATE/script.sql" && sh "$ABTEST_FILES/postgres/pg.sh" start-pgbench
"""
_TURNS = ((1, 0), (6, 1), (6, 3), (100, 3))  # transactions that are timed, and untimed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", default="40s", help="for each length of turn")
    arguments = parser.parse_args()
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with scratch() as repo:
        for rows in (100, 110):
            script = f"INSERT INTO numbers SELECT generate_series(1, {rows});\n"
            commit(repo, f"Insert {rows} rows", {"rows.sql": script, "abtest.yaml": _CONFIG % programs})
        options = {"repo": repo, "runner": "local", "cpus": str(CORE), "budget": arguments.budget, "precision": 0.01}
        for timed, untimed in _TURNS:
            result = abtest.compare("HEAD~..", set={"timed": str(timed), "untimed": str(untimed)}, **options)
            trials, pair = lookup.trials(result.id), Comparison(result.scenarios[0].metric)
            for trial in trials:
                pair.add(trial, (0, 1))
            seconds = fmean(trial.seconds - trial.overhead for trial in trials)
            print(
                f"{timed:3} timed after {untimed}: {result.scenarios[0].overall.percent:+.2f}%,",
                f"standard error {100 * stdev(pair.typical) / math.sqrt(len(pair)):.2f};",
                f"{1e6 / result.scenarios[0].overall.before:.1f} us a transaction;",
                f"one second of rounds errs by {100 * math.sqrt(fmean(pair.errors) * seconds):.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
