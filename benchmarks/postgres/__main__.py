"""In Docker: the figures of docs/performance.md, and the cases of docs/postgres.md."""

import argparse
import os
from contextlib import closing
from itertools import chain
from pathlib import Path

from benchmarks import sooner
from benchmarks.cluster.hosts import Hosts
from benchmarks.common import WORK, earlier_release, reported, show
from benchmarks.postgres import breakdown, cold, series, source

_FILES = {
    "bench.yaml": "extends: postgres\nenv: {CONTRIB: alloc_bench}\n",
    "load.setup.sql": "CREATE EXTENSION alloc_bench;\n",
    "load.psql": "SELECT alloc_bench(40) AS mean_ms;\n",
}
_C = ["allocator/", "--on", "extension/", "--config", "bench.yaml", "--scenario", "load.psql"]
_MAIN = ["bisect", "series/", "--scenario", "wal_insert"]
_FIVE = ("wal_insert", "planner_join", "alloc_churn", "select_only", "tpcb_like")
_CASES = {
    "cold": [],
    # The times of these four are true once for each cache, which then holds their builds.
    "base": [["compare", "harmless/", "--scenario", "wal_insert", "--budget", "1s"]],  # builds it, and its twin
    "main": [_MAIN],
    "twenty": [["bisect", "twenty/", "--scenario", "planner_join"]],
    "hundred": [["bisect", "hundred/", "--scenario", "wal_insert"]],
    "five": [["compare", "harmless/", *(f"--scenario={name}" for name in _FIVE), "--threshold", "3"]],
    "cluster": [],  # `main`, through a scheduler and two workers on this host
    "why": [[*_MAIN, "--explain"]],
    "lock": [["bisect", "lock/", "--scenario", "relation_extension", "--sweep", "clients=1,8", "--gate", "--explain"]],
    "sooner": [],  # the seconds until a harmless patch is known to within 1%
    "two-percent": [],
    "a": [[*_MAIN, "--find", "both", "--alone", "--profile", "--threshold", "3"]],
    "b": [["compare", "out-of-line/", "--vs", "less-work/", "--scenario", "planner_join", "--threshold", "3"]],
    "c": [["verify", *_C, "--claim", "15% faster", "--threshold", "3"], ["profile", *_C, "--threshold", "3", "--gate"]],
}
_SERIES_OF_OTHER_CASES = {"cluster": "series/", "sooner": "harmless/", "two-percent": "two-percent/"}


def _two_percent(repo: Path, repeats: int, others: list[str]) -> None:
    options = ["two-percent/", "--scenario", "planner_join", "--budget", "2m", *others]
    for seed in range(repeats):
        report = reported(repo, "compare", *options, "--seed", str(seed))
        print(
            "{verdict} {percent:+.2f}% [{low:+.2f}, {high:+.2f}]".format(**report["scenarios"][0]["overall"]),
            f"after {report['cost']['seconds']:.0f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to abtest.")
    parser.add_argument("case", choices=_CASES)
    parser.add_argument("--version", type=int, choices=source.SUITES, default=source.NEWEST, help="of Debian's source")
    parser.add_argument("--source", type=Path, help="a folder with PostgreSQL's source, instead of Debian's")
    parser.add_argument("--repeats", type=int, default=3, help="of `sooner` and `two-percent`")
    parser.add_argument("--release", metavar="COMMIT", help="run this earlier abtest in the place of today's")
    arguments, others = parser.parse_known_args()
    if arguments.release:
        os.environ.setdefault("ABTEST_HOME", str(WORK / "home"))
        os.environ.update(earlier_release(arguments.release))
    repo = source.checkout(arguments.version, arguments.source)
    words = {_SERIES_OF_OTHER_CASES.get(arguments.case), *chain.from_iterable(_CASES[arguments.case])}
    for name, patches in series.for_version(source.version_of(repo)).items():
        if f"{name}/" in words:  # not every series fits every version
            series.write(repo, name, patches)
    for name, text in _FILES.items():
        (repo / name).write_text(text)
    if arguments.case == "sooner":
        options = ["harmless/", "--scenario", "wal_insert", *others]
        sooner.seconds_to_one_percent(repo, options, arguments.repeats)
    if arguments.case == "two-percent":
        _two_percent(repo, arguments.repeats, others)
    if arguments.case == "cluster":
        with closing(Hosts(WORK / "hosts")) as hosts:
            hosts.add("--runner", "docker", count=2)
            show(repo, *_MAIN, "--cluster", hosts.address, *others)
    if arguments.case == "cold":
        print(f"A plain cold build: {cold.seconds(repo, in_docker='local' not in others):.0f} s", flush=True)
    for command in _CASES[arguments.case]:
        show(repo, *command, *others)
    if arguments.case in ("base", "main", "twenty", "hundred", "five") and not arguments.release:
        breakdown.show(repo)


if __name__ == "__main__":
    main()
