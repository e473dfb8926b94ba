"""Build a turn driver into Go's package `testing`, into criterion, and into programs that link Google Benchmark.

The first two are compiled from a changed copy of their source, so the toolchain and the project stay as they are. Where
a driver does not build, as it may not with some release, the harness is built without, and gets a process for each
number.
"""

from __future__ import annotations

import os
import shutil
from shlex import quote

from . import shims

_PROGRAMS = os.path.abspath(os.path.join(__file__, "../../programs"))

# These are lines of the stand-in for `go`. With the overlay, Go's cache tells the two versions of the package apart.
# It adds no file, since older releases of `go vet` would look for that on the disk.
_FOR_GO = r"""if [ "$1" = test ]; then
    testing=$({go} env GOROOT)/src/testing copy=$(mktemp -d)
    sed -e 's/^package testing$/&; import ("runtime\/debug"; "syscall"; "unsafe")/' \
        -e 's/^\t\tb.start = /abtestTimed.start(); &/' -e 's/^\(\t\tb.duration += \)\(.*\)/\1abtestTimed.stop(\2)/' \
        -e 's/^func (b \*B) launch() {{$/& abtestTakeTurns(b)/' "$testing/benchmark.go" >"$copy/benchmark.go"
    sed '1,/^)$/d' {driver} >>"$copy/benchmark.go"
    printf '{{"Replace": {{"%s": "%s"}}}}' "$testing/benchmark.go" "$copy/benchmark.go" >"$copy/overlay"
    case $copy in *" "*) quote="'" ;; *) quote= ;; esac  # older releases take no quotes
    with_driver="$quote-overlay=$copy/overlay$quote $GOFLAGS"
    if GOFLAGS=$with_driver {go} build testing 2>/dev/null; then GOFLAGS=$with_driver; fi
fi"""

# cargo calls this with rustc's command line, in the folder of the crate. It then reads which files went into the crate,
# and these have to be the original ones.
_RUSTC_WRAPPER = r"""#!/bin/sh
[ "$2 $3" = "--crate-name criterion" ] || exec "$@"
with_driver() {{
    cp -R . "$copy" && chmod -R u+w "$copy" && cat {driver} >>"$copy/src/lib.rs" || return
    sed -i 's/^    criterion.report.benchmark_start(id, report_context);$/{call} &/' "$copy/src/analysis/mod.rs"
    sed -i -e 's/^        Instant::now()$/crate::abtest_turns::start()/' \
        -e 's/^        i.elapsed()$/crate::abtest_turns::end(i)/' "$copy/src/measurement.rs"
    for argument do
        shift
        [ "$previous" != --out-dir ] || products=$argument
        case $argument in src/lib.rs|"$PWD/src/lib.rs") argument=$copy/src/lib.rs ;; esac
        set -- "$@" "$argument"
        previous=$argument
    done
    "$@" --remap-path-prefix="$copy=$PWD" 2>"$copy/messages" && sed -i "s|$copy|$PWD|g" "$products"/criterion-*.d
}}
copy=$TMPDIR/abtest-criterion-$CARGO_PKG_VERSION-$$ previous=
if (with_driver "$@"); then cat "$copy/messages" >&2; else exec "$@"; fi
"""
_CALL_IN_CRITERION = (
    r"let mut timed = |count| routine.bench(\&criterion.measurement, \&[count], parameter)[0];"
    r" if crate::abtest_turns::take(id.as_title(), \&mut timed).is_some() { return; }"
)

# These are lines of the stand-in for a compiler driver. The object has to come before the library that it calls.
_FOR_GOOGLE_BENCHMARK = r"""case " $* " in
*" -shared "*) ;;
*" -lbenchmark "*|*libbenchmark.a" "*|*libbenchmark.so*)
    own=$(mktemp -d)
    if "$ABTEST_DRIVER" -x c -O1 -fPIC -w -c {driver} -o "$own/abtest_turns.o" 2>/dev/null &&
        "$ABTEST_DRIVER" "$own/abtest_turns.o" -Wl,--wrap=_ZN9benchmark22RunSpecifiedBenchmarksEv "$@" 2>"$own/messages"
    then exec cat "$own/messages" >&2
    fi ;;
esac"""


def for_google_benchmark() -> str:
    return _FOR_GOOGLE_BENCHMARK.format(driver=quote(f"{_PROGRAMS}/abtest_turns.c"))


def for_go(go: str) -> str:
    return _FOR_GO.format(go=quote(go), driver=quote(f"{_PROGRAMS}/abtest_turns.go"))


def for_cargo(folder: str, env: dict[str, str]) -> dict[str, str]:
    """The variables that make a build use the wrapper. One that the user has set stays."""
    if "RUSTC_WRAPPER" in env or not shutil.which("cargo", path=env["PATH"]):
        return {}
    wrapper, driver = os.path.join(folder, "rustc-wrapper"), f"{_PROGRAMS}/abtest_turns.rs"
    shims.write_script(wrapper, _RUSTC_WRAPPER.format(driver=quote(driver), call=_CALL_IN_CRITERION))
    return {"RUSTC_WRAPPER": wrapper}
