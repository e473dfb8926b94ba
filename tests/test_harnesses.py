"""Benchmarks that users already have, read from the real tools' output."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from abtest.errors import AbtestError
from abtest.trials import harnesses
from tests.project import SPACER, codes, config, ids
from tests.test_postgres import SERVERS

GOOGLE = """#include <benchmark/benchmark.h>
static void Fixed(benchmark::State &state) {
    for (auto _ : state) state.SetIterationTime(0.002);
    state.SetItemsProcessed(state.iterations());
}
static void Failing(benchmark::State &state) { state.SkipWithError("no"); }
BENCHMARK(Fixed)->UseManualTime()->Iterations(4)->Repetitions(3)->Unit(benchmark::kMillisecond);
BENCHMARK(Failing);
BENCHMARK_MAIN();
"""
GO = """package p
import "testing"
func BenchmarkWork(b *testing.B) { b.ReportAllocs(); b.SetBytes(8); b.ReportMetric(7, "widgets/op") }
"""


def read(harness, output):
    return {(m.name, m.better): value for m, value in harnesses.read(harness, output).items()}


@pytest.mark.skipif(not Path("/usr/include/benchmark/benchmark.h").exists(), reason="no Google Benchmark")
def test_google_benchmark(project):
    project.write({"b.cc": GOOGLE})
    output = subprocess.check_output("g++ b.cc -lbenchmark -o b && ./b --benchmark_format=json", shell=True, text=True)
    name = "Fixed/iterations:4/repeats:3/manual_time"
    assert '"aggregate"' in output
    assert read("google-benchmark", f"noise\n{output}noise") == pytest.approx(
        {(name, "lower"): 2e6, (f"{name} items/s", "higher"): 500}
    )


@pytest.mark.skipif(not shutil.which("go"), reason="no go")
def test_go(project):
    project.write({"go.mod": "module p\n", "p_test.go": GO})
    found = read("go", subprocess.check_output("go test -bench . -cpu 1 -count 2 -benchtime 5x", shell=True, text=True))
    assert (found["BenchmarkWork widgets/op", "lower"], found["BenchmarkWork allocs/op", "lower"]) == (7, 0)
    assert found["BenchmarkWork MB/s", "higher"] > 0 and found["BenchmarkWork ns/op", "lower"] > 0


def test_pytest_benchmark_through_a_file(project):
    test = "import time\ndef test_nap(benchmark):\n    benchmark.pedantic(time.sleep, (0.002,), rounds=3)\n"
    run = f"run: {sys.executable} -m pytest -q -p benchmark --benchmark-json=$ABTEST_STATE/out.json"
    metric = "metric: {format: pytest-benchmark, file: $ABTEST_STATE/out.json}"
    settings = config(
        run.replace("-p benchmark", "-p pytest_benchmark.plugin"),
        metric,
        top="env: {PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1, PYTEST_XDIST_WORKER: ''}",
    )
    project.commit({"test_it.py": test, **settings})
    (scenario,) = project.compare(project.series({"test_it.py": ("0.002", "0.1")}), budget="1ms").scenarios
    assert scenario.metric.name == "test_it.py::test_nap" and scenario.overall.percent > 100


@pytest.mark.skipif(not SERVERS, reason="PostgreSQL is not installed")
def test_pgbench(project):
    settings = f"extends: postgres\nbuild: 'true'\nartifacts: [a]\nenv: {{PG_BIN: {SERVERS[-1].parent}}}\n"
    project.commit({"a": "1\n", "abtest.yaml": settings})
    options = {"scenario": "select_only", "set": {"clients": "2"}, "runner": "local", "budget": "0.1s"}
    tps, latency = project.compare(project.series({"a": "2\n"}), metric="pgbench", **options).scenarios
    assert [(s.metric.name, s.metric.better) for s in (tps, latency)] == [("tps", "higher"), ("latency", "lower")]
    assert tps.overall.before * latency.overall.before == pytest.approx(2000, rel=0.2)


def lines(a, b, allocations=0):
    return {"out": f"BenchmarkA 9 {a} ns/op {allocations} allocs/op{SPACER}BenchmarkB 9 {b} MB/s\n"}


@pytest.mark.parametrize(("named", "culprit"), [(None, "0001#2"), ("BenchmarkA ns/op", "0001#1")])
def test_bisect_follows_the_named_metric_or_the_worst(project, named, culprit):
    project.commit({**lines(100, 100), **config("run: cat out", "metric: go")})
    result = project.bisect(project.series(lines(110, 50)), metric=named)
    assert [ids(finding.hunks) for scenario in result.scenarios for finding in scenario.findings] == [[culprit]]
    assert ("metrics_left_out" in codes(result)) == (named is None)


def test_an_unknown_benchmark_gets_the_known_ones(project):
    project.commit({**lines(100, 100), **config("run: cat out", "metric: go")})
    with pytest.raises(AbtestError, match="Did you mean 'BenchmarkA ns/op'"):
        project.compare(project.series(lines(110, 50)), metric="BenchmarkA")
