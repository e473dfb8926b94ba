"""Seconds until a harmless patch to an ordinary program is known to within 1%: the first release, and today's code."""

import argparse

from benchmarks import earlier, programs
from benchmarks.common import CORE, commit, scratch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=programs.ORDINARY)
    parser.add_argument("--metric", default="wall")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--budget", default="5m")
    parser.add_argument("--only", choices=(earlier.RELEASE, "today"))
    arguments = parser.parse_args()
    program = programs.ORDINARY[arguments.program]
    with scratch() as repo:
        commit(repo, "Base", program(100))
        commit(repo, "Add a spare function", program(100, programs.HARMLESS))
        options = ["HEAD~..", "--build", programs.BUILD, "--run", "./app", "--cpus", str(CORE)]
        options += ["--metric", arguments.metric, "--budget", arguments.budget]
        earlier.seconds_to_one_percent(repo, options, arguments.repeats, arguments.only)


if __name__ == "__main__":
    main()
