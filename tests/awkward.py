"""For each harness, benchmarks that are easy to misread, and the way to run the real tool on them without abtest.

The code under test sleeps, which a busy machine hardly changes. With 10007 in place of 1007, it sleeps ten times as
long. A benchmark is known by the word in its name:

- `lazy` sets itself up in its first call;
- `shared` is several benchmarks under one name, or under one name and parameters, of which only the last changes;
- `prints` writes to the harness's own output, and does not change;
- `seldom` has all its cost in every tenth call;
- `brief` takes nanoseconds, after a long set-up;
- `fails` fails or skips itself at both ends.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from tests.ecosystems import PROJECTS


@dataclass(frozen=True)
class Awkward:
    recipe: str  # its title in the manual
    files: dict[str, str]
    config: dict
    plainly: str  # the command, after `build`
    read: Callable[[str], list[tuple[str, float]]]  # from its output: each benchmark's name and number, in order


def scenario(run, metric, build=None, **more):
    return {"scenarios": {"main": {"run": run, "metric": metric}}, **({"build": build} if build else {}), **more}


def matches(pattern):
    return lambda output: [(name, float(number.replace(",", ""))) for name, number in re.findall(pattern, output)]


IN_PYTHON = {
    "lib.py": """import functools, time
def changed():
    time.sleep(1007e-6)
def steady():
    time.sleep(0.002)
@functools.cache
def set_up():
    time.sleep(0.1)
def lazy():
    set_up()
    changed()
"""
}
IN_C = {
    "lib.h": """#include <cstdio>
#include <unistd.h>
static void changed() { usleep(1007); }
static void steady() { usleep(2000); }
static void lazy() { static int once = usleep(100000); changed(); }
static void prints() { static int once = puts("{ 12 ns, and <more>"); steady(); }
"""
}
IN_RUST = {
    "src/lib.rs": """fn nap(microseconds: u64) { std::thread::sleep(std::time::Duration::from_micros(microseconds)) }
pub fn changed() { nap(1007) }
pub fn steady() { nap(2000) }
pub fn set_up() { nap(50000) }
"""
}
CARGO = """cargo bench --offline --no-run --bench speed 2>log || { cat log; exit 1; }
cp "$(sed -n 's/.*Executable.*(\\(.*\\))/\\1/p' log)" speed
"""

AWKWARD = {
    "go": Awkward(
        "Go",
        {
            "go.mod": "module m\n\ngo 1.18\n",
            "m.go": """package m
import ("sync"; "time")
var once sync.Once
func changed() { time.Sleep(1007 * time.Microsecond) }
func steady() { time.Sleep(2 * time.Millisecond) }
func lazy() { once.Do(func() { time.Sleep(100 * time.Millisecond) }); changed() }
""",
            "m_test.go": """package m
import ("fmt"; "testing")
func each(f func()) func(*testing.B) { return func(b *testing.B) { for i := 0; i < b.N; i++ { f() } } }
func Benchmark_lazy(b *testing.B) { each(lazy)(b) }
func Benchmark_shared(b *testing.B) { b.Run("one", each(steady)); b.Run("one", each(changed)) }
func Benchmark_prints(b *testing.B) { fmt.Println("3 items"); each(steady)(b) }
func Benchmark_fails(b *testing.B) { b.Skip("no such device") }
""",
        },
        scenario("./speed", "go", "GOCACHE=$ABTEST_CACHE go test -c -o speed ."),
        "./speed -test.bench .",
        matches(r"(Benchmark\S+) *\t[^B]*?([\d.]+) ns/op"),
    ),
    "google-benchmark": Awkward(
        "C and C++: Google Benchmark",
        {
            **IN_C,
            "speed.cpp": """#include <benchmark/benchmark.h>
#include "lib.h"
static void each(benchmark::State& s, void (*f)()) { for (auto _ : s) f(); }
static void fails(benchmark::State& s) { s.SkipWithError("no such device"); }
BENCHMARK_CAPTURE(each, lazy, lazy)->UseRealTime();
BENCHMARK_CAPTURE(each, shared, steady)->UseRealTime();
BENCHMARK_CAPTURE(each, shared, changed)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(each, prints, prints)->UseRealTime()->Arg(7);
BENCHMARK(fails);
BENCHMARK_MAIN();
""",
        },
        scenario("./speed", "google-benchmark", "c++ speed.cpp -lbenchmark -o speed"),
        "./speed",
        matches(r"(?m)^(each\S+) +([\d.]+) .s"),
    ),
    "catch2": Awkward(
        "C++: Catch2",
        {
            **IN_C,
            "main.cpp": "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n",
            "speed.cpp": """#include <catch2/catch.hpp>
#include "lib.h"
TEST_CASE("a") { BENCHMARK("lazy") { lazy(); }; }
TEST_CASE("b") { auto last = GENERATE(0, 1); BENCHMARK("shared") { last ? changed() : steady(); }; }
TEST_CASE("c") { BENCHMARK("prints") { prints(); }; }
""",
            "Makefile": "CXXFLAGS = -DCATCH_CONFIG_ENABLE_BENCHMARKING\n"
            "speed: main.o speed.o\n\tc++ $^ -o $@\nspeed.o: lib.h\n",
        },
        scenario("./speed", "catch2", "make", incremental=True),
        "./speed -r xml --benchmark-resamples 100 -o out; cat out",
        matches(r'(?s)<BenchmarkResults name="(\w+)".*?<mean value="([^"]+)"'),
    ),
    "criterion": Awkward(
        "Rust: criterion",
        {
            **IN_RUST,
            "Cargo.toml": PROJECTS["Rust: criterion"]["Cargo.toml"],
            "benches/speed.rs": """fn all(c: &mut criterion::Criterion) {
    c.bench_function("lazy", |b| { m::set_up(); b.iter(m::changed) });
    for (number, f) in [m::steady, m::changed].iter().enumerate() {
        c.bench_with_input(criterion::BenchmarkId::new("shared", number), f, |b, f| b.iter(f));
    }
    c.bench_function("brief", |b| { m::set_up(); b.iter(|| 1) });
    c.bench_function("prints", |b| { println!("3 items"); b.iter(m::steady) });
}
criterion::criterion_group!(benches, all);
criterion::criterion_main!(benches);
""",
        },
        scenario("./speed", "criterion", CARGO, fetch="cargo fetch", artifacts=["speed"], incremental=True),
        "./speed --bench --output-format bencher --warm-up-time 1 --measurement-time 2 --nresamples 1001",
        matches(r"(?s)test (\S+) \.\.\. .*?bench: +([\d,]+) ns"),
    ),
    "libtest": Awkward(
        "Rust: libtest",
        {
            **IN_RUST,
            "benches/speed.rs": """#![feature(test)]
extern crate test;
#[path = "../src/lib.rs"] mod m;
#[bench] fn lazy(b: &mut test::Bencher) { m::set_up(); b.iter(m::changed) }
mod one { #[bench] fn shared(b: &mut test::Bencher) { b.iter(crate::m::steady) } }
mod other { #[bench] fn shared(b: &mut test::Bencher) { b.iter(crate::m::changed) } }
#[bench] fn prints(b: &mut test::Bencher) { println!("3 items"); b.iter(m::steady) }
#[bench] #[ignore] fn fails(_: &mut test::Bencher) { panic!() }
""",
        },
        scenario("./speed --nocapture", "libtest", "RUSTC_BOOTSTRAP=1 rustc --test benches/speed.rs -o speed"),
        "./speed --bench",
        matches(r"test (\S+) +\.\.\. bench: +([\d,.]+) ns"),
    ),
    "pytest-benchmark": Awkward(
        "Python: pytest-benchmark and asv",
        {
            **IN_PYTHON,
            "pytest.ini": "[pytest]\naddopts = --benchmark-disable -s\n",
            "test_lib.py": """import itertools, lib, pytest
def test_lazy(benchmark):
    benchmark(lib.lazy)
@pytest.mark.parametrize("work", [lib.steady, lib.changed], ids=["one", "one"])
def test_shared(benchmark, work):
    benchmark(work)
def test_prints(benchmark):
    benchmark(lambda: print('{"benchmarks": [') or lib.steady())
def test_seldom(benchmark):
    calls = itertools.count()
    benchmark(lambda: next(calls) % 10 == 9 and [lib.changed() for _ in range(10)])
def test_fails(benchmark):
    pytest.skip("no such device")
""",
        },
        scenario("python3 -m pytest", "pytest-benchmark"),
        "python3 -m pytest --benchmark-enable --benchmark-max-time=0.5 --benchmark-json=out >/dev/null; cat out",
        lambda output: [(row["name"], row["stats"]["mean"]) for row in json.loads(output)["benchmarks"]],
    ),
    "asv": Awkward(
        "Python: pytest-benchmark and asv",
        {
            **IN_PYTHON,
            "asv.conf.json": '{"version": 1, "repo": ".", "project": "m", "branches": ["main"], '
            '"environment_type": "existing"}\n',
            "benchmarks/__init__.py": "",
            "benchmarks/all.py": """import lib
def time_lazy():
    lib.lazy()
def time_shared(name):
    getattr(lib, name)()
time_shared.params = ["steady", "changed"]
def time_prints():
    print("[3 items")
    lib.steady()
def time_fails():
    raise OSError("no such device")
""",
        },
        scenario("python3 -m asv run", "asv"),
        "asv machine --yes >&2; PYTHONPATH=$PWD ASV_PYTHONPATH=$PWD asv run --python=same --set-commit-hash=HEAD >&2; "
        "cat results/*/*-existing*.json",
        lambda output: [(name, n) for name, row in json.loads(output)["results"].items() for n in row[0] or () if n],
    ),
    "pyperf": Awkward(
        "Python: pyperf",
        {
            **IN_PYTHON,
            "speed.py": """import lib, pyperf
runner = pyperf.Runner()
runner.bench_func("lazy", lib.lazy)
for name in ("steady", "changed"):
    runner.bench_func("shared " + name, getattr(lib, name))
runner.bench_func("prints", lambda: print("{ 3 items") or lib.steady())
""",
        },
        scenario("python3 speed.py", "pyperf"),
        "python3 speed.py --processes 3 -o out >/dev/null; cat out",
        lambda output: [
            (row["metadata"]["name"], fmean(value for run in row["runs"] for value in run.get("values", ())))
            for row in json.loads(output)["benchmarks"]
        ],
    ),
    "hyperfine": Awkward(
        "Any command: hyperfine",
        {"work.sh": "echo '{ 3 items'\nif [ $1 = 2 ]; then sleep 1007e-5; else sleep 0.02; fi\n"},
        scenario("hyperfine -N --show-output -n shared -P which 1 2 'sh work.sh {which}'", "hyperfine"),
        "hyperfine -N -n shared -P which 1 2 'sh work.sh {which}' --export-json out >&2; cat out",
        lambda output: [(row["command"], row["mean"]) for row in json.loads(output)["results"]],
    ),
}
