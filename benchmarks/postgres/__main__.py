"""In Docker: the main job, alone or against a cold build; the seconds to +-1%; or a case of docs/postgres.md."""

import argparse
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks import earlier
from benchmarks.common import git, scratch, show
from benchmarks.postgres import breakdown, series, source

_FILES = {
    "bench.yaml": "extends: postgres\nenv: {CONTRIB: alloc_bench}\n",
    "load.setup.sql": "CREATE EXTENSION alloc_bench;\n",
    "load.psql": "SELECT alloc_bench(40) AS mean_ms;\n",
}
_C = ["allocator/", "--on", "extension/", "--config", "bench.yaml", "--scenario", "load.psql"]
_MAIN = ["bisect", "series/", "--scenario", "wal_insert"]
_CASES = {
    "main": [_MAIN],
    # The first only builds the base. The figure is true once for each cache, which then holds the other builds too.
    "speed": [["compare", "nothing/", "--scenario", "wal_insert"], _MAIN],
    "sooner": [],  # the first release against today's code
    "a": [[*_MAIN, "--find", "both", "--alone", "--profile", "--threshold", "3"]],
    "b": [["compare", "out-of-line/", "--vs", "less-work/", "--scenario", "planner_join", "--threshold", "3"]],
    "c": [["verify", *_C, "--claim", "15% faster", "--threshold", "3"], ["profile", *_C, "--threshold", "3", "--gate"]],
}


def _cold_build(repo: Path) -> float:
    """The seconds that the suite's configure and make take on the host, with no abtest and no ccache."""
    options = "--enable-depend --without-icu --without-readline --without-zlib"
    with scratch() as copy:
        git(repo, "clone", "--quiet", ".", copy)
        start = time.monotonic()
        line = f"./configure -q --prefix=$PWD/installed {options} && make -s -j$(nproc) install"
        subprocess.run(line, shell=True, cwd=copy, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to abtest.")
    parser.add_argument("case", choices=_CASES)
    parser.add_argument("--version", type=int, choices=source.SUITES, default=source.NEWEST, help="of Debian's source")
    parser.add_argument("--source", type=Path, help="a folder with PostgreSQL's source, instead of Debian's")
    parser.add_argument("--repeats", type=int, default=3, help="of `sooner`")
    parser.add_argument("--only", choices=(earlier.RELEASE, "today"), help="for `sooner`")
    arguments, others = parser.parse_known_args()
    if arguments.case == "speed" and not (shutil.which("bison") and shutil.which("flex")):
        parser.error("the cold build needs bison and flex on this host")
    repo = source.checkout(arguments.version, arguments.source)
    for name, patches in series.for_version(source.version_of(repo)).items():
        series.write(repo, name, patches)
    for name, text in _FILES.items():
        (repo / name).write_text(text)
    if arguments.case == "sooner":
        options = ["harmless/", "--scenario", "wal_insert", *others]
        earlier.seconds_to_one_percent(repo, options, arguments.repeats, arguments.only)
    seconds = [show(repo, *command, *others) for command in _CASES[arguments.case]]
    if arguments.case == "speed":
        breakdown.show(repo)
        cold = _cold_build(repo)
        print(f"The bisect took {seconds[-1]:.0f} s and a cold build {cold:.0f} s: {seconds[-1] / cold:.1f} times")


if __name__ == "__main__":
    main()
