"""What CMake and meson projects share: which of their programs are benchmarks."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from shlex import quote

from abtest.projects.checkout import Checkout
from abtest.projects.draft import MOST_SCENARIOS, OUT, Draft, Proposal

_NO_WORKLOAD = re.compile(r"(?i)test|check|example|demo|fuzz|gen")


@dataclass(frozen=True)
class Program:
    target: str
    path: str  # below the build folder
    code: Sequence[str]
    arguments: Sequence[str] = ()
    is_declared: bool = False  # as a benchmark


def benchmarks(checkout: Checkout, programs: Sequence[Program]) -> list[tuple[Program, str]]:
    """Each with its metric. One with no harness is only timed, and only where none has a harness."""
    by_harness = [(program, harness) for program in programs if (harness := _harness(checkout, program))]
    declared = [(program, "wall") for program in programs if program.is_declared]
    named = [(p, "wall") for p in programs if re.search(r"(?i)(^|[_.-])bench(mark)?s?($|[_.-])", p.target)]
    return (by_harness or declared or named)[:MOST_SCENARIOS]


def _harness(checkout: Checkout, program: Program) -> str | None:
    code = checkout.text(*program.code)
    if re.search(r"benchmark/benchmark\.h|benchmark::State\b", code):
        return "google-benchmark"
    return "catch2" if re.search(r'\bBENCHMARK(_ADVANCED)?\s*\(\s*"', code) and "TEST_CASE" in code else None


def completed(draft: Draft, checkout: Checkout, chosen: list[tuple[Program, str]], has_libraries: bool) -> Draft:
    artifacts = [f"{OUT}/**/*.so*"] * has_libraries
    scenarios: dict[str, Proposal] = {}
    for program, metric in chosen:
        path = posixpath.join(OUT, program.path)
        artifacts += [
            path,
            *checkout.data_of(program.code),
            *(word for word in program.arguments if word in checkout.paths),
        ]
        name = program.target if program.target not in scenarios else f"{program.target}-{len(scenarios) + 1}"
        scenarios[name] = Proposal(name, " ".join(map(quote, [path, *program.arguments])), metric)
    return replace(
        draft, scenarios=tuple(scenarios.values()), artifacts=tuple(dict.fromkeys(artifacts)), incremental=True
    )


def sole_program(names: Sequence[str], folder: str) -> tuple[Proposal, ...]:
    """Of a project that builds nothing else."""
    is_alone = len(set(names)) == 1 and not _NO_WORKLOAD.search(names[0])
    return (Proposal("main", f"{folder}/{names[0]}"),) if is_alone else ()
