"""Installing, the demo, and `abtest init`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import COST, c_program

CHECKOUT = Path(__file__).parents[2]
RUST = 'fn main() { println!("cost {}", 1000); }\n'
KINDS = {
    "make": {"Makefile": "CFLAGS = -O2\n\nall: app\n\napp: main.c\n\t$(CC) main.c -o app\n"},
    "meson": {"meson.build": "project('p', 'c')\nexecutable('app', 'main.c')\n"},
    "cmake": {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_executable(app main.c)\n"},
    "cargo": {"Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n', "src/main.rs": RUST},
    "python3": {"pyproject.toml": "", "bench.py": "print('cost', 1000)\n"},
}


@pytest.mark.slow
@pytest.mark.parametrize("tool", KINDS)
def test_init_leads_to_a_verdict(project, tool):
    if not shutil.which(tool):
        pytest.skip(f"no {tool}")
    files = {**c_program("return 0;"), **KINDS[tool]}
    project.commit(files)
    assert project.run("init").returncode == 0
    project.write({name: ("1000", "1500") for name, text in files.items() if "1000" in text})
    assert project.json("compare", "--metric", COST)["scenarios"][0]["overall"]["percent"] == pytest.approx(50)
    assert "exists already" in project.run("init").stderr


@pytest.mark.slow
def test_a_wheel_holds_the_suites_the_images_and_the_demo(project, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*pip, CHECKOUT], check=True)
    assert "wal_insert" in project.run("scenarios", env={**os.environ, "PYTHONPATH": str(tmp_path / "site")}).stdout
    for name in ("demo", "dockerfiles", "scenarios"):
        assert (
            subprocess.run(
                ["diff", "-r", "-x", "__pycache__", CHECKOUT / name, tmp_path / "site/abtest/data" / name]
            ).returncode
            == 0
        )


def test_the_demo_builds_and_measures(project):
    """Whether it finds its culprit rests on timing, which is for `make demo` to show."""
    (scenario,) = project.json("demo", "--budget", "2s")["scenarios"]
    assert [patch["step"]["trials"] > 0 for patch in scenario["patches"]] == [True, True]
    assert scenario["layouts"]["varied"] == ["journal"]
