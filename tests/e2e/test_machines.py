"""Machines that differ from the usual one."""

import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from abtest.agent.system import host, processes
from abtest.errors import AbtestError
from abtest.execution.running import cores
from abtest.report import formats
from tests.project import SHELL, c_program, config, gaps, shell_program


@pytest.mark.skipif(not shutil.which("clang"), reason="no clang")
def test_clang_with_assembler_and_warnings_as_errors(project):
    build = "clang -Werror -c x.s && clang -Werror -c y.S && clang -Werror -c main.c && clang -Werror *.o -o app"
    note = '.section .note.GNU-stack,"",%progbits\n'
    project.commit({**c_program("return 0;"), "x.s": note, "y.S": note})
    result = project.compare(project.series(c_program("return 500;")), build=build, run="./app")
    assert result.status == 1 and result.scenarios[0].layouts.varied == ["app"]


def test_a_hybrid_processor_lends_its_performance_cores_and_the_report_says_so(project):
    idle, kinds = {**dict.fromkeys(range(4), 0.5), **dict.fromkeys(range(4, 8), 1)}, [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert cores.choose(2, [], idle, ["0-1", "2-3"], kinds) == [1, 3]
    project.commit(shell_program(0))
    result = project.compare(project.series(shell_program(500)), **SHELL)
    own = result.scenarios[0].cpus
    for core_kinds, named in (([own, [999]], "(performance cores)"), ([[999], own], "(efficiency cores)")):
        conditions = replace(result.conditions, host={**result.conditions.host, "core_kinds": core_kinds})
        assert named in " ".join(formats.render(replace(result, conditions=conditions), "text").split())


def test_servers_are_found_on_a_kernel_that_lists_no_children(monkeypatch):
    with subprocess.Popen(["sh", "-c", "cat <&0 & echo; read line"], stdin=-1, stdout=-1) as shell:
        shell.stdout.readline()
        monkeypatch.setattr(processes, "_LISTS_CHILDREN", False)
        assert shell.pid in processes.children(os.getpid()) and shell.pid in processes.descendants()
    with subprocess.Popen(["sh", "-c", "sh -c 'echo $$; read line'; :"], stdin=-1, stdout=-1) as shell:
        assert [int(shell.stdout.readline())] == processes.descendants(shell.pid)


def test_a_server_that_something_else_starts_is_said_to_be_unseen(project):
    with socket.create_server(("127.0.0.1", 0)) as manager:
        project.write({"systemctl": f"#!/bin/bash\necho start >/dev/tcp/127.0.0.1/{manager.getsockname()[1]}\n"})
        (project.top / "systemctl").chmod(0o755)
        project.commit(config("setup: ./systemctl start db", "run: sleep 0.01", "metric: cpu"))
        assert "servers_unseen" in gaps(project.compare(project.series({"a": "b\n"}), budget="2s"))


def test_the_limit_on_open_files_is_lowered():
    """As it is where an engine allows about 2**30, which no test may grant itself."""
    code = (
        "from abtest.agent.system import processes; import os; processes.limit_open_files(200); os.system('ulimit -Hn')"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"200\n"


def test_a_lock_file_that_may_only_be_read(project, tmp_path, monkeypatch):
    project.commit(shell_program(0))
    series = project.series(shell_program(500))
    (tmp_path / "lock").touch(0o444)
    # Without this capability, root too is held to a file's mode.
    plain = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    command = [*plain, sys.executable, "-m", "abtest", "compare", series, "--run=sh cost.sh", r"--metric=cost (\d+)"]
    assert subprocess.run(command).returncode == 1 and (tmp_path / "lock").read_text() == ""
    monkeypatch.setenv("ABTEST_LOCK", str(tmp_path))
    with pytest.raises(AbtestError, match="ABTEST_LOCK"):
        project.compare(series, **SHELL)


@pytest.mark.parametrize(("base_files", "named"), [("12.4+deb12u15", "on Debian 12,"), ("13.8", "on Debian 13,")])
def test_a_report_names_the_debian_that_its_own_conditions_record(project, base_files, named):
    project.commit(shell_program(0))
    result = project.compare(project.series(shell_program(500)), **SHELL)
    conditions = replace(result.conditions, image="c", packages={"base-files": base_files})
    assert named in formats.render(replace(result, conditions=conditions), "text")


def test_two_aarch64_models_are_told_apart(tmp_path):
    (tmp_path / "proc").mkdir()
    models = set()
    for part in ("0xd0c", "0xd40"):  # Neoverse N1 and V1
        (tmp_path / "proc/cpuinfo").write_text(f"processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: {part}\n")
        models.add(host.describe(str(tmp_path))["cpu"])
    assert len(models) == 2
