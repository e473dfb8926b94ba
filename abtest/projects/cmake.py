"""CMake projects. CMake itself is asked for their programs, since macros hide them from a reader."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from shlex import quote

from abtest.harnesses import documents
from abtest.projects import native
from abtest.projects.checkout import Checkout
from abtest.projects.draft import OUT, Draft, Proposal
from abtest.projects.native import Program

_API = f"{OUT}/.cmake/api/v1"
_NEGATIVE = re.compile(r"DISABLE|(^|_)NO_|SKIP|SYSTEM|USE_|EXTERNAL")


def with_benchmarks(checkout: Checkout) -> Iterator[Draft]:
    rules = checkout.named(r"CMakeLists\.txt|.*\.cmake") if "CMakeLists.txt" in checkout.paths else []
    if not re.search(r"(?i)bench|catch2?\b", checkout.text(*rules) + " ".join(rules)):
        return
    for configure in _ways_to_configure(checkout, rules):
        question = f"mkdir -p {_API}/query && touch {_API}/query/codemodel-v2 && {configure}"
        # CMake names a file outside the build folder by its absolute path.
        reading = Proposal("targets", f"""sed 's|"'"$PWD"'/|"../|' {_API}/reply/target-*.json""")
        printed = checkout.printed_by(Draft("CMake", "c", question, (reading,), (f"{_API}/reply",))) or ""
        targets = list(documents.each(printed, r"\w+"))
        top = re.findall(r"-S (\S+)", configure)[0]
        programs = [
            Program(
                each["name"], each["artifacts"][0]["path"], [posixpath.join(top, s["path"]) for s in each["sources"]]
            )
            for each in targets
            if each["type"] == "EXECUTABLE"
        ]
        if chosen := native.benchmarks(checkout, programs):
            names = [program.target for program, _ in chosen]
            needs = json.dumps([each.get("dependencies") for each in targets if each["name"] in names])
            libraries = [each for each in targets if each["type"] == "SHARED_LIBRARY" and each["id"] in needs]
            paths = [each["artifacts"][0]["path"] for each in libraries]
            folders = {posixpath.dirname(path)[3:] for path in paths if path.startswith("../")}
            draft = Draft("CMake", "c", None, (), tuple(posixpath.join(folder, "*.so*") for folder in sorted(folders)))
            build = f"{configure} &&\n  cmake --build {OUT} -j $ABTEST_JOBS --target {' '.join(map(quote, names))}"
            yield native.completed(replace(draft, build=build), checkout, chosen, any(p[:3] != "../" for p in paths))


def _ways_to_configure(checkout: Checkout, rules: list[str]) -> list[str]:
    """Tests may need what is not there. Benchmarks may be built only with them, or be a project of their own."""
    options = [
        name for name in re.findall(r"(?i)option\s*\(\s*(\w+)", checkout.text(*rules)) if not _NEGATIVE.search(name)
    ]
    on = [f"-D{name}=ON" for name in options if re.search(r"(?i)bench(mark)?(s|ing)?$", name)]
    tests = [name for name in options if re.search(r"(?i)test(s|ing)?$", name)]
    lean = ["-DBUILD_SHARED_LIBS=OFF", *(f"-D{name}=OFF" for name in tests if "GTEST" in name.upper())]
    choices = [(".", on), (".", [*on, *lean]), (".", [*on, *(f"-D{name}=OFF" for name in tests)])]
    choices.append((".", [*on, *(f"-D{name}=ON" for name in tests)]))
    own = [path for path in rules if re.fullmatch(r"(?i)[\w/]*bench\w*/CMakeLists\.txt", path)]
    choices += [
        (posixpath.dirname(path), []) for path in own[:2] if re.search(r"(?i)\bproject\s*\(", checkout.text(path))
    ]
    lines = (
        " ".join([f"cmake -S {top} -B {OUT} -DCMAKE_BUILD_TYPE=Release", *dict.fromkeys(flags)])
        for top, flags in choices
    )
    return list(dict.fromkeys(lines))


def plain(checkout: Checkout) -> Draft | None:
    if "CMakeLists.txt" not in checkout.paths:
        return None
    rules = checkout.text("CMakeLists.txt")
    has_more = re.search(r"(?i)add_(library|subdirectory)", rules)
    names = [] if has_more else re.findall(r"(?i)add_executable\(\s*([\w.-]+)", rules)
    build = "cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out -j $ABTEST_JOBS"
    return Draft("CMake", "c", build, native.sole_program(names, "out"), incremental=True)
