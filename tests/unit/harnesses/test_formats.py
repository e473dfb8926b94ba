"""Each reader, on its real tool's output."""

import shutil
import subprocess
from pathlib import Path

import pytest

from abtest.harnesses import formats, units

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
import ("fmt"; "testing")
func BenchmarkTalks(b *testing.B) { fmt.Println("3 4 items"); b.ReportMetric(5, "fps") }
func BenchmarkMutters(b *testing.B) { fmt.Print("at 12"); b.ReportMetric(6, "qps") }
func BenchmarkWork(b *testing.B) { b.ReportAllocs(); b.SetBytes(8); b.ReportMetric(7, "widgets/op") }
"""


def read(harness, output):
    readings = [reading for reading in formats.offered(harness, output, "").values() if reading.error is None]
    return {(r.name, r.better or units.parse(r.unit).better or "lower"): r.value for r in readings}


@pytest.mark.skipif(not Path("/usr/include/benchmark/benchmark.h").exists(), reason="no Google Benchmark")
def test_google_benchmark(project):
    project.write({"b.cc": GOOGLE})
    output = subprocess.check_output("g++ b.cc -lbenchmark -o b && ./b --benchmark_format=json", shell=True, text=True)
    name = "Fixed/iterations:4/repeats:3/manual_time"
    assert '"aggregate"' in output
    assert read("google-benchmark", f"noise\n{output}noise") == pytest.approx(
        {(name, "lower"): 2e6, (f"{name} items/s", "higher"): 500}
    )
    only_medians = subprocess.check_output(
        ["./b", "--benchmark_format=json", "--benchmark_report_aggregates_only"], text=True
    )
    assert read("google-benchmark", only_medians) == pytest.approx(read("google-benchmark", output))
    assert formats.offered("google-benchmark", output, "")["b.Failing"].error == "no"


def test_pgbench_latency_has_the_digits_of_tps():
    output = "number of clients: 2\nlatency average = 0.015 ms\ntps = 130000.123456 (without initial connection time)\n"
    assert read("pgbench", output)["latency", "lower"] == pytest.approx(0.0153846)
    assert read("pgbench", output.replace("130000", "100") + "rate limit schedule lag")["latency", "lower"] == 0.015


@pytest.mark.skipif(not shutil.which("go"), reason="no go")
def test_go_output(project):
    project.write({"go.mod": "module p\n", "p_test.go": GO})
    found = read("go", subprocess.check_output("go test -bench . -cpu 1 -count 2 -benchtime 5x", shell=True, text=True))
    assert (found["BenchmarkWork widgets/op", "lower"], found["BenchmarkWork allocs/op", "lower"]) == (7, 0)
    assert found["BenchmarkWork MB/s", "higher"] > 0 and found["BenchmarkWork ns/op", "lower"] > 0
    assert (found["BenchmarkTalks fps", "higher"], found["BenchmarkMutters qps", "higher"]) == (5, 6)
    assert ("BenchmarkTalks items", "lower") not in found
