"""What the doctor reads from a machine."""

import pytest

from abtest.agent.system import host
from abtest.commands import doctor

CPU = "sys/devices/system/cpu"


def checks(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return {check.name: check for check in doctor.host_checks(host.describe(str(root)))}


@pytest.mark.parametrize(
    ("file", "text", "name", "fix"),
    [
        (f"{CPU}/intel_pstate/no_turbo", "0", "turbo", f"echo 1 | sudo tee /{CPU}/intel_pstate/no_turbo"),
        (f"{CPU}/intel_pstate/no_turbo", "1", "turbo", ""),
        (f"{CPU}/cpufreq/boost", "1", "turbo", f"echo 0 | sudo tee /{CPU}/cpufreq/boost"),
        (f"{CPU}/cpufreq/boost", "0", "turbo", ""),
        (f"{CPU}/cpu1/cpufreq/scaling_governor", "powersave", "governor", "echo performance"),
        (f"{CPU}/cpu1/cpufreq/scaling_governor", "performance", "governor", ""),
        (f"{CPU}/cpu0/topology/thread_siblings_list", "0,4", "SMT siblings", "smt/control"),
        (f"{CPU}/cpu0/topology/thread_siblings_list", "0", "SMT siblings", ""),
        ("proc/loadavg", "999.00 1.00 1.00 1/100 5", "load", "top"),
    ],
)
def test_readings_on_a_fake_sysfs(tmp_path, file, text, name, fix):
    found = checks(tmp_path, {file: text})
    assert [check.name for check in found.values() if not check.ok] == ([name] if fix else [])
    assert fix in found[name].fix and (tmp_path / file).read_text() == text + "\n"


@pytest.mark.parametrize(
    "files",
    [
        {"sys/devices/cpu_atom/cpus": "2-3"},
        {f"{CPU}/cpu{core}/cpu_capacity": str(1024 if core < 2 else 446) for core in range(4)},
    ],
)
def test_kinds_of_cores(tmp_path, files):
    checks(tmp_path, {**{f"{CPU}/cpu{core}/online": "1" for core in range(4)}, **files})
    assert host.describe(str(tmp_path))["core_kinds"] == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    ("system", "package"),
    [
        ({"ID": "debian"}, "linux-perf"),
        ({"ID": "ubuntu", "ID_LIKE": "debian"}, "linux-tools-common"),
        ({"ID": "pop", "ID_LIKE": "ubuntu debian"}, "linux-tools-common"),
    ],
)
def test_the_package_that_has_perf(monkeypatch, system, package):
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: system)
    found = doctor.tool_checks("git version 2.39.5", {}, [], {"perf_event_paranoid": "1"})
    assert package in next(check.fix for check in found if check.name == "perf")
