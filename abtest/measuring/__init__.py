"""Decide which job to run next, until the questions are answered. Start at `scenario.py`."""
