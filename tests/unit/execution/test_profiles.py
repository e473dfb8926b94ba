"""Reading perf's output."""

from abtest.execution.running import profiles


def test_counters_in_perfs_csv_form():
    """value, unit, event, run time, share of time counted, metric, metric unit: perf-stat(1), CSV FORMAT."""
    csv = """# started on Fri Jan  2 10:00:00 2026

12.50,msec,task-clock:u,12500000,100.00,0.961,CPUs utilized
4000,,cpu_core/cycles/u,9000,70.00,,
1000,,cpu_atom/cycles/u,3000,30.00,,
9000,,instructions,12500000,100.00,1.80,insn per cycle
,,,,,0.20,stalled cycles per insn
<not supported>,,stalled-cycles-backend,0,100.00,,
<not counted>,,cache-misses,0,0.00,,
"""
    assert profiles.counters(csv) == {
        "task-clock": 12.5,
        "cycles": 5000,
        "instructions": 9000,
        "stalled-cycles-backend": None,
        "cache-misses": 0,
    }
