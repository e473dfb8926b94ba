"""The instructions that stem from one source function, wherever the compiler has put them."""

from __future__ import annotations

import re
import subprocess
from collections import Counter

from ..protocol import CodeOfFunction
from .callgrind import Dumps
from .symbols import BinarySymbols, owner, plain_name

_MOST_HOSTS = 3  # functions into which it was inlined
_ROW = re.compile(r"^ *([0-9a-f]+):\t(.*)", re.MULTILINE)
_TARGET = re.compile(r"\b[0-9a-f]+ <(.*?)(\+0x[0-9a-f]+)?>$")
# Arithmetic on several numbers at once, on x86 and on Arm. Moves serve single numbers too, as xor does to clear.
_VECTOR = re.compile(
    r"v?p(add|sub|mul|madd|min|max|cmp|and|or|s[lr][la]|avg|abs|sad)|v?(add|sub|mul|div|min|max|sqrt|fn?m\w+\d)p[sd]\b"
    r"|v?pxor\w* +(?P<first>[^,]+),(?!(?P=first))"
    r"|(?!mov|ld|st)\w+\s+v\d+\.\d+[bhsd]"
)


def describe(dumps: Dumps, name: str) -> CodeOfFunction:
    """As far as it ran."""
    hosts: Counter[tuple[str, int, int]] = Counter()
    executed: dict[tuple[str, int], float] = {}
    for place, counts in dumps.costs.items():
        binary = dumps.symbols.of(place.binary)
        if binary and any(frame[0] == name for frame in binary.frames[place.address]):
            executed[place.binary, place.address] = counts["instructions"]
            if host := binary.function_around(place.address):
                hosts[place.binary, host[0], host[1]] += int(counts["instructions"])
    code = CodeOfFunction(size=0, listing=[], calls=[], inlines=[], inlined_into=[], vector_instructions=0)
    for (path, start, length), _ in hosts.most_common(_MOST_HOSTS):
        binary = dumps.symbols.binaries[path]
        for address, size, text in _instructions(binary, start, start + length):
            frames = binary.frames[address]
            names = list(dict.fromkeys(each for each, _, _, is_own in frames if is_own))
            if name not in names:
                continue
            code["inlines"] += names[names.index(name) + 1 :][:1]
            code["inlined_into"] += names[: names.index(name)][-1:]
            if owner(frames) == name:
                _add(code, text, size, frames[0][0], executed.get((path, address), 0))
    for names in (code["calls"], code["inlines"], code["inlined_into"]):
        names[:] = sorted(set(names))
    return code


def _add(code: CodeOfFunction, text: str, size: int, host: str, times: float) -> None:
    code["size"] += size
    code["vector_instructions"] += times * bool(_VECTOR.match(text))
    target = _TARGET.search(text)
    callee = plain_name(target[1]) if target and not target[2] else None
    if (callee and text.startswith(("call", "bl"))) or (callee not in (None, host) and text.startswith(("jmp", "b "))):
        code["calls"].append(callee or "")
    if target:
        text = text[: target.start()] + (callee or "...")
    code["listing"].append(re.sub(r"-?0x[0-9a-f]+(?=\(%rip\))", "", " ".join(text.split())))


def _instructions(binary: BinarySymbols, start: int, end: int) -> list[tuple[int, int, str]]:
    """The address, size and text of each."""
    command = ["objdump", "-d", "-C", "--no-show-raw-insn", f"--start-address={start}", f"--stop-address={end}"]
    printed = subprocess.run([*command, binary.path], capture_output=True, text=True, errors="replace").stdout
    rows = [(int(address, 16), text) for address, text in _ROW.findall(printed)]
    binary.look_up(address for address, _ in rows)
    ends = [*(address for address, _ in rows[1:]), end]
    return [(address, last - address, text) for (address, text), last in zip(rows, ends)]
