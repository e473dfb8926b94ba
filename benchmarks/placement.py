"""Provoke a real accident of placement, and see it told from a real cost of 3% in the same program."""

import abtest
from benchmarks import programs
from benchmarks.common import commit, git, scratch, show

_PROGRAM = """#include <stdio.h>

%(spare)s

/* A loop this short runs slower when it lies across two of the processor's fetch blocks. */
__attribute__((noinline)) unsigned long tally(const unsigned char *bytes, long count)
{
	unsigned long sum = 0;

	for (long i = 0; i < count; i++)
		sum += bytes[i] ^ 90;
	return sum;
}

__attribute__((noinline)) unsigned long stir(unsigned long x, long rounds)
{
	for (long i = 0; i < rounds; i++)
		x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + i;
	return x;
}

int main(int count, char **words)
{
	static unsigned char bytes[4096];
	unsigned long x = count;

	for (int round = 0; round < %(rounds)d; round++) {
		bytes[round] = x;
		x = stir(x + tally(bytes, sizeof bytes), 4000);
	}
	printf("%%lu\\n", x);
}
"""
_OPTIONS = {"build": programs.BUILD, "run": "./app", "metric": "cpu"}


def _source(stores: int, rounds: int = 3000) -> dict[str, str]:
    body = "".join(f" p[{n}] = {n + 1};" for n in range(stores))
    return {"main.c": _PROGRAM % {"spare": f"void spare(volatile int *p) {{{body} }}" * bool(stores), "rounds": rounds}}


def main() -> None:
    with scratch() as repo:
        commit(repo, "Base", _source(0))
        shifts = {}
        for stores in (1, 3, 5, 7):  # 16 bytes more each time
            (repo / "main.c").write_text(_source(stores)["main.c"])
            result = abtest.compare(repo=repo, layouts=False, budget="6s", **_OPTIONS)
            shifts[stores] = result.scenarios[0].overall.percent
        print("As built, by the size of a function that is never called:", {n: round(p, 1) for n, p in shifts.items()})
        options = [word for name, value in _OPTIONS.items() for word in (f"--{name}", value)]
        changes = {
            "Add a function that is never called": _source(max(shifts, key=lambda stores: abs(shifts[stores]))),
            "Do 3% more rounds": _source(0, 3090),
        }
        for title, files in changes.items():
            commit(repo, title, files)
            show(repo, "bisect", "HEAD~..", *options, "--find", "both", "--budget", "100s")
            git(repo, "reset", "--quiet", "--hard", "HEAD~")


if __name__ == "__main__":
    main()
