"""Explain each program of the gallery, and count the right and the wrong causes."""

import argparse
import time
from collections import Counter
from dataclasses import replace

import abtest
from benchmarks.common import CORE, scratch
from benchmarks.gallery import in_c, in_other_languages

_CASES = {**in_c.CASES, **in_other_languages.CASES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="parts of the programs' names; default: all")
    parser.add_argument("--image", help="to run in Docker")
    parser.add_argument("--reversed", action="store_true", help="as speedups, which have the same causes")
    arguments = parser.parse_args()
    outcomes: Counter[str] = Counter()
    for name in _CASES:
        if arguments.names and not any(part in name for part in arguments.names):
            continue
        case, start = _CASES[name], time.monotonic()
        if arguments.reversed:
            case = replace(case, source=case.source.replace(case.old, case.new), old=case.new, new=case.old)
        with scratch() as repo:
            options = {
                "cpus": str(CORE),
                "image": arguments.image,
                "threshold": 3,
                "budget": "40s",
                **case.commit(repo),
            }
            (scenario,) = abtest.compare("HEAD~..", repo=repo, explain=True, **options).scenarios
        found = scenario.explanation
        is_right = case.is_explained_by(found)
        is_wrong = found.cause not in (case.cause, "unexplained")
        outcome = "right" if is_right else "WRONG" if is_wrong else "missed"
        outcomes[outcome] += 1
        print(
            f"{outcome:7}{name}: {scenario.overall.percent:+.0f}%, {found.cause} in {found.functions[0].name},", end=" "
        )
        print(f"{time.monotonic() - start:.0f} s\n       {found.text}", *found.missing, flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main()
