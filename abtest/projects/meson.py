"""meson projects. meson itself is asked for their programs and their `benchmark()`s."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from shlex import quote
from typing import Any

from abtest.projects import native
from abtest.projects.checkout import Checkout
from abtest.projects.draft import OUT, Draft, Proposal
from abtest.projects.native import TOP, Program

_INFO = f"{OUT}/meson-info"
_ON = {"boolean": "true", "feature": "enabled"}


def with_benchmarks(checkout: Checkout) -> Iterator[Draft]:
    rules = checkout.named(r"meson\.build") if "meson.build" in checkout.paths else []
    if not re.search(r"(?i)bench|catch2", checkout.text(*rules)):
        return
    options = re.findall(
        r"option\(\s*'([\w-]*bench[\w-]*)'\s*,\s*type\s*:\s*'(\w+)'",
        checkout.text("meson_options.txt", "meson.options"),
    )
    setup = _setup(OUT, *(f"-D{name}={_ON[kind]}" for name, kind in options if kind in _ON))
    reading = Proposal(
        "targets",
        " && echo && ".join(f"cat {_INFO}/{name}.json" for name in ("meson-info", "intro-targets", "intro-benchmarks")),
    )
    printed = checkout.printed_by(Draft("meson", "c", setup, (reading,), (_INFO,)))
    if printed is None:
        return
    about, targets, declared = _documents(printed)
    top = about["directories"]["source"]
    programs = []
    for target in (target for target in targets if target["type"] == "executable"):
        path = posixpath.relpath(target["filename"][0], f"{top}/{OUT}")
        sources = [file for group in target["target_sources"] for file in group.get("sources", [])]
        program = Program(posixpath.basename(path), path, [file.removeprefix(top + "/") for file in sources])
        own = [each for each in declared if each["cmd"][0] == target["filename"][0]]
        programs += [_as_declared(program, each, top, checkout) for each in own] or [program]
    if chosen := native.benchmarks(checkout, programs):
        paths = " ".join(dict.fromkeys(quote(program.path) for program, _ in chosen))
        draft = Draft("meson", "c", f"{setup} &&\n  ninja -C {OUT} -j $ABTEST_JOBS {paths}")
        libraries = [target for target in targets if target["type"] == "shared library"]
        for has_libraries in dict.fromkeys([bool(libraries), False]):  # these programs may need none of them
            yield native.completed(draft, checkout, chosen, has_libraries)


def _documents(text: str) -> Iterator[Any]:
    """Some releases of meson write each on one line, and others indent them."""
    while text := text.strip():
        document, end = json.JSONDecoder().raw_decode(text)
        yield document
        text = text[end:]


def _as_declared(program: Program, benchmark: dict[str, Any], top: str, checkout: Checkout) -> Program:
    folder = benchmark.get("workdir")

    def moved(word: str) -> str:
        """meson names a file by its absolute path, or as it is seen from the build folder."""
        path = posixpath.relpath(posixpath.join(top, OUT, word), top)
        if path in checkout.paths:
            return f"{TOP}/{path}" if folder else path
        return word.replace(top, TOP)

    return replace(
        program,
        arguments=[moved(word) for word in benchmark["cmd"][1:]],
        is_declared=True,
        env={name: value.replace(top, TOP) for name, value in benchmark.get("env", {}).items()},
        folder=folder and folder.replace(top, TOP),
    )


def _setup(folder: str, *options: str) -> str:
    return f"{{ test -f {folder}/build.ninja || {' '.join(['meson setup --buildtype=release', *options, folder])}; }}"


def plain(checkout: Checkout) -> Draft | None:
    if "meson.build" not in checkout.paths:
        return None
    rules = checkout.text("meson.build")
    names = [] if re.search(r"librar(y|ies)\(|subdir\(", rules) else re.findall(r"executable\(\s*'([\w.-]+)'", rules)
    build = f"{_setup('out')} && meson compile -C out -j $ABTEST_JOBS"
    return Draft("meson", "c", build, native.sole_program(names, "out"), incremental=True)
