"""Read the state of the machine and its tools. Nothing here changes either."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..protocol import Tools
from . import fence
from .processes import LINUX, TICK, read


def cores() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if LINUX else list(range(os.cpu_count() or 1))


def describe(root: str = "") -> dict[str, Any]:
    """`root` is put before /sys and /proc."""

    def value(path: str) -> str:
        return read(root + path).strip()

    cpu = "/sys/devices/system/cpu"
    no_turbo, boost = value(cpu + "/intel_pstate/no_turbo"), value(cpu + "/cpufreq/boost")
    model = re.search(r"^model name\s*: (.*)", value("/proc/cpuinfo"), re.MULTILINE)
    names = os.listdir(root + cpu) if os.path.isdir(root + cpu) else []
    numbers = sorted(int(name[3:]) for name in names if re.fullmatch(r"cpu\d+", name))
    siblings = {value(f"{cpu}/cpu{n}/topology/thread_siblings_list") for n in numbers}
    return {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "cpu": model[1] if model else _arm_model(value("/proc/cpuinfo")) or platform.processor(),
        "cores": cores(),
        "pinning": LINUX,
        "landlock": fence.is_available(),
        "turbo": {"0": "on", "1": "off"}.get(no_turbo) or {"1": "on", "0": "off"}.get(boost) or "unknown",
        "turbo_switch": cpu + ("/intel_pstate/no_turbo" if no_turbo else "/cpufreq/boost"),
        "governors": sorted({value(f"{cpu}/cpu{n}/cpufreq/scaling_governor") for n in numbers} - {""}),
        "siblings": sorted(group for group in siblings if "," in group or "-" in group),
        "core_kinds": _core_kinds([f"{root}{cpu}/cpu{n}" for n in numbers], value("/sys/devices/cpu_atom/cpus")),
        "load": float((value("/proc/loadavg") or "0").split()[0]),
        "perf_event_paranoid": value("/proc/sys/kernel/perf_event_paranoid"),
    }


def _arm_model(cpuinfo: str) -> str:
    """AArch64 gives no name, only the numbers of each core's maker and design."""
    found = re.findall(r"(?ms)^CPU implementer\s*: (\w+).*?^CPU part\s*: (\w+)", cpuinfo)
    return " and ".join(f"Arm implementer {maker} part {part}" for maker, part in sorted(set(found)))


def _core_kinds(folders: list[str], efficient: str) -> list[list[int]]:
    """The cores of each kind, the fastest first; nothing if all are alike. `efficient` lists Intel's slower ones."""
    slower = {
        n for low, high in re.findall(r"(\d+)(?:-(\d+))?", efficient) for n in range(int(low), int(high or low) + 1)
    }
    kinds: dict[int, list[int]] = {}
    for folder in folders:
        number = int(folder.rpartition("/cpu")[2])
        capacity = int(number not in slower) if slower else int(read(folder + "/cpu_capacity") or 0)  # as on Arm
        kinds.setdefault(capacity, []).append(number)
    return [kinds[capacity] for capacity in sorted(kinds, reverse=True)] if len(kinds) > 1 else []


def tools(names: list[str], variables: str) -> Tools:
    """Versions, and the environment variables whose names match `variables`."""
    with ThreadPoolExecutor(4) as pool:
        versions = dict(zip(names, pool.map(_version, names)))
    packages = dict(re.findall(r"^Package: (.*)\n(?:.+\n)*?Version: (.*)", read("/var/lib/dpkg/status"), re.MULTILINE))
    return {
        "versions": {name: version for name, version in versions.items() if version},
        "present": [name for name in ("perf", "valgrind", "objdump") if shutil.which(name)],
        "packages": packages,
        "env": {name: value for name, value in os.environ.items() if re.fullmatch(variables, name)},
    }


def _version(tool: str) -> str:
    if shutil.which(tool) is None:
        return ""
    asked = [tool, "version" if tool == "go" else "--version"]
    printed = subprocess.run(asked, stdin=subprocess.DEVNULL, capture_output=True).stdout
    return printed.decode(errors="replace").partition("\n")[0].strip()


def busy_seconds() -> dict[int, float]:
    """Per core since boot, with the time that a hypervisor gave to others."""
    rows = re.findall(r"^cpu(\d+) (.*)", read("/proc/stat"), re.MULTILINE)
    ticks = {int(core): [int(field) for field in fields.split()] for core, fields in rows}
    return {core: (sum(row[:3]) + sum(row[5:8])) * TICK for core, row in ticks.items()}


def idle_shares(seconds: float) -> list[tuple[int, float]]:
    before = busy_seconds()
    time.sleep(seconds)
    after = busy_seconds()
    return [(core, 1 - (after.get(core, 0) - before.get(core, 0)) / (seconds or 1)) for core in cores()]
