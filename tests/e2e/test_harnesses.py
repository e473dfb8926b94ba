"""Benchmarks that users already have, read from the real tools' output."""

import csv
import json
import sys

import pytest

from abtest.errors import AbtestError
from abtest.report import formats as reports
from tests.e2e.test_postgres import SERVERS
from tests.project import SPACER, codes, config, gaps, ids


@pytest.mark.slow
def test_pytest_benchmark_through_a_file(project):
    test = "import time\ndef test_nap(benchmark):\n    benchmark.pedantic(time.sleep, (0.002,), rounds=3)\n"
    run = f"run: {sys.executable} -m pytest -q -p benchmark --benchmark-json=$ABTEST_STATE/out.json"
    metric = "metric: {format: pytest-benchmark, file: $ABTEST_STATE/out.json}"
    settings = config(
        run.replace("-p benchmark", "-p pytest_benchmark.plugin"),
        metric,
        top="env: {PYTEST_DISABLE_PLUGIN_AUTOLOAD: 1, PYTEST_XDIST_WORKER: ''}",
    )
    project.commit({"test_it.py": test, **settings})
    (scenario,) = project.compare(project.series({"test_it.py": ("0.002", "0.1")}), budget="1ms").scenarios
    assert scenario.metric.name == "test_it.py::test_nap" and scenario.overall.percent > 100


@pytest.mark.slow
@pytest.mark.skipif(not SERVERS, reason="PostgreSQL is not installed")
def test_pgbench(project):
    settings = f"extends: postgres\nbuild: 'true'\nartifacts: [a]\nenv: {{PG_BIN: {SERVERS[-1].parent}}}\n"
    project.commit({"a": "1\n", "abtest.yaml": settings})
    options = {"scenario": "select_only", "set": {"clients": "2"}, "runner": "local", "budget": "0.1s"}
    tps, latency = project.compare(project.series({"a": "2\n"}), metric="pgbench", **options).scenarios
    assert [(s.metric.name, s.metric.better) for s in (tps, latency)] == [("tps", "higher"), ("latency", "lower")]
    rows = list(csv.DictReader(project.run("report", "--format", "csv").stdout.splitlines()))
    rates, latencies = ([float(row["value"]) for row in rows if row["metric"] == name] for name in ("tps", "latency"))
    # Run by run: on a noisy machine, the two medians of several runs need not fit each other.
    assert {round(rate * ms) for rate, ms in zip(rates, latencies, strict=True)} == {2000}


def lines(a, b, allocations=0):
    return {"out": f"BenchmarkA 9 {a} ns/op {allocations} allocs/op{SPACER}BenchmarkB 9 {b} MB/s\n"}


@pytest.mark.parametrize(("named", "culprit"), [(None, "0001#2"), ("BenchmarkA ns/op", "0001#1")])
def test_bisect_follows_the_named_metric_or_the_worst(project, named, culprit):
    project.commit({**lines(1000, 1000), **config("run: cat out", "metric: go")})
    result = project.bisect(project.series(lines(1100, 500)), metric=named)
    assert [ids(finding.hunks) for scenario in result.scenarios for finding in scenario.findings] == [[culprit]]
    assert ("metrics_left_out" in codes(result)) == (named is None)


def test_an_unknown_benchmark_gets_the_known_ones(project):
    project.commit({**lines(100, 100), **config("run: cat out", "metric: go")})
    with pytest.raises(AbtestError, match="Did you mean 'BenchmarkA ns/op'"):
        project.compare(project.series(lines(110, 50)), metric="BenchmarkA")


def compared(project, before, after, metric, **options):
    project.commit({"out": before + "\n", **config("run: cat out", f"metric: {metric}")})
    return project.compare(project.series({"out": after + "\n"}), **options)


def percents(result):
    return {scenario.metric.name: round(scenario.overall.percent) for scenario in result.scenarios}


@pytest.mark.parametrize(
    ("regex", "before", "after", "percent"),
    [
        (r"took ([\d.]+)", "took 944 us", "took 1.09 ms", 15),
        (r"took ([\d.]+)", "took 1.09ms", "took 944\N{MICRO SIGN}s", -13),
        (r"took ([\d.]+)", "took 50.0s", "took 1m15.0s", 50),
        (r"([\d.]+)s", "real 0m50.000s", "real 1m15.000s", 50),
        (r"size ([\d.]+)", "size 1000 KiB", "size 1.953 MiB", 100),
        (r"([\d.]+) ops/ms", "200 ops/ms", "100 ops/ms", 100),
        (r"rate ([\d.]+)", "rate 200 ops/ms", "rate 100 ops/ms", 100),
        (r"rate ([\d.]+)", "rate 1.00k req/s", "rate 800 req/s", 25),
        (r"https: (\d+) ms", "https: 100 ms", "https: 150 ms", 50),
        (r"steps (\d+)", "steps 100", "steps 150", 50),
    ],
)
def test_a_number_is_read_with_its_unit(project, regex, before, after, percent):
    (found,) = percents(compared(project, before, after, f"{{regex: '{regex}'}}", gate=True)).values()
    assert found == percent


def test_numbers_of_different_kinds_are_not_compared(project):
    with pytest.raises(AbtestError, match="in 's/it', where it was in 'it/s'"):
        compared(project, "at 2.50it/s", "at 1.20s/it", r"{regex: 'at ([\d.]+)'}")


@pytest.mark.parametrize(
    ("header", "unit", "metric", "percent", "unknown"),
    [
        ("", "fps", "go", 100, False),
        ("Unit score better=higher", "score", "go", 100, False),
        ("", "score", "{format: go, better: higher}", 100, False),
        ("", "fps", "[go, {format: go, name: BenchmarkA fps, better: lower}]", -50, False),
        ("", "score", "go", 100, False),
        ("", "figure", "go", -50, True),
    ],
)
def test_which_way_a_go_unit_points(project, header, unit, metric, percent, unknown):
    result = compared(project, *(f"{header}\nBenchmarkA 9 {value} {unit}" for value in (200, 100)), metric)
    assert percents(result) == {f"BenchmarkA {unit}": percent} and ("direction_unknown" in gaps(result)) == unknown


def test_a_go_benchmark_is_not_taken_for_its_namesake_in_another_package(project):
    def package(name, cost):
        return f"pkg: x/{name}\nBenchmarkGet 9 {cost} ns/op\n"

    result = compared(project, package("b", 500), package("a", 100) + package("b", 900), "go")
    assert percents(result) == {"BenchmarkGet ns/op": 80} and "x/a.BenchmarkGet" in result.warnings[0].text


@pytest.mark.parametrize("named", [None, "BenchmarkA allocs/op"])
def test_allocations_that_rise_from_zero_are_slower(project, named):
    project.commit({**lines(1000, 1000), **config("run: cat out", "metric: go")})
    result = project.compare(project.series(lines(1000, 1000, allocations=12)), metric=named)
    (scenario,) = [scenario for scenario in result.scenarios if "allocs" in scenario.metric.name]
    assert (result.status, scenario.overall.verdict, scenario.overall.after) == (1, "slower", 12)
    assert "12.00 allocs/op" in reports.render(result, "text")


def google(program, **rows):
    benchmarks = [
        {"name": name, "time_unit": "ns", **({"real_time": row} if isinstance(row, int) else row)}
        for name, row in rows.items()
    ]
    return json.dumps({"context": {"executable": program}, "benchmarks": benchmarks}, indent=1) + "\n"


def test_every_google_benchmark_program_of_a_run_is_read(project):
    before, after = (google("./a", Get=100) + google("./b", Get=cost, Put=7) for cost in (100, 150))
    assert percents(compared(project, before, after, "google-benchmark")) == {"Get": 0, "b.Get": 50, "Put": 0}


def test_a_benchmark_that_the_patch_breaks_is_an_error_with_its_message(project):
    broken = {"error_occurred": True, "error_message": "wrong checksum"}
    with pytest.raises(AbtestError, match="On patch 0001, run reported an error in Put: wrong checksum"):
        compared(project, google("a", Get=9, Put=9), google("a", Get=9, Put=broken), "google-benchmark")


def test_a_benchmark_that_runs_at_neither_end_does_not_stand_in_the_way_of_a_pass(project):
    absent = {"error_occurred": True, "error_message": "CPU does not support avx512"}
    result = compared(project, *(google("a", Get=cost, Wide=absent) for cost in (9, 8)), "google-benchmark")
    assert (result.status, percents(result)) == (0, {"Get": -11}) and "metrics_left_out" in codes(result)


def test_a_benchmark_that_the_patch_removes_is_no_pass(project):
    result = compared(project, google("a", Get=9, Put=9), google("a", Get=9), "google-benchmark")
    assert [(s.metric.name, s.status) for s in result.scenarios] == [("Get", 0), ("Put", 3)]
    assert result.status == 3 and "not_judged" in codes(result)
    assert all(reports.render(result, name) for name in ("text", "markdown", "junit", "html"))


@pytest.mark.slow
def test_a_harness_may_write_68_megabytes(project):
    row = '{"benchmarks": [{"fullname": "a", "stats": {"mean": %s}}], "samples": "'
    run = "run: (cat head; head -c 68000000 /dev/zero | tr '\\0' 7; echo '\"}') >$ABTEST_STATE/out.json"
    project.commit(
        {"head": row % 0.1, **config(run, "metric: {format: pytest-benchmark, file: $ABTEST_STATE/out.json}")}
    )
    assert percents(project.compare(project.series({"head": row % 0.15}), budget="1ms")) == {"a": 50}


@pytest.mark.parametrize("line", ["Score: {}", "{} nps", "tpmC = {}", "{} rows per sec."])
def test_a_known_word_gives_a_regex_its_direction(project, line):
    regex = line.format(r"(\d+)")
    result = compared(project, line.format(2000), line.format(1000), f"{{regex: '{regex}'}}")
    assert (result.status, result.scenarios[0].overall.verdict) == (1, "slower")


def test_with_no_known_word_there_is_no_verdict(project):
    result = compared(project, "figure 2000", "figure 1000", r"{regex: 'figure (\d+)'}")
    assert (result.status, result.scenarios[0].overall.verdict) == (3, "inconclusive")
    assert gaps(result) == {"direction_unknown"}


@pytest.mark.parametrize(
    "summary",
    ["number of failed transactions: {} (57.000%)", "Non-2xx or 3xx responses: {}", "  [503]\t{} responses"],
    ids=["pgbench", "wrk", "hey"],
)
def test_work_that_fails_is_no_speed(project, summary):
    before, after = (f"{summary.format(failed)}\ntps = {tps}" for failed, tps in ((0, "100.000"), (570, "150.000")))
    result = compared(project, before, after, r"{regex: 'tps = ([\d.]+)'}")
    assert (result.status, gaps(result)) == (3, {"failed_work"})


def test_a_time_that_hyperfine_has_clamped_to_zero(project):
    before, after = (json.dumps({"results": [{"command": "a", "mean": mean}]}) for mean in (0.0, 0.02))
    assert compared(project, before, after, "hyperfine").scenarios[0].overall.verdict == "slower"


@pytest.mark.parametrize(("size", "status"), [(160, {0, 3}), (176, {1})])
def test_go_cuts_off_the_fraction_of_its_allocations(project, size, status):
    """From 9.99 to 10.00 the bytes stay as they were. A whole further allocation shows in them."""
    before, after = (f"BenchmarkA 9 {b} B/op {allocations} allocs/op" for b, allocations in ((159, 9), (size, 10)))
    (allocations,) = (s for s in compared(project, before, after, "go").scenarios if "allocs" in s.metric.name)
    assert allocations.status in status


def test_jmhs_secondary_metrics_are_judged(project):
    def output(allocated):
        secondary = {"gc.alloc.rate.norm": {"score": allocated, "scoreUnit": "B/op"}}
        primary = {"score": 5.0, "scoreUnit": "ns/op"}
        return json.dumps([{"benchmark": "a", "mode": "avgt", "primaryMetric": primary, "secondaryMetrics": secondary}])

    result = compared(project, output(100.0), output(200.0), "jmh")
    assert percents(result) == {"a avgt": 0, "a avgt gc.alloc.rate.norm": 100} and result.status == 1


@pytest.mark.parametrize("unit", ["cycles", "us"])
def test_a_libtest_row_in_any_unit_is_judged(project, unit):
    before, after = (f"test a ... bench: {cost} {unit}/iter (+/- 1)" for cost in ("1,000", "2,000"))
    assert percents(compared(project, before, after, "libtest")) == {"a": 100}


@pytest.mark.parametrize("unit", ["MB", "KiB"])
def test_a_claim_of_speed_is_not_held_against_memory(project, unit):
    metrics = r"[{regex: 'took ([\d.]+)', name: time}, {regex: 'peak ([\d.]+)', name: peak}]"
    before, after = (f"took {time} ms, peak 50.00 {unit}" for time in ("200.00", "90.00"))
    project.commit({"out": before, **config("run: cat out", f"metric: {metrics}")})
    result = project.verify(project.series({"out": after}), "2x faster")
    assert result.status == 0 and [s.claim.verdict for s in result.scenarios if s.claim] == ["confirmed"]


SUITE = {
    "lib.sh": "each=10\nother=10\n",
    "bench/run.sh": '. ./lib.sh\nsize=400\necho "BenchmarkA 9 $((each * size)) steps/op"\n',
    **config("run: sh bench/run.sh", "metric: {format: go, better: lower}"),
}


def test_both_arms_get_the_tips_benchmark(project):
    project.commit(SUITE)
    series = project.series({"lib.sh": ("each=10", "each=20"), "bench/run.sh": ("400", "100")})
    result = project.verify(series, "2x faster")
    assert list(percents(result).values()) == [100] and result.scenarios[0].claim.verdict == "refuted"
    assert "same_benchmarks" in codes(result)
    assert list(percents(project.compare(series, same_benchmarks=False)).values()) == [-50]


@pytest.mark.parametrize("needs_the_series", [False, True])
def test_a_new_benchmark_runs_on_the_old_code_too(project, needs_the_series):
    project.commit(SUITE)
    cost = "${added?}" if needs_the_series else "$other"
    added = SUITE["bench/run.sh"] + f'echo "BenchmarkB 9 {cost} steps/op"\n'
    result = project.compare(project.series({"lib.sh": ("other=10", "other=30\nadded=30"), "bench/run.sh": added}))
    if needs_the_series:
        assert result.status == 3 and "different benchmark code" in reports.render(result, "text").split("\n\n")[0]
    else:
        assert result.status == 1 and percents(result)["BenchmarkB steps/op"] == 200
