"""Rust crates, with criterion's benchmarks or libtest's."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

from abtest.projects import manifests
from abtest.projects.checkout import Checkout, within
from abtest.projects.draft import MOST_SCENARIOS, OUT, Draft, Proposal

_LOCKS = ("Cargo.lock", "Cargo.toml", "*/Cargo.toml")
# cargo gives a benchmark's program a hash in its name, and says which. It lists the package's own programs too.
_BUILD = rf"""set -e
mkdir -p {OUT}
program() {{ cargo bench --offline --no-run --message-format=json-render-diagnostics "$@" |
  sed -n 's|.*"profile":{{[^}}]*"test":true.*"executable":"\([^"]*\)".*|\1|p'; }}"""


@dataclass(frozen=True)
class _Bench:
    name: str
    folder: str  # of its package
    options: str  # by which cargo knows it
    files: list[str]
    harness: str


def with_benchmarks(checkout: Checkout) -> Iterator[Draft]:
    packages = checkout.named(r"Cargo\.toml") if "Cargo.toml" in checkout.paths else []
    packages = [path for path in packages if not re.search(r"(^|/)(tests?|fuzz|examples?)/", path)]
    benches = [bench for path in packages for bench in _benches(checkout, path)][:MOST_SCENARIOS]
    build, artifacts, scenarios = [_BUILD], [OUT], []
    for bench in benches:
        is_unique = [other.name for other in benches].count(bench.name) == 1
        name = bench.name if is_unique else f"{posixpath.basename(bench.folder)}-{bench.name}".lstrip("-")
        build.append(f'cp "$(program {_manifest(bench.folder)}{bench.options})" {quote(f"{OUT}/{name}")}')
        data = checkout.data_of(bench.files, bench.folder)
        artifacts += data
        # cargo runs a benchmark in its package's folder.
        folder = bench.folder if any(path.startswith(bench.folder + "/") for path in data) else ""
        scenarios.append(
            Proposal(name, within(folder, quote(posixpath.relpath(f"{OUT}/{name}", folder or "."))), bench.harness)
        )
    fetch = " && ".join(dict.fromkeys(f"cargo fetch {_manifest(bench.folder)}".strip() for bench in benches))
    # `#[bench]` is for nightly compilers, and this lets a stable one take it.
    env = {"RUSTC_BOOTSTRAP": "1"} if any(bench.harness == "libtest" for bench in benches) else {}
    if benches:
        yield Draft(
            "cargo",
            "rust",
            "\n".join(build),
            tuple(scenarios),
            tuple(dict.fromkeys(artifacts)),
            True,
            fetch,
            _LOCKS,
            env,
        )


def _manifest(folder: str) -> str:
    return f"--manifest-path {quote(folder)}/Cargo.toml " if folder else ""


def _benches(checkout: Checkout, path: str) -> Iterator[_Bench]:
    manifest, folder = manifests.read(checkout, path), posixpath.dirname(path)
    if "package" not in manifest:
        return
    code = {posixpath.relpath(file, folder or "."): file for file in checkout.named(r".*\.rs")}
    targets = {
        found[1]: {"path": found[0]}
        for found in (re.fullmatch(r"benches/([^/]+?)(?:/main)?\.rs", file) for file in code)
        if found and manifest["package"].get("autobenches", True)
    }
    for declared in manifest.get("bench", []):
        targets = {name: target for name, target in targets.items() if target["path"] != declared.get("path")}
        usual = targets.get(declared["name"], {"path": f"benches/{declared['name']}.rs"})
        targets[declared["name"]] = usual | declared
    for name, target in targets.items():
        files = [posixpath.normpath(posixpath.join(folder, target["path"]))]
        features = "".join(f" --features {quote(feature)}" for feature in target.get("required-features", []))
        if harness := _harness(checkout.text(*files), has_own_main=not target.get("harness", True)):
            yield _Bench(name, folder, f"--bench {quote(name)}{features}", files, harness)
    inline = [file for name, file in code.items() if name.startswith("src/") and "#[bench]" in checkout.text(file)]
    if inline and "src/lib.rs" in code and not targets:
        yield _Bench("lib", folder, "--lib", inline, "libtest")


def _harness(code: str, has_own_main: bool) -> str | None:
    if not has_own_main:
        return "libtest" if re.search(r"\bBencher\b|extern crate test", code) else None
    return "criterion" if "criterion" in code else "libtest" if "benchmark_main!" in code else None


def plain(checkout: Checkout) -> Draft | None:
    """The program of a crate that has nothing else. A library's is mostly an example or a tool."""
    if "Cargo.toml" not in checkout.paths:
        return None
    manifest = manifests.read(checkout, "Cargo.toml")
    programs = manifest.get("bin") or [manifest.get("package", {})] * ("src/main.rs" in checkout.paths)
    is_alone = (
        len(programs) == 1 and "name" in programs[0] and "lib" not in manifest and "src/lib.rs" not in checkout.paths
    )
    scenarios = (Proposal("main", f"target/release/{programs[0]['name']}"),) if is_alone else ()
    return Draft("cargo", "rust", "cargo build --release --offline", scenarios, (), True, "cargo fetch", _LOCKS)
