"""Which of the files that a series changes are the benchmark, and not the code that it measures."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from abtest.model import Scenario
from abtest.planning import variants as variants_of
from abtest.planning.variants import Variants
from abtest.series.git.private import SUBMODULE, Private

_IN_A_FOLDER_OF_THEM = re.compile(r"(?i)(?!(src|include|lib)/)(.*/)?(bench|benches|benchmarks?)/.*")
_NAMED_AS_ONE = re.compile(r"(?i)(?!(src|include|lib)/)(.*/)?([^/]*[_.-])?bench(mark)?s?([_.-][^/]*)?")
_BUILD_RULES = re.compile(r"(?i)(.*/)?((GNU)?makefile.*|CMakeLists\.txt|meson\.build|Cargo\.\w+|go\.\w+|.*\.(md|rst))")
_DATA = re.compile(r".*\.(txt|dat|json|csv|tsv|xml|sql|in|bin)")
# For each harness, the files that may hold its benchmarks, and what such a file says.
_MARKS = {
    "go": (r".*_test\.go|(.*/)?testdata/.*", rb""),
    "google-benchmark": (r".*\.(cc|cpp|cxx)", rb"benchmark::State\b"),
    "catch2": (r".*\.(cc|cpp|cxx)", rb"\bBENCHMARK(_ADVANCED)?\s*\("),
    "pytest-benchmark": (r".*\.py", rb"def test\w*\([^)]*\bbenchmark\b"),
    "asv": (r".*\.py", rb"(?m)^\s*def (time|timeraw|mem|peakmem|track)_\w+\((self[,)]|\))"),
    "pyperf": (r".*\.py", rb"pyperf\.Runner\(|from pyperf import .*Runner"),
    "jmh": (r".*\.(java|kt|scala)", rb"@Benchmark\b"),
}


@dataclass(frozen=True)
class BenchmarkChange:
    paths: tuple[str, ...]
    variants: Variants | None  # with the tip's version of those in every tree
    problem: str = ""  # why there are none


def change_in(repo: Private, variants: Variants, scenarios: Sequence[Scenario]) -> BenchmarkChange | None:
    before, after = repo.entries(variants.start), repo.entries(variants.trees[-1])
    changed = {
        path: blob for path, (mode, blob) in after.items() if before.get(path) != (mode, blob) and mode != SUBMODULE
    }
    harnesses = {metric.format for scenario in scenarios for metric in scenario.metrics if metric.format}
    arguments = {posixpath.normpath(word) for each in scenarios for word in re.findall(r"[\w./+-]+", each.run)}

    def is_benchmark(path: str) -> bool:
        if _BUILD_RULES.fullmatch(path):
            return False
        if _IN_A_FOLDER_OF_THEM.fullmatch(path) or _NAMED_AS_ONE.fullmatch(path):
            return True
        marks = [mark for name, (files, mark) in _MARKS.items() if name in harnesses and re.fullmatch(files, path)]
        is_input = path in arguments and bool(_DATA.fullmatch(path))
        return is_input or any(re.search(mark, repo.git.blob(changed[path])) for mark in marks)

    paths = tuple(sorted(filter(is_benchmark, changed)))
    for path in sorted(changed.keys() & before.keys() - set(paths)) if "libtest" in harnesses else ():
        if path.endswith(".rs") and _inline_benchmarks(repo, before[path][1]) != _inline_benchmarks(
            repo, changed[path]
        ):
            return BenchmarkChange((path,), None, "Its benchmarks share that file with the code that they measure.")
    if paths and variants.is_history:
        return BenchmarkChange(paths, None, "In so long a range, name them with --bench-from-tip.")
    return BenchmarkChange(paths, variants_of.with_files_from_the_tip(repo, variants, paths)) if paths else None


def _inline_benchmarks(repo: Private, blob: str) -> list[bytes]:
    """Each is a function with Rust's `#[bench]`, up to the brace that is as far indented."""
    found = re.finditer(rb"(?ms)^([ \t]*)#\[bench\](?:[^\n]*\}$|.*?^\1\})", repo.git.blob(blob))
    return [each[0] for each in found]
