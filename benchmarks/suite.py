"""One benchmark of 200 in Go does 5% more. What it takes to show it, against measuring all as precisely."""

import argparse
from statistics import median

import abtest
from abtest.report import formats
from benchmarks.common import commit, scratch

_SUITE = """package m

import ("crypto/sha256"; "fmt"; "math/rand"; "sort"; "strconv"; "strings"; "testing")

var sink int
var numbers, text = rand.New(rand.NewSource(1)).Perm(400), strings.Repeat("some words, ", 400)
var kinds = []func(n int){
    func(n int) { some := append([]int{}, numbers[:n]...); sort.Ints(some); sink += some[0] },
    func(n int) { seen := map[int]int{}; for _, each := range numbers[:n] { seen[each]++ }; sink += len(seen) },
    func(n int) { sink += int(sha256.Sum256([]byte(text[:n*4]))[0]) },
    func(n int) { for _, each := range numbers[:n] { sink += len(strconv.Itoa(each * 1000)) } },
    func(n int) { sink += len(strings.Fields(text[:n*4])) },
}
var calls = map[int]int{%d: %d}

func BenchmarkWork(b *testing.B) {
    for number := 0; number < 200; number++ {
        work, size, count := kinds[number%%5], 20+number, 20+calls[number]
        b.Run(fmt.Sprint(number), func(b *testing.B) { for i := 0; i < b.N*count; i++ { work(size) } })
    }
}
"""
_CONFIG = """build: GOCACHE=$ABTEST_CACHE go test -c -o bench.test .
artifacts: [bench.test]
scenarios: {main: {run: ./bench.test -test.benchtime=%s, metric: go}}
"""


def _attempt(slow: int, benchtime: str, with_all: bool) -> None:
    with scratch() as repo:
        files = {"go.mod": "module m\n", "m_test.go": _SUITE % (slow, 0), "abtest.yaml": _CONFIG % benchtime}
        commit(repo, "Start", files)
        commit(repo, "One more call", {"m_test.go": _SUITE % (slow, 1)})
        result = abtest.compare("HEAD", repo=repo, budget="1h")
        print(*formats.render(result, "text").partition("\n\n")[0].splitlines(), sep="\n", flush=True)
        effect = next(s.overall for s in result.scenarios if s.metric.benchmark == f"BenchmarkWork/{slow}")
        runs, precision = sum(s.overall.runs for s in result.scenarios), (effect.high - effect.low) / 2
        print(
            f"{result.cost.seconds:.0f} s; {runs / (200 * effect.runs):.2f} of its {effect.runs} runs for all 200",
            flush=True,
        )
        if with_all:  # with a threshold at which precision alone decides when to stop
            every = abtest.compare("HEAD", repo=repo, budget="1h", precision=precision, threshold=50)
            usual = median(s.overall.runs for s in every.scenarios)
            print(
                f"all to within {precision:.1f}: {every.cost.seconds:.0f} s, {usual:.0f} runs in the median;", end=" "
            )
            print(f"ratio {result.cost.seconds / every.cost.seconds:.2f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slow", type=int, nargs="+", default=[137], help="the number of the slow benchmark")
    parser.add_argument("--benchtime", default="5ms")
    parser.add_argument("--with-all", action="store_true", help="also measure all of them, which takes long")
    arguments = parser.parse_args()
    for number in arguments.slow:
        _attempt(number, arguments.benchtime, arguments.with_all)
