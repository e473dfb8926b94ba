"""Go modules. Each package with benchmarks becomes a program, and a scenario."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from shlex import quote

from abtest.projects.checkout import Checkout, within
from abtest.projects.draft import MOST_SCENARIOS, Draft, Proposal

_PROGRAM = "abtest.test"
CACHE = 'export GOCACHE="$ABTEST_CACHE/go"'


def with_benchmarks(checkout: Checkout) -> Iterator[Draft]:
    counts = functions_by_package(checkout, r"Benchmark\w*\(\w+ \*testing\.B\)")
    packages = sorted(folder for folder, _ in counts.most_common(MOST_SCENARIOS))
    build, artifacts, scenarios = ["set -e", CACHE], [], []
    for folder in packages:
        program = posixpath.join(folder, _PROGRAM)
        tests = [path for path in checkout.named(r".*_test\.go") if posixpath.dirname(path) == folder]
        build.append(f"go test -c -vet=off -o {quote(program)} {quote('./' + folder)}")
        artifacts += [program, *checkout.data_of(tests, folder)]
        scenarios.append(Proposal(folder or "main", within(folder, f"./{_PROGRAM}"), "go"))
    if scenarios:
        yield _draft(checkout, "\n".join(build), tuple(scenarios), tuple(dict.fromkeys(artifacts)))


def functions_by_package(checkout: Checkout, signature: str) -> Counter[str]:
    """How many the tests in each folder have."""
    modules = {posixpath.dirname(path) for path in checkout.named(r"go\.mod")}
    counts: Counter[str] = Counter()
    for path in checkout.named(r".*_test\.go"):
        folder = posixpath.dirname(path)
        around = [module for module in modules if not module or f"{folder}/".startswith(f"{module}/")]
        if max(around, key=len, default=None) in _own_modules(checkout):
            counts[folder] += len(re.findall(f"(?m)^func {signature}", checkout.text(path)))
    return +counts


def _own_modules(checkout: Checkout) -> list[str]:
    """The folders of the modules that Go builds from the top: those that go.work uses, or else the top's own."""
    if "go.work" not in checkout.paths:
        return [""]
    uses = re.findall(r"(?m)^\s*use\s*(\([^)]*\)|.*)", re.sub("//.*", "", checkout.text("go.work")))
    folders = map(posixpath.normpath, re.findall(r'[^\s()"]+', " ".join(uses)))
    return ["" if folder == "." else folder for folder in folders]


def plain(checkout: Checkout) -> Draft | None:
    return _draft(checkout, f"{CACHE} && go build -o bin/ ./...") if "go.mod" in checkout.paths else None


def _draft(
    checkout: Checkout, build: str, scenarios: tuple[Proposal, ...] = (), artifacts: tuple[str, ...] = ()
) -> Draft:
    manifests = [posixpath.join(module, "go.mod") for module in _own_modules(checkout)]
    if "require" not in checkout.text(*manifests) or "vendor/modules.txt" in checkout.paths:
        return Draft("Go", "go", build, scenarios, artifacts, incremental=True)
    locks = [*manifests, *(path.removesuffix("mod") + "sum" for path in manifests)]
    locks += ["go.work"] if "go.work" in checkout.paths else []
    return Draft("Go", "go", build, scenarios, artifacts, True, "go mod download", tuple(locks))
