"""The config and the options become a frozen plan: variants, scenarios and metrics. Start at `plan.py`."""
