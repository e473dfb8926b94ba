"""The gallery's C++, Rust and Python programs."""

from benchmarks.gallery.case import Case

_ORDERS = """#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace shop {
struct Order { std::string customer; long cents; };

class Ledger {
public:
	std::vector<Order> orders;
	__attribute__((noinline)) long owed(long least) const;
};

long Ledger::owed(long least) const
{
	long sum = 0;
	for (const auto &order : orders)
		if (order.cents >= least)
			sum += order.cents;
	return sum;
}
}

int main()
{
	shop::Ledger ledger;
	for (int n = 0; n < 1000; n++)
		ledger.orders.push_back({"a customer with the number " + std::to_string(n % 50), n});
	long all = 0;
	for (int n = 0; n < 1000; n++)
		all += ledger.owed(n);
	std::printf("%ld\\n", all);
}
"""
_GRID = """#include <cstdio>
#include <vector>

template <typename Cell> struct Grid {
	static const int side = 1024;
	std::vector<Cell> cells = std::vector<Cell>(side * side, 1);

	__attribute__((noinline)) Cell hash(Cell seed) const
	{
		for (int row = 0; row < side; row++)
			for (int column = 0; column < side; column++)
				seed = seed * 3 + cells[row * side + column];
		return seed;
	}
};

int main()
{
	Grid<unsigned> grid;
	unsigned seed = 1;
	for (int n = 0; n < 4; n++)
		seed = grid.hash(seed);
	std::printf("%u\\n", seed);
}
"""
_PIXELS = """use std::hint::black_box;

#[inline(never)]
fn brightness(pixels: &[u32]) -> u32 {
    pixels.iter().fold(0, |sum, pixel| sum.wrapping_add(*pixel))
}

fn main() {
    let pixels: Vec<u32> = (0..4096).collect();
    let all = (0..5000).fold(0, |all, _| all ^ brightness(black_box(&pixels)));
    println!("{all}");
}
"""
_WORDS = """use std::hint::black_box;

struct Index { words: Vec<String> }

impl Index {
    #[inline(never)]
    fn contains(&self, word: &String) -> bool {
        self.words.binary_search(word).is_ok()
    }
}

fn main() {
    let index = Index { words: (0..200).map(|n| format!("word{n:04}")).collect() };
    let found = (0..60000).filter(|n| index.contains(black_box(&index.words[n % 200]))).count();
    println!("{found}");
}
"""
_REPORT = """def parse(line):
    return [int(field) for field in line.split(",")]


def widest(rows):
    best = 0
    for row in rows:
        best = max(best, max(row))
    return best


def report(lines):
    rows = [parse(line) for line in lines]
    return widest(rows)


print(report([f"{n},{n * 7},{n % 13},{n % 5}" for n in range(15000)]))
"""

CASES = {
    # Making the copy and destroying it take about the same time.
    "C++: a copy in a loop": Case(
        "more_instructions", "shop::Order::~?Order", "main.cpp", _ORDERS, "const auto &order", "const auto order"
    ),
    "C++: column by column": Case(
        "cache_misses", "Grid::hash", "main.cpp", _GRID, "row * side + column", "column * side + row"
    ),
    "Rust: a checked sum": Case(
        "not_vectorised",
        "app::brightness",
        "src/main.rs",
        _PIXELS,
        "sum.wrapping_add(*pixel)",
        "sum.checked_add(*pixel).unwrap()",
    ),
    "Rust: a linear search": Case(
        "more_instructions",
        "app::Index::contains",
        "src/main.rs",
        _WORDS,
        "binary_search(word).is_ok()",
        "contains(word)",
    ),
    "Python: a sort for a maximum": Case(
        "more_instructions", "widest", "app.py", _REPORT, "max(row))", "sorted(row, key=str)[-1], sorted(row)[-1])"
    ),
    "Python: parsed three times": Case(
        "more_calls",
        "parse",
        "app.py",
        _REPORT,
        "for line in lines]",
        "for line in lines if parse(line) and parse(line)]",
    ),
    "Python: a pause": Case(
        "waiting", "widest", "app.py", _REPORT, "    best = 0\n", "    best = __import__('time').sleep(0.05) or 0\n"
    ),
}
