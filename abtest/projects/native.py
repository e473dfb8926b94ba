"""What CMake and meson projects share: which of their programs are benchmarks."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from shlex import quote

from abtest.projects.checkout import Checkout
from abtest.projects.draft import MOST_SCENARIOS, OUT, Draft, Proposal

TOP = "\0"
_NO_WORKLOAD = re.compile(r"(?i)test|check|example|demo|fuzz|gen")


@dataclass(frozen=True)
class Program:
    target: str
    path: str  # below the build folder
    code: Sequence[str]
    arguments: Sequence[str] = ()
    is_declared: bool = False  # as a benchmark
    # In these, as in `arguments`, TOP stands for the top of the tree.
    env: Mapping[str, str] = field(default_factory=dict)
    folder: str | None = None  # to run in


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
    artifacts = [*draft.artifacts, *([f"{OUT}/**/*.so*"] if has_libraries else [])]
    scenarios: dict[str, Proposal] = {}
    for program, metric in chosen:
        path = posixpath.normpath(posixpath.join(OUT, program.path))
        artifacts += [
            path,
            *checkout.data_of(program.code),
            *(word for word in program.arguments if word in checkout.paths),
        ]
        name = program.target if program.target not in scenarios else f"{program.target}-{len(scenarios) + 1}"
        scenarios[name] = Proposal(name, _command(program, path), metric)
    if any(program.env or program.folder for program, _ in chosen):  # these may lead to any file
        artifacts = []
    return replace(
        draft, scenarios=tuple(scenarios.values()), artifacts=tuple(dict.fromkeys(artifacts)), incremental=True
    )


def _command(program: Program, path: str) -> str:
    words = [f"{name}={value}" for name, value in program.env.items()]
    words = ["env", *(["-C", program.folder] if program.folder else []), *words] if words or program.folder else []
    words += [f"{TOP}/{path}" if program.folder else path, *program.arguments]
    return " ".join('"$PWD"'.join(part and quote(part) for part in word.split(TOP)) or "''" for word in words)


def sole_program(names: Sequence[str], folder: str) -> tuple[Proposal, ...]:
    """Of a project that builds nothing else."""
    is_alone = len(set(names)) == 1 and not _NO_WORKLOAD.search(names[0])
    return (Proposal("main", f"{folder}/{names[0]}"),) if is_alone else ()
