"""Harnesses that stay alive and take short turns. Each change is severalfold, so that no test rests on a small time."""

import os
import shutil
import subprocess
import sys

import pytest

from abtest.execution.running import turn_lengths
from abtest.experiments import lookup
from abtest.preparing import lengths
from tests.project import config

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("harnesses_at_hand")]
with_go = pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")

GOOGLE_BENCHMARK = os.environ.get("GOOGLE_BENCHMARK")
with_google_benchmark = pytest.mark.skipif(
    not GOOGLE_BENCHMARK, reason="GOOGLE_BENCHMARK does not name the prefix of its release 1.8 or later"
)


@pytest.fixture(autouse=True)
def lenient_checks(monkeypatch):
    """Beside other tests, a long run is seldom within a few percent of a short one."""
    monkeypatch.setattr(turn_lengths, "_EFFECT_WITHIN", 2)
    monkeypatch.setattr(turn_lengths, "_LEVEL_WITHIN", 5)
    monkeypatch.setattr(lengths, "_AGREEMENT", 5)


def in_go(project, benchmarks, run="./speed"):
    """Returns a series that changes `cost` from 1 to 10."""
    library = "package m\nvar cost, sink = 1, 1\nfunc work(n int) { for i := 0; i < n; i++ { sink = 3*sink + i } }\n"
    tests = 'package m\nimport ("os"; "sync"; "testing"; "time")\nvar _, _, _ = os.Exit, time.Now, sync.NewCond\n'
    settings = config(f"run: {run}", "metric: go", top="build: GOCACHE=$ABTEST_CACHE go test -c -o speed .")
    project.commit({"go.mod": "module m\n", "m.go": library, "m_test.go": tests + benchmarks, **settings})
    return project.series({"m.go": ("sink = 1, 1", "sink = 10, 1")})


def in_python(project, tests):
    library = "import time\ndef cost():\n    return 1\n"
    settings = config("run: python3 -m pytest -q", "metric: pytest-benchmark")
    project.commit({"m.py": library, "test_m.py": f"import m, time\n{tests}", **settings})
    return project.series({"m.py": ("return 1", "return 10")})


def in_cpp(project, benchmarks, run="./speed"):
    head = """#include <benchmark/benchmark.h>
#include <unistd.h>
using benchmark::State;
volatile int cost = 1, sink;
void work(int n) { for (int i = 0; i < n; i++) sink = 3 * sink + i; }
BENCHMARK_MAIN();
"""
    headers, libraries = f"{GOOGLE_BENCHMARK}/include", f"{GOOGLE_BENCHMARK}/lib"
    build = f"c++ -I{headers} -c speed.cpp && c++ speed.o -L{libraries} -Wl,-rpath,{libraries} -lbenchmark"
    settings = config(f"run: {run}", "metric: google-benchmark", top=f"build: {build} -o speed")
    project.commit({"speed.cpp": head + benchmarks, **settings})
    return project.series({"speed.cpp": ("cost = 1,", "cost = 10,")})


def compared(project, series, **options):
    """The benchmarks that take turns, and the effects by name. `precision` has all benchmarks measured."""
    result = project.compare(series, **{"budget": "1ms", "precision": 100, "layouts": False, **options})
    (scenario,) = lookup.plan_of(lookup.find(result.id, project.top)).scenarios
    turns = {name.partition("-")[0]: turn for name, turn in scenario.asking.turns.items()}
    return turns, {each.metric.name.removesuffix(" ns/op"): each.overall for each in result.scenarios}


@with_go
def test_go_sees_work_and_sleep_and_leaves_untimed_set_up_out(project):
    benchmarks = """
func BenchmarkWork(b *testing.B) {
    b.SetBytes(8)
    b.ReportAllocs()
    for i := 0; i < b.N; i++ { work(1000 * cost); kept = make([]byte, 64 * cost) }
}
var kept []byte
func BenchmarkSleep(b *testing.B) { for i := 0; i < b.N; i++ { time.Sleep(time.Duration(cost) * time.Millisecond) } }
func BenchmarkSetUp(b *testing.B) { work(100000 * cost); b.ResetTimer(); for i := 0; i < b.N; i++ { work(1000) } }
func BenchmarkParallel(b *testing.B) {
    var both sync.WaitGroup
    both.Add(2)
    for k := 0; k < 2; k++ { go func() { for i := 0; i < b.N; i++ { work(1000) }; both.Done() }() }
    both.Wait()
}
"""
    # A thread that loses its core on the way into a sleep reads short. A typical run takes more than two turns to show.
    turns, effects = compared(project, in_go(project, benchmarks), budget="6s")
    assert turns.keys() == {"BenchmarkWork", "BenchmarkSleep", "BenchmarkSetUp", "BenchmarkParallel"}
    assert turns["BenchmarkWork"].on_one_core and not turns["BenchmarkParallel"].on_one_core
    assert effects["BenchmarkWork"].percent > 200 and effects["BenchmarkWork MB/s"].percent > 200
    assert (effects["BenchmarkWork B/op"].before, round(effects["BenchmarkWork B/op"].after)) == (64, 640)
    assert effects["BenchmarkSleep"].percent > 200 and effects["BenchmarkSleep"].before >= 1e6
    assert effects["BenchmarkSetUp"].percent < 200 and effects["BenchmarkSetUp"].before < 20_000


@with_go
def test_a_cost_that_only_a_long_run_has_is_not_measured_in_turns(project, monkeypatch):
    """A turn has about 10 iterations of the first benchmark, and a long run 100."""
    monkeypatch.setattr(turn_lengths, "_TRIES", 1)
    monkeypatch.setattr(lengths, "_needed", lambda *arguments: {})  # which would take seconds
    benchmarks = """
func BenchmarkLate(b *testing.B) {
    time.Sleep(time.Duration(b.N) * time.Millisecond)
    if b.N > 50 { time.Sleep(time.Duration(cost / 10) * 2 * time.Second) }
}
func BenchmarkTimedSetUp(b *testing.B) { time.Sleep(60 * time.Millisecond); work(b.N * cost) }
"""
    turns, _ = compared(project, in_go(project, benchmarks))
    assert "BenchmarkTimedSetUp" not in turns
    # A stall may pass for set-up, and have the turn lengthened until it is itself such a long run.
    assert "BenchmarkLate" not in turns or turns["BenchmarkLate"].iterations > 45


@with_go
def test_benchmarks_that_come_in_a_random_order_meet_their_namesakes(project):
    benchmarks = """
func BenchmarkAll(b *testing.B) {
    for name, size := range map[string]int{"a": 100, "b": 1000, "c": 10000 * cost, "d": 1000000} {
        b.Run(name, func(b *testing.B) { for i := 0; i < b.N; i++ { work(size) } })
    }
}
"""
    turns, effects = compared(project, in_go(project, benchmarks))
    assert len(turns) == 4
    assert [name for name, effect in effects.items() if not -70 < effect.percent < 200] == ["BenchmarkAll/c"]


@with_go
def test_a_length_that_the_user_has_chosen_stays(project):
    benchmarks = "func BenchmarkIt(b *testing.B) { if b.N > 3 { b.Fatal(b.N) }; work(b.N * cost * 100000) }"
    turns, effects = compared(project, in_go(project, benchmarks, "./speed -test.benchtime=3x"))
    assert not turns and effects["BenchmarkIt"].trials == 1


@with_go
def test_a_benchmark_that_fails_in_a_turn_is_measured_without_turns(project):
    benchmarks = """func BenchmarkIt(b *testing.B) {
    if os.Getenv("ABTEST_TURNS") != "" && b.N > 1 { b.Fatal("not in turns") }
    work(b.N * cost * 1000)
}"""
    turns, effects = compared(project, in_go(project, benchmarks))
    assert not turns and effects["BenchmarkIt"].trials == 1


@with_google_benchmark
def test_google_benchmark_sees_work_and_sleep_and_leaves_untimed_set_up_out(project):
    benchmarks = """
template <class T> void Work(State& s) { for (auto _ : s) work(1000 * cost); s.SetItemsProcessed(s.iterations()); }
void Sleep(State& s) { for (auto _ : s) usleep(5000 * cost); }
void SetUp(State& s) { work(100000 * cost); for (auto _ : s) work(1000); }
void Batches(State& s) { while (s.KeepRunningBatch(7)) work(7000); }
void Counted(State& s) { for (auto _ : s) work(1000); }
BENCHMARK(Work<int*(char[2])>)->Arg(7)->Unit(benchmark::kMillisecond)->UseRealTime();
BENCHMARK(Sleep);
BENCHMARK(SetUp);
BENCHMARK(Batches);
BENCHMARK(Counted)->Iterations(3);
"""
    turns, effects = compared(project, in_cpp(project, benchmarks), budget="3s", layouts=True)
    work = "Work<int*(char[2])>/7/real_time"
    assert turns.keys() == {work, "Sleep", "SetUp", "Batches"}
    assert turns[work].at_once and not turns["Sleep"].on_one_core
    assert effects[work].percent > 200 and effects[f"{work} items/s"].percent > 200
    assert effects[work].before * effects[f"{work} items/s"].before == pytest.approx(1e9, rel=0.5)
    assert effects["Sleep"].percent > 200 and effects["Sleep"].before >= 5e6
    assert effects["SetUp"].percent < 200 and effects["SetUp"].before < 30_000
    assert effects["Batches"].before == pytest.approx(effects["SetUp"].before, rel=2)
    assert effects["Counted/iterations:3"].trials


@with_google_benchmark
@pytest.mark.parametrize("run", ["./speed --benchmark_min_time=3x", "BENCHMARK_MIN_TIME=3x ./speed"])
def test_a_length_that_the_user_has_given_google_benchmark_stays(project, run):
    benchmarks = "void It(State& s) { for (auto _ : s) work(1000 * cost); }\nBENCHMARK(It);"
    turns, effects = compared(project, in_cpp(project, benchmarks, run))
    assert not turns and effects["It"].trials == 1


def test_pytest_sees_a_sleep_and_leaves_a_pedantic_benchmark_alone(project):
    tests = """
def test_sleep(benchmark):
    assert benchmark(lambda function: function(0.001 * m.cost()), function=time.sleep) is None
    assert benchmark.stats.stats.mean > 0
def test_pedantic(benchmark):
    benchmark.pedantic(m.cost, rounds=3)
"""
    turns, effects = compared(project, in_python(project, tests))
    assert turns.keys() == {"test_m.py::test_sleep"}
    assert effects["test_m.py::test_sleep"].percent > 200


def test_a_neighbour_on_the_core_does_not_lengthen_a_turn(project):
    tests = """
def spin():
    end = time.thread_time() + 0.01 + 0 * m.cost()
    while time.thread_time() < end:
        pass
def test_it(benchmark):
    benchmark(spin)
"""
    series, core = in_python(project, tests), max(os.sched_getaffinity(0))
    spinning = ["taskset", "-c", str(core), sys.executable, "-c", "while True: pass"]
    neighbours = [subprocess.Popen(spinning) for _ in range(2)]
    try:
        _, effects = compared(project, series, cpus=str(core))
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()
    assert 9000 < effects["test_m.py::test_it"].before < 17_000  # the harness itself reads 30,000 us or more
