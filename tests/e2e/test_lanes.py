"""Trials side by side on one host."""

import os
from itertools import combinations

import pytest

from abtest.errors import AbtestError
from abtest.execution.running import cores
from abtest.experiments import lookup
from abtest.report import formats
from tests.project import SHELL, c_program, codes, config, ids, shell_program

needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core")


def test_lanes_keep_to_physical_cores_of_one_kind():
    host = {"siblings": ["0-1", "2-3", "4-5", "6-7"], "core_kinds": [list(range(8)), [8, 9, 10, 11]]}
    idle = dict.fromkeys(range(12), 1.0)
    assert cores.lanes(0, 1, (), idle, host) == ((1,), (3,), (5,), (7,))
    assert cores.lanes(0, 2, (), idle, host) == ((1, 3), (5, 7))
    assert cores.lanes(0, 1, (8, 9), idle, host) == ((8,), (9,))
    with pytest.raises(AbtestError, match="only 1 fit"):
        cores.lanes(2, 1, (0, 1), idle, host)


@pytest.mark.slow
@needs_two_cores
def test_a_bisect_in_two_lanes_builds_nothing_while_it_times(project, tmp_path):
    def logged(what, line):
        return f"echo + {what} >>{tmp_path}/log; {line}; echo - {what} >>{tmp_path}/log"

    settings = config(f"run: {logged('run', './app')}", top=f"build: {logged('build', 'cc -O1 main.c -o app')}")
    project.commit({**c_program("return 0;", "return 0;"), **settings})
    series = project.series(c_program("return 1;", "return 0;"), c_program("return 2;", "return 500;"))
    result = project.bisect(series, lanes=2)
    assert ids(result.scenarios[0].findings[0].hunks) == ["0002#2"] and result.scenarios[0].layouts.varied == ["app"]
    lanes = {tuple(trial.cpus) for trial in lookup.trials(result.id)}
    assert len(lanes) == 2 and all(set(a).isdisjoint(b) for a, b in combinations(lanes, 2))
    assert "side by side in 2 lanes" in formats.render(result, "text") and not codes(result) & {
        "unpinned",
        "lanes_distort",
    }
    running = {"run": 0, "build": 0}
    for line in (tmp_path / "log").read_text().splitlines():
        running[line[2:]] += int(line[0] + "1")
        assert not all(running.values())
    again = project.json("resume", "--budget", "1h")
    assert again["cost"]["runs"] == result.cost.runs


@needs_two_cores
def test_an_effect_that_only_neighbours_cause_is_warned_of(project, tmp_path):
    """The patched program costs more while another trial is set up."""
    (tmp_path / "open").mkdir()
    mark = f"{tmp_path}/open/$ABTEST_SEED"
    project.commit(
        {
            **shell_program(0),
            **config(f"setup: touch {mark}; sleep 0.3", f"teardown: sleep 0.3; rm -f {mark}", "run: sh cost.sh"),
        }
    )
    result = project.compare(project.series(shell_program(f"500 * ($(ls {tmp_path}/open | wc -l) - 1)")), lanes=2)
    assert "lanes_distort" in codes(result)


def test_bad_lanes(project):
    project.commit(shell_program(0))
    series = project.series(shell_program(1))
    for lanes, message in ((0, "not a number of lanes"), (999, "only")):
        with pytest.raises(AbtestError, match=message):
            project.compare(series, lanes=lanes, **SHELL)


def test_a_native_build_is_keyed_by_its_processor(project):
    project.commit({**shell_program(0), "Makefile": "CFLAGS = -march=native\nall:\n"})
    series = project.series(shell_program(1))
    results = [project.compare(series, budget="1ms", **build, **SHELL) for build in ({"build": "make"}, {})]
    assert [lookup.find(each.id, project.top).plan["recipe"]["is_native"] for each in results] == [True, False]
