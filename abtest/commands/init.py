"""Write a first abtest.yaml, from the files at the top of the project."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from string import Template

from abtest.errors import AbtestError
from abtest.planning.request import Request
from abtest.planning.suite import CONFIG
from abtest.series.git.origin import Origin


@dataclass(frozen=True)
class _Kind:
    name: str
    marker: str
    image: str
    build: str | None
    program: str  # finds a program's name in the marker
    path: str  # where the build leaves that program
    extra: str = ""


_CARGO = """
# Runs once for each state of the files in `locks`. It is the only step with a network.
fetch: cargo fetch
locks: [Cargo.lock, Cargo.toml, '*/Cargo.toml']
"""
_PYTHON = """
# For dependencies in an image. `fetch` is the only step with a network.
# fetch: pip install --target "$ABTEST_DEPS" -r requirements.txt
# locks: [requirements.txt]
# env: {PYTHONPATH: $ABTEST_DEPS}
"""
_KINDS = (
    _Kind(
        "cargo",
        "Cargo.toml",
        "rust",
        "cargo build --release --offline",
        r'(?s)(?:.*\[\[bin\]\]|\[package\]).*?\bname\s*=\s*"([\w-]+)"',
        "target/release/{}",
        _CARGO,
    ),
    _Kind(
        "meson",
        "meson.build",
        "c",
        "meson setup --buildtype=release out && meson compile -C out -j $ABTEST_JOBS",
        r"executable\(\s*'([\w.-]+)'",
        "out/{}",
    ),
    _Kind(
        "CMake",
        "CMakeLists.txt",
        "c",
        "cmake -B out -DCMAKE_BUILD_TYPE=Release && cmake --build out -j $ABTEST_JOBS",
        r"(?i)add_executable\(\s*([\w.-]+)",
        "out/{}",
    ),
    _Kind("Python", "pyproject.toml", "python", None, "", "", _PYTHON),
    _Kind("Python", "setup.py", "python", None, "", "", _PYTHON),
    _Kind("make", "configure", "c", "./configure && make -j$ABTEST_JOBS", "", ""),
    _Kind("make", "configure.ac", "c", "autoreconf -i && ./configure && make -j$ABTEST_JOBS", "", ""),
    *(
        _Kind(
            "make",
            name,
            "c",
            "make -j$ABTEST_JOBS",
            r"(?m)^(?:all\s*:\s*|(?!clean|install|test|check)(?=\w[\w-]*\s*:[^=]))([\w-]+)(?![\w.])",
            "./{}",
        )
        for name in ("GNUmakefile", "Makefile", "makefile")
    ),
    _Kind("Python", "*.py", "python", None, "", "", _PYTHON),
)
_TEXT = Template("""\
# How abtest builds and measures this $kind project. Commands are shell lines.

# Build and run in Docker: a bundled image, a folder with a Dockerfile, or an image reference.
$image

# Runs at the top of a clean copy of the committed files.
$build
$extra
# What the scenarios need from the built tree. Default: all of it.
$artifacts

# Inputs and scripts from beside this file, as $$ABTEST_FILES/bench/. No patch can change them.
# files: [bench/]

scenarios:
  main:
    # The command to measure. Runs of 10 to 100 ms give the tightest intervals for the time.
    $run
    # wall, cpu, rss, instructions, or a number that the command prints:
    # metric: {regex: '([\\d.]+) ops/s', unit: ops/s, better: higher}
    metric: wall
    # setup: ./start-server      # once for each arm in each trial
    # prepare: rm -f out.dat     # before each run, not timed
    # check: ./self-test         # an arm that fails this is not measured
    # timeout: 60
""")


def write(request: Request) -> str:
    """Returns what to tell the user."""
    top = Origin(Path(request.repo)).top
    if (top / CONFIG).exists():
        raise AbtestError(f"{top / CONFIG} exists already.", "Edit it, or move it away first.")
    kind = next((kind for kind in _KINDS if any(top.glob(kind.marker))), _Kind("", "", "c", None, "", ""))
    named = re.search(kind.program, (top / kind.marker).read_text(errors="replace")) if kind.program else None
    program = kind.path.format(named[1]) if named else None
    scripts = sorted(
        path for pattern in ("bench*.py", "bench*/*.py") for path in top.glob(pattern) if "__" not in path.name
    )
    run = request.run or program or (f"python3 {scripts[0].relative_to(top)}" if scripts else None)
    text = _TEXT.substitute(
        kind=kind.name,
        image=_line("image", request.image, kind.image),
        build=_line(
            "build",
            request.build or kind.build,
            "python3 setup.py build_ext --inplace" if kind.image == "python" else "make",
        ),
        extra=kind.extra,
        artifacts=f"# artifacts: [{(program or 'app').removeprefix('./')}]",
        run=_line("run", run, "./app input.dat"),
    )
    (top / CONFIG).write_text(text.replace("this  project", "this project"), encoding="utf-8", errors="replace")
    advice = (
        f"It measures `{run}`; change `run` if that is not the work that matters."
        if run
        else "Set `run` in it to the command to measure."
    )
    following = "Then `abtest compare` judges your uncommitted change, and `abtest compare SERIES` a series."
    return f"Wrote {top / CONFIG}.\n{advice}\n{following}"


def _line(key: str, value: str | None, example: str) -> str:
    if value is None:
        return f"# {key}: {example}"
    plain = re.fullmatch(r"[\w./][\w ./=$&-]*", value) and value.strip() == value and value != "null"
    return f"{key}: {value if plain else json.dumps(value, ensure_ascii=False)}"
