"""Any input gives a result or a clean error, and an unruly scenario never gives a silent number."""

import gzip
import math
from contextlib import suppress
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abtest import config as reader
from abtest.errors import AbtestError
from abtest.experiments import suite
from abtest.experiments.listing import list_hunks
from abtest.experiments.request import Request
from abtest.harnesses import formats
from abtest.harnesses.reading import Unreadable
from abtest.model import Harness, Metric
from tests.project import COST, codes, config, shell_program


@st.composite
def damaged(draw, samples, pieces):
    data = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(0, 4))):
        at, piece = draw(st.integers(0, len(data))), draw(st.sampled_from(pieces) | st.binary(max_size=4))
        data = data[:at] + piece + data[at + draw(st.sampled_from([0, 0, 1, 9, 9999])) :]
    return data


DIFF = b"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
PATCHES = [
    DIFF,
    b"From 0 Mon Sep 17 00:00:00 2001\nFrom: a@b\nSubject: [PATCH v2 1/1] =?utf-8?q?T?=\n\n---\n"
    + DIFF
    + b"base-commit: 0123456\n",
    b'Subject: x\nContent-Type: multipart/mixed; boundary="B"\n\n--B\n'
    b'Content-Type: text/x-patch; name="1.patch"\n\n' + DIFF + b"--B--\n",
    b"*** a\n--- a\n***************\n*** 1,2 ****\n  one\n! two\n--- 1,2 ----\n  one\n! 2\n",
    b'--- "a/\\141"\n+++ "b/\\141"\n@@ -2 +2 @@\n-two\n+2\n',
    gzip.compress(DIFF, mtime=0),
]


@settings(max_examples=100)
@given(damaged(PATCHES, [b"\n", b"\r\n", b"@@ ", b"../", b"/", b'"', b"\0", b"\xff", b"9" * 30, b"\\", b"--- ", b" "]))
def test_the_series_reader(project, data):
    if not (project.top / "a").exists():
        project.commit({"a": "one\ntwo\n"})
    project.write({"../input": data})
    with suppress(AbtestError):
        assert all(len(patch.tree) == 40 for patch in list_hunks(Request("../input")).patches)


CONFIGS = [
    b"extends: postgres\nenv: &e {A: 1}\nscenarios:\n  a: {extends: psql, params: *e, timeout: 1m}\n",
    b"files: []\nscenarios:\n  a:\n    run: x\n    cores: 2\n"
    b"    metric: [cpu, {regex: '(\\d)'}, {format: go, file: f}]\n",
]


@settings(max_examples=200)
@given(
    damaged(
        CONFIGS, [b"\n", b": ", b"- ", b"[", b"{", b"!!int ", b"!!set ", b"*e", b"null", b"? ", b"<<: ", b"''", b"**a"]
    )
)
def test_the_config_reader(project, data):
    project.write({"abtest.yaml": data})
    with suppress(AbtestError):
        assert all(scenario.run and scenario.metrics for scenario in suite.resolve(Request(), project.top).scenarios)


OUTPUTS = [
    b'{"context": {}, "benchmarks": [{"name": "a", "real_time": 1.5, "time_unit": "ms", "items_per_second": 2}]}',
    b'{"machine_info": {}, "benchmarks": [{"fullname": "a", "stats": {"median": 0.5}}]}',
    b"pkg: p\nBenchmarkA-2 \t 10\t 1.5 ns/op\t 3 MB/s\n",
    b"latency average = 0.5 ms\ntps = 12.5 (without)\ncost 1.5\n",
]


@settings(max_examples=600)
@given(damaged(OUTPUTS, [b"-", b"e999", b"NaN", b"null", b"[]", b",", b".", b" ", b'"', b"0", b"9" * 400]))
def test_the_metric_readers(data):
    output = data.decode(errors="replace")
    with suppress(Unreadable):
        assert 0 < read(r"cost (\S+)", output) < math.inf
    for harness in get_args(Harness):
        with suppress(Unreadable):
            for source in formats.offered(harness, output, ""):
                assert 0 <= formats.read(Metric("", "", format=harness, source=source), output, "").value < math.inf


def read(regex, output):
    return formats.read(Metric("printed", "", regex=regex), output, "").value


@pytest.mark.parametrize("printed", ["0", "-5", "nan", "inf", "1,5", "1,234.5", "1.2.3"])
@pytest.mark.parametrize("regex", [r"cost (\S+)", COST])
def test_what_is_not_plainly_a_positive_number(printed, regex):
    with pytest.raises(Unreadable):
        read(regex, f"cost {printed}\n")


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("yes cost 1 | head -c 200000000; sleep 0.3", "more than 64 MB"),
        ("trap '' TERM; sleep 99", "timed out"),
        ("kill -SEGV $$", "signal 11"),
    ],
)
def test_a_scenario_that_floods_hangs_or_crashes(project, run, words):
    project.commit({**shell_program(0), **config(f"run: {run}", f"timeout: {1 if 'trap' in run else 60}")})
    with pytest.raises(AbtestError, match=words):
        project.compare(project.series(shell_program(1)))


def test_unequal_failure_rates_are_reported(project):
    project.commit(shell_program(0))
    flaky = 'echo >>"$ABTEST_STATE/t"; [ $(wc -l <"$ABTEST_STATE/t") != 3 ] && echo cost 2000\n'
    result = project.compare(project.series({"cost.sh": flaky}), run="sh cost.sh")
    assert "failed_runs" in codes(result)
    assert (
        "the base: 0 of" in result.warnings[-1].text
        and f"patch 0001: {result.cost.trials} of" in result.warnings[-1].text
    )


def test_limits_get_a_quick_refusal(project):
    project.commit({"a": "one\ntwo\n"})
    project.write(
        {
            "../bomb.gz": gzip.compress(bytes(1 << 20)) * 300,
            **{f"../many/{n:04}.patch": DIFF + b"#%d" % n for n in range(1, 2002)},
        }
    )
    assert "256 MB, the limit" in project.run("hunks", "../bomb.gz").stderr
    assert "the limit is 2000" in project.run("hunks", "../many").stderr
    assert reader.size("1.5GB") == 3 << 29


@pytest.mark.parametrize("printed", ["1,050", "1.2e+06", "-5", "1_000"])
def test_the_tail_of_a_number_is_not_the_number(printed):
    assert read(r"([\d.]+) ops/s", "run-1: 990 ops/s") == 990
    with pytest.raises(Unreadable, match="takes only"):
        read(r"([\d.]+) ops/s", f"rate: {printed} ops/s")
