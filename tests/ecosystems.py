"""A small project for each recipe. Of its two benchmarks, `changed` does ten times the work once 10007 is 100070."""

import os
import shutil
from pathlib import Path

SUM_IN_RUST = "fn work(n: u64) -> u64 { (0..n).map(std::hint::black_box).sum() }\n"
SUM_IN_C = "static void work(int n) { for (volatile int i = 0; i < n; i = i + 1) {} }\n"
WORK_IN_PYTHON = {"lib.py": "def changed():\n    sum(range(10007))\ndef steady():\n    sum(range(9000))\n"}

PROJECTS = {
    "Go": {
        "go.mod": "module example.invalid/m\n\ngo 1.18\n",
        "m_test.go": """package m
import "testing"
var sink int
func work(b *testing.B, n int) { for i := 0; i < b.N*n; i++ { sink += i } }
func BenchmarkWork(b *testing.B) {
    b.Run("changed (a+b)[0]", func(b *testing.B) { work(b, 10007) })
    b.Run("steady", func(b *testing.B) { work(b, 9000) })
}
""",
    },
    "Rust: criterion": {
        "Cargo.toml": """[package]
name = "m"
version = "0.1.0"
edition = "2021"
[dev-dependencies]
criterion = { version = "0.5", default-features = false }
[[bench]]
name = "speed"
harness = false
[profile.bench]
opt-level = 0
""",
        "src/lib.rs": "",
        "benches/speed.rs": SUM_IN_RUST
        + """fn all(c: &mut criterion::Criterion) {
    c.bench_function("changed (a+b), with a long name", |b| b.iter(|| work(10007)));
    c.bench_function("steady", |b| b.iter(|| work(9000)));
}
criterion::criterion_group!(benches, all);
criterion::criterion_main!(benches);
""",
    },
    "Rust: libtest": {
        "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "",
        "benches/speed.rs": "#![feature(test)]\nextern crate test;\n"
        + SUM_IN_RUST
        + "#[bench] fn changed(b: &mut test::Bencher) { b.iter(|| work(10007)) }\n"
        + "#[bench] fn steady(b: &mut test::Bencher) { b.iter(|| work(9000)) }\n",
    },
    "C and C++: Google Benchmark": {
        "CMakeLists.txt": """cmake_minimum_required(VERSION 3.14)
project(m CXX)
find_package(benchmark REQUIRED)
macro(program name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} benchmark::benchmark)
endmacro()
program(speed)
program(compile_test)
""",
        "compile_test.cpp": "int main() {}\n",
        "speed.cpp": "#include <benchmark/benchmark.h>\n"
        + SUM_IN_C
        + """template <class T> void changed(benchmark::State& s) { for (auto _ : s) work(10007); }
static void steady(benchmark::State& s) { for (auto _ : s) work(9000); }
BENCHMARK(changed<int*>)->Arg(1);
BENCHMARK(steady);
BENCHMARK_MAIN();
""",
    },
    "C++: Catch2": {
        # Optimising Catch2 itself would take most of the test's time.
        "speed.cpp": '#pragma GCC optimize("O0")\n'
        + "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n"
        + SUM_IN_C
        + """TEST_CASE("changed, [0]", "[!benchmark]") { BENCHMARK("sum") { work(10007); }; }
TEST_CASE("steady") { SECTION("inner") { BENCHMARK("sum") { work(9000); }; } }
""",
    },
    "Python: pytest-benchmark and asv": {
        **WORK_IN_PYTHON,
        "test_lib.py": """import lib, pytest
@pytest.mark.parametrize("name", ["changed", "steady"])
def test_it(benchmark, name):
    benchmark(getattr(lib, name))
""",
        "asv.conf.json": '{\n  // "benchmark_dir": "other",\n  "version": 1, "benchmark_dir": "timings"\n}\n',
        "timings/__init__.py": "",
        "timings/all.py": """import lib
class Suite:
    params = ["changed", "steady", "skipped"]
    def setup(self, name):
        if name == "skipped":
            raise NotImplementedError
    def time_it(self, name):
        getattr(lib, name)()
""",
    },
    "Python: pyperf": {
        **WORK_IN_PYTHON,
        "speed.py": """import lib, pyperf
runner = pyperf.Runner()
runner.bench_func("changed", lib.changed)
runner.bench_func("steady", lib.steady)
""",
    },
    "Java: JMH": {
        "Speed.java": """package m;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.infra.Blackhole;
public class Speed {
    @Benchmark public void changed() { Blackhole.consumeCPU(10007); }
    @Benchmark public void steady() { Blackhole.consumeCPU(9000); }
}
""",
    },
    "Any command: hyperfine": {"work.sh": 'if [ "$1" = changed ]; then sleep 10007e-6; fi\n'},
}
SELECTIVE = set(PROJECTS) - {"Python: pyperf", "Any command: hyperfine"}
_PRESENT = {
    "Go": shutil.which("go"),
    "Rust: criterion": shutil.which("cargo"),
    "Rust: libtest": shutil.which("cargo"),
    "C and C++: Google Benchmark": Path("/usr/include/benchmark").is_dir(),
    "C++: Catch2": Path("/usr/include/catch2/catch.hpp").is_file(),
    "Java: JMH": os.environ.get("JMH_CLASSPATH"),
    "Any command: hyperfine": shutil.which("hyperfine"),
}


def is_present(name):
    return bool(_PRESENT.get(name, True))


def slower(files):
    return {name: ("10007", "100070") for name, text in files.items() if "10007" in text}
