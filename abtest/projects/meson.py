"""meson projects. meson itself is asked for their programs and their `benchmark()`s."""

import json
import posixpath
import re
from collections.abc import Iterator
from shlex import quote

from abtest.projects import native
from abtest.projects.checkout import Checkout
from abtest.projects.draft import OUT, Draft, Proposal
from abtest.projects.native import Program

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
    *about, targets, declared = printed.strip().split("\n")
    top = json.loads("".join(about))["directories"]["source"]
    targets, declared = (text.replace(f"{top}/{OUT}/", "").replace(f"{top}/", "") for text in (targets, declared))
    programs = []
    for target in (target for target in json.loads(targets) if target["type"] == "executable"):
        path, code = (
            target["filename"][0],
            [file for group in target["target_sources"] for file in group.get("sources", [])],
        )
        commands = [each["cmd"] for each in json.loads(declared) if each["cmd"][0] == path]
        name = posixpath.basename(path)
        programs += [
            Program(name, path, code, [_from_the_top(word, checkout) for word in command[1:]], bool(commands))
            for command in commands or [[path]]
        ]
    if chosen := native.benchmarks(checkout, programs):
        paths = " ".join(dict.fromkeys(quote(program.path) for program, _ in chosen))
        draft = Draft("meson", "c", f"{setup} &&\n  ninja -C {OUT} -j $ABTEST_JOBS {paths}")
        libraries = [target for target in json.loads(targets) if target["type"] == "shared library"]
        for has_libraries in dict.fromkeys([bool(libraries), False]):  # these programs may need none of them
            yield native.completed(draft, checkout, chosen, has_libraries)


def _from_the_top(argument: str, checkout: Checkout) -> str:
    """meson names a file as it is seen from the build folder."""
    path = posixpath.normpath(posixpath.join(OUT, argument))
    return path if path in checkout.paths else argument


def _setup(folder: str, *options: str) -> str:
    return f"{{ test -f {folder}/build.ninja || {' '.join(['meson setup --buildtype=release', *options, folder])}; }}"


def plain(checkout: Checkout) -> Draft | None:
    if "meson.build" not in checkout.paths:
        return None
    rules = checkout.text("meson.build")
    names = [] if re.search(r"librar(y|ies)\(|subdir\(", rules) else re.findall(r"executable\(\s*'([\w.-]+)'", rules)
    build = f"{_setup('out')} && meson compile -C out -j $ABTEST_JOBS"
    return Draft("meson", "c", build, native.sole_program(names, "out"), incremental=True)
