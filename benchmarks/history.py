"""One slow commit among 20,000, a tenth of which do not build. It prints the builds, and the wait for a first line."""

import argparse
import json
import random
import subprocess
import time
from collections.abc import Callable, Collection
from pathlib import Path

from benchmarks.common import ABTEST, git, scratch

_SORTING = """#include <stdlib.h>
static int order(const void *a, const void *b) { return (*(int *)a > *(int *)b) - (*(int *)a < *(int *)b); }
static int numbers[200000];
const int revision = %(number)d;%(gap)s
int main(void)
{
    int count = %(count)d;
    for (int i = 0; i < count; i++)
        numbers[i] = rand();
    qsort(numbers, count, sizeof *numbers, order);
    return 0;
}%(gap)s
%(broken)s
"""


def write_range(repo: Path, count: int, name: str, text: Callable[[int], str]) -> list[str]:
    """The commits of a new repository, from the base. `text` gives the one file of each, by its number."""
    repo.mkdir(parents=True, exist_ok=True)
    git(repo, "init", "--quiet", "--initial-branch=main")
    stream = []
    for number in range(count + 1):
        title, content = f"Change {number}", text(number)
        stream.append(f"commit refs/heads/main\ncommitter abtest <abtest@example.invalid> {10**9 + number} +0000\n")
        stream.append(f"data {len(title)}\n{title}\nM 644 inline {name}\ndata {len(content)}\n{content}\n")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo, input="".join(stream), text=True, check=True)
    git(repo, "reset", "--quiet", "--hard")
    return git(repo, "rev-list", "--reverse", "main").split()


def broken_commits(count: int, seed: int, in_one_stretch: bool) -> tuple[int, Collection[int]]:
    """The slow one, which may be among them unless they are one stretch, and those that do not build."""
    rng = random.Random(seed)
    if not in_one_stretch:
        return rng.randrange(1, count), set(rng.sample(range(1, count), count // 10))
    start = rng.randrange(1, count - count // 10)
    stretch = range(start, start + count // 10)
    return rng.choice([number for number in range(1, count) if number not in stretch]), stretch


def _attempt(count: int, seed: int) -> None:
    slow, broken = broken_commits(count, seed, in_one_stretch=seed % 2 == 1)

    def program(number: int) -> str:
        about = {"number": number, "gap": "\n" * 8, "broken": "#error" * (number in broken)}
        return _SORTING % {**about, "count": 115_000 if number >= slow else 100_000}

    with scratch() as repo:
        commits = write_range(repo, count, "main.c", program)
        options = ["--build", "cc -O2 main.c -o app", "--run", "./app", "--metric", "cpu", "--threshold", "3"]
        command = [*ABTEST, "bisect", f"{commits[0]}..main", *options, "--until", "found", "--format", "json"]
        start = time.monotonic()
        with subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            process.stderr.buffer.peek(1)
            first_line = time.monotonic() - start
            result = json.loads(process.communicate()[0])
    named = [(f["commit"], "115000" in f["hunks"][0]["diff"]) for f in result["scenarios"][0]["findings"]]
    print(
        f"seed {seed}: {'right' if named == [(commits[slow], True)] else f'MISSED: {named}'},",
        f"{result['cost']['builds']} builds, first line after {first_line:.1f} s, {time.monotonic() - start:.0f} s",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=4)
    arguments = parser.parse_args()
    for repeat in range(arguments.repeats):
        _attempt(arguments.commits, repeat)
