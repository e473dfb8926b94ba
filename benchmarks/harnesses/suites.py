"""Ordinary suites in Go, Rust and Python: sorting, maps, parsing, formatting, searching and arithmetic.

A library has some functions, and the suite calls each with several sizes. Every function makes ten passes, and hands
each result to `note`. So a rewrite of `note` reaches all benchmarks, and an eleventh pass costs one of them a tenth.
"""

from collections.abc import Callable
from dataclasses import dataclass
from string import Template

SLOW_FUNCTION, SLOW_SIZE = 3, 100


@dataclass(frozen=True)
class Shape:
    functions: int
    sizes: tuple[int, ...]


TWENTY, TWO_HUNDRED = Shape(10, (100, 400)), Shape(40, (50, 100, 200, 300, 400))


@dataclass(frozen=True)
class Language:
    library: str  # its path
    head: str  # of the library. `$note` stands for one of `notes`
    notes: tuple[str, str]  # two ways to write one expression
    function: str
    kinds: tuple[str, ...]  # of work. Each leaves a number in `result`
    further_pass: str  # is added to the number of passes
    others: Callable[[Shape], dict[str, str]]  # all other files

    def files(self, shape: Shape, is_rewritten: bool = False, is_slower: bool = False) -> dict[str, str]:
        parts = [Template(self.head).substitute(note=self.notes[is_rewritten])]
        for number in range(shape.functions):
            more = self.further_pass if is_slower and number == SLOW_FUNCTION else ""
            work = self.kinds[number % len(self.kinds)]
            parts.append(Template(self.function).substitute(number=number, work=work, more=more))
        return {self.library: "\n".join(parts), **self.others(shape)}


def _of_go(shape: Shape) -> dict[str, str]:
    benchmark = "func BenchmarkWork{0}_{1}(b *testing.B) {{\n\tfor i := 0; i < b.N; i++ {{ Work{0}({1}) }}\n}}\n"
    benchmarks = [benchmark.format(number, size) for number in range(shape.functions) for size in shape.sizes]
    return {
        "go.mod": "module m\n\ngo 1.18\n",
        "m_test.go": 'package m\n\nimport "testing"\n\n' + "\n".join(benchmarks),
        "abtest.yaml": "build: GOCACHE=$ABTEST_CACHE go test -c -vet=off -o m.test .\nartifacts: [m.test]\n"
        "scenarios: {main: {run: ./m.test, metric: go}}\n",
    }


GO = Language(
    "m.go",
    """package m

import ("bytes"; "crypto/sha256"; "encoding/json"; "fmt"; "math"; "math/rand"; "regexp"; "sort"; "strconv"; "strings")

var total int
var numbers, text = rand.New(rand.NewSource(1)).Perm(400), strings.Repeat("some words, 12 more; ", 100)
var digits = regexp.MustCompile("[0-9]+")

//go:noinline
func note(result int) { total = $note }

func oneIf(condition bool) int { if condition { return 1 }; return 0 }
""",
    ("total ^ result", "total + result"),
    """func Work$number(size int) {
	for pass := 0; pass < 10$more; pass++ {
		result := $number
		$work
		note(result)
	}
}
""",
    (
        "some := append([]int{}, numbers[:size]...); sort.Ints(some); result += some[0]",
        "seen := map[int]int{}; for _, each := range numbers[:size] { seen[each]++ }; result += len(seen)",
        "result += int(sha256.Sum256([]byte(text[:4*size]))[0])",
        "for _, each := range numbers[:size] { result += len(strconv.Itoa(each * 1000)) }",
        "result += len(strings.Fields(text[:4*size]))",
        "encoded, _ := json.Marshal(numbers[:size]); result += len(encoded)",
        "result += len(digits.FindAllString(text[:size], -1))",
        'var out bytes.Buffer; for _, each := range numbers[:size/4] { fmt.Fprintf(&out, "%5d", each) }; '
        "result += out.Len()",
        "for _, each := range numbers[:size] { result += int(math.Log(float64(each + 1))) }",
        'result += len(strings.ToUpper(strings.ReplaceAll(text[:4*size], "words", "text")))',
    ),
    f" + oneIf(size == {SLOW_SIZE})",
    _of_go,
)


def _of_rust(shape: Shape) -> dict[str, str]:
    benchmark = '    c.bench_function("work{0}_{1}", |b| b.iter(|| m::work{0}(&data, std::hint::black_box({1}))));\n'
    benchmarks = [benchmark.format(number, size) for number in range(shape.functions) for size in shape.sizes]
    return {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n[dev-dependencies]\n'
        'criterion = { version = "0.5", default-features = false }\n[[bench]]\nname = "speed"\nharness = false\n',
        "benches/speed.rs": "fn all(c: &mut criterion::Criterion) {\n    let data = m::Data::new();\n"
        + "".join(benchmarks)
        + "}\ncriterion::criterion_group!(benches, all);\ncriterion::criterion_main!(benches);\n",
        "abtest.yaml": """fetch: cargo fetch
locks: [Cargo.toml]
build: |
  cargo bench --offline --no-run --bench speed 2>log || { cat log; exit 1; }
  cp "$(sed -n 's/.*Executable.*(\\(.*\\))/\\1/p' log)" speed
artifacts: [speed]
incremental: true
scenarios: {main: {run: ./speed, metric: criterion}}
""",
    }


RUST = Language(
    "src/lib.rs",
    """use std::collections::{BTreeSet, BinaryHeap, HashMap};
use std::hint::black_box;

pub struct Data { numbers: Vec<usize>, text: String }

impl Data {
    pub fn new() -> Self {
        Data { numbers: (0..400).map(|n| n * n * 7919 % 401).collect(), text: "some words, 12 more; ".repeat(100) }
    }
}

#[inline(never)]
fn note(total: usize, result: usize) -> usize { $note }
""",
    ("total ^ result", "total.wrapping_add(result)"),
    """pub fn work$number(data: &Data, size: usize) -> usize {
    let mut total = $number;
    for _ in 0..black_box(10$more) {
        let (_numbers, _text) = black_box((&data.numbers[..size], &data.text[..4 * size]));
        let result = { $work };
        total = note(total, result);
    }
    total
}
""",
    (
        "let mut some = _numbers.to_vec(); some.sort(); some[0]",
        "let mut seen = HashMap::new(); for each in _numbers { *seen.entry(each).or_insert(0) += 1 } seen.len()",
        "_numbers.iter().collect::<BTreeSet<_>>().len()",
        "_numbers.iter().map(|each| black_box((each * 1000).to_string()).len()).sum()",
        "_text.split_whitespace().collect::<Vec<_>>().len()",
        "_text.split(' ').filter_map(|word| word.parse::<usize>().ok()).sum()",
        "_numbers.iter().collect::<BinaryHeap<_>>().into_sorted_vec().len()",
        '_numbers.iter().map(|each| format!("{:5.1}", *each as f64 / 3.0).len()).sum()',
        "_numbers.iter().map(|each| (*each as f64 + 1.0).ln() as usize).sum()",
        '_text.replace("words", "text").to_uppercase().len()',
    ),
    f" + (size == {SLOW_SIZE}) as usize",
    _of_rust,
)


def _of_python(shape: Shape) -> dict[str, str]:
    benchmark = "def test_work{0}_{1}(benchmark):\n    benchmark(m.work{0}, {1})\n"
    benchmarks = [benchmark.format(number, size) for number in range(shape.functions) for size in shape.sizes]
    return {
        ".gitignore": "__pycache__\n",
        "test_m.py": "import m\n\n\n" + "\n\n".join(benchmarks),
        "abtest.yaml": "scenarios: {main: {run: python3 -m pytest -q, metric: pytest-benchmark}}\n",
    }


PYTHON = Language(
    "m.py",
    """import collections, hashlib, json, math, random, re

numbers, text = random.Random(1).sample(range(400), 400), "some words, 12 more; " * 100


def note(total, result):
    return $note

""",
    ("total + result", "result + total"),
    """def work$number(size):
    total = $number
    for _ in range(10$more):
        total = note(total, $work)
    return total

""",
    (
        "sorted(numbers[:size])[0]",
        "len(collections.Counter(numbers[:size]))",
        "hashlib.sha256(text[: 4 * size].encode()).digest()[0]",
        "sum(len(str(each * 1000)) for each in numbers[:size])",
        "len(text[: 4 * size].split())",
        "len(json.loads(json.dumps(numbers[:size])))",
        'len(re.findall("[0-9]+", text[: 4 * size]))',
        'len("".join([f"{each:5d}" for each in numbers[:size]]))',
        "int(sum(math.log(each + 1) for each in numbers[:size]))",
        'len(text[: 4 * size].replace("words", "text").upper())',
    ),
    f" + (size == {SLOW_SIZE})",
    _of_python,
)

BY_HARNESS = {"go": GO, "criterion": RUST, "pytest-benchmark": PYTHON}
