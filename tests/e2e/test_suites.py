"""Many benchmarks, and sweeps: what is run, and what the report shows."""

from dataclasses import replace

import pytest

from abtest.errors import AbtestError
from abtest.experiments import lookup
from abtest.model import Notice
from abtest.report import formats
from tests.project import SPACER, codes, config, ids

# It prints as Go does, and takes Go's option for some of its benchmarks.
HARNESS = """for word; do case $word in -test.bench=*) pattern=${word#*=} ;; esac; done
grep . costs | awk -v p="$pattern" '$1 ~ p { print $1 "\\t9\\t" $2 " ns/op" }'
"""


def costs(count, **others):
    return {"costs": "".join(f"BenchmarkB{n} {others.get(f'B{n}', 1000)}.00{SPACER}" for n in range(count))}


def suite(project, count):
    project.commit({**costs(count), "bench.test": HARNESS, **config("run: sh bench.test", "metric: go")})


def measured(trial):
    return {name.split()[0] for name in trial.values} - {"wall", "cpu"}


@pytest.mark.slow
def test_the_slow_benchmark_comes_first_and_the_rest_cost_little(project):
    suite(project, 60)
    result = project.compare(project.series(costs(60, B41=1050, B7=900)))
    lines = formats.render(result, "text").splitlines()
    assert lines[:3] == [
        "Slower: patch 0001, Change 1",
        "+5.0% [+5.0, +5.0] in BenchmarkB41 ns/op",
        "60 benchmarks: 1 slower, 1 faster, 58 not slower.",
    ]
    assert lines[4] == "abtest cannot tell whether 2 of 2 hunks ran."
    assert [line.split()[0] for line in lines[8:10]] == ["BenchmarkB41", "BenchmarkB7"] and len(lines) < 55
    assert result.status == 1 and "left_unsettled" in codes(result)
    assert result.geometric_mean.effect.percent == pytest.approx(100 * (1.05 * 0.9) ** (1 / 60) - 100)
    assert max(s.overall.runs for s in result.scenarios if s.overall.verdict == "not-slower") == 10
    assert "of 60: 1 slower, 1 faster; worst +5.0% slower" in project.run("list").stdout
    assert project.json("resume", "--budget", "1h")["cost"]["runs"] == result.cost.runs
    assert project.run("report", "--format", "csv").returncode == 1


def test_a_bisect_runs_only_the_benchmark_that_it_follows(project):
    suite(project, 10)
    result = project.bisect(project.series(costs(10, B2=1001, B5=1500, B8=999)))
    assert [(s.metric.benchmark, ids(f.hunks)) for s in result.scenarios for f in s.findings] == [
        ("BenchmarkB5", ["0001#2"])
    ]
    of_subsets = [trial for trial in lookup.trials(result.id) if not set(trial.builds) <= set(result.scenarios[0].ends)]
    assert of_subsets and all(measured(trial) == {"BenchmarkB5"} for trial in of_subsets)


def test_a_harness_that_ignores_the_choice_is_run_whole(project):
    project.commit(
        {
            "bench.test": "echo BenchmarkA 9 100 ns/op; echo BenchmarkB 9 100 ns/op",
            **config("run: sh bench.test", "metric: go"),
        }
    )
    result = project.compare(project.series({"bench.test": ("A 9 100", "A 9 200")}), budget="1ms")
    assert lookup.find(result.id, project.top).plan["scenarios"][0]["asking"]["group"] == 0


def test_2000_benchmarks_can_be_read(project):
    suite(project, 2)
    result = project.compare(project.series(costs(2, B0=1500, B1=1500)))
    first = result.scenarios[0]
    many = [replace(first, metric=replace(first.metric, name=f"Benchmark{'Long' * 20}{n}")) for n in range(2000)]
    warnings = [Notice("trend", f"main: B{n} drifts by {n}%.") for n in range(2000)]
    result = replace(result, scenarios=many, warnings=warnings)
    text = formats.render(result, "text")
    assert text.count("+50.0% [+50.0, +50.0]  slower") == 2001  # with the geometric mean
    steady = [replace(each, overall=replace(each.overall, verdict="same")) for each in many[40:]]
    text = formats.render(replace(result, scenarios=[*steady, *many[:40]]), "text")
    assert text.count("\n") < 250 and "And 1,960 more: 1,960 the same." in text
    assert max(map(len, text.splitlines())) <= 72 and len(formats.render(result, "markdown")) < 65_536
    assert all(formats.render(result, name, is_brief=True).count("\n") <= 30 for name in ("text", "markdown"))
    assert formats.render(result, "html").count("<svg") == 1


@pytest.fixture
def sweep(project):
    project.commit(
        {
            "cost.sh": "echo cost $((1000 + 0 * ($ABTEST_PARAM_CLIENTS - 4)))\n",
            **config("run: sh cost.sh", "params: {clients: [1, 16]}"),
        }
    )
    return project.series({"cost.sh": ("+ 0", "+ 50")})


def test_a_sweep_has_one_table_and_says_when_the_sign_flips(project, sweep, tmp_path):
    result = project.json("compare", sweep, "--sweep", "clients=1, 16,8", "--output", tmp_path / "page.html")
    assert [(s["name"], s["params"], round(s["overall"]["percent"])) for s in result["scenarios"]] == [
        ("main", {"clients": "1"}, -15),
        ("main", {"clients": "16"}, 60),
        ("main", {"clients": "8"}, 20),
    ]
    text = project.run("report").stdout
    assert "The sign flips: faster at clients=1, and slower at clients=16." in text and text.count("verdict") == 1
    assert "--sweep clients=1,16,8" in result["conditions"]["repeat"] and result["status"] == 1
    assert (tmp_path / "page.html").read_text().count("<svg") == 1


def test_a_sweep_shares_the_budget(project, sweep):
    result = project.compare(sweep, budget="1ms")
    assert [(s.params, s.overall.trials) for s in result.scenarios] == [({"clients": "1"}, 1), ({"clients": "16"}, 1)]


def test_a_repeated_set_points_to_sweeps(project, sweep):
    result = project.json("compare", sweep, "--set", "clients=2", "--set", "clients=8", "--budget", "1ms")
    assert [(s["params"], round(s["overall"]["percent"])) for s in result["scenarios"]] == [({}, 20)]
    assert "`--sweep clients=2,8` measures each" in result["warnings"][0]["text"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": {"client": [1]}}, "Did you mean 'clients'"),
        ({"sweep": {"clients": [1, ""]}}, "empty value"),
        ({"sweep": {"clients": [1]}, "set": {"clients": "2"}}, "both --set and --sweep"),
        ({"sweep": {"clients": range(300)}}, "the limit is 256"),
    ],
)
def test_a_bad_sweep(project, sweep, options, message):
    with pytest.raises(AbtestError, match=message):
        project.compare(sweep, **options)
