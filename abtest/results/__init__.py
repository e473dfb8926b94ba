"""What was measured becomes the result: effects, findings and warnings. Start at `assembly.py`."""
