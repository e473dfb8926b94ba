"""Any output gives a usable number or a clean error."""

import math
from contextlib import suppress
from typing import get_args

import pytest
from hypothesis import given, settings

from abtest.harnesses import formats
from abtest.harnesses.reading import Unreadable
from abtest.model import Harness, Metric
from tests.damage import damaged
from tests.project import COST

OUTPUTS = [
    b'{"context": {}, "benchmarks": [{"name": "a", "real_time": 1.5, "time_unit": "ms", "items_per_second": 2}]}',
    b'{"machine_info": {}, "benchmarks": [{"fullname": "a", "stats": {"median": 0.5}}]}',
    b"pkg: p\nBenchmarkA-2 \t 10\t 1.5 ns/op\t 3 MB/s\n",
    b"latency average = 0.5 ms\ntps = 12.5 (without)\ncost 1.5\ncost 1m2.5s\n12 ops/s\n",
    b'{"result_columns": ["result", "params"], "results": {"m.time_a": [[0.5, null], [["1", "2"]]]}}',
    b'<Catch><TestCase name="a"><Section name="s"><BenchmarkResults name="b"><mean value="1.5"/></BenchmarkResults>'
    b"</Section></TestCase>\n</Catch>",
    b"a/b   time:   [1.0 ms 1.5 ms 2.0 ms]\ntest c ... bench:  1,200 ns/iter (+/- 3)\n",
    b'{"results": [{"command": "a", "mean": 0.5, "exit_codes": [0]}]}',
    b'[{"jmhVersion": "1", "benchmark": "a", "mode": "avgt", "primaryMetric": {"score": 1.5, "scoreUnit": "ms/op"}}]',
    b'{"benchmarks": [{"metadata": {"name": "a"}, "runs": [{"values": [0.5]}]}], "metadata": {"unit": "second"}}',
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


@pytest.mark.parametrize("printed", ["1,050", "1.2e+06", "-5", "1_000"])
def test_the_tail_of_a_number_is_not_the_number(printed):
    assert read(r"([\d.]+) ops/s", "run-1: 990 ops/s") == 990
    with pytest.raises(Unreadable, match="takes only"):
        read(r"([\d.]+) ops/s", f"rate: {printed} ops/s")
