"""One worker against eight, with scenarios and builds that wait; and one lane against two, with real work."""

import argparse
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import abtest
from benchmarks.cluster.hosts import Hosts
from benchmarks.common import commit, scratch

# Its printed cost is off by up to 2% in each trial, whatever the number of runs.
_WAITING = "sleep 0.1; echo cost $(( (%d + $(cksum <<E | cut -c1-3\n$ABTEST_SEED %d\nE\n) %% 41) * 10 )).0\n"
_SORTING = """#include <stdlib.h>
static int order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
int numbers[%d];
int main(void)
{
    for (unsigned i = 0; i < sizeof numbers / sizeof *numbers; i++)
        numbers[i] = rand() %% 1000000;
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, order);
}
"""
_COST = r"cost ([\d.]+)"


@contextmanager
def _cluster(workers: int) -> Iterator[tuple[Path, str]]:
    with scratch() as repo, closing(Hosts(repo.parent / "hosts")) as hosts:
        hosts.add(count=workers)
        yield repo, hosts.address


def precision(workers: int) -> float:
    with _cluster(workers) as (repo, address):
        for number, cost in enumerate((1000, 1050)):
            commit(repo, "Change", {"cost.sh": _WAITING % (cost, number)})
        start = time.monotonic()
        options = {"run": "sh cost.sh", "metric": _COST, "precision": 0.25, "seed": 1, "budget": "1h"}
        effect = abtest.compare("HEAD", repo=repo, cluster=address, **options).scenarios[0].overall
        print(f"  {workers}: {effect.trials} trials, [{effect.low:+.2f}, {effect.high:+.2f}]")
        return time.monotonic() - start


def bisect(workers: int) -> float:
    with _cluster(workers) as (repo, address):
        for changed in (False, True):
            terms = [f"t=$((t + {100 * (changed and n == 617)})) # {n} {changed}" for n in range(1000)]
            commit(repo, "Change", {"cost.sh": ("\n" * 8).join(["t=1000", *terms, "sleep 0.1; echo cost $t\n"])})
        start = time.monotonic()
        result = abtest.bisect(
            "HEAD", repo=repo, cluster=address, build="sleep 3", run="sh cost.sh", metric=_COST, seed=1
        )
        blamed = [hunk.id for finding in result.scenarios[0].findings for hunk in finding.hunks]
        print(f"  {workers}: {blamed}, {result.cost.builds} builds, {result.cost.trials} trials")
        assert blamed == ["0001#618"]
        return time.monotonic() - start


def lanes(count: int) -> float:
    """Seconds for 1,000 rounds that count, since the noise of the moment decides how many a precision takes."""
    with scratch() as repo:
        for size in (100_000, 105_000):
            commit(repo, "Change", {"main.c": _SORTING % size})
        options = {"build": "cc -O2 main.c -o app", "run": "./app", "precision": 0.01, "budget": "40s"}
        start = time.monotonic()
        result = abtest.compare("HEAD", repo=repo, lanes=count, **options)
        seconds, effect = time.monotonic() - start, result.scenarios[0].overall
        print(f"  {count}: {effect.runs} runs an arm in {seconds:.0f} s, [{effect.low:+.2f}, {effect.high:+.2f}]")
        return 1000 * seconds / effect.runs


_ROWS = {"precision": (precision, 8), "bisect": (bisect, 8), "lanes": (lanes, 2)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", choices=_ROWS)
    for name in parser.parse_args().rows:
        row, many = _ROWS[name]
        parallel, one = row(many), row(1)
        print(
            f"{name}: {one:.0f} s with 1, {parallel:.0f} s with {many}: {one / parallel:.1f} times sooner", flush=True
        )
