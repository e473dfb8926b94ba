"""How many builds it takes to find one culprit among many hunks of a real C program."""

import argparse
import random
from statistics import median

from benchmarks import programs
from benchmarks.common import CORE, commit, reported, scratch

_PER_FILE, _HOT, _PERCENT = 16, 32, 8
_STEPS = 150_000  # of each hot function; all together take about 10 ms
_SPACE = "\n" * 8


def _sources(hunks: int, hot: list[int], salt: int, slow: int | None, place: str) -> dict[str, str]:
    """Another `salt` changes every function at no cost. `place` is where the slow one's count of steps is written."""
    files = {"main.c": "#include <stdio.h>\n", "steps.h": ""}
    for number in range(hunks):
        name, steps = f"part{number // _PER_FILE:02}.c", str(_STEPS)
        files.setdefault(name, '#include "steps.h"\n')
        own_salt = salt
        if number == hot[0]:
            steps = str(_STEPS + _STEPS * len(hot) * _PERCENT // 100 * (number == slow))
            if place == "header":
                files["steps.h"], steps, own_salt = f"#define STEPS {steps}\n", "STEPS", 0
            elif place == "constant":
                files["steps.c"], steps, own_salt = f"long steps = {steps};\n", "steps", 0
                files["steps.h"] = "extern long steps;\n"
        term = 100_000 + own_salt + number
        loop = f"for (long i = 0; i < {steps}; i++) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + {term};"
        files[name] += f"{_SPACE}unsigned long stage{number}(unsigned long x)\n{{\n\t{loop}\n\treturn x;\n}}\n"
    files["main.c"] += "".join(f"unsigned long stage{number}(unsigned long);\n" for number in hot)
    calls = "".join(f"\tx = stage{number}(x);\n" for number in hot)
    files["main.c"] += (
        f'int main(int count, char **words)\n{{\n\tunsigned long x = count;\n{calls}\tprintf("%lu", x);\n}}\n'
    )
    return files


def _attempt(hunks: int, place: str, seed: int) -> tuple[bool, int]:
    hot = random.Random(seed).sample(range(hunks), _HOT)
    with scratch() as repo:
        commit(repo, "Base", _sources(hunks, hot, 0, None, place))
        commit(repo, "Change", _sources(hunks, hot, 5000, hot[0], place))
        build = "for file in *.c; do cc -O2 -c $file; done; " + programs.BUILD.replace("*.c", "*.o")
        options = ["--build", build, "--run", "./app", "--metric", "cpu", "--cpus", str(CORE), "--seed", str(seed)]
        report = reported(repo, "bisect", "HEAD~..", *options)
    blamed = [hunk for finding in report["scenarios"][0]["findings"] for hunk in finding["hunks"]]
    named = [hunk["function"] if place == "function" else hunk["file"].partition(".")[0] for hunk in blamed]
    return named == [f"stage{hot[0]}" if place == "function" else "steps"], report["cost"]["builds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hunks", type=int, default=64, help=f"of which {_HOT} are in functions that run")
    parser.add_argument("--place", choices=("function", "header", "constant"), default="function")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    tries = [_attempt(arguments.hunks, arguments.place, seed) for seed in range(arguments.repeats)]
    builds = [count for _, count in tries]
    right = sum(is_right for is_right, _ in tries)
    print(f"{right} of {len(tries)} right; builds {builds}, median {median(builds):g}")


if __name__ == "__main__":
    main()
