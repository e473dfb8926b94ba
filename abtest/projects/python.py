"""Python projects, with asv, pytest-benchmark or pyperf, and with or without C extensions."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from abtest.projects import requirements
from abtest.projects.checkout import Checkout
from abtest.projects.draft import MOST_SCENARIOS, OUT, Draft, Proposal

_PACKAGES = {"asv": ["asv-runner"], "pytest-benchmark": ["pytest", "pytest-benchmark"], "pyperf": ["pyperf"]}
# After the arm's own code, should the project be among what is fetched.
_WITH_DEPS = 'PYTHONPATH="$PYTHONPATH:$ABTEST_DEPS"'
_INSTALLED = f"{OUT}/site-packages"
_LOCKS = ("pyproject.toml", "setup.py", "setup.cfg")


def with_benchmarks(checkout: Checkout) -> Iterator[Draft]:
    scenarios, code = _scenarios(checkout)
    packages = [package for scenario in scenarios for package in _PACKAGES[scenario.metric]]
    return ways_to_run(checkout, scenarios, code, packages) if scenarios else iter(())


def ways_to_run(
    checkout: Checkout, scenarios: tuple[Proposal, ...], code: list[str], packages: list[str]
) -> Iterator[Draft]:
    """With the packages that are at hand; with fetched ones; and installed, as some projects have to be."""
    as_it_is = Draft("Python", "python", _extensions(checkout), scenarios)
    needed = [*requirements.of(checkout, [*code, *checkout.named(r"conftest\.py")]), *packages]
    backend = re.search(r"maturin|scikit.build|mesonpy|meson-python", checkout.text("pyproject.toml"))
    if not backend:
        yield as_it_is
        yield _fetching(as_it_is, checkout, needed, "")
    build = f"python3 -m pip install --quiet --no-deps --no-build-isolation --target {_INSTALLED} ."
    # A build is outside git, where no tag says what the version is.
    installed = replace(as_it_is, build=build, env={"SETUPTOOLS_SCM_PRETEND_VERSION": "0"})
    yield _fetching(installed, checkout, needed, f'PYTHONSAFEPATH=1 PYTHONPATH="$PWD/{_INSTALLED}:$PYTHONPATH" && ')


def _fetching(draft: Draft, checkout: Checkout, needed: list[str], first: str) -> Draft:
    needed = needed + requirements.for_building(checkout) * bool(draft.build)
    return replace(
        draft,
        fetch=f'python3 -m pip install --quiet --target "$ABTEST_DEPS" {shlex.join(dict.fromkeys(needed))}',
        locks=tuple(name for name in _LOCKS if name in checkout.paths),
        build=draft.build and f'PATH="$PATH:$ABTEST_DEPS/bin" PYTHONPATH="$ABTEST_DEPS" {draft.build}',
        scenarios=tuple(replace(s, run=f"{first and 'export ' + first}{_WITH_DEPS} {s.run}") for s in draft.scenarios),
    )


def _scenarios(checkout: Checkout) -> tuple[tuple[Proposal, ...], list[str]]:
    """And the files that hold the benchmarks."""
    texts = {path: checkout.text(path) for path in checkout.named(r".*\.py")}
    for config in sorted(checkout.named(r"asv\.conf\.jsonc?"), key=len)[:1]:
        run = "python3 -m asv run" + f" --config {shlex.quote(config)}" * (config != "asv.conf.json")
        return (Proposal("asv", run, "asv"),), [path for path in texts if "bench" in posixpath.dirname(path)]
    tests = [path for path, text in texts.items() if re.search(r"def test\w*\([^)]*\bbenchmark\b", text)]
    if tests:  # the project's own `addopts` may ask for coverage, or for several processes
        run = f"python3 -m pytest -q -o addopts= -p no:cacheprovider {shlex.join(tests)}"
        return (Proposal("pytest", run, "pytest-benchmark"),), tests
    scripts = [path for path, text in texts.items() if re.search(r"pyperf\.Runner\(|from pyperf import .*Runner", text)]
    proposals = (Proposal(path.removesuffix(".py"), f"python3 {shlex.quote(path)}", "pyperf") for path in scripts)
    return tuple(proposals)[:MOST_SCENARIOS], scripts


def _extensions(checkout: Checkout) -> str | None:
    """The line that builds them. setuptools does not track headers, so it is not incremental."""
    if re.search(r"ext_modules|cythonize|Extension\(", checkout.text("setup.py")):
        return "python3 setup.py build_ext --inplace"
    is_declared = "ext-modules" in checkout.text("pyproject.toml")
    return "python3 -c 'import setuptools; setuptools.setup()' build_ext --inplace" if is_declared else None


def plain(checkout: Checkout) -> Draft | None:
    """A script that is named as the benchmark, and that does something when it is run."""
    if checkout.paths.isdisjoint(_LOCKS) and all("/" in path for path in checkout.named(r".*\.py")):
        return None
    scripts = [
        name
        for name in ("bench.py", "benchmark.py")
        if re.search(r"(?m)^(if __name__|for |[\w.]+\()", checkout.text(name))
    ]
    return Draft(
        "Python", "python", _extensions(checkout), tuple(Proposal("main", f"python3 {name}") for name in scripts[:1])
    )
