"""Percentiles as metrics. The programs print their latencies, or sleep for many times as long as they work."""

import pytest

from abtest.errors import AbtestError
from tests.project import SPACER, config, gaps, ids

# Each turn has 100 requests. The two slowest get slower by what the others gain, so the mean stays.
TAIL = f"""USUAL = 1000{SPACER}SLOW = 2000{SPACER}import sys
for _ in sys.stdin:
    print(f"latencies_us = {{USUAL}}:98 {{SLOW}}:2", flush=True)
"""
RESIDENT = "resident: true", "run: python3 serve.py"


def test_a_slower_tail_is_found_where_the_median_is_not_slower(project):
    project.commit({"serve.py": TAIL, **config(*RESIDENT, "metric: [p50, p99, p99.9]")})
    result = project.bisect(project.series({"serve.py": TAIL.replace("1000", "918").replace("2000", "6000")}))
    assert [(each.metric.name, round(each.overall.percent)) for each in result.scenarios] == [
        ("p50", -8),
        ("p99", 200),
        ("p99.9", 200),
    ]
    assert [ids(finding.hunks) for each in result.scenarios for finding in each.findings] == [["0001#2"]]
    assert result.scenarios[1].overall.before == pytest.approx(2, rel=0.002)
    assert "Latency in main" in project.run("report", "--format", "html").stdout
    assert ",p99," in project.run("report", "--format", "csv").stdout


def test_runs_are_merged_before_the_percentile_is_taken(project):
    """Every tenth run is slow as a whole. The average of the runs' own p99 would be 1.9 ms."""
    run = "run: echo >>t; echo latencies_us = $(($(wc -l <t) % 10 == 3 ? $(cat n):1000)):100"
    project.commit({"n": "10000", **config(run, "metric: p99")})
    overall = project.compare(project.series({"n": "20000"})).scenarios[0].overall
    assert (round(overall.before), round(overall.percent), overall.verdict) == (10, 100, "slower")


def test_a_resident_scenario_that_prints_none_has_those_of_its_turns(project):
    serve = "import sys, time\nfor _ in sys.stdin:\n    time.sleep(0.001)\n    print(flush=True)\n"
    project.commit({"serve.py": serve, **config(*RESIDENT, "metric: p50")})
    overall = project.compare(project.series({"serve.py": ("0.001", "0.02")}), budget="2s").scenarios[0].overall
    assert overall.before >= 1 and overall.percent > 200


def test_a_percentile_with_too_few_requests_gets_no_verdict(project):
    project.commit({"n": "1000", **config("run: sleep 0.02; echo latencies_us = $(cat n)", "metric: p99.9")})
    result = project.compare(project.series({"n": "3000"}), budget="60s")
    assert (result.status, result.scenarios[0].overall.verdict, gaps(result)) == (3, "inconclusive", {"few_requests"})
    assert result.cost.trials == 2


def test_a_plain_command_has_no_latencies(project):
    project.commit({"n": "1"})
    with pytest.raises(AbtestError, match="A percentile needs a load tool"):
        project.compare(project.series({"n": "2"}), run="cat n", metric="p99")
