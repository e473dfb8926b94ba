"""Drafts that build a project's own tests, so that a review can time single ones.

The agent's `programs/abtest_tests.py` lists and runs them. Most take microseconds, which the start of a process would
drown. Go and pytest can repeat a test themselves, and the others get a file from `repeaters/` that does.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from shlex import quote

from abtest.projects import cargo, go, python
from abtest.projects.checkout import Checkout
from abtest.projects.draft import Draft, Proposal

_OUT = "abtest-tests"  # the folder for what is built, and the name of the scenario
_MOST_PACKAGES = 12
_TEST_FILE = re.compile(r"^test/|(^|/)(tests|testdata)/|_test\.(go|py)$|(^|/)(test_[^/]*|conftest)\.py$")
_PROGRAM = 'python3 "$ABTEST_PROGRAMS/abtest_tests.py"'
# A test prints times and temporary names, and its threads would only add noise.
_ANY_TEST = {"compare_output": False, "cores": 1, "timeout": 20}


def _repeater(name: str) -> str:
    """The end of a command that reads this source from its standard input."""
    return f"- <<'END'\n{(Path(__file__).parent / 'repeaters' / name).read_text(encoding='utf-8')}END"


# The crate `test` is unstable. With a compiler that has changed it, each test is run once.
# cargo says which programs it has built, and for which package. Each goes to the list with its package's folder.
_CARGO = f"""set -e
mkdir -p {_OUT}
if RUSTC_BOOTSTRAP=1 rustc -O --edition 2021 --crate-type rlib --crate-name repeat \\
  --out-dir {_OUT} {_repeater("repeat_tests.rs")}
then
  export REPEATER="$PWD/{_OUT}/librepeat.rlib" RUSTC_WORKSPACE_WRAPPER="$PWD/{_OUT}/rustc"
  printf '%s\\n' '#!/bin/sh' 'case " $* " in *" --test "*) exec "$@" --extern test="$REPEATER"; esac; exec "$@"' \\
    >{_OUT}/rustc
  chmod +x {_OUT}/rustc
fi
cargo test --release --offline --no-run --workspace --tests --message-format=json-render-diagnostics >{_OUT}/built
python3 -c '
import json, os, shutil
for built in sorted(map(json.loads, open("{_OUT}/built")), key=lambda built: built.get("executable") or ""):
    if built.get("executable") and built["profile"]["test"]:
        folder = os.path.relpath(os.path.dirname(built["manifest_path"]))
        name = "-".join([*folder.strip(".").split("/"), built["target"]["kind"][0], built["target"]["name"]])
        shutil.copy(built["executable"], "{_OUT}/" + name.lstrip("-"))
        print(name.lstrip("-"), folder, sep="\\t")
' >{_OUT}/programs
rm -f {_OUT}/built {_OUT}/librepeat.rlib"""
_CMAKE = f"""cmake --build {_OUT} -j $ABTEST_JOBS &&
cc -O2 -shared -fPIC -o {_OUT}/repeat_main.so -x c {_repeater("repeat_main.c")}"""


def among(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if _TEST_FILE.search(path)]


def drafts(checkout: Checkout, changed: Sequence[str], at_the_base: Collection[str]) -> Iterator[Draft]:
    """The likeliest to work first. `changed` are the files of the series, and `at_the_base` those of its base."""
    if draft := go.plain(checkout):
        yield from _of_go(checkout, draft, changed, at_the_base)
    if draft := cargo.plain(checkout):
        # All that both ends have, and so not cargo's own folder, which is large.
        tops = sorted({path.partition("/")[0] for path in checkout.paths.intersection(at_the_base)})
        yield replace(draft, build=_CARGO, scenarios=_family("cargo"), artifacts=(_OUT, *tops))
    rules = checkout.text(*checkout.named(r"CMakeLists\.txt|.*\.cmake")) if "CMakeLists.txt" in checkout.paths else ""
    if re.search(r"(?i)\b(enable_testing|include\s*\(\s*CTest)", rules):
        options = re.findall(r"(?i)option\s*\(\s*((?!\w*(?:DISABLE|NO_|SKIP|FUZZ))\w*TEST(?:S|ING)?)\b", rules)
        for chosen in dict.fromkeys([" ".join(f"-D{name}=ON" for name in dict.fromkeys(options)), ""]):
            build = f"cmake -S . -B {_OUT} -DCMAKE_BUILD_TYPE=Release {chosen} && {_CMAKE}"
            yield Draft("CMake", "c", build, _family("ctest"), incremental=True)
    if code := checkout.named(r"test_.*\.py|.*_test\.py"):
        metric = {"name": "time", "regex": r"^time = ([\d.]+) us", "unit": "us", "exact": False}
        more = {**_ANY_TEST, "resident": True, "metric": metric, "params": {"tests": ""}}
        for draft in python.ways_to_run(checkout, (Proposal(_OUT, f"{_PROGRAM} pytest"),), code, ["pytest"]):
            (scenario,) = draft.scenarios
            own = replace(scenario, run=f"{scenario.run} repeat", more={**more, "workloads": scenario.run})
            yield replace(draft, scenarios=(own,))


def _of_go(checkout: Checkout, plain: Draft, changed: Sequence[str], at_the_base: Collection[str]) -> Iterator[Draft]:
    """The packages that the series changes; then those above them, which are the likeliest to use them."""
    counts = go.functions_by_package(checkout, r"Test\w*\(\w+ \*testing\.T\)")
    old_packages = {posixpath.dirname(path) for path in at_the_base if path.endswith(".go")}
    counts = Counter({folder: count for folder, count in counts.items() if folder in old_packages})
    folders = {posixpath.dirname(path) for path in changed}
    near = [each for each in counts if any(not each or f"{folder}/".startswith(f"{each}/") for folder in folders)]
    packages = sorted(near or dict(counts.most_common(_MOST_PACKAGES)), key=lambda each: each not in folders)
    lines = ["set -e", go.CACHE, f"mkdir -p {_OUT}", f": >{_OUT}/programs"]
    for folder in packages[:_MOST_PACKAGES]:
        name = quote(f"{folder.replace('/', '-') or 'main'}.test")
        lines.append(f"go test -c -vet=off -o {_OUT}/{name} {quote('./' + folder)}")
        lines.append(f"printf '%s\\t%s\\n' {name} {quote(folder or '.')} >>{_OUT}/programs")
    if packages:
        yield replace(plain, build="\n".join(lines), scenarios=_family("go"))


def _family(harness: str) -> tuple[Proposal]:
    more = {**_ANY_TEST, "workloads": f"{_PROGRAM} {harness}", "params": {"command": "", "tests": ""}}
    return (Proposal(_OUT, 'eval "$ABTEST_PARAM_COMMAND"', more=more),)
