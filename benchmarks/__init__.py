"""Long measurements, run by hand: `python -m benchmarks.NAME`. docs/performance.md has their figures."""
