"""The options that abtest adds to a harness's command, and formats that no recipe's test prints."""

import json
import re
import subprocess

import pytest

from abtest.harnesses import commands, formats


@pytest.mark.parametrize(
    ("run", "printed"),
    [
        ("echo a", "a x y z"),
        ("cd / && echo 'a | b' 2>&1\n", "a | b x y z"),
        ('echo "$@" last | cat', "x y z last"),
        ("echo a | cat", None),
        ("echo a # why", None),
        ("for a in 1; do echo a; done", None),
        ("(echo a)", None),
    ],
)
def test_arguments_go_where_they_can(run, printed):
    lines = commands.given(run, ["x", "'y z'"])
    assert [subprocess.check_output(line, shell=True, text=True).strip() for line in lines] == [printed] * bool(printed)


def test_the_users_own_options_stay():
    (line,) = formats.ways_to_ask("go", "go test -bench Parse -benchtime=100x -benchmem")
    assert line.splitlines()[0] == "set -- -test.run='^$'"
    assert "-test.bench=." in formats.ways_to_ask("go", "./benchmarks")[0]  # a test binary may have any name


def values(harness, output):
    return {name: (r.error or r.value, r.unit) for name, r in formats.offered(harness, output, "").items()}


def test_asvs_own_result_file():
    results = {
        "a.time_sort": [[0.5, None, float("nan")], [["1", "2", "3"]], "hash"],
        "a.Suite.peakmem_sort": [[4096], []],
    }
    document = {"commit_hash": "0", "result_columns": ["result", "params", "version"], "results": results}
    assert values("asv", json.dumps(document)) == {
        "a.time_sort(1)": (0.5, "s"),
        "a.time_sort(2)": ("it failed", "s"),
        "a.Suite.peakmem_sort": (4096, "bytes"),
    }


def test_jmh_with_parameters_and_modes():
    rows = [
        {"jmhVersion": "1", "benchmark": "a.B.c", "mode": mode, "params": {"n": "8"}, "primaryMetric": metric}
        for mode, metric in (
            ("thrpt", {"score": 2, "scoreUnit": "ops/us"}),
            ("avgt", {"score": 0.5, "scoreUnit": "us/op"}),
        )
    ]
    assert values("jmh", json.dumps(rows, indent=4)) == {
        "a.B.c(n=8) thrpt": (2, "ops/us"),
        "a.B.c(n=8) avgt": (0.5, "us/op"),
    }


def test_criterions_changes_and_rates_are_not_its_times():
    output = """\x1b[32ma b\x1b[0m      time:   [\x1b[2m990.00 ns\x1b[0m 1.2500 \N{MICRO SIGN}s 1.3000 \N{MICRO SIGN}s]
                 thrpt:  [1.0 GiB/s 1.1 GiB/s 1.2 GiB/s]
          change:
                 time:   [-1.0000% +0.5000% +2.0000%] (p = 0.50 > 0.05)
"""
    assert values("criterion", output) == {"a b": (pytest.approx(1250), "ns")}


def test_libtest_passes_over_tests_and_reads_a_benchmark_that_prints():
    output = "test a ... ignored\ntest b ... hello\nbench:   1,234.50 ns/iter (+/- 3)\n"
    assert values("libtest", output) == {"b": (1234.5, "ns")}


def test_a_command_that_fails_under_hyperfine_is_not_fast():
    rows = [{"command": "/x/run/a0001/app -v", "mean": 0.1, "exit_codes": [0, 3]}]
    assert values("hyperfine", json.dumps({"results": rows})) == {"app -v": ("it exited with 3", "s")}


def added(harness, run):
    """The words that abtest adds to a run."""
    return re.search(r"set -- (.*)", formats.ways_to_ask(harness, run)[0])[1].split()


@pytest.mark.parametrize(
    ("harness", "run", "overruling"),
    [
        ("jmh", "java -jar b.jar -f1", "-f"),
        ("jmh", "java -jar b.jar -wi=20", "-wi"),
        ("jmh", "java -jar b.jar -bm ss", "-i"),
        ("pyperf", "python3 speed.py -n20", "--values"),
        ("pyperf", "python3 speed.py --proc 4", "--processes"),
        ("pyperf", "python3 speed.py --rigorous", "--processes"),
        ("hyperfine", "hyperfine -r20 true", "--runs"),
        ("go", "./speed --test.benchtime 3x", "-test.benchtime=20ms"),
    ],
)
def test_the_users_own_options_stay_in_any_spelling(harness, run, overruling):
    assert overruling in added(harness, run.split()[0]) and overruling not in added(harness, run)


def test_pyperfs_warm_up_is_left_to_the_user():
    assert not {"-w", "--warmups"} & set(added("pyperf", "python3 speed.py -w 20"))


def test_jmh_takes_no_lock_that_would_refuse_a_second_lane():
    assert "-Djmh.ignoreLock=true" in formats.ways_to_ask("jmh", "java -jar b.jar")[0]
