"""Run the main job, or one of the three cases of docs/postgres.md, in Docker."""

import argparse
from pathlib import Path

from benchmarks.common import show
from benchmarks.postgres import series, source

_FILES = {
    "bench.yaml": "extends: postgres\nenv: {CONTRIB: alloc_bench}\n",
    "load.setup.sql": "CREATE EXTENSION alloc_bench;\n",
    "load.psql": "SELECT alloc_bench(40) AS mean_ms;\n",
}
_C = ["allocator/", "--on", "extension/", "--config", "bench.yaml", "--scenario", "load.psql"]
_CASES = {
    "main": [["bisect", "series/", "--scenario", "wal_insert"]],
    "a": [
        ["bisect", "series/", "--scenario", "wal_insert", "--find", "both", "--alone", "--profile", "--threshold", "3"]
    ],
    "b": [["compare", "out-of-line/", "--vs", "less-work/", "--scenario", "planner_join", "--threshold", "3"]],
    "c": [["verify", *_C, "--claim", "15% faster", "--threshold", "3"], ["profile", *_C, "--threshold", "3", "--gate"]],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to abtest.")
    parser.add_argument("case", choices=_CASES)
    parser.add_argument("--source", type=Path, help="a folder with PostgreSQL 15's source; default: Debian's")
    arguments, others = parser.parse_known_args()
    repo = source.checkout(arguments.source)
    for name in series.SERIES:
        series.write(repo, name)
    for name, text in _FILES.items():
        (repo / name).write_text(text)
    for command in _CASES[arguments.case]:
        show(repo, *command, *others)


if __name__ == "__main__":
    main()
