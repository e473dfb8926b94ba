"""perf's releases print a stack's entries in two ways, and both must lead to the same place in the file."""

import pytest

from abtest.agent.profiling import perf


@pytest.mark.parametrize("printed", [0x1139, 0x55D0C0A01139], ids=["perf 6.1", "perf 6.12"])
def test_an_entry_becomes_an_offset_in_its_file(printed):
    samples = [perf.PerfSample(1.0, False, [perf.StackEntry(printed, "work", "/app")])]
    (sample,) = perf._with_offsets(samples, {"/app": {perf._Mapping(0x55D0C0A01000, 0x1000, 0x1000)}})
    assert sample.entries == [perf.StackEntry(0x1139, "work", "/app")]
