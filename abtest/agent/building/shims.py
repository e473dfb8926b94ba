"""Stand-ins for the compiler drivers: they add ccache, and let each link be recorded."""

from __future__ import annotations

import os
import re
import shutil
import sys
from shlex import quote

from ..cache.folders import remove
from ..tracing import notes

_DRIVER = re.compile(r"(\w+(-\w+)+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[\d.]+)?")
_LINKERS = ("ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold")

# The key is there for builds that call ccache themselves, which then takes this file for the compiler.
_DRIVER_SHIM = """#!/bin/sh
# {key}
prefixes= link= list= lengthened= sections={sections}
{restore}
case "$* " in
*".c "*|*".cc "*|*".cpp "*|*".cxx "*) ;;
*".s "*|*".S "*|*"assembler"*)
    sections=  # clang warns of an option that it has no use for
    export CCACHE_DISABLE=1 ;;  # it does not know of `.include`
esac
{use_lists}
for argument do
    case $argument in
    -c|-S|-E|-M|-MM)
        [ -n "$lengthened" ] || {preload}exec {compile} $sections "$@" {debug}
        {preload}{compile} $sections "$@" {debug} || exit
        [ ! -f "$list" ] || exec sed -i -E {shortening} -- "$list"
        exit ;;
    conftest|-print-*|--print-*|-Wl,--version) exec {real} "$@" ;;
    -B?*) prefixes=$prefixes:${{argument#-B}} ;;
    -o*|@*|*.c|*.cc|*.cpp|*.o) link=1 ;;
    esac
done
[ -n "$link" ] || exec {real} "$@"
export ABTEST_DRIVER={real} ABTEST_PREFIXES="$prefixes"
set -- {linkers} $sections "$@" {debug}
{before_a_link}
exec {real} "$@"
"""

# On a miss ccache runs the preprocessor as well, which adds about 40% to a compile. Where the compiler lists the
# headers that it reads, ccache can go by that list instead. -MMD would leave out the system's, and those of -isystem.
_USE_LISTS = """case " $* " in *" -MD "*|*" -MMD "*)
    previous=
    for argument do
        shift
        [ "$previous" != -MF ] || list=$argument
        [ "$argument" != -MMD ] || argument=-MD lengthened=1
        [ "$argument" != -MD ] || export CCACHE_DEPEND=1
        set -- "$@" "$argument"
        previous=$argument
    done
esac"""
# make would take half as long again to go through such lists. So the system's headers are taken out afterwards.
_SHORTENING = r"s#(^| )/usr/(include|lib/gcc|lib/llvm-[0-9]+)/[^ ]*##g; /^ *\\$/d"

# gcc finds these by COMPILER_PATH, even when the build calls it by its absolute path.
_PROPER_COMPILERS = ("cc1", "cc1plus", "lto1")
_PROPER_SHIM = """#!/bin/sh
# {key}
{restore}
exec "$("$COLLECT_GCC" -print-prog-name={name})" "$@" {flags}
"""
# make asks for the times of far more files than it builds. MAKE leads its recursive calls here too.
_MAKE_SHIM = """#!/bin/sh
export MAKE="${{MAKE:-{name}}}"
[ -n "$LD_PRELOAD" ] || export LD_PRELOAD={library} {not_inherited}=1
exec {real} "$@"
"""
_SECTIONS = "-ffunction-sections -fdata-sections"
_DEBUG = "-g -gdwarf-4"  # valgrind cannot read all of version 5


def install(
    folder: str,
    env: dict[str, str],
    key: str,
    record_to: tuple[str, ...] | None,
    debug: bool,
    noting: str | None,
    trusts_lists: bool,
    before_a_link: str,
) -> dict[str, str]:
    """Write the shims, and return the variables that make a build use them.

    Compilers preload the library `noting`. The shell lines `before_a_link` find its command in `$ABTEST_DRIVER "$@"`.
    """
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
            preload=f"LD_PRELOAD=${{LD_PRELOAD:-{quote(noting)}}} " if noting else "",
            shortening=quote(_SHORTENING),
            use_lists=_USE_LISTS if ccache and trusts_lists else "",
            debug=_DEBUG if debug else "",
            sections=quote(_SECTIONS if record_to else ""),
            restore=_restoring(env),
            before_a_link=before_a_link,
            linkers=quote(f"-B{linkers}/") if record_to else "",
        )
        write_script(path, text)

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
        write_script(changed["RUSTC"], f'#!/bin/sh\nexec {quote(rustc)} "$@" -Cdebuginfo=1 -Cstrip=none\n')
    if record_to:
        for name in _LINKERS:
            call = calling("agent.layout.record", name, *record_to)
            write_script(os.path.join(linkers, name), f'#!/bin/sh\nexec {call} "$@"\n')
        changed.update(_for_absolute_paths(folder, linkers, env, key, f"{_SECTIONS} {_DEBUG if debug else ''}"))
    return changed


def install_for_make(folder: str, search_path: str, noting: str) -> None:
    """After `install`. make preloads the library `noting` too."""
    for name in ("make", "gmake"):
        if real := shutil.which(name, path=search_path):
            text = _MAKE_SHIM.format(
                name=name, real=quote(real), library=quote(noting), not_inherited=notes.NOT_INHERITED
            )
            write_script(os.path.join(folder, "bin", name), text)


def calling(module: str, *arguments: str) -> str:
    """The shell words that run the `main` of one of the agent's modules."""
    parent = os.path.abspath(os.path.join(__file__, "../../.."))  # the folder that holds the package
    code = f"import sys; sys.path.append({parent!r}); from {module} import main; main()"
    return " ".join(map(quote, [sys.executable, "-I", "-S", "-c", code, *arguments]))


def _for_absolute_paths(folder: str, linkers: str, env: dict[str, str], key: str, flags: str) -> dict[str, str]:
    """Variables that reach a compiler which the build calls past the shims on PATH."""
    compilers = os.path.join(folder, "compilers")
    os.mkdir(compilers)
    for name in _PROPER_COMPILERS:
        text = _PROPER_SHIM.format(key=key, restore=_restoring(env), name=name, flags=flags)
        write_script(os.path.join(compilers, name), text)
    # To clang, `#` means to say nothing of the edits, and `^` to put an argument first.
    edits = " ".join(f"^{flag}" for flag in [*flags.split(), "-Qunused-arguments"])
    return {
        "COMPILER_PATH": os.pathsep.join(filter(None, [compilers, linkers, env.get("COMPILER_PATH")])),
        "CCC_OVERRIDE_OPTIONS": f"#{edits} {env.get('CCC_OVERRIDE_OPTIONS', '').lstrip('#')}",
    }


def _restoring(env: dict[str, str]) -> str:
    """A shell line that undoes `_for_absolute_paths`."""
    names = ("COMPILER_PATH", "CCC_OVERRIDE_OPTIONS")
    return "; ".join(f"export {name}={quote(env[name])}" if name in env else f"unset {name}" for name in names)


def _drivers(path: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, path.split(os.pathsep)):
        for name in filter(_DRIVER.fullmatch, os.listdir(folder)):
            real = os.path.join(folder, name)
            # ccache posing as a compiler would search PATH, find the shim, and never end.
            if os.access(real, os.X_OK) and os.path.basename(os.path.realpath(real)) != "ccache":
                found.setdefault(name, real)
    return found


def write_script(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(os.fsencode(text))
    os.chmod(path, 0o755)
