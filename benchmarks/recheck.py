"""The seconds of `abtest recheck` after a slowdown of 25% in an ordinary program, for three edits."""

import argparse
import time

from benchmarks import programs
from benchmarks.common import commit, reported, scratch

_EDITS = {"no fix": 124, "half a fix": 112, "a whole fix": 100}  # the program's rounds, of which the base has 100

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=programs.ORDINARY)
    program = programs.ORDINARY[parser.parse_args().program]
    with scratch() as repo:
        commit(repo, "Start", program(100))
        commit(repo, "Do more", program(125))
        reported(repo, "bisect", "HEAD~..", "--build", programs.BUILD, "--run", "./app")
        for edit, rounds in _EDITS.items():
            for name, text in program(rounds, programs.HARMLESS).items():
                (repo / name).write_text(text)
            start = time.monotonic()
            report = reported(repo, "recheck")
            seconds, building = time.monotonic() - start, report["cost"]["build_seconds"]
            print(
                f"{edit}: exit {report['status']}, {report['scenarios'][0]['recovered']:.0%} won back,",
                f"in {seconds:.1f} s, of which {building:.1f} s of building",
                flush=True,
            )
