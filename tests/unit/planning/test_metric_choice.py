"""What --metric means."""

import pytest

from abtest.planning import metric_choice


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (r"tps = ([\d.]+)", ["higher"]),
        (r"(\d+)\s+MB/s", ["higher"]),
        (r"{regex: '(\d+)', unit: req/s}", ["higher"]),
        (r"{regex: 'tps (\d+)', better: lower}", ["lower"]),
        (r"tps .* latency (\d+) ms", ["lower"]),
        ("cpu,rss", ["lower", "lower"]),
    ],
)
def test_which_way_a_typed_metric_points(typed, expected):
    assert [metric.better for metric in metric_choice.chosen("main", [], typed, "run")[0]] == expected
