"""Stand-ins for the compiler drivers: they add ccache, and let each link be recorded."""

from __future__ import annotations

import os
import re
import shutil
import sys
from shlex import quote

from ..cache.folders import remove

_DRIVER = re.compile(r"(\w+(-\w+)+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[\d.]+)?")
_LINKERS = ("ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold")

# The key is there for builds that call ccache themselves, which then takes this file for the compiler.
_DRIVER_SHIM = """#!/bin/sh
# {key}
prefixes= link= sections={sections}
case "$* " in
*".c "*|*".cc "*|*".cpp "*|*".cxx "*) ;;
*".s "*|*".S "*|*"assembler"*) sections= ;;  # clang warns of an option that it has no use for
esac
for argument do
    case $argument in
    -c|-S|-E|-M|-MM) exec {compile} $sections "$@" {debug} ;;
    conftest|-print-*|--print-*|-Wl,--version) exec {real} "$@" ;;
    -B?*) prefixes=$prefixes:${{argument#-B}} ;;
    -o*|@*|*.c|*.cc|*.cpp|*.o) link=1 ;;
    esac
done
[ -n "$link" ] || exec {real} "$@"
ABTEST_DRIVER={real} ABTEST_PREFIXES=$prefixes exec {real} {linkers} $sections "$@" {debug}
"""


def install(
    folder: str, env: dict[str, str], key: str, record_to: tuple[str, ...] | None, debug: bool
) -> dict[str, str]:
    """Write the shims, and return the variables that make a build use them."""
    remove(folder)
    drivers, linkers = os.path.join(folder, "bin"), os.path.join(folder, "ld")
    os.makedirs(drivers)
    os.makedirs(linkers)
    ccache = shutil.which("ccache", path=env["PATH"])

    def shim(path: str, real: str) -> None:
        text = _DRIVER_SHIM.format(
            key=key,
            real=quote(real),
            compile=f"{quote(ccache)} {quote(real)}" if ccache else quote(real),
            debug="-g -gdwarf-4" if debug else "",  # valgrind cannot read all of version 5
            sections="-ffunction-sections" if record_to else "",
            linkers=quote(f"-B{linkers}/") if record_to else "",
        )
        _write_script(path, text)

    for name, real in _drivers(env["PATH"]).items():
        shim(os.path.join(drivers, name), real)
    changed = {"PATH": drivers + os.pathsep + env["PATH"]}
    for variable in ("CC", "CXX"):
        named = env.get(variable, "")
        if os.path.isabs(named) and _DRIVER.fullmatch(os.path.basename(named)):
            os.mkdir(os.path.join(folder, variable))
            changed[variable] = os.path.join(folder, variable, os.path.basename(named))
            shim(changed[variable], named)
    if debug and (rustc := shutil.which(env.get("RUSTC", "rustc"), path=env["PATH"])):
        # Not through cargo's flags, with which it would build all dependencies again, and under other names.
        changed["RUSTC"] = os.path.join(drivers, "rustc")
        _write_script(changed["RUSTC"], f'#!/bin/sh\nexec {quote(rustc)} "$@" -Cdebuginfo=1 -Cstrip=none\n')
    if record_to:
        parent = os.path.abspath(os.path.join(__file__, "../../.."))  # the folder that holds the package
        code = f"import sys; sys.path.append({parent!r}); from agent.layout.record import main; main()"
        for name in _LINKERS:
            words = [sys.executable, "-I", "-S", "-c", code, name, *record_to]
            _write_script(os.path.join(linkers, name), f'#!/bin/sh\nexec {" ".join(map(quote, words))} "$@"\n')
    return changed


def _drivers(path: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, path.split(os.pathsep)):
        for name in filter(_DRIVER.fullmatch, os.listdir(folder)):
            real = os.path.join(folder, name)
            # ccache posing as a compiler would search PATH, find the shim, and never end.
            if os.access(real, os.X_OK) and os.path.basename(os.path.realpath(real)) != "ccache":
                found.setdefault(name, real)
    return found


def _write_script(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(os.fsencode(text))
    os.chmod(path, 0o755)
