"""Pure: evidence becomes an explanation. Start at `explain.py`."""
