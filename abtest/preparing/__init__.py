"""What is learned by running a scenario before it is measured: its benchmarks, its units and its habits."""
