"""One file for each command, which `cli/main.py` gives its options. What several need is in `shared/`."""
